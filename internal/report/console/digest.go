package console

import (
	"cmp"
	"slices"
	"strconv"

	"ctestrun/internal/result"
	"ctestrun/internal/result/phrase"
)

// digest sorts a run into what a summary says about it.
type digest struct {
	run     *result.Run
	verdict result.Verdict
	counts  result.Counts
	// failures are the steps, then the tests, that failed, could not run or were cut off.
	failures []finding
	// causes are the failures, with one standing for all that share its cause.
	causes []finding
	// flaky holds the last failed attempt of each flaky test.
	flaky           []finding
	notRun, skipped []group
	// allowed are the failures that a rule allows, and mended names the tests that did not need theirs.
	allowed []finding
	mended  []string
}

// finding is an attempt that did not pass.
type finding struct {
	name    string // safe text
	attempt *result.Attempt
	test    *result.Test // nil for a step
	log     string       // a step's log file
	index   int          // the test's, in the run
	alike   *group       // the tests that it stands for, if it does
}

// group is the tests that share a reason for not running.
type group struct {
	reason string
	names  []string
}

func digestOf(run *result.Run) *digest {
	d := &digest{run: run, verdict: run.Verdict(), counts: run.Counts()}
	for i := range run.Steps {
		if step := &run.Steps[i]; !step.Status.OK() && step.Status != result.NotStarted {
			d.failures = append(d.failures, finding{name: "step " + Printable(step.Name), attempt: &step.Attempt, log: step.Log})
		}
	}
	notRun, skipped := map[string][]string{}, map[string][]string{}
	for i := range run.Tests {
		t := &run.Tests[i]
		switch outcome := t.Outcome(); outcome.Status {
		case result.Passed:
			if t.Flaky() {
				d.flaky = append(d.flaky, finding{name: testName(t), attempt: lastFailure(t), test: t, index: i})
			} else if outcome.MayFail && t.Parent == "" {
				d.mended = append(d.mended, testName(t))
			}
		case result.Skipped:
			why := reason(&outcome)
			skipped[why] = append(skipped[why], testName(t))
		case result.NotStarted:
			why := reason(&outcome)
			notRun[why] = append(notRun[why], testName(t))
		default:
			if f := (finding{name: testName(t), attempt: &t.Attempts[t.Deciding()], test: t, index: i}); outcome.Excused() {
				d.allowed = append(d.allowed, f)
			} else {
				d.failures = append(d.failures, f)
			}
		}
	}
	d.causes = byCause(d.failures)
	d.notRun, d.skipped = largestFirst(notRun), largestFirst(skipped)
	return d
}

func lastFailure(t *result.Test) *result.Attempt {
	var last *result.Attempt
	for i := range t.Attempts {
		if a := &t.Attempts[i]; a.Moot == "" && (a.Status == result.Failed || a.Status == result.Error) {
			last = a
		}
	}
	return last
}

func largestFirst(byReason map[string][]string) []group {
	groups := make([]group, 0, len(byReason))
	for reason, names := range byReason {
		groups = append(groups, group{reason, names})
	}
	slices.SortFunc(groups, func(a, b group) int {
		return cmp.Or(cmp.Compare(len(b.names), len(a.names)), cmp.Compare(a.reason, b.reason))
	})
	return groups
}

func (g group) describe(s style) string {
	if len(g.names) == 1 {
		return g.names[0] + s.remark(g.reason)
	}
	return phrase.Count(len(g.names), "test") + s.remark(g.reason) + ": " + phrase.SomeOf(g.names, 3)
}

// tally is the counts in words, such as "5 tests: 4 passed, 1 failed".
func (d *digest) tally(s style) string {
	n := d.counts
	cutOff, notRun := 0, 0
	for _, f := range d.failures {
		if f.test != nil && f.attempt.Status == result.CutOff {
			cutOff++
		}
	}
	for _, g := range d.notRun {
		notRun += len(g.names)
	}
	text := phrase.Count(n.Total, "test") + ": " + s.paint(green, strconv.Itoa(n.Passed)+" passed")
	if n.Cached > 0 {
		text += " (" + strconv.Itoa(n.Cached) + " cached)"
	}
	for _, part := range []struct {
		n     int
		color color
		word  string
	}{
		{n.Flaky, yellow, "flaky"},
		{n.Failed, red, "failed"},
		{n.Allowed, yellow, "failed as allowed"},
		{n.Errors - cutOff - notRun, red, "could not run"},
		{cutOff, red, "cut off"},
		{notRun, red, "never started"},
		{n.Skipped - n.Disabled, yellow, "skipped"},
		{n.Disabled, yellow, "disabled"},
	} {
		if part.n > 0 {
			text += ", " + s.paint(part.color, strconv.Itoa(part.n)+" "+part.word)
		}
	}
	return text
}

// first returns at most n items, and how many are left.
func first[T any](items []T, n int) (shown []T, more int) {
	n = min(n, len(items))
	return items[:n], len(items) - n
}
