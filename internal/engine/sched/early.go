package sched

import (
	"math"
	"slices"
	"time"

	"ctestrun/internal/plan"
)

// earlyCost is the share of a run's time that it may cost to bring bad news first.
const earlyCost = 0.03

// hasten moves the suspect tests, and what they wait for, as far forward in the order as earlyCost allows.
// One suspicion is taken after the other, the gravest first, and each stays behind those before it.
func (s *Scheduler) hasten(pass Pass, usual []int, urgency []float64) (order []int) {
	suspects := s.suspects(usual)
	if suspects == nil {
		return usual
	}
	forecast, settled := newForecast(pass), 0
	var usualTime time.Duration
	order = usual
	for suspicion := plan.FailedLast; suspicion > plan.Unsuspected; suspicion-- {
		moves := func(test int) bool { return suspects[test] >= 0 && s.plan.Rules[suspects[test]].Suspicion == suspicion }
		tried := -1
		// Where they cannot go first, they go behind the tests whose urgency is such a share of the run.
		for _, share := range []float64{math.MaxFloat32, 0.75, 0.5, 0.25, 0.1, earlyCost} {
			at := settled
			for tried >= 0 && at < len(order) && urgency[order[at]] >= share*usualTime.Seconds() {
				at++
			}
			if at == tried {
				continue
			}
			tried = at
			changed, moved := moveTo(order, at, moves)
			if !slices.Equal(changed, order) {
				if usualTime == 0 {
					usualTime = forecast.timeOf(usual)
				}
				if took := forecast.timeOf(changed); took == never || float64(took) >= (1+earlyCost)*float64(usualTime) {
					continue
				}
			}
			if order = changed; moved > 0 {
				settled = at + moved
			}
			break
		}
	}
	s.noteEarly(usual, order, suspects)
	return order
}

// suspects gives for each node the most suspect test among it and those that wait for it, or else -1. It is nil if no test is suspect.
func (s *Scheduler) suspects(tests []int) (suspects []int) {
	if !slices.ContainsFunc(tests, func(test int) bool { return s.plan.Rules[test].Suspicion != plan.Unsuspected }) {
		return nil
	}
	suspects = slices.Repeat([]int{-1}, len(s.tasks))
	var mark func(node, suspect int)
	mark = func(node, suspect int) {
		if suspects[node] < 0 {
			suspects[node] = suspect
			for _, earlier := range s.order.WaitsFor[node] {
				mark(earlier, suspect)
			}
		}
	}
	for suspicion := plan.FailedLast; suspicion > plan.Unsuspected; suspicion-- {
		for _, test := range tests {
			if s.plan.Rules[test].Suspicion == suspicion {
				mark(test, test)
				if s.plan.Rules[suspects[test]].Suspicion == suspicion {
					suspects[test] = test
				}
			}
		}
	}
	return suspects
}

// moveTo returns the order with those of its tests from at on that move brought to that place, and their number.
func moveTo(order []int, at int, moves func(test int) bool) (changed []int, moved int) {
	changed = append(make([]int, 0, len(order)), order[:at]...)
	var others []int
	for _, test := range order[at:] {
		if moves(test) {
			changed = append(changed, test)
		} else {
			others = append(others, test)
		}
	}
	return append(changed, others...), len(changed) - at
}

func (s *Scheduler) noteEarly(usual, order, suspects []int) {
	usualRank := make([]int, len(s.plan.Tests))
	for rank, test := range usual {
		usualRank[test] = rank
	}
	s.early = map[int]int{}
	for rank, test := range order {
		if rank < usualRank[test] {
			s.early[test] = suspects[test]
		}
	}
}

// Early reports whether a test was moved forward, and for which suspect: itself, or one that waits for it.
func (s *Scheduler) Early(test int) (suspect int, early bool) {
	suspect, early = s.early[test]
	return suspect, early
}
