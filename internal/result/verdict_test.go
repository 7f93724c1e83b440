package result

import (
	"slices"
	"testing"

	"ctestrun/internal/testkit"

	"pgregory.net/rapid"
)

func anyRun(t *rapid.T) *Run {
	statuses := rapid.SampledFrom([]Status{Passed, Passed, Passed, Passed, Skipped, Failed, Error, CutOff, NotStarted})
	rarely := func(label string) bool { return rapid.IntRange(0, 9).Draw(t, label) == 9 }
	run := &Run{Unfinished: rarely("unfinished"), Stop: Stop{Deadline: rarely("deadline")}, Policy: Policy{FailOnFlaky: rarely("strict")}}
	if rarely("problem") {
		run.Problems = []string{"ctest died"}
	}
	for _, attempts := range rapid.SliceOfN(rapid.SliceOfN(statuses, 0, 3), 0, 4).Draw(t, "tests") {
		test := Test{}
		for _, status := range attempts {
			test.Attempts = append(test.Attempts, Attempt{Status: status})
		}
		run.Tests = append(run.Tests, test)
	}
	return run
}

func TestGreenOnlyIfEveryTestPassedOrWasMeantToSkip(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		run := anyRun(t)
		c := run.Counts()
		if c.Passed+c.Flaky+c.Failed+c.Errors+c.Skipped != len(run.Tests) {
			t.Fatalf("%+v does not add up to %d", c, len(run.Tests))
		}
		sound := len(run.Tests) > 0 && !run.Unfinished && !run.Stop.Deadline && run.Problems == nil
		for _, test := range run.Tests {
			// What stands after the last bad attempt: a pass, or a skip if there never was a bad one.
			bad := -1
			for i, a := range test.Attempts {
				if a.Status == Failed || a.Status == Error || a.Status == CutOff {
					bad = i
				}
			}
			sound = sound && slices.ContainsFunc(test.Attempts[bad+1:], func(a Attempt) bool {
				return a.Status == Passed || a.Status == Skipped && bad < 0
			})
		}
		want := sound && (!run.Policy.FailOnFlaky || c.Flaky == 0)
		if verdict := run.Verdict(); (verdict.Exit == ExitOK) != want {
			t.Fatalf("the verdict is %+v", verdict)
		}
	})
}

func TestAFailureInABatchYieldsOnlyToTheCaseAlone(t *testing.T) {
	inBatch := Attempt{Status: Failed, Batched: true}
	for _, c := range []struct {
		later []Attempt
		want  Status
	}{
		{[]Attempt{{Status: Skipped}}, Skipped},
		{[]Attempt{{Status: Skipped, Batched: true}}, Failed},
		{[]Attempt{{Status: CutOff}}, Failed},
		{[]Attempt{{Status: Failed}, {Status: Skipped}}, Failed},
		{[]Attempt{{Status: Error}, {Status: Skipped}}, Error},
	} {
		test := Test{Attempts: append([]Attempt{inBatch}, c.later...)}
		if got := test.Outcome().Status; got != c.want {
			t.Errorf("followed by %+v it is %s, want %s", c.later, got, c.want)
		}
	}
}

func TestTheGravestCauseGivesTheExitCode(t *testing.T) {
	run := &Run{Tests: []Test{{Attempts: []Attempt{{Status: Passed}}}}}
	for _, step := range []struct {
		worsen func()
		want   int
	}{
		{func() {}, ExitOK},
		{func() { run.Empty = []string{"a model selects no test"} }, ExitNoTests},
		{func() { run.Tests = append(run.Tests, Test{}) }, ExitFailed},
		{func() { run.Steps = []Step{{Attempt: Attempt{Status: Failed}}} }, ExitBroken},
		{func() { run.Stop.Deadline = true }, ExitDeadline},
		{func() { run.Stop.Signal = 15 }, 143},
	} {
		step.worsen()
		if got := run.Verdict(); got.Exit != step.want {
			t.Errorf("got %+v, want exit %d", got, step.want)
		}
	}
}

func TestCachedAndTentativeAttempts(t *testing.T) {
	cached, tentative := Attempt{Status: Passed, Cached: true}, Attempt{Status: Failed, Moot: "it was traced"}
	for _, status := range []Status{Passed, Skipped, Failed, Error, CutOff, NotStarted} {
		test := Test{Attempts: []Attempt{tentative, {Status: status}}}
		if test.Deciding() != 1 || test.Flaky() {
			t.Errorf("%s after a tentative failure: attempt %d decides, flaky is %v", status, test.Deciding(), test.Flaky())
		}
		test = Test{Attempts: []Attempt{{Status: status}, cached}}
		if got, want := test.Outcome().Cached, status == Skipped || status == NotStarted; got != want {
			t.Errorf("a cached pass after %s decides: %v, want %v", status, got, want)
		}
	}
	tentative.Output = "ERROR: AddressSanitizer: heap-use-after-free"
	if test := (Test{Attempts: []Attempt{tentative, {Status: Passed}}}); test.Deciding() != 0 {
		t.Error("a pass cleared a finding")
	}
}
