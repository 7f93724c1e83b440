package history

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"ctestrun/internal/result"
)

func noon() time.Time { return time.Date(2027, 1, 4, 12, 0, 0, 0, time.UTC) }

func attempt(status result.Status, d time.Duration) result.Attempt {
	return result.Attempt{Status: status, Start: noon(), Duration: d}
}

func pass(d time.Duration) result.Attempt { return attempt(result.Passed, d) }

func timeout(a result.Attempt) result.Attempt {
	a.Status, a.Kind = result.Failed, result.KindTimeout
	return a
}

func test(name string, attempts ...result.Attempt) result.Test {
	return result.Test{Name: name, Attempts: attempts}
}

func runOf(tests ...result.Test) *result.Run { return &result.Run{Parallel: 2, Tests: tests} }

func learned(runs ...*result.Run) *History {
	h := &History{}
	for _, run := range runs {
		h.learn(run, noon())
	}
	return h
}

func wantEstimate(t *testing.T, h *History, key Key, want time.Duration) {
	t.Helper()
	if got, known := h.Estimate(key); got != want || known != (want > 0) {
		t.Errorf("estimate of %v: got %v, %v, want %v", key, got, known, want)
	}
}

func TestDisturbedAttemptsLeaveTheEstimateAlone(t *testing.T) {
	batched, waiting := pass(time.Millisecond), pass(time.Minute)
	batched.Batched, waiting.CPU = true, result.CPU{Used: 0.25, Waited: 0.75}
	for name, c := range map[string]struct {
		attempt result.Attempt
		atBest  time.Duration // when nothing else is known
	}{
		"timeout":   {timeout(pass(time.Hour)), 0},
		"failure":   {attempt(result.Failed, time.Hour), 0},
		"cut off":   {attempt(result.CutOff, time.Hour), 0},
		"disabled":  {result.Attempt{Status: result.Skipped, Kind: result.KindDisabled}, 0},
		"contended": {starved(time.Minute), 0},
		"skip":      {attempt(result.Skipped, time.Millisecond), time.Millisecond},
		"batched":   {batched, time.Millisecond},
		"waiting":   {waiting, 15 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			disturbed := runOf(test("a", c.attempt), test("beside", pass(time.Hour)))
			wantEstimate(t, learned(runOf(test("a", pass(time.Second))), disturbed, disturbed, disturbed), Key{Name: "a"}, time.Second)
			wantEstimate(t, learned(disturbed), Key{Name: "a"}, c.atBest)
		})
	}
}

func lasting(name string, seconds ...int) []*result.Run {
	runs := make([]*result.Run, len(seconds))
	for i, s := range seconds {
		runs[i] = runOf(test(name, pass(time.Duration(s)*time.Second)))
	}
	return runs
}

func TestEstimateIgnoresAnOutlierAndFollowsAChange(t *testing.T) {
	wantEstimate(t, learned(lasting("a", 1, 1, 90)...), Key{Name: "a"}, time.Second)
	wantEstimate(t, learned(lasting("a", 1, 1, 1, 1, 1, 1, 5, 5, 5)...), Key{Name: "a"}, 5*time.Second)
}

func TestForeignReportsGiveEstimatesByName(t *testing.T) {
	h := learned(runOf(
		result.Test{Suite: "Linux-c++", Name: "plain", Class: "plain", Attempts: []result.Attempt{pass(time.Second)}},
		result.Test{Suite: "Math", Name: "Adds", Class: "Math", Attempts: []result.Attempt{pass(2 * time.Second)}},
		result.Test{Suite: "unit", Name: "smoke", Attempts: []result.Attempt{pass(3 * time.Second)}},
		result.Test{Suite: "system", Name: "smoke", Attempts: []result.Attempt{pass(4 * time.Second)}},
		test("odd\xff", pass(5*time.Second)),
	))
	wantEstimate(t, h, Key{Name: "plain"}, time.Second)
	wantEstimate(t, h, Key{Name: "Math.Adds"}, 2*time.Second)
	wantEstimate(t, h, Key{Name: "Text.Adds"}, 0)
	wantEstimate(t, h, Key{Suite: "unit", Name: "smoke"}, 3*time.Second)
	wantEstimate(t, h, Key{Suite: "system", Name: "smoke"}, 4*time.Second)
	wantEstimate(t, h, Key{Name: "odd\xff"}, 5*time.Second)
}

