package sched

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"ctestrun/internal/ctest"
	"ctestrun/internal/plan"
	"ctestrun/internal/testkit"
)

func TestBadNewsFirstCostsUnderThreePercent(t *testing.T) {
	var runs, reordered int
	testkit.Check(t, func(t *rapid.T) {
		p := somePlan(t)
		if rapid.Bool().Draw(t, "unconstrained") {
			p = planOf(make([]ctest.Test, rapid.IntRange(2, 200).Draw(t, "tests"))...)
		}
		for i := range p.Rules {
			p.Rules[i].Estimate = rapid.SampledFrom([]time.Duration{0, time.Millisecond, 100 * time.Millisecond, time.Second}).Draw(t, "unit") *
				time.Duration(rapid.IntRange(1, 60).Draw(t, "estimate"))
		}
		pass := Pass{Plan: p, Tests: p.Runnable(), Batch: true}
		pass.Nodes = slices.Repeat([]Node{{Slots: rapid.IntRange(1, 8).Draw(t, "slots"), CPUs: 8}}, rapid.IntRange(1, 2).Draw(t, "nodes"))
		usual := New(pass).Ranking()
		for i := range p.Rules {
			if sometimes(t, "suspect") {
				p.Rules[i].Suspicion = rapid.SampledFrom([]plan.Suspicion{plan.NewProgram, plan.NewTest, plan.FailedLast}).Draw(t, "suspicion")
			}
		}
		s := New(pass)
		before, after := newForecast(pass).timeOf(usual), newForecast(pass).timeOf(s.Ranking())
		if before == never || after.Seconds() >= 1.03*before.Seconds() {
			t.Fatalf("the run takes %s in place of %s", after, before)
		}
		if !slices.Equal(slices.Sorted(slices.Values(s.Ranking())), pass.Tests) || s.slots == 1 && !slices.Equal(s.Ranking(), usual) {
			t.Fatalf("the order %v became %v", usual, s.Ranking())
		}
		for test, suspect := range s.early {
			if suspect < 0 || p.Rules[suspect].Suspicion == plan.Unsuspected || !s.order.From([]int{test})[suspect] {
				t.Fatalf("test %d is early for %d", test, suspect)
			}
		}
		if runs++; len(s.early) > 0 {
			reordered++
		}
	})
	if reordered < runs/4 {
		t.Errorf("only %d of %d runs were reordered", reordered, runs)
	}
}

// timed makes a plan whose tests take so many seconds.
func timed(tests []ctest.Test, seconds ...int) *plan.Plan {
	p := planOf(append(tests, make([]ctest.Test, len(seconds)-len(tests))...)...)
	for i := range seconds {
		p.Rules[i].Estimate = time.Duration(seconds[i]) * time.Second
	}
	return p
}

func TestForecast(t *testing.T) {
	type T = ctest.Test
	lock := T{Locks: []string{"l"}}
	for want, p := range map[int]*plan.Plan{
		9:  timed(nil, 6, 5, 4, 3),
		11: timed([]T{lock, lock}, 6, 5, 4, 3),
		13: timed([]T{{Serial: true}}, 6, 5, 4, 3),
		15: timed([]T{{Depends: []string{"t1"}}, {Depends: []string{"t2"}}}, 6, 5, 4, 3),
		8:  timed(nil, 4, 4, 0),
	} {
		pass := Pass{Plan: p, Tests: p.Runnable(), Nodes: []Node{{Slots: 2}}}
		if got := newForecast(pass).timeOf(New(pass).Ranking()); got.Round(time.Second) != time.Duration(want)*time.Second {
			t.Errorf("got %s, want %d s", got, want)
		}
	}
}

func TestHowFarSuspectsMove(t *testing.T) {
	type T = ctest.Test
	type suspicions = map[int]plan.Suspicion
	for _, c := range []struct {
		what     string
		plan     *plan.Plan
		suspects suspicions
		want     string
	}{
		{"the gravest goes first", timed(nil, 5, 5, 5, 5, 5, 5), suspicions{3: plan.NewProgram, 4: plan.NewTest, 5: plan.FailedLast}, "[5 4 3 0 1 2]"},
		{"the longest test is not kept waiting", timed(nil, 100, 20, 20, 10, 10), suspicions{3: plan.FailedLast, 4: plan.FailedLast}, "[0 3 4 1 2]"},
		{"nothing moves if that is dear", timed(nil, 20, 20, 20, 10, 10), suspicions{3: plan.NewTest, 4: plan.NewTest}, "[0 1 2 3 4]"},
		{"a setup moves too", timed([]T{{FixturesSetup: []string{"F"}}, {FixturesRequired: []string{"F"}}}, 3, 3, 9, 9, 6), suspicions{1: plan.FailedLast}, "[0 1 2 3 4]"},
	} {
		for test, suspicion := range c.suspects {
			c.plan.Rules[test].Suspicion = suspicion
		}
		if got := fmt.Sprint(on(2, c.plan).Ranking()); got != c.want {
			t.Errorf("%s: got %s, want %s", c.what, got, c.want)
		}
	}
}

// manyWithSuspects has a lock for each pair of tests. Wide tests leave a slot free, for which every search looks at them all.
func manyWithSuspects(tests, processors int) Pass {
	p := planOf(make([]ctest.Test, tests)...)
	for i := range p.Tests {
		p.Tests[i].Locks, p.Tests[i].Processors = []string{fmt.Sprint(i / 2)}, processors
		p.Rules[i].Estimate = time.Duration(1+i%50) * time.Millisecond
	}
	p.Rules[tests-50].Suspicion = plan.FailedLast
	return Pass{Plan: p, Tests: p.Runnable(), Nodes: []Node{{Slots: 16}}}
}

func TestForecastsTakeLinearEffort(t *testing.T) {
	const tests = 100_000
	if pass := manyWithSuspects(tests, 1); New(pass).Ranking()[0] != tests-50 {
		t.Error("the failed test is not the first")
	}
	pass := manyWithSuspects(tests, 3)
	f := newForecast(pass)
	f.effort = spareEffort
	if took := f.timeOf(pass.Tests); took != never || f.effort < -5*tests {
		t.Errorf("the forecast is %s, with an effort of %d left", took, f.effort)
	}
}
