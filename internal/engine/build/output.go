package build

import (
	"regexp"
	"strings"

	"ctestrun/internal/result/phrase"
)

// shownLines is how much a summary shows of a failure.
const shownLines = 50

// Output sifts what a build prints.
type Output struct {
	progress, failure, lead, colour *regexp.Regexp

	// FirstError is the first line that tells of an error.
	FirstError string
	// lines begin with those that lead up to it.
	lines []string
	more  int
}

// NewOutput returns an Output that has seen nothing.
func NewOutput() *Output {
	return &Output{
		progress: regexp.MustCompile(`^(\[ *\d+(%|/\d+)\] |(Building|Linking|Built target|Generating|-- )|ninja: (no work|Entering)|(Consolidate compiler generated|Scanning) dependencies|g?make(\[\d+\])?: (Entering|Leaving))`),
		failure:  regexp.MustCompile(`(^|: ?)(fatal |Fatal )?[Ee]rror( [A-Z]+\d+| #\d+)?: |^CMake Error|undefined reference|multiple definition|^Undefined symbols`),
		lead:     regexp.MustCompile(`^In file included|^ +from |: (In|in|At) |: +required (from|by) `),
		colour:   regexp.MustCompile("\x1b\\[[0-9;]*[mK]"),
	}
}

// Add takes a line, and reports whether it says more than how far the build has got.
func (o *Output) Add(line string) (news bool) {
	plain := o.colour.ReplaceAllLiteralString(line, "")
	switch {
	case o.progress.MatchString(plain):
		return false
	case o.FirstError == "" && o.failure.MatchString(plain):
		o.FirstError = phrase.Clip(plain, 240)
	case o.FirstError == "" && !o.lead.MatchString(plain):
		o.lines = nil
		return true
	case o.FirstError == "" && len(o.lines) == shownLines/2:
		return true
	}
	if len(o.lines) < shownLines {
		o.lines = append(o.lines, line)
	} else {
		o.more++
	}
	return true
}

// Errors is the output from the first error on, as far as a summary has room. Later errors often only follow from that one.
func (o *Output) Errors() string {
	text := strings.Join(o.lines, "\n") + "\n"
	if o.more > 0 {
		text += "... " + phrase.Count(o.more, "later line") + "\n"
	}
	return text
}
