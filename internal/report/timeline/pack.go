package timeline

import (
	"cmp"
	"math/bits"
	"slices"
	"time"
)

// pack deals spans into lanes, each to the lowest lane that is free.
func pack(spans []Span) [][]Span {
	slices.SortFunc(spans, func(a, b Span) int {
		return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(a.End, b.End), cmp.Compare(a.Index, b.Index))
	})
	free := newFreeTimes(len(spans))
	var lanes [][]Span
	for _, span := range spans {
		lane := free.take(span)
		if lane == len(lanes) {
			lanes = append(lanes, nil)
		}
		lanes[lane] = append(lanes[lane], span)
	}
	return lanes
}

// freeTimes is a binary tree with its root at index 1. A leaf says when a lane is
// next free, and a branch holds the earliest time below it. A plain search of the
// lanes would be quadratic for a report that gives all its tests one start time.
type freeTimes []time.Duration

func newFreeTimes(lanes int) freeTimes {
	return make(freeTimes, 2<<bits.Len(uint(lanes)))
}

func (f freeTimes) take(span Span) (lane int) {
	firstLeaf := len(f) / 2
	i := 1
	for i < firstLeaf {
		i *= 2
		if f[i] > span.Start {
			i++
		}
	}
	lane, f[i] = i-firstLeaf, span.End
	for i /= 2; i > 0; i /= 2 {
		f[i] = min(f[2*i], f[2*i+1])
	}
	return lane
}
