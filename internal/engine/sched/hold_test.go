package sched

import (
	"slices"
	"testing"
	"time"

	"ctestrun/internal/ctest"
	"ctestrun/internal/plan"
)

func TestNoRivalRunsBetweenTheCasesOfAnEntry(t *testing.T) {
	for _, hold := range []plan.Hold{{Locks: []string{"port"}}, {Serial: true}} {
		// The rival ranks between the cases.
		p, all := &plan.Plan{}, []int{0, 1, 2, 3}
		for i := range all {
			p.Tests = append(p.Tests, ctest.Test{Name: string(rune('a' + i)), Case: &ctest.Case{Entry: "unit", Of: 3}})
			p.Rules = append(p.Rules, plan.Rules{Hold: hold, Estimate: time.Duration(9-i) * time.Minute})
		}
		p.Tests[1].Case, p.Tests[1].Locks, p.Rules[1].Hold = nil, []string{"port"}, plan.Hold{}
		s := New(Pass{Plan: p, Tests: all, Nodes: []Node{{Slots: 2}}})
		for _, want := range [][]int{{0, 2}, {3}, {1}} {
			var jobs []*Job
			var got []int
			for job := s.Next(0); job != nil; job = s.Next(0) {
				jobs, got = append(jobs, job), append(got, job.Tests...)
			}
			if !slices.Equal(got, want) {
				t.Fatalf("with %+v, %v start and not %v", hold, got, want)
			}
			for _, job := range jobs {
				s.Done(job.Tests[0], true)
				s.Release(job)
			}
		}
	}
}
