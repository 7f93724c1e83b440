package result

import (
	"cmp"
	"regexp"
	"strings"
)

// The first line of a report by a sanitizer, valgrind or compute-sanitizer.
var findingLine = regexp.MustCompile(`(?:ERROR|WARNING|SUMMARY): \w+Sanitizer: .*` +
	`|(?:\d|<unknown>|\)):(?:\x1b\[\d+m)* runtime error: .*` +
	`|==\d+== +(?:Invalid (?:read|write|free)|Mismatched |Conditional jump |Use of uninitialised |Syscall param |Source and destination ` +
	`|Jump to the invalid |Argument '\w+' of function |Possible data race |Conflicting (?:load|store) |ERROR SUMMARY: [1-9]` +
	`|.* (?:definitely|indirectly) lost in loss record).*` +
	`|========= (?:Invalid __|Uninitialized __|Error: Race ).*`)

// A test may run out of memory only because of its neighbours.
var outOfMemory = regexp.MustCompile(`(?i)Sanitizer: (?:\w+ ){0,3}(?:out.of.memory|rss.limit|failed to allocate)`)

// A sanitizer's process id and registers tell nothing in a message.
var sanitizerNoise = regexp.MustCompile(`^==\d+==(ERROR|WARNING)| (?:at |\()pc 0x.*| \(pid=\d+\)`)

// Finding returns the first line in which a sanitizer or valgrind reports a bug, or "".
func Finding(output string) string {
	for line := range strings.Lines(output) {
		// These are far cheaper than the expression, and every line of every test comes here.
		if !strings.Contains(line, "Sanitizer: ") && !strings.Contains(line, " runtime error: ") && !strings.Contains(line, "== ") {
			continue
		}
		if findingLine.MatchString(line) && !outOfMemory.MatchString(line) {
			return strings.TrimSpace(line)
		}
	}
	return ""
}

// Explain puts into a failure's message what its output holds: a finding, or else an assertion. Either may be empty.
// The message still names a signal or a rank, and one that gives the very reason for the verdict gets no assertion.
func (a *Attempt) Explain(finding string, assertion Assertion) {
	switch reason := cmp.Or(sanitizerNoise.ReplaceAllString(finding, "$1"), assertion.String()); {
	case reason == "", finding == "" && Finding(reason) != "": // joined lines must not pass for a finding
	case a.Crashed() || strings.HasPrefix(a.Message, "rank "):
		a.Message += ": " + reason
	case finding != "" || a.Message == KindFailed:
		a.Message = reason
	case strings.HasPrefix(a.Message, "exit "):
		a.Message += ": " + reason
	}
}

// HasFinding reports whether the attempt failed with a bug that no later pass can disprove.
func (a *Attempt) HasFinding() bool {
	return !a.Status.OK() && (Finding(a.Message) != "" || Finding(a.Output) != "")
}
