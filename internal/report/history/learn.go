package history

import (
	"cmp"
	"slices"
	"time"

	"ctestrun/internal/result"
)

const (
	keptDurations = 10
	keptOutcomes  = 30
	// A test is forgotten once it has been absent for so many days and runs.
	// The second keeps a project that lay idle from losing everything at once.
	forgetAfterDays = 90
	forgetAfterRuns = 20
)

// The letters of a test's outcomes.
const (
	Passed   = 'p'
	Flaky    = 'r' // passed on a retry
	Failed   = 'f'
	TimedOut = 't'
)

// learn folds a run into the history.
func (h *History) learn(run *result.Run, now time.Time) {
	h.runs++
	today := int(now.Unix() / (24 * 60 * 60))
	contentionOf := contentionIn(run)

	var added []entry
	addedAt := map[Key]int{}
	for i := range run.Tests {
		test := &run.Tests[i]
		key := keyOf(test)
		e := h.find(key)
		if e == nil {
			if _, ok := addedAt[key]; !ok {
				addedAt[key] = len(added)
				added = append(added, entry{Key: key})
			}
			e = &added[addedAt[key]]
		}
		e.Day, e.Run = today, h.runs
		e.learn(test, contentionOf)
		e.learnPeak(test)
		e.Ran = cmp.Or(judgedAt(test, run), e.Ran)
	}

	h.entries = slices.DeleteFunc(append(h.entries, added...), func(e entry) bool {
		blank := e.Outcomes == "" && e.estimate() == 0 && e.CPU == nil && e.Peaks == nil
		return blank || today-e.Day > forgetAfterDays && h.runs-e.Run > forgetAfterRuns
	})
	if len(added) > 0 {
		h.sort()
	}
}

func (h *History) sort() {
	slices.SortFunc(h.entries, func(a, b entry) int { return a.compare(b.Key) })
}

func (e *entry) learn(test *result.Test, contentionOf func(result.Attempt) contention) {
	if letter := outcomeOf(test); letter != 0 {
		e.Outcomes = string(lastOf(append([]byte(e.Outcomes), letter), keptOutcomes))
	}

	var measured micros
	for _, a := range test.Attempts {
		if a.Cached || a.Tentative() {
			continue
		}
		fared := contentionOf(a)
		e.CPU = e.CPU.after(a, fared)
		switch {
		case a.Status == result.Passed && !a.Batched && fared == undisturbed:
			measured = toMicros(a.Duration)
		case a.Status.OK() && a.Kind != result.KindDisabled && a.Kind != result.KindUnmet && fared != contended:
			// A skip, a batched case or a wait for a core still tells a short test from a long one.
			running := 1 - a.CPU.Waited/max(a.CPU.Demand(), 1)
			e.Guess = toMicros(time.Duration(running * float64(a.Duration)))
		}
	}
	if measured > 0 {
		e.Durations = append(lastOf(e.Durations, keptDurations-1), measured)
	}
	if len(e.Durations) > 0 {
		e.Guess = 0
	}
}

// judgedAt is the moment of whose program the test's outcome speaks, or 0. The cache vouches for that of its own run.
func judgedAt(test *result.Test, run *result.Run) int64 {
	outcome := test.Outcome()
	if outcome.Cached {
		outcome.Start = run.Start.Add(run.Duration)
	}
	if outcome.Status == result.CutOff || outcome.Status == result.NotStarted {
		return 0
	}
	return max(0, outcome.Start.UnixMilli())
}

// outcomeOf returns 0 for a test that the run did not judge.
func outcomeOf(test *result.Test) byte {
	switch outcome := test.Outcome(); {
	case outcome.Cached:
	case test.Flaky():
		return Flaky
	case outcome.Status == result.Passed:
		return Passed
	case outcome.Status == result.Failed && outcome.Kind == result.KindTimeout:
		return TimedOut
	case outcome.Status == result.Failed || outcome.Status == result.Error:
		return Failed
	}
	return 0
}
