package why

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"ctestrun/internal/ctest"
	"ctestrun/internal/plan"
)

func stagerOf(victim int, tests []ctest.Test) *Stager {
	for i := range tests {
		tests[i].Number = i + 1
	}
	return NewStager(&plan.Plan{Tests: tests, Parallel: 4}, victim, func(int) bool { return true })
}

// waits lists, for each test of a trial, the tests that the trial makes it wait for.
func waits(staged Staged) map[string]string {
	all := map[string]string{}
	for _, test := range staged.Plan.Tests {
		var names []string
		for _, property := range test.Added {
			if property.Name == "DEPENDS" {
				names = append(names, property.Value)
			}
		}
		all[test.Name] = strings.Join(names, ",")
	}
	return all
}

func TestATrialStartsItsClockAfterThePreparations(t *testing.T) {
	stager := stagerOf(1, []ctest.Test{
		{Name: "up", FixturesSetup: []string{"db"}},
		{Name: "victim", FixturesRequired: []string{"db"}, Awaited: true},
		{Name: "down", FixturesCleanup: []string{"db"}},
		{Name: "early"},
		{Name: "late"},
		{Name: "earlier"},
		{Name: "follower", Depends: []string{"victim"}},
		{Name: "unrelated"},
	})
	staged := stager.Stage(Trial{Before: []int{5, 6}, Beside: []Placement{{Test: 3, Offset: -time.Second}, {Test: 4, Offset: 2 * time.Second}}})
	// The follower cannot run first, and waiting for the cleanup would be a cycle.
	want := map[string]string{
		"up": "", "down": "", "earlier": "",
		"early": "up,earlier", "cue 6": "up,earlier",
		"victim": "ctestrun: cue 6", "cue 7": "ctestrun: cue 6",
		"late": "ctestrun: cue 7",
	}
	if diff := cmp.Diff(want, waits(staged)); diff != "" {
		t.Error(diff)
	}
	if want := []Cue{{6, time.Second}, {7, 3 * time.Second}}; !slices.Equal(staged.Cues, want) || staged.Plan.Parallel != 5 {
		t.Errorf("got cues %v at level %d", staged.Cues, staged.Plan.Parallel)
	}
}

func TestManyTestsShareCues(t *testing.T) {
	var trial Trial
	for test := 1; test <= largestTrial; test++ {
		trial.Beside = append(trial.Beside, Placement{Test: test, Offset: time.Duration(test) * time.Second})
	}
	if cues := len(stagerOf(0, make([]ctest.Test, largestTrial+1)).Stage(trial).Cues); cues > mostCues || cues < mostCues/2 {
		t.Errorf("got %d cues", cues)
	}
}
