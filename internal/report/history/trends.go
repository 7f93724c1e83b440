package history

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"ctestrun/internal/result"
)

// A test became slower if it lost both this share of its time and this much.
const (
	slowerFactor = 1.25
	slowerBy     = 100 * time.Millisecond
)

// Trends are the tests that deserve a look, each list with the worst first.
type Trends struct {
	Runs     int     `json:"runs"`  // folded into the history so far
	Tests    int     `json:"tests"` // how many were considered
	Flakiest []Trend `json:"flakiest"`
	Slowest  []Trend `json:"slowest"`
	Slower   []Trend `json:"slower"`
	Largest  []Trend `json:"largest,omitempty"`
}

// Trend is the recent past of one test.
type Trend struct {
	Key
	// Outcomes has one of the letters Passed, Flaky, Failed and TimedOut for each run, oldest first.
	Outcomes string `json:"outcomes"`
	Flaky    int    `json:"flaky"`
	Failed   int    `json:"failed"` // timeouts included

	Usual     time.Duration   `json:"usualNanoseconds"` // 0 if unknown
	Durations []time.Duration `json:"nanoseconds"`      // of undisturbed passes, oldest first
	// Before and Now are set for a test that became slower.
	Before time.Duration `json:"beforeNanoseconds,omitempty"`
	Now    time.Duration `json:"nowNanoseconds,omitempty"`
	// Processors is the PROCESSORS that the test is given where there are as many cores.
	Processors int          `json:"processors,omitempty"`
	Memory     result.Bytes `json:"peakBytes,omitempty"`
}

// Trends ranks the tests that keep accepts, up to limit in each list.
func (h *History) Trends(keep func(Key) bool, limit int) Trends {
	var kept []*entry
	for i := range h.entries {
		if keep(h.entries[i].Key) {
			kept = append(kept, &h.entries[i])
		}
	}
	return Trends{
		Runs:  h.runs,
		Tests: len(kept),
		Flakiest: worst(kept, limit, func(e *entry) float64 {
			// The rate only breaks ties, or one flake of a new test would outrank a habit.
			flakes := float64(e.count(Flaky))
			return flakes + flakes/float64(len(e.Outcomes)+1)
		}),
		Slowest: worst(kept, limit, func(e *entry) float64 { return float64(e.estimate()) }),
		Slower: worst(kept, limit, func(e *entry) float64 {
			before, now := e.slowdown()
			return float64(now - before)
		}),
		Largest: worst(kept, limit, func(e *entry) float64 { return float64(e.peak()) }),
	}
}

// worst returns the entries with the highest scores above 0.
func worst(entries []*entry, limit int, score func(*entry) float64) []Trend {
	type scored struct {
		at    int
		score float64
	}
	var ranked []scored
	for at, e := range entries {
		if s := score(e); s > 0 {
			ranked = append(ranked, scored{at, s})
		}
	}
	slices.SortFunc(ranked, func(a, b scored) int { return cmp.Or(cmp.Compare(b.score, a.score), a.at-b.at) })
	trends := make([]Trend, min(limit, len(ranked)))
	for i := range trends {
		trends[i] = entries[ranked[i].at].trend()
	}
	return trends
}

func (e *entry) trend() Trend {
	before, now := e.slowdown()
	t := Trend{
		Key: e.Key, Outcomes: e.Outcomes, Flaky: e.count(Flaky), Failed: e.count(Failed) + e.count(TimedOut),
		Usual: e.estimate().duration(), Durations: make([]time.Duration, len(e.Durations)),
		Before: before.duration(), Now: now.duration(), Processors: e.CPU.processors(math.MaxInt32), Memory: e.peak().bytes(),
	}
	for i, d := range e.Durations {
		t.Durations[i] = d.duration()
	}
	return t
}

func (e *entry) count(outcome rune) int { return strings.Count(e.Outcomes, string(outcome)) }

// slowdown compares the older half of the durations with the better of the
// last two, so that one slow run is not a trend. It is zero if there is none.
func (e *entry) slowdown() (before, now micros) {
	if len(e.Durations) < 3 {
		return 0, 0
	}
	before, now = median(e.Durations[:len(e.Durations)/2]), slices.Min(lastOf(e.Durations, 2))
	if float64(now) < slowerFactor*float64(before) || (now-before).duration() < slowerBy {
		return 0, 0
	}
	return before, now
}
