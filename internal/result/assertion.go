package result

import (
	"regexp"
	"strings"
	"sync"

	"ctestrun/internal/result/phrase"
)

// Assertion is a program's own word on why it failed: a failed check, an uncaught exception or the loader's complaint.
type Assertion struct {
	File, Line string // empty if it does not say
	Text       string // one line; empty if there is no assertion
}

// String gives the file without its folders.
func (a Assertion) String() string {
	if a.File == "" {
		return a.Text
	}
	return a.File[strings.LastIndexAny(a.File, `/\`)+1:] + ":" + a.Line + ": " + a.Text
}

// Beyond these a line of output is not read, and an assertion's text is cut.
const (
	longestAssertionLine = 4096
	longestAssertion     = 240
	mostAssertionLines   = 8
)

// wording is how one kind of program begins an assertion.
type wording struct {
	// mark is in the first line, and far cheaper to find than pattern.
	mark string
	// pattern may have the groups file, line and text.
	pattern string
	// sequel picks the rest of the text from the lines that follow, if there is more.
	sequel func(after string) []string
}

// wordings are tried in this order on one line.
func wordings() []wording {
	const place = `^(?:unknown location\(0\)|(?P<file>.+)[:(](?P<line>\d+)\)?): `
	return []wording{
		{": Failure", `^(?:unknown file|(?P<file>.+):(?P<line>\d+)): Failure$`, paragraph},                                      // GoogleTest
		{"FAILED:", place + `FAILED:$`, paragraph},                                                                              // Catch2
		{"ERROR: ", place + `(?:FATAL )?ERROR: (?P<text>.*)`, indented},                                                         // doctest
		{`error: in "`, place + `(?:fatal )?error: in ".*?": (?P<text>.*)`, nil},                                                // Boost.Test
		{"): error: ", `^(?P<file>.+)\((?P<line>\d+)\): error: (?P<text>.*)`, paragraph},                                        // GoogleTest with MSVC
		{":FAIL", `^(?P<file>.+):(?P<line>\d+):(?P<text>\w+:FAIL(?:: .*)?)$`, nil},                                              // Unity
		{"[  ERROR   ] --- ", `^\[  ERROR   \] --- (?P<text>.*)`, nil},                                                          // CMocka
		{"Assertion ", `^(?:.*?: )?(?P<file>.+?):(?P<line>\d+): .*(?P<text>Assertion .*' failed)\.$`, nil},                      // glibc
		{"Assertion failed: ", `(?P<text>Assertion failed: .*) \((?P<file>.+): .+: (?P<line>\d+)\)$`, nil},                      // musl
		{"Assertion failed: ", `(?P<text>Assertion failed: .*?)(?:, function .*)?, file (?P<file>.+), line (?P<line>\d+)`, nil}, // macOS, MSVC
		{"terminate called ", `(?P<text>terminate called .*)`, indented},                                                        // libstdc++
		{"uncaught exception", `(?P<text>terminating (?:due to|with) uncaught exception.*)`, nil},                               // libc++
		{"Traceback (most", `^Traceback \(most recent call last\):$`, exception},                                                // Python
		{"CMake Error", `^CMake Error(?: at (?P<file>.+):(?P<line>\d+) \(.*\))?:(?P<text>.*)`, indented},
		{"error while loading", `: (?P<text>error while loading shared libraries: .*)`, nil},
		{"symbol lookup error", `: (?P<text>symbol lookup error: .*)`, nil},
		{"Library not loaded", `^dyld.*: (?P<text>Library not loaded: .*)`, nil},
	}
}

// patterns are those of wordings. A run in which nothing fails compiles none.
var patterns = sync.OnceValue(func() (compiled []*regexp.Regexp) {
	for _, w := range wordings() {
		compiled = append(compiled, regexp.MustCompile(w.pattern))
	}
	return compiled
})

// decoration is a colour, or the label that a rank's lines get.
var decoration = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("\x1b\\[[0-9;]*[mK]|^\\[rank \\d+\\] ") })

// FirstAssertion finds the earliest assertion in a test's output.
func FirstAssertion(output string) (first Assertion) {
	limit := len(output)
	for i, w := range wordings() {
		for from := 0; from < limit; {
			at := strings.Index(output[from:limit], w.mark)
			if at < 0 {
				break
			}
			start := strings.LastIndexByte(output[:from+at], '\n') + 1
			line, after, _ := strings.Cut(output[start:], "\n")
			if found := w.read(patterns()[i], line, after); found.Text != "" {
				first, limit = found, start
			}
			from = start + len(line) + 1
		}
	}
	return first
}

func (w wording) read(pattern *regexp.Regexp, line, after string) Assertion {
	line = undecorated(line)
	match := pattern.FindStringSubmatchIndex(line)
	if match == nil {
		return Assertion{}
	}
	group := func(name string) string { return string(pattern.ExpandString(nil, name, line, match)) }
	lines := []string{group("$text")}
	if w.sequel != nil {
		lines = append(lines, w.sequel(after)...)
	}
	return Assertion{group("$file"), group("$line"), phrase.Clip(oneLine(lines), longestAssertion)}
}

func undecorated(line string) string {
	return strings.TrimRight(decoration().ReplaceAllLiteralString(phrase.Head(line, longestAssertionLine), ""), " \r\n")
}

// linesWhile returns the first lines of text, for as long as they belong.
func linesWhile(text string, belongs func(line string) bool) (lines []string) {
	for line := range strings.Lines(text) {
		if line = undecorated(line); len(lines) == mostAssertionLines || !belongs(line) {
			break
		}
		lines = append(lines, line)
	}
	return lines
}

// paragraph ends at an empty line, or with GoogleTest's next word.
func paragraph(after string) []string {
	return linesWhile(after, func(line string) bool {
		return line != "" && line[0] != '[' && !strings.HasSuffix(line, ": Failure") && !strings.Contains(line, "): error: ")
	})
}

func indented(after string) []string {
	return linesWhile(after, func(line string) bool { return strings.HasPrefix(line, " ") })
}

// exception is the line that ends a Python traceback, or the last in a chain of them.
func exception(after string) (found []string) {
	for line := range strings.Lines(after) {
		switch line = undecorated(line); {
		case line == "" || line[0] == ' ' || found == nil && strings.HasPrefix(line, "Traceback ("):
		case found == nil:
			found = []string{line}
		case strings.HasPrefix(line, "During handling of the above"), strings.HasPrefix(line, "The above exception was"):
			found = nil
		default:
			return found
		}
	}
	return found
}

// oneLine joins lines so that they still read as they were meant.
func oneLine(lines []string) (text string) {
	for _, line := range lines {
		line = strings.Join(strings.Fields(line), " ")
		switch value, isValue := strings.CutPrefix(line, "Which is: "); {
		case text == "" || line == "":
			text += line
		case isValue:
			text += " (" + value + ")"
		case strings.HasSuffix(text, ":") || strings.HasSuffix(line, ":"):
			text += " " + line
		default:
			text += "; " + line
		}
	}
	return text
}
