package cases

import (
	"cmp"
	"slices"

	"ctestrun/internal/result"
)

// Next is what remains to be done for a case.
type Next int

// The zero value is the one that is always safe.
const (
	Alone Next = iota // run it by itself, from the project's definition
	Again             // put it in another batch
	Done              // its attempt is its result
)

// Verdict is what a batch found out about one case.
type Verdict struct {
	// Attempt is set for a case that is Done, failed in the batch or was cut off with it.
	Attempt *result.Attempt
	Next    Next
	// Unconfirmed marks a case that is Again although it ran well, because
	// another spoiled the batch. Keep these apart from the cases that never
	// started, or they run once more for each crash among those.
	Unconfirmed bool
}

// Finish judges the cases, in the order given to New, from how ctest judged the
// whole process. At least one case is not Again.
//
// Only a process that succeeded confirms a pass. After a failed case the exit
// status says nothing more: a sanitizer or a teardown would fail with the same one.
func (b *Batch) Finish(whole result.Attempt) []Verdict {
	t := &b.transcript
	t.closeOutput()
	var judge func(*caseRun) Verdict
	if report := b.confirmation(&whole); report != nil {
		judge = func(c *caseRun) Verdict { return b.confirm(c, report[c.name], &whole) }
	} else {
		suspects := b.suspects()
		judge = func(c *caseRun) Verdict {
			v := Verdict{Attempt: setback(c, &whole)}
			if len(suspects) > 0 && !suspects[c] {
				v.Next, v.Unconfirmed = Again, c.started
			}
			return v
		}
	}
	verdicts := make([]Verdict, len(b.cases))
	for i, c := range b.cases {
		verdicts[i] = judge(c)
	}
	return verdicts
}

// FailedByItself reports whether the process failed although each case that it started ended well.
func (b *Batch) FailedByItself(whole *result.Attempt) bool {
	return whole.Status == result.Failed && b.transcript.last != nil && !b.transcript.confused &&
		!slices.ContainsFunc(b.cases, func(c *caseRun) bool { return c.started && c.ending != passed && c.ending != skipped })
}

// confirmation is the framework's report, if the process ended well enough to believe it.
func (b *Batch) confirmation(whole *result.Attempt) map[string]reported {
	allSkipped := !slices.ContainsFunc(b.cases, func(c *caseRun) bool { return c.ending != skipped })
	succeeded := whole.Status == result.Passed || whole.Status == result.Skipped && allSkipped
	if !succeeded || b.transcript.confused {
		return nil
	}
	return b.follower.report()
}

// confirm commits a case on which the output and the report agree.
func (b *Batch) confirm(c *caseRun, r reported, whole *result.Attempt) Verdict {
	a := attemptOf(c, whole)
	a.Duration = cmp.Or(r.duration, c.elapsed) // GoogleTest counts whole milliseconds
	switch {
	case r.ending != c.ending, b.timeout > 0 && a.Duration > b.timeout:
		return Verdict{}
	case c.ending == skipped && b.skips:
		a.Status, a.Kind, a.Message = result.Skipped, result.KindSkipped, result.KindSkipped
	case c.ending == passed, c.ending == skipped: // without its skip property, ctest sees only GoogleTest's exit code 0
		a.Status = result.Passed
	default:
		return Verdict{}
	}
	return Verdict{Attempt: a, Next: Done}
}

// suspects are the cases without which the batch may end well. If there are none, all are.
func (b *Batch) suspects() map[*caseRun]bool {
	t := &b.transcript
	suspects, waiting := map[*caseRun]bool{}, false
	if t.confused || t.last == nil {
		return nil
	}
	for _, c := range b.cases {
		if !c.started {
			waiting = true
		} else if c.ending != passed && c.ending != skipped {
			suspects[c] = true
		}
	}
	if len(suspects) == 0 && waiting { // the process died between two cases
		suspects[t.last] = true
	}
	return suspects
}

// setback is the attempt to keep for a case of a batch that confirmed nothing, or nil.
func setback(c *caseRun, whole *result.Attempt) *result.Attempt {
	// Whatever a case says, ctest passes it if the process succeeds.
	if !c.started || whole.Status.OK() {
		return nil
	}
	a := attemptOf(c, whole)
	switch {
	case c.ending == failed:
		a.Status, a.Message = result.Failed, "Failed"
	case c.ending == unended:
		a.Status, a.Kind, a.Message = whole.Status, whole.Kind, whole.Message
		if !whole.Start.IsZero() {
			a.Duration = max(0, whole.End().Sub(c.start))
		}
	case whole.Status == result.CutOff:
		a.Status, a.Kind, a.Message = result.CutOff, whole.Kind, "its batch was cut off before the result was confirmed"
	default:
		return nil
	}
	if a.Status == result.Failed {
		a.Explain(c.finding, c.assertion)
	}
	return a
}

func attemptOf(c *caseRun, whole *result.Attempt) *result.Attempt {
	return &result.Attempt{Output: c.output, Start: c.start, Duration: c.elapsed, Retry: whole.Retry, Node: whole.Node, Batched: true, Memory: whole.Memory}
}
