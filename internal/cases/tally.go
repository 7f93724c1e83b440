package cases

import (
	"bytes"
	"regexp"

	"ctestrun/internal/ctest"
	"ctestrun/internal/result"
)

// The totals that GoogleTest, doctest and Catch2 print at their end. A group holds the number of cases, unless it is 0.
var totals = regexp.MustCompile(`(?:0|([1-9]\d*)) tests? from \d+ test (?:suite|case)s? ran\.` +
	`|test cases: +(?:0|([1-9]\d*)) +\|` + `|No tests ran\s*$|All tests passed \((.)`)

// onlySkip is what GoogleTest and Catch2 print at their end when their only case has skipped.
var onlySkip = regexp.MustCompile(`^\[  SKIPPED \] 1 test, listed below|^test cases: 1 \| 1 skipped`)

// someFailed is what they print at their end when a case has failed.
var someFailed = regexp.MustCompile(`^ ?\d+ FAILED TESTS?\s*$|test cases: .*\| +[1-9]\d* failed\s*(\||$)`)

// Tally watches a test's output for a framework's totals. One that ran no case exits 0 with nothing tested.
type Tally struct{ seen, some, skipped, failed bool }

// Line takes a line of output.
func (t *Tally) Line(line []byte) {
	t.skipped = t.skipped || t.some && onlySkip.Match(line)
	t.failed = t.failed || t.some && someFailed.Match(line)
	// These are far cheaper than the expression, and every line of every test comes here.
	if !bytes.Contains(line, []byte(" ran")) && !bytes.Contains(line, []byte("test cases: ")) && !bytes.Contains(line, []byte("All tests passed")) {
		return
	}
	if groups := totals.FindSubmatch(line); groups != nil {
		t.seen, t.some = true, t.some || len(bytes.Join(groups[1:], nil)) > 0
		t.skipped = t.skipped || onlySkip.Match(line)
		t.failed = someFailed.Match(line) // earlier totals are those of a program that the case has run
	}
}

// RanNoCase reports whether every total that it saw was 0.
func (t *Tally) RanNoCase() bool { return t.seen && !t.some }

// Judge corrects ctest's verdict on a process that was to run one case of a split entry.
func (t *Tally) Judge(c *ctest.Case, verdict *result.Attempt) {
	set := func(status result.Status, kind, message string) {
		verdict.Status, verdict.Kind, verdict.Message = status, kind, message
	}
	switch {
	case !verdict.Status.OK():
	case t.RanNoCase() && c.Unlisted:
	case t.RanNoCase() && c.Disabled:
		set(result.Skipped, result.KindDisabled, "Disabled")
	case !t.some:
		set(result.Failed, result.KindFailed, "its program ended without accounting for the case")
	case t.failed && verdict.Status == result.Passed:
		set(result.Failed, result.KindFailed, "the case failed, though its program's exit code hides that")
	case t.skipped && !c.Unlisted:
		set(result.Skipped, result.KindSkipped, result.KindSkipped)
	case verdict.Status == result.Skipped: // in some releases of Catch2 that exit code also counts failed assertions
		set(result.Failed, result.KindFailed, result.KindFailed)
	}
}
