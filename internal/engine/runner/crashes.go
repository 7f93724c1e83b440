package runner

import (
	"cmp"
	"context"
	"os"
	"regexp"
	"slices"
	"time"

	"ctestrun/internal/plan"
	"ctestrun/internal/proc/stack"
	"ctestrun/internal/result"
)

// A crash leaves nothing to look at, and to watch every test would slow and disturb those that pass.
// So once all verdicts stand, a few crashed tests run again under our eyes, off the record.
const (
	mostCrashes = 10
	// crashWork bounds how long they and what they need have taken before, and crashTime how long they may take now.
	crashWork = 30 * time.Second
	crashTime = time.Minute
)

var (
	// crashWords are ours and ctest's for a test that crashed.
	crashWords = regexp.MustCompile(`(?i)^(?:SegFault|Subprocess aborted|Bus error|Illegal|Numerical|SIGTRAP|SIGSYS)|signal \d+ \((?:segm|abort|bus|illegal|float|trace|bad sys)|^exit code 13[2-69]\b`)
	// childCrashed is what a shell, CMake or an MPI launcher prints. Programs have other uses for "Aborted".
	childCrashed = regexp.MustCompile(`(?m)^Aborted\r?$|\d Aborted  |\(Aborted\)|Aborted \((?:core|signal)|` +
		`Segmentation fault|Subprocess aborted|Bus error|Illegal instruction|Floating.point exception`)
)

// crash is the attempt of a test that is to get a stack.
type crash struct{ test, attempt int }

// lastCrash is -1 unless the test failed by a crash, or is flaky after one, that no sanitizer has explained.
func lastCrash(test *result.Test) int {
	if test.Outcome().Status == result.Passed && !test.Flaky() {
		return -1
	}
	for i, a := range slices.Backward(test.Attempts) {
		switch {
		case a.Status != result.Failed || a.Moot != "":
		case a.Kind == result.KindTimeout || a.HasFinding():
			return -1
		case crashWords.MatchString(a.Message), childCrashed.MatchString(a.Output):
			return i
		default:
			return -1
		}
	}
	return -1
}

func (s *suite) explainCrashes(runnable []int) {
	var crashes []crash
	for _, test := range runnable {
		if attempt := lastCrash(s.record(test)); attempt >= 0 && !s.plan.Rules[test].MayFail {
			crashes = append(crashes, crash{test, attempt})
		}
	}
	if len(crashes) == 0 || s.plan.Stacks == "" || s.broken || s.stop.Err() != nil {
		return
	}
	if !stack.Installed(s.plan.Stacks) {
		s.Emit(result.Event{Kind: result.Notice, Text: stack.InstallHint})
		return
	}
	limit := crashTime
	if deadline, set := s.stop.Deadline(); set {
		limit = min(limit, time.Until(deadline)/4) // other suites may follow
	}
	chosen := s.affordable(crashes, runnable, min(crashWork, limit/2))
	found := s.reproduce(chosen, limit)
	for _, c := range crashes {
		if rerun := found[c.test].Outcome(); rerun.Stacks != "" && slices.Contains(chosen, c) {
			s.explain(c.test, c.attempt, result.Attempt{Message: rerun.Message, Stacks: rerun.Stacks})
		} else {
			s.Emit(result.Event{Kind: result.Notice, Text: "not every crash has a stack: only a few quick tests are run again for one"})
		}
	}
}

// affordable picks the quickest crashes that fit the time together with what they need.
func (s *suite) affordable(crashes []crash, runnable []int, budget time.Duration) (chosen []crash) {
	took := func(c crash) time.Duration { return s.record(c.test).Attempts[c.attempt].Duration }
	crashes = slices.SortedStableFunc(slices.Values(crashes), func(a, b crash) int {
		return cmp.Compare(took(a).Truncate(time.Second), took(b).Truncate(time.Second))
	})
	needs, wanted := plan.NewNeeds(s.plan.Tests, runnable), []int(nil)
	for _, c := range crashes[:min(len(crashes), mostCrashes)] {
		var work time.Duration
		for _, test := range needs.Of(append(wanted, c.test), false) {
			work += s.record(test).Outcome().Duration
		}
		if work <= budget {
			chosen, wanted = append(chosen, c), append(wanted, c.test)
		}
	}
	return chosen
}

// reproduce runs the tests in a pass that has a record of its own.
func (s *suite) reproduce(crashes []crash, limit time.Duration) []result.Test {
	again, runner := *s.plan, *s.Runner
	again.Tests, again.Rules = slices.Clone(again.Tests), slices.Clone(again.Rules)
	again.Job.Options.Repeat, again.Job.Options.StopOnFailure = "", false
	var wanted []int
	for _, c := range crashes {
		wanted = append(wanted, c.test)
		again.Rules[c.test].Watch, again.Rules[c.test].Batch = true, ""
		again.Tests[c.test].Timeout = 2*s.record(c.test).Attempts[c.attempt].Duration + stack.QuickRuns + stack.PictureTime
	}
	for i := range again.Rules {
		// GoogleTest's reports of this run are not delivered either.
		if folder := again.Rules[i].Reports; folder != "" {
			if _, err := os.Stat(folder); err != nil {
				again.Rules[i].Reports = ""
				defer os.RemoveAll(folder)
			}
		}
	}
	runner.Record = &result.Run{Tests: make([]result.Test, len(again.Tests))}
	runner.Emit, runner.Verbose = runner.Record.Apply, false
	ctx, release := context.WithTimeoutCause(s.stop, limit, result.Stop{Deadline: true})
	defer release()
	wrapUp, release := Graceful(ctx, s.Hurry, s.Grace*9/10)
	defer release()
	aside := runner.newSuite(ctx, wrapUp, &again, Files{})
	aside.first, aside.generated = 0, s.generated
	if len(wanted) > 0 {
		s.Sweep()
		aside.runPass(wanted, 0)
		runner.Sweep()
	}
	s.lastJob = runner.lastJob
	return runner.Record.Tests
}
