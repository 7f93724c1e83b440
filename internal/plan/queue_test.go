package plan

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"ctestrun/internal/ctest"
	"ctestrun/internal/testkit"
)

func plainPlan(count int) *Plan {
	p := &Plan{Estimates: make([]time.Duration, count), Batches: map[int]string{}}
	for i := range count {
		p.Tests = append(p.Tests, ctest.Test{Number: i + 1, Name: fmt.Sprint("t", i), Complete: true})
	}
	return p
}

func drain(q *Queue) (all []Slice) {
	for !q.Empty() {
		all = append(all, q.Next())
	}
	return all
}

func TestEveryTestIsHandedOutOnceAndOnlyPlainOnesInSlices(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		p, slots := plainPlan(rapid.IntRange(1, 900).Draw(t, "tests")), rapid.IntRange(1, 5).Draw(t, "slots")
		constrained := map[int]bool{}
		for _, i := range rapid.SliceOf(rapid.IntRange(0, len(p.Tests)-1)).Draw(t, "special") {
			test := &p.Tests[i]
			if kind := rapid.IntRange(0, 7).Draw(t, "kind"); kind < 6 {
				constrained[i] = true
				[]func(){
					func() { test.Locks = []string{"a"} }, func() { test.Serial = true }, func() { test.Processors = 2 },
					func() { test.Complete = false }, func() { test.Awaited = true }, func() { test.FixturesRequired = []string{"f"} },
				}[kind]()
			} else {
				p.Batches[i] = fmt.Sprint("program", kind)
			}
		}
		sliced, handed := p.Divide(p.Runnable(), slots, rapid.Bool().Draw(t, "spread"))
		for _, slice := range drain(p.Queue(sliced, slots)) {
			for _, test := range slice.Tests {
				if constrained[test] || slice.Batch && (p.Batches[test] == "" || p.Batches[test] != p.Batches[slice.Tests[0]]) {
					t.Fatalf("test %d is in %+v", test, slice)
				}
			}
			handed = append(handed, slice.Tests...)
		}
		slices.Sort(handed)
		if !slices.Equal(handed, p.Runnable()) {
			t.Fatalf("handed out %v", handed)
		}
	})
}

func TestASerialRunKeepsTheOrderOfCtest(t *testing.T) {
	p := plainPlan(1000)
	p.Estimates[500], p.Tests[999].Cost = time.Hour, 1
	sliced, scheduled := p.Divide(p.Runnable(), 1, false)
	var order []int
	for _, slice := range drain(p.Queue(sliced, 1)) {
		order = append(order, slice.Tests...)
	}
	if len(scheduled) > 0 || len(order) != 1000 || order[0] != 999 || !slices.IsSorted(order[1:]) {
		t.Errorf("got %v and %v", order, scheduled)
	}
}

func TestTestsThatShareAFixtureShareANode(t *testing.T) {
	p := plainPlan(5)
	p.Tests[0].FixturesSetup, p.Tests[1].FixturesRequired, p.Tests[3].FixturesRequired = []string{"f"}, []string{"f"}, []string{"f"}
	p.Estimates[4] = time.Second
	units := p.Units(p.Runnable())
	if got := fmt.Sprint(units); got != "[[4] [0 1 3] [2]]" {
		t.Fatalf("got %s", got)
	}
	if wave, rest := Wave(units, 2, 2, 2); fmt.Sprint(wave, rest) != "[2 4] [[0 1 3]]" {
		t.Errorf("got %v, leaving %v", wave, rest)
	}
}

func TestLanesHoldOnlyCasesThatAreAlike(t *testing.T) {
	p := plainPlan(9)
	for i, key := range []string{"locked", "locked", "locked", "wide", "wide", "wide", "wide", "single", ""} {
		p.Batches[i], p.Tests[i].Processors = key, 2
		if key == "locked" {
			p.Tests[i].Locks = []string{"gpu"}
		}
	}
	p.Tests[2].Awaited = true
	if got := fmt.Sprint(p.Lanes(p.Runnable(), 5)); got != "[[0 1] [3 5] [4 6]] [2 7 8]" {
		t.Errorf("got %s", got)
	}
}
