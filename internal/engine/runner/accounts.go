package runner

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"ctestrun/internal/engine/sched"
	"ctestrun/internal/plan"
	"ctestrun/internal/result"
	"ctestrun/internal/result/phrase"
)

// Past these totals the record keeps no output of a pass, and only the end of a
// failure's, so that memory does not grow with the suite. LastTest.log has it all.
const (
	passedOutputBudget = 32 << 20
	failedOutputBudget = 96 << 20
	failedOutputFloor  = 2 << 10
)

// caseKey identifies a case that a command listed in its own report.
type caseKey struct {
	parent      int
	name, class string
}

// announce puts the plan's tests on record, with the results that are known already.
func (s *suite) announce() {
	tests := make([]result.Test, len(s.plan.Tests))
	for i := range tests {
		test := &s.plan.Tests[i]
		tests[i] = result.Test{Suite: s.plan.Suite, Name: test.Name, Class: s.plan.Rules[i].Class, Labels: test.Labels, Fixture: test.IsFixture()}
		tests[i].FailOnFlaky = s.plan.Rules[i].FailOnFlaky
		if c := test.Case; c != nil {
			tests[i].Entry, tests[i].File, tests[i].Line = c.Entry, c.File, c.Line
		}
	}
	deadline, _ := s.stop.Deadline()
	s.Emit(result.Event{Kind: result.Planned, Tests: tests, Shard: s.plan.Shard, Parallel: sched.New(sched.Pass{Plan: s.plan, Nodes: s.offers(0)}).Level(), Deadline: deadline})
	for test := range s.plan.Rules {
		if settled := s.plan.Rules[test].Settled; settled != nil {
			s.finish(s.first+test, *settled)
		}
	}
}

func (s *suite) finish(index int, attempt result.Attempt) {
	if attempt.Status.OK() && s.kept > passedOutputBudget {
		attempt.Output = ""
	} else if over := len(attempt.Output) - failedOutputFloor; over > 0 && s.kept > failedOutputBudget {
		attempt.Output = "[... left out; see LastTest.log ...]\n" + attempt.Output[over:]
	}
	s.kept += len(attempt.Output)
	s.Emit(result.Event{Kind: result.TestFinished, Test: index, Attempt: &attempt})
}

// explain adds to an attempt what was found out after it had ended.
func (s *suite) explain(test, attempt int, found result.Attempt) {
	if s.kept += len(found.Stacks); s.kept > failedOutputBudget {
		found.Stacks = phrase.Clip(found.Stacks, failedOutputFloor)
	}
	a := &s.record(test).Attempts[attempt]
	if a.Message != result.KindFailed || found.Message == "" {
		found.Message = strings.TrimSuffix(a.Message+", "+found.Message, ", ")
	}
	found.Stacks = cmp.Or(found.Stacks, a.Stacks)
	s.Emit(result.Event{Kind: result.TestExplained, Test: s.first + test, Count: attempt, Attempt: &found})
}

// finishCases records the cases of a command as tests of their own.
func (s *suite) finishCases(parent int, of result.Attempt, cases []result.Test) {
	for _, c := range cases {
		attempts, key := c.Attempts, caseKey{parent, c.Name, c.Class}
		if _, known := s.cases[key]; !known {
			s.cases[key] = len(s.Record.Tests)
			c.Suite, c.Parent, c.FailOnFlaky, c.Attempts = s.plan.Suite, s.plan.Tests[parent].Name, s.plan.Rules[parent].FailOnFlaky, nil
			s.Emit(result.Event{Kind: result.Planned, Tests: []result.Test{c}})
		}
		for _, attempt := range attempts {
			attempt.Retry, attempt.Node, attempt.Moot, attempt.MayFail = of.Retry, of.Node, of.Moot, of.MayFail
			s.finish(s.cases[key], attempt)
		}
	}
}

// mootUnfair takes back the passes of a retry that prove nothing.
func (p *pass) mootUnfair(needs *plan.Needs, wanted []int) {
	s := p.suite
	spoiled := needs.Needing(slices.DeleteFunc(slices.Sorted(maps.Keys(p.helpers)), func(test int) bool {
		attempts := s.record(test).Attempts
		last := attempts[len(attempts)-1].Status
		return last == result.Passed || last == s.record(test).Outcome().Status && last.OK()
	}))
	for _, test := range wanted {
		outcome, why := s.record(test).Outcome(), ""
		if helper, unfair := spoiled[test]; unfair && outcome.Status == result.Passed {
			why = s.plan.Tests[helper].Name + " did not pass when it ran again for this retry"
		} else if attempts := s.record(test).Attempts; outcome.HasFinding() && attempts[len(attempts)-1].Status == result.Passed {
			why = "no pass clears what a sanitizer or valgrind has found"
		}
		if why != "" {
			s.Emit(result.Event{Kind: result.TestMooted, Test: s.first + test, Retry: p.retry, Text: why})
		}
	}
}

// closeAccounts says of each test that never ran why it did not.
func (s *suite) closeAccounts(runnable []int) {
	why := "--stop-on-failure ended the run"
	if s.broken {
		why = "the run broke"
	} else if s.stop.Err() != nil && s.Record.Stop != (result.Stop{}) {
		why = s.Record.Stop.String()
	}
	for _, test := range s.untried(runnable) {
		s.finish(s.first+test, result.Attempt{Status: result.NotStarted, Kind: "NotStarted", Message: "never started: " + why})
	}
}

func (s *suite) problem(text string) {
	s.broken = true
	s.Emit(result.Event{Kind: result.Problem, Text: text})
}
