package sched

import (
	"cmp"
	"slices"
	"time"

	"ctestrun/internal/plan"
)

// unknownTime stands in for the time of a test that was never measured. If that is too little, its job is cut short.
const unknownTime = 2 * time.Millisecond

func (s *Scheduler) weight(test int) time.Duration {
	return cmp.Or(s.plan.Rules[test].Estimate, unknownTime)
}

// rank puts the tests in the order in which they should start.
func (s *Scheduler) rank(pass Pass) []int {
	tests := pass.Tests
	if s.slots == 1 {
		return s.ctestsOrder(tests)
	}
	// A test is as urgent as the longest chain that it begins, or as all the work that shares a lock with it.
	chains, known := make([]float64, len(s.tasks)), make([]bool, len(s.tasks))
	var chain func(node int) float64
	chain = func(node int) float64 {
		if !known[node] {
			known[node] = true
			for _, later := range s.order.AwaitedBy[node] {
				chains[node] = max(chains[node], chain(later))
			}
			if s.isTest(node) {
				test := &s.plan.Tests[node]
				chains[node] += cmp.Or(test.Cost, s.weight(node).Seconds()*float64(min(max(1, test.Processors), s.slots)))
			}
		}
		return chains[node]
	}
	quotaWork := map[plan.Quota]time.Duration{}
	for _, test := range tests {
		for _, q := range s.plan.Rules[test].Quotas {
			quotaWork[q] += s.weight(test)
		}
	}
	urgency := make([]float64, len(s.plan.Tests))
	for _, test := range tests {
		urgency[test] = chain(test)
		for _, lock := range s.plan.Tests[test].Locks {
			urgency[test] = max(urgency[test], chain(test)+(s.lockWork[lock]-s.weight(test)).Seconds())
		}
		for _, q := range s.plan.Rules[test].Quotas {
			urgency[test] = max(urgency[test], chain(test)+(quotaWork[q]-s.weight(test)).Seconds()/float64(q.AtOnce))
		}
	}
	return s.hasten(pass, descending(tests, func(test int) float64 { return urgency[test] }), urgency)
}

// ctestsOrder is that of `ctest -j1`, on which some suites rely: by falling COST, each test after those that it waits for.
func (s *Scheduler) ctestsOrder(tests []int) (order []int) {
	placed := make([]bool, len(s.tasks))
	var place func(test int)
	place = func(test int) {
		if placed[test] {
			return
		}
		placed[test] = true
		var earlier []int
		for _, node := range s.order.WaitsFor[test] {
			if s.isTest(node) {
				earlier = append(earlier, node)
			} else if !placed[node] {
				placed[node], earlier = true, append(earlier, s.order.WaitsFor[node]...)
			}
		}
		slices.Sort(earlier)
		for _, other := range earlier {
			place(other)
		}
		order = append(order, test)
	}
	for _, test := range descending(tests, func(test int) float64 { return s.plan.Tests[test].Cost }) {
		place(test)
	}
	return order
}

func descending(tests []int, by func(test int) float64) []int {
	tests = slices.Clone(tests)
	slices.SortFunc(tests, func(a, b int) int { return cmp.Or(cmp.Compare(by(b), by(a)), a-b) })
	return tests
}
