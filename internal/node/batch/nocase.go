package batch

import (
	"bytes"
	"regexp"
)

// The totals that GoogleTest, doctest and Catch2 print at their end. A group holds the number of cases, unless it is 0.
var totals = regexp.MustCompile(`(?:0|([1-9]\d*)) tests? from \d+ test (?:suite|case)s? ran\.` +
	`|test cases: +(?:0|([1-9]\d*)) +\|` + `|No tests ran\s*$|All tests passed \((.)`)

// Tally watches a test's output for a framework that ran no case, and so exits 0 with nothing tested.
type Tally struct{ seen, some bool }

// Line takes a line of output.
func (t *Tally) Line(line []byte) {
	// These are far cheaper than the expression, and every line of every test comes here.
	if !bytes.Contains(line, []byte(" ran")) && !bytes.Contains(line, []byte("test cases: ")) && !bytes.Contains(line, []byte("All tests passed")) {
		return
	}
	if groups := totals.FindSubmatch(line); groups != nil {
		t.seen, t.some = true, t.some || len(bytes.Join(groups[1:], nil)) > 0
	}
}

// RanNoCase reports whether every total that it saw was 0.
func (t *Tally) RanNoCase() bool { return t.seen && !t.some }
