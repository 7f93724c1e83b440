package why

import (
	"maps"
	"slices"
	"time"

	"ctestrun/internal/plan"
)

// Stager turns a trial into a plan, which so keeps every lock, resource and
// order that the project declares. A test's number is its index in the suite's plan.
type Stager struct {
	suite     *plan.Plan
	victim    int
	ran       func(test int) bool
	named     map[string][]int
	providers map[string][]int // the setups and cleanups of each fixture
}

// NewStager returns a Stager for trials of the victim. ran says whether a test was part of the last run.
func NewStager(suite *plan.Plan, victim int, ran func(test int) bool) *Stager {
	s := &Stager{suite: suite, victim: victim, ran: ran, named: map[string][]int{}, providers: map[string][]int{}}
	for _, i := range suite.Runnable() {
		test := &suite.Tests[i]
		s.named[test.Name] = append(s.named[test.Name], i)
		for _, fixture := range slices.Concat(test.FixturesSetup, test.FixturesCleanup) {
			s.providers[fixture] = append(s.providers[fixture], i)
		}
	}
	return s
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
		for _, fixture := range test.Fixtures() {
			needed = append(needed, s.providers[fixture]...)
		}
		todo = append(todo, slices.DeleteFunc(needed, func(i int) bool { return !s.ran(i) })...)
	}
	return slices.Sorted(maps.Keys(party))
}

// Restrict fits a case to the tree. apart are the tests of c.Beside that are kept away from the victim.
func (s *Stager) Restrict(c Case) (_ Case, apart []int) {
	victim, party := &s.suite.Tests[s.victim], s.Party(s.victim)
	inEveryTrial := func(test int) bool { _, found := slices.BinarySearch(party, test); return found }
	c.Beside = slices.DeleteFunc(c.Beside, func(p Placement) bool {
		other := &s.suite.Tests[p.Test]
		locked := slices.ContainsFunc(other.Locks, func(lock string) bool { return slices.Contains(victim.Locks, lock) })
		locked = locked || slices.ContainsFunc(s.suite.Rules[p.Test].Quotas, func(q plan.Quota) bool {
			return q.AtOnce == 1 && slices.Contains(s.suite.Rules[s.victim].Quotas, q)
		})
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

// Stage plans a trial, in which each test runs once and in a process of its own. numbers has the number of each
// test of that plan. It leaves out a test of Before that cannot be made to finish first.
func (s *Stager) Stage(trial Trial) (p *plan.Plan, numbers []int) {
	timed := append([]Placement{{Test: s.victim}}, trial.Beside...)
	wanted, earliest := slices.Clone(trial.Before), time.Duration(0)
	for _, t := range timed {
		wanted, earliest = append(wanted, t.Test), min(earliest, t.Offset)
	}
	numbers = s.Party(wanted...)
	p = &plan.Plan{Suite: s.suite.Suite, Job: s.suite.Job, Parallel: max(s.suite.Parallel, 1), TestsPerGPU: s.suite.TestsPerGPU, Resources: s.suite.Resources}
	p.Job.Options.Repeat, p.Job.Options.StopOnFailure, p.Job.Options.TestLoad = "", false, 0
	for _, number := range numbers {
		rules := s.suite.Rules[number]
		rules.Batch, rules.Retries = "", 0
		p.Tests, p.Rules = append(p.Tests, s.suite.Tests[number]), append(p.Rules, rules)
	}
	at := func(number int) int { i, _ := slices.BinarySearch(numbers, number); return i }
	var starts []int
	for _, t := range timed {
		p.Rules[at(t.Test)].Offset, starts = new(t.Offset-earliest), append(starts, at(t.Test))
	}
	later := plan.NewOrder(p.Tests, p.Runnable()).From(starts)
	if able := slices.DeleteFunc(slices.Clone(trial.Before), func(test int) bool { return later[at(test)] }); len(able) < len(trial.Before) {
		return s.Stage(Trial{Before: able, Beside: trial.Beside})
	}
	if len(trial.Beside) > 0 {
		p.Parallel = max(p.Parallel, 2)
		p.Tests[at(s.victim)].Cost = 1e20 // it must not wait for a slot
	}
	return p, numbers
}