func TestEntriesStaySmall(t *testing.T) {
	h := learned(slices.Repeat(lasting("a", 1), 100)...)
	if e := h.entries[0]; len(e.Durations) != keptDurations || len(e.Outcomes) != keptOutcomes {
		t.Errorf("got %+v", e)
	}
}

func TestATestIsForgottenAfterManyDaysAndRuns(t *testing.T) {
	for _, c := range []struct {
		days, runs int
		kept       bool
	}{{365, 1, true}, {1, 100, true}, {91, 21, false}} {
		h := learned(runOf(test("old", pass(time.Second))))
		for range c.runs {
			h.learn(runOf(test("new", pass(time.Second))), noon().AddDate(0, 0, c.days))
		}
		if kept := h.find(Key{Name: "old"}) != nil; kept != c.kept {
			t.Errorf("after %d days and %d runs: kept is %v", c.days, c.runs, kept)
		}
	}
}

func TestTrends(t *testing.T) {
	failure := attempt(result.Failed, time.Second)
	flaky := func(name string) *result.Run { return runOf(test(name, failure, pass(time.Millisecond))) }
	h := learned(slices.Concat(
		lasting("slowed", 1, 1, 1, 3, 3), lasting("one-slow-run", 2, 2, 2, 2, 9), lasting("sped-up", 9, 9, 4, 4, 4),
		[]*result.Run{flaky("once"), flaky("twice"), flaky("twice"), runOf(test("twice", timeout(failure)), test("broken", failure))},
	)...)
	summary := func(trends Trends) string {
		var lists []string
		for _, list := range [][]Trend{trends.Flakiest, trends.Slowest, trends.Slower} {
			var words []string
			for _, trend := range list {
				words = append(words, fmt.Sprint(trend.Name, ":", trend.Outcomes))
			}
			lists = append(lists, strings.Join(words, " "))
		}
		return strings.Join(lists, " | ")
	}
	if got, want := summary(h.Trends(func(Key) bool { return true }, 2)), "twice:rrt once:r | sped-up:ppppp one-slow-run:ppppp | slowed:ppppp"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if got, want := summary(h.Trends(func(k Key) bool { return k.Name == "once" }, 2)), "once:r | once:r | "; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestCachedPassTeachesNothingButKeepsTheTest(t *testing.T) {
	h := learned(runOf(test("timed", pass(time.Second)), test("failed", timeout(pass(time.Second)))))
	cached := result.Attempt{Status: result.Passed, Cached: true}
	for range forgetAfterRuns + 1 {
		h.learn(runOf(test("timed", cached), test("failed", cached)), noon().AddDate(1, 0, 0))
	}
	wantEstimate(t, h, Key{Name: "timed"}, time.Second)
	wantEstimate(t, h, Key{Name: "failed"}, 0)
	if got := h.find(Key{Name: "failed"}).Outcomes; got != "t" {
		t.Errorf("outcomes %q, want t", got)
	}
}

func TestDoubts(t *testing.T) {
	type doubts struct{ failed, flaked bool }
	for outcomes, want := range map[string]doubts{
		"": {}, "fp": {}, "rpppppppppp": {}, "pf": {failed: true}, "rt": {true, true}, "r": {flaked: true}, "rppppppppp": {flaked: true},
	} {
		h := &History{entries: []entry{{Key: Key{Name: "a"}, Outcomes: outcomes}}}
		var got, unknown doubts
		got.failed, got.flaked = h.Doubts(Key{Name: "a"})
		if unknown.failed, unknown.flaked = h.Doubts(Key{Name: "b"}); got != want || unknown != (doubts{}) {
			t.Errorf("after %q: got %v, want %v; of an unknown test %v", outcomes, got, want, unknown)
		}
	}
}

func TestLastKnowsWhenATestWasJudged(t *testing.T) {
	later := runOf(test("cached", result.Attempt{Status: result.Passed, Cached: true}), test("unstarted"))
	later.Start = noon().Add(time.Hour)
	h := learned(runOf(test("cached", pass(time.Second)), test("unstarted", timeout(pass(time.Second))), test("foreign", result.Attempt{Status: result.Passed})), later)
	for name, want := range map[string]Last{"cached": {Ran: later.Start}, "unstarted": {Failed: true, Ran: noon()}, "foreign": {}} {
		if got, known := h.Last(Key{Name: name}); !known || got.Failed != want.Failed || !got.Ran.Truncate(time.Second).Equal(want.Ran) {
			t.Errorf("%s: got %+v, want %+v", name, got, want)
		}
	}
	if _, known := h.Last(Key{Name: "new"}); known {
		t.Error("a new test is known")
	}
}
