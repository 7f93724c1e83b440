package why

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"time"

	"ctestrun/internal/check"
	"ctestrun/internal/command"
	"ctestrun/internal/ctest"
	"ctestrun/internal/plan"
)

// mostCues bounds the extra processes of a trial. Tests that start close together share a cue.
const mostCues = 100

// Stager turns a trial into a plan for one ctest, which so keeps every lock,
// resource and order that the project declares. A test's number is its index in the suite's plan.
type Stager struct {
	// Together starts the tests of a trial at once, with no cues.
	Together bool

	suite     *plan.Plan
	victim    int
	ran       func(test int) bool
	named     map[string][]int
	providers map[string][]int // the setups and cleanups of each fixture
}

// Staged is a trial that is ready to run, once each cue has a command.
type Staged struct {
	Plan *plan.Plan
	// Numbers has the number of each test of Plan. The cues follow them.
	Numbers []int
	Cues    []Cue
}

// Cue is a placeholder test that others depend on. It is to end At after the first cue started.
type Cue struct {
	Index int
	At    time.Duration
}

// NewStager returns a Stager for trials of the victim. ran says whether a test was part of the last run.
func NewStager(suite *plan.Plan, victim int, ran func(test int) bool) *Stager {
	s := &Stager{suite: suite, victim: victim, ran: ran, named: map[string][]int{}, providers: map[string][]int{}}
	for _, i := range suite.Runnable() {
		test := &suite.Tests[i]
		if test.Awaited {
			s.named[test.Name] = append(s.named[test.Name], i)
		}
		for _, fixture := range slices.Concat(test.FixturesSetup, test.FixturesCleanup) {
			s.providers[fixture] = append(s.providers[fixture], i)
		}
	}
	return s
}

func fixturesOf(test *ctest.Test) []string {
	return slices.Concat(test.FixturesSetup, test.FixturesRequired, test.FixturesCleanup)
}

// Party returns the tests in ascending order, with what they had in the last
// run: the tests that they depend on, and both ends of their fixtures.
func (s *Stager) Party(tests ...int) []int {
	party := map[int]bool{}
	for todo := slices.Clone(tests); len(todo) > 0; todo = todo[1:] {
		if party[todo[0]] {
			continue
		}
		party[todo[0]] = true
		test := &s.suite.Tests[todo[0]]
		var needed []int
		for _, name := range test.Depends {
			needed = append(needed, s.named[name]...)
		}
		for _, fixture := range fixturesOf(test) {
			needed = append(needed, s.providers[fixture]...)
		}
		todo = append(todo, slices.DeleteFunc(needed, func(i int) bool { return !s.ran(i) })...)
	}
	return slices.Sorted(maps.Keys(party))
}

// Restrict fits a case to the tree. apart are the tests of c.Beside that ctest keeps away from the victim.
func (s *Stager) Restrict(c Case) (_ Case, apart []int) {
	victim, party := &s.suite.Tests[s.victim], s.Party(s.victim)
	inEveryTrial := func(test int) bool { _, found := slices.BinarySearch(party, test); return found }
	c.Beside = slices.DeleteFunc(c.Beside, func(p Placement) bool {
		other := &s.suite.Tests[p.Test]
		locked := slices.ContainsFunc(other.Locks, func(lock string) bool { return slices.Contains(victim.Locks, lock) })
		if locked || other.Serial || victim.Serial || slices.Contains(s.Party(p.Test), s.victim) {
			apart = append(apart, p.Test)
			return true
		}
		return inEveryTrial(p.Test)
	})
	// DEPENDS brings no test into a run, so one that was left out is the likeliest helper.
	var declared []int
	for _, name := range victim.Depends {
		declared = append(declared, s.named[name]...)
	}
	c.Helpers = slices.DeleteFunc(append(declared, c.Helpers...), inEveryTrial)
	c.Earlier = slices.DeleteFunc(slices.Concat(apart, c.Earlier), inEveryTrial)
	return c, apart
}

