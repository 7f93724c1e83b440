package result

import (
	"slices"
	"strconv"
	"strings"

	"ctestrun/internal/result/phrase"
)

// The exit codes of ctestrun.
const (
	ExitOK       = 0
	ExitFailed   = 1
	ExitUsage    = 2
	ExitBroken   = 3
	ExitNoTests  = 4
	ExitDeadline = 124
	ExitSignal   = 128 // plus the signal's number
)

// Verdict is the judgement of a run: its exit code and the reason in a line.
type Verdict struct {
	Exit   int    `json:"exit"`
	Reason string `json:"reason"`
}

// Verdict judges the run. It is green only if every planned test passed, was meant to skip or was allowed to fail.
func (r *Run) Verdict() Verdict {
	c := r.Counts()
	failedStep := slices.IndexFunc(r.Steps, func(s Step) bool { return !s.Status.OK() })
	tooFlaky := 0
	for i := range r.Tests {
		if r.Policy.TooFlaky(&r.Tests[i]) {
			tooFlaky++
		}
	}
	switch {
	case r.Stop != Stop{}:
		return Verdict{r.Stop.Exit(), r.Stop.String()}
	case r.Unfinished:
		return Verdict{ExitBroken, "the run did not finish"}
	case len(r.Problems) > 0:
		first, _, _ := strings.Cut(r.Problems[0], "\n")
		return Verdict{ExitBroken, first}
	case failedStep >= 0:
		return Verdict{ExitBroken, "step " + r.Steps[failedStep].Name + " did not succeed"}
	case c.Failed+c.Errors > 0:
		return Verdict{ExitFailed, phrase.Count(c.Failed+c.Errors, "test") + " did not pass"}
	case tooFlaky > 0:
		return Verdict{ExitFailed, phrase.Count(tooFlaky, "test") + " passed only on a retry (--fail-on-flaky)"}
	case r.Policy.FailOnSkip && c.Skipped > c.Disabled:
		return Verdict{ExitFailed, phrase.Count(c.Skipped-c.Disabled, "test") + " skipped (--fail-on-skip)"}
	case r.Policy.NoTests == "ignore":
	case len(r.Empty) > 0:
		return Verdict{ExitNoTests, strings.Join(r.Empty, "; ")}
	case c.Total == 0 && len(r.Shards) == 0:
		return Verdict{ExitNoTests, "no test was selected"}
	case c.Unmet > 0 && c.Unmet+c.Disabled == c.Total:
		return Verdict{ExitNoTests, "no test ran: each has an unmet requirement"}
	case r.Policy.NoTests == "error" && c.Total > 0 && c.Disabled == c.Total:
		return Verdict{ExitNoTests, "every selected test is disabled"}
	}
	if c.Allowed > 0 {
		return Verdict{ExitOK, "every selected test passed, was meant to skip or was allowed to fail"}
	}
	return Verdict{ExitOK, "every selected test passed or was meant to skip"}
}

// Exit is the exit code of a run that the stop ended.
func (s Stop) Exit() int {
	if s.Signal != 0 {
		return ExitSignal + s.Signal
	}
	if s.Outdated {
		return ExitBroken
	}
	return ExitDeadline
}

func (s Stop) String() string {
	if s.Signal != 0 {
		return "stopped by signal " + strconv.Itoa(s.Signal)
	}
	if s.Outdated {
		return "cancelled by an edit"
	}
	return "the deadline passed"
}

// Error lets a Stop be the cause of a cancelled context.
func (s Stop) Error() string { return s.String() }
