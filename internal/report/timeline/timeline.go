// Package timeline lays a run out in lanes, for the HTML report and the trace.
package timeline

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"ctestrun/internal/result"
)

// Timeline holds every step and attempt whose start is known.
type Timeline struct {
	Origin time.Time // the run's start, or that of an earlier span
	Length time.Duration
	Lanes  []Lane // the steps' lanes, then each node's
}

// Lane is a row of spans that do not overlap, in the order they ran.
type Lane struct {
	Steps bool   // its spans are steps, not tests
	Node  string // empty for steps, and when the run kept to one machine
	Slot  int    // from 1 within the node
	Spans []Span
}

// Span is one step, or one attempt of a test.
type Span struct {
	Index      int // into Run.Steps or Run.Tests
	Attempt    int // into the test's attempts
	Start, End time.Duration
}

// Of gives each span the lowest slot of its node that is free at its start.
// That takes as many lanes as there were spans at once, and no more.
func Of(run *result.Run) Timeline {
	t := Timeline{Origin: origin(run)}
	if !run.Start.IsZero() {
		t.Length = run.Start.Sub(t.Origin) + run.Duration
	}
	span := func(index, attempt int, a *result.Attempt) Span {
		start := a.Start.Sub(t.Origin)
		end := start + max(a.Duration, 0)
		t.Length = max(t.Length, end)
		return Span{index, attempt, start, end}
	}

	var steps []Span
	for i := range run.Steps {
		if a := &run.Steps[i].Attempt; ran(a) {
			steps = append(steps, span(i, 0, a))
		}
	}
	for slot, spans := range pack(steps) {
		t.Lanes = append(t.Lanes, Lane{Steps: true, Slot: slot + 1, Spans: spans})
	}

	byNode := map[string][]Span{}
	for i := range run.Tests {
		for k := range run.Tests[i].Attempts {
			if a := &run.Tests[i].Attempts[k]; ran(a) {
				byNode[a.Node] = append(byNode[a.Node], span(i, k, a))
			}
		}
	}
	for _, node := range slices.SortedFunc(maps.Keys(byNode), shortestFirst) {
		for slot, spans := range pack(byNode[node]) {
			t.Lanes = append(t.Lanes, Lane{Node: node, Slot: slot + 1, Spans: spans})
		}
	}
	return t
}

// Offset says where a moment lies on the timeline, and whether it lies on it at all.
func (t Timeline) Offset(moment time.Time) (offset time.Duration, within bool) {
	offset = moment.Sub(t.Origin)
	return offset, !moment.IsZero() && offset >= 0 && offset <= t.Length
}

// shortestFirst puts node9 before node10.
func shortestFirst(a, b string) int {
	return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b))
}

func ran(a *result.Attempt) bool {
	return !a.Start.IsZero() && a.Status != result.NotStarted && a.Kind != result.KindDisabled
}

// origin may precede the run's start: a merged report holds several runs, and nodes' clocks differ.
func origin(run *result.Run) time.Time {
	earliest := run.Start
	consider := func(a *result.Attempt) {
		if ran(a) && (earliest.IsZero() || a.Start.Before(earliest)) {
			earliest = a.Start
		}
	}
	for i := range run.Steps {
		consider(&run.Steps[i].Attempt)
	}
	for i := range run.Tests {
		for k := range run.Tests[i].Attempts {
			consider(&run.Tests[i].Attempts[k])
		}
	}
	return earliest
}
