package cache

import (
	"slices"
	"time"

	"ctestrun/internal/plan"
)

// allowForOrder puts off the judging of tests that wait for one that runs, and runs each fixture that they may need.
func (s *Suite) allowForOrder(runnable []int) {
	p := s.plan
	order := plan.NewOrder(p.Tests, runnable)
	running := slices.DeleteFunc(slices.Clone(runnable), func(test int) bool { return p.Rules[test].Cache == plan.Recalled || p.Tests[test].Disabled })
	runs, unsure := make([]bool, len(p.Tests)), []bool(nil)
	for grown := true; grown; {
		unsure, grown = order.From(running), false
		needed := map[string]bool{}
		for _, test := range runnable {
			for _, fixture := range p.Tests[test].Fixtures() {
				needed[fixture] = needed[fixture] || unsure[test]
			}
		}
		for _, test := range runnable {
			t := &p.Tests[test]
			if own := slices.Concat(t.FixturesSetup, t.FixturesCleanup); !runs[test] && slices.ContainsFunc(own, func(fixture string) bool { return needed[fixture] }) {
				runs[test], running, grown = true, append(running, test), true
			}
		}
	}
	for _, test := range runnable {
		rules := &p.Rules[test]
		waits := slices.ContainsFunc(order.WaitsFor[test], func(earlier int) bool { return unsure[earlier] })
		switch {
		case runs[test] && rules.Cache == plan.Recalled:
			rules.Cache, s.Why[test] = plan.Traced, "its fixture may be needed"
		case rules.Cache == plan.Recalled:
			rules.Estimate, rules.Suspicion = time.Microsecond, plan.Unsuspected
		case rules.Cache == plan.Traced && waits && !runs[test] && s.alike(test) != nil:
			rules.Cache, s.Why[test] = plan.Recalled, s.Why[test]+", unless the tests that it waits for undo that"
		}
	}
}