// Stage plans a trial. It leaves out a test of Before that ctest cannot be made to finish first.
func (s *Stager) Stage(trial Trial) Staged {
	timed := append([]Placement{{Test: s.victim}}, trial.Beside...)
	slices.SortStableFunc(timed, func(a, b Placement) int { return cmp.Compare(a.Offset, b.Offset) })
	wanted := slices.Clone(trial.Before)
	for _, p := range timed {
		wanted = append(wanted, p.Test)
	}
	staged := s.extract(s.Party(wanted...))
	p := staged.Plan
	at := func(number int) int { i, _ := slices.BinarySearch(staged.Numbers, number); return i }
	held := make([]bool, len(p.Tests))
	for _, t := range timed {
		held[at(t.Test)] = true
	}
	after := preparations(p.Tests, held)
	if able := slices.DeleteFunc(slices.Clone(trial.Before), func(test int) bool { return held[at(test)] }); len(able) < len(trial.Before) {
		return s.Stage(Trial{Before: able, Beside: trial.Beside})
	}
	if len(trial.Beside) > 0 {
		p.Parallel = max(p.Parallel, 2)
		p.Tests[at(s.victim)].Add(ctest.Property{Name: "COST", Value: "1e20"}) // it must not wait for a slot
	}

	grain := finestShift
	if len(timed) > mostCues {
		grain = max(grain, (timed[len(timed)-1].Offset-timed[0].Offset)/mostCues)
	}
	var cued time.Duration
	for _, t := range timed {
		if due := t.Offset - timed[0].Offset; due-cued >= grain && !s.Together {
			// Each cue waits for the one before, so that they take one slot between them.
			cue := ctest.Test{Name: "cue " + strconv.Itoa(len(p.Tests)), Cost: 1e30, Timeout: new(time.Duration), Added: after}
			staged.Cues = append(staged.Cues, Cue{len(p.Tests), due})
			p.Tests = append(p.Tests, cue)
			after, cued = []ctest.Property{ctest.Element("DEPENDS", cue.Alias())}, due
		}
		p.Tests[at(t.Test)].Add(after...)
	}
	p.Parallel += min(len(staged.Cues), 1)
	p.Estimates = make([]time.Duration, len(p.Tests))
	return staged
}

// extract copies tests into a plan that runs each once, in a process of its own.
func (s *Stager) extract(numbers []int) Staged {
	p := &plan.Plan{
		Suite: s.suite.Suite, Job: s.suite.Job, Parallel: max(s.suite.Parallel, 1), Paced: true,
		TestsPerGPU: s.suite.TestsPerGPU, Resources: s.suite.Resources,
		Commands: map[int]*command.Spec{}, Checks: map[int]check.Rules{},
	}
	options := &p.Job.Options
	options.Repeat, options.StopOnFailure, options.ScheduleRandom, options.TestLoad = "", false, false, 0
	for i, number := range numbers {
		p.Tests = append(p.Tests, s.suite.Tests[number])
		if spec := s.suite.Commands[number]; spec != nil {
			p.Commands[i] = spec
		}
		if rules, checked := s.suite.Checks[number]; checked {
			p.Checks[i] = rules
		}
	}
	return Staged{Plan: p, Numbers: numbers}
}

// preparations returns a DEPENDS on each test that can end before the held
// ones start. It marks as held those that wait for one, such as their cleanups.
func preparations(tests []ctest.Test, held []bool) (depends []ctest.Property) {
	names, setUp, inUse := map[string]bool{}, map[string]bool{}, map[string]bool{}
	anyOf := func(list []string, set map[string]bool) bool {
		return slices.ContainsFunc(list, func(name string) bool { return set[name] })
	}
	noted := make([]bool, len(tests))
	for grew := true; grew; {
		grew = false
		for i := range tests {
			t := &tests[i]
			// A property goes by name, so it also reaches a namesake.
			held[i] = held[i] || names[t.Name] || anyOf(t.Depends, names) || anyOf(t.FixturesRequired, setUp) || anyOf(t.FixturesCleanup, inUse)
			if !held[i] || noted[i] {
				continue
			}
			noted[i], names[t.Name], grew = true, true, true
			for _, fixture := range t.FixturesSetup {
				setUp[fixture] = true
			}
			for _, fixture := range fixturesOf(t) {
				inUse[fixture] = true
			}
		}
	}
	for i := range tests {
		if !held[i] {
			depends = append(depends, ctest.Element("DEPENDS", tests[i].Alias()))
		}
	}
	return depends
}
