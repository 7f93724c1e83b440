package why

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"ctestrun/internal/result"
)

func span(status result.Status, from, to int) result.Attempt {
	return result.Attempt{Status: status, Start: zero().Add(time.Duration(from) * time.Second), Duration: time.Duration(to-from) * time.Second}
}

func TestCaseOfTakesTheCompanyOfTheFirstFailure(t *testing.T) {
	retry, elsewhere := span(result.Passed, 30, 32), span(result.Passed, 10, 12)
	retry.Retry, elsewhere.Node = 1, "other"
	tests := map[int]*result.Test{}
	for number, attempts := range [][]result.Attempt{
		{span(result.Passed, 0, 1)},
		{span(result.Passed, 2, 3)},
		{span(result.Passed, 11, 20)},
		{span(result.Failed, 10, 12), retry}, // the victim
		{span(result.Passed, 5, 11)},
		{elsewhere},
		{span(result.Passed, 29, 30)},
		{{Status: result.NotStarted}},
	} {
		tests[number] = &result.Test{Attempts: attempts}
	}
	want := Case{
		Beside:  []Placement{{4, -5 * time.Second, 6 * time.Second}, {2, time.Second, 9 * time.Second}},
		Earlier: []int{1, 0},
		Helpers: []int{2, 1, 0, 4, 5, 6},
	}
	if diff := cmp.Diff(want, CaseOf(3, tests)); diff != "" {
		t.Error(diff)
	}
}

func BenchmarkCaseOf(b *testing.B) {
	tests := map[int]*result.Test{}
	for i := range 100_000 {
		tests[i] = &result.Test{Attempts: []result.Attempt{span(result.Passed, i, i+8)}}
	}
	for b.Loop() {
		CaseOf(90_000, tests)
	}
}
