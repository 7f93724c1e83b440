package why

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"ctestrun/internal/ctest"
	"ctestrun/internal/plan"
)

func TestATrialTimesItsTestsFromTheEarliest(t *testing.T) {
	suite := &plan.Plan{Parallel: 4, Tests: []ctest.Test{
		{Name: "up", FixturesSetup: []string{"db"}},
		{Name: "victim", FixturesRequired: []string{"db"}},
		{Name: "down", FixturesCleanup: []string{"db"}},
		{Name: "early"},
		{Name: "late"},
		{Name: "earlier"},
		{Name: "follower", Depends: []string{"victim"}},
		{Name: "unrelated"},
	}}
	suite.Rules = make([]plan.Rules, len(suite.Tests))
	staged, numbers := NewStager(suite, 1, func(int) bool { return true }).Stage(Trial{
		Before: []int{5, 6}, Beside: []Placement{{Test: 3, Offset: -time.Second}, {Test: 4, Offset: 2 * time.Second}},
	})
	got := map[string]*time.Duration{}
	for i, number := range numbers {
		got[suite.Tests[number].Name] = staged.Rules[i].Offset
	}
	// The follower cannot run first.
	want := map[string]*time.Duration{
		"up": nil, "down": nil, "earlier": nil, "early": new(time.Duration), "victim": new(time.Second), "late": new(3 * time.Second),
	}
	if diff := cmp.Diff(want, got); diff != "" || staged.Parallel != 4 {
		t.Errorf("at level %d:\n%s", staged.Parallel, diff)
	}
}
