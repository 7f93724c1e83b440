package cache

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"ctestrun/internal/cache/footprint"
	"ctestrun/internal/command/launch"
	"ctestrun/internal/ctest"
	"ctestrun/internal/plan"
	"ctestrun/internal/proc/environ"
	"ctestrun/internal/result"
)

// lately is how long a flake or a refusal keeps a test from being traced again.
const lately = 7 * 24 * time.Hour

// Options say how a suite uses a store.
type Options struct {
	Store *Store
	Files *footprint.Files
	Ctest ctest.Version
	// Withhold and Keep change the list of withheld variables.
	Withhold, Keep []string
	// Past tells whether a test has failed in its last run, and whether it has flaked lately.
	Past func(test int) (failed, flaked bool)
}

// Suite is the cache as one plan sees it. One goroutine uses it.
type Suite struct {
	Options
	// Env is the environment of the ctests that are traced.
	Env []string
	// Why says for each test why it is to run. It is empty for one that the cache is to answer for.
	Why []string

	plan        *plan.Plan
	setting     int
	definitions []digest
	// states holds what the paths of some facts have shown since a test last ran.
	states map[uint32]string
	// answers are the entries that stood for tests, or were made for them.
	answers     map[int]*entry
	latest      *footprint.Footprint
	latestFacts []uint32
}

// Prepare says in the plan's rules which tests the cache is to answer for, and which to trace.
func Prepare(ctx context.Context, p *plan.Plan, o Options) *Suite {
	s := &Suite{Options: o, plan: p, Env: withhold(p.Job.Env, o.Withhold, o.Keep), Why: make([]string, len(p.Tests)), answers: map[int]*entry{}}
	// Whether ranks are bound to cores follows from -j, and is no reason to run again.
	env, options := launch.Unbound(s.Env).With(p.Job.Site.EnvChanges...), p.Job.Options
	s.setting = o.Store.addSetting(newSetting(fmt.Sprintf("%v %q %q %q %v", o.Ctest, options.BuildConfig, options.TestArgs, options.DebugMode, p.Resources), env))
	s.define(env)
	runnable := p.Runnable()
	s.lookAhead(ctx, runnable)
	for _, test := range runnable {
		_, p.Rules[test].Cache, s.Why[test] = s.judge(ctx, test)
	}
	s.allowForOrder(runnable)
	return s
}

func (s *Suite) name(test int) name { return name{s.plan.Tests[test].Name, s.plan.Rules[test].Class} }

func (s *Suite) define(env environ.List) {
	programs := map[[2]string]string{}
	for i := range s.plan.Tests {
		t, rules, program := &s.plan.Tests[i], &s.plan.Rules[i], ""
		if len(t.Command) > 0 {
			given := [2]string{t.Command[0], t.Dir}
			if _, known := programs[given]; !known {
				programs[given], _ = t.Executable(s.plan.Job.Options.BuildConfig, env)
			}
			program = programs[given]
		}
		s.definitions = append(s.definitions, digestOf(fmt.Sprintf("%q %q %q %q %q %d %v %t %t",
			program, t.Command, t.Dir, t.Properties, rules.Wrap, t.Timeout, t.Demands, t.Pinned, rules.NoGPU)))
	}
}

// alike are the entries that a test left with its present definition and setting, the newest first.
func (s *Suite) alike(test int) (entries []*entry) {
	for _, i := range s.Store.byName[s.name(test)] {
		e := &s.Store.Entries[i]
		if e.Setting == s.setting && e.Definition == s.definitions[test] && !e.Flaky && (!e.Batched || s.plan.Rules[test].Batch != "") {
			entries = append(entries, e)
		}
	}
	return entries
}

// lookAhead reads on all cores the files that are most likely to be asked about.
func (s *Suite) lookAhead(ctx context.Context, tests []int) {
	const readers = 8
	s.states = map[uint32]string{}
	var facts []uint32
	for _, test := range tests {
		if entries := s.alike(test); entries != nil {
			facts = append(facts, entries[0].Facts...)
		}
	}
	slices.Sort(facts)
	facts = slices.Compact(facts)
	states := make([]string, len(facts))
	var reading sync.WaitGroup
	for reader := range readers {
		reading.Go(func() {
			for i := reader; i < len(facts); i += readers {
				states[i] = s.Files.State(ctx, s.Store.Facts[facts[i]])
			}
		})
	}
	reading.Wait()
	for i, fact := range facts {
		s.states[fact] = states[i]
	}
}

// change names a fact of the entry that no longer holds, or is empty.
func (s *Suite) change(ctx context.Context, e *entry) string {
	for _, place := range e.Facts {
		fact := s.Store.Facts[place]
		now, known := s.states[place]
		if !known {
			now = s.Files.State(ctx, fact)
			s.states[place] = now
		}
		if now != fact.State && (!fact.Left || e.Refusal == "") {
			return fact.Difference(now)
		}
	}
	return ""
}

