package timeline

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"ctestrun/internal/result"
)

func at(second int) time.Time { return time.Unix(int64(1000+second), 0) }

func attempt(node string, from, to int) result.Attempt {
	return result.Attempt{Status: result.Passed, Node: node, Start: at(from), Duration: at(to).Sub(at(from))}
}

func TestLayout(t *testing.T) {
	const s = time.Second
	got := Of(&result.Run{
		Start: at(1), Duration: 5 * s,
		Steps: []result.Step{{Attempt: attempt("", 1, 2)}},
		Tests: []result.Test{
			{Attempts: []result.Attempt{attempt("n10", 0, 3), attempt("n9", 4, 8)}}, // its clock is behind
			{Attempts: []result.Attempt{attempt("n9", 2, 4)}},
			{Attempts: []result.Attempt{attempt("n9", 3, 5)}},
			{Attempts: []result.Attempt{{Status: result.Passed}, {Status: result.NotStarted, Start: at(3)}}},
		},
	})
	want := Timeline{Origin: at(0), Length: 8 * s, Lanes: []Lane{
		{Steps: true, Slot: 1, Spans: []Span{{0, 0, 1 * s, 2 * s}}},
		{Node: "n9", Slot: 1, Spans: []Span{{1, 0, 2 * s, 4 * s}, {0, 1, 4 * s, 8 * s}}},
		{Node: "n9", Slot: 2, Spans: []Span{{2, 0, 3 * s, 5 * s}}},
		{Node: "n10", Slot: 1, Spans: []Span{{0, 0, 0, 3 * s}}},
	}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestPackAgreesWithAPlainSearch(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for size := range 200 {
		spans := make([]Span, size)
		for i := range spans {
			start := time.Duration(random.IntN(40))
			spans[i] = Span{Index: i, Start: start, End: start + time.Duration(random.IntN(size))}
		}
		got := pack(spans) // which sorts them
		var want [][]Span
		for _, span := range spans {
			lane := slices.IndexFunc(want, func(lane []Span) bool { return lane[len(lane)-1].End <= span.Start })
			if lane < 0 {
				lane, want = len(want), append(want, nil)
			}
			want[lane] = append(want[lane], span)
		}
		if !slices.EqualFunc(want, got, slices.Equal) {
			t.Fatalf("%d spans: got %v, want %v", size, got, want)
		}
	}
}

func BenchmarkOf(b *testing.B) {
	for _, atOnce := range []int{16, 100_000} {
		run := &result.Run{Start: at(0), Tests: make([]result.Test, 100_000)}
		for i := range run.Tests {
			run.Tests[i].Attempts = []result.Attempt{attempt("", i/atOnce, i/atOnce+1)}
		}
		b.Run(fmt.Sprint(atOnce, "-at-once"), func(b *testing.B) {
			for b.Loop() {
				Of(run)
			}
		})
	}
}