// unfit says why the cache never answers for a test, or is empty.
func unfit(test *ctest.Test, rules *plan.Rules) string {
	switch {
	case rules.NoCache:
		return "a rule says so"
	case test.Disabled:
		return "it is disabled"
	case rules.Command != nil:
		return "commands are not cached"
	case rules.Checks != nil:
		return "tests with checks are not cached"
	case rules.Reports != "", test.SpecFile != "":
		return "it writes a file for this run"
	}
	return ""
}

// judge finds the pass that can stand for a test now. Without one it says how the test is to run, and why.
func (s *Suite) judge(ctx context.Context, test int) (pass *entry, use plan.CacheUse, why string) {
	if why = unfit(&s.plan.Tests[test], &s.plan.Rules[test]); why != "" {
		return nil, plan.Untraced, why
	}
	failed, flaked := s.Past(test)
	all := s.Store.byName[s.name(test)]
	if flaked || slices.ContainsFunc(all, func(i int) bool { return s.Store.Entries[i].Flaky && time.Since(s.Store.Entries[i].Recorded) < lately }) {
		return nil, plan.Untraced, "it has flaked lately"
	}
	for _, e := range s.alike(test) {
		change := s.change(ctx, e)
		switch {
		case e.Refusal != "" && !e.Lasting:
			change = e.Refusal
		case change != "":
		case e.Refusal != "" && time.Since(e.Recorded) < lately:
			return nil, plan.Untraced, e.Refusal
		case e.Refusal != "":
			return nil, plan.Traced, e.Refusal
		case failed:
			return nil, plan.Traced, "it failed last time"
		default:
			return e, plan.Recalled, ""
		}
		why = cmp.Or(why, change)
	}
	switch {
	case why != "":
	case len(all) == 0:
		why = "it is not in the cache"
	case s.Store.Entries[all[0]].Setting != s.setting:
		why = s.Store.Settings[s.setting].difference(s.Store.Settings[s.Store.Entries[all[0]].Setting])
	case s.Store.Entries[all[0]].Definition == s.definitions[test]:
		why = "it has passed only in a batch"
	default:
		why = "its definition has changed"
	}
	return nil, plan.Traced, why
}

// Recall judges a test at its turn, when all that it waits for has run. Without a pass it says how the test is to run.
func (s *Suite) Recall(ctx context.Context, test int) (*result.Attempt, plan.CacheUse) {
	e, use, _ := s.judge(ctx, test)
	if e == nil {
		return nil, use
	}
	s.answers[test] = e
	return &result.Attempt{Status: result.Passed, Cached: true, Output: e.Output, Batched: e.Batched}, use
}

// Outdate is called whenever a test has run, since that may have changed any file.
func (s *Suite) Outdate() { clear(s.states) }

// Record keeps the footprint of a traced attempt.
func (s *Suite) Record(test int, attempt *result.Attempt, seen *footprint.Footprint) {
	e := entry{Name: s.name(test), Definition: s.definitions[test], Setting: s.setting, Refusal: seen.Refusal, Lasting: seen.Lasting}
	if attempt.Status != result.Passed && !e.Lasting {
		e.Refusal, e.Lasting = "it did not pass with these inputs when it was traced", true
		if attempt.Status == result.Skipped {
			e.Refusal = "it skips itself, and only a pass is kept"
		}
	}
	if e.Refusal == "" {
		e.Output, e.Batched = attempt.Output, attempt.Batched
	}
	if seen != s.latest { // the cases of a batch share one
		s.latest, s.latestFacts = seen, make([]uint32, len(seen.Facts))
		for i, fact := range seen.Facts {
			s.latestFacts[i] = s.Store.addFact(fact)
		}
	}
	e.Facts = s.latestFacts
	s.Store.add(e)
	s.answers[test] = &e
}

// Finish marks the flaky among the plan's tests, given their records, and takes back the passes within split entries that failed.
func (s *Suite) Finish(tests []result.Test, failedEntries map[string]result.Attempt) {
	for test := range s.plan.Tests {
		if _, failed := failedEntries[tests[test].Entry]; failed && s.answers[test] != nil {
			e := *s.answers[test]
			e.Refusal, e.Lasting, e.Output = "its entry failed with these inputs", true, ""
			s.Store.add(e)
		}
		if tests[test].Flaky() {
			s.Store.add(entry{Name: s.name(test), Setting: s.setting, Flaky: true})
		}
	}
}

// Use is the most that any test does with a path.
type Use uint8

// A test looks at a file or folder, lists a folder, or writes.
const (
	Seen Use = iota
	Listed
	Written
)

// Paths adds what the plan's tests are known to use.
func (s *Suite) Paths(uses map[string]Use) {
	seen := map[uint32]bool{}
	for test := range s.plan.Tests {
		e := s.answers[test]
		if entries := s.alike(test); e == nil && entries != nil {
			e = entries[0]
		}
		for i := 0; e != nil && i < len(e.Facts); i++ {
			if fact := s.Store.Facts[e.Facts[i]]; !seen[e.Facts[i]] {
				use := Seen
				if fact.Left {
					use = Written
				} else if fact.Look == footprint.List {
					use = Listed
				}
				uses[fact.Path], seen[e.Facts[i]] = max(uses[fact.Path], use), true
			}
		}
	}
}
