package ctest

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"ctestrun/internal/result"
)

const (
	// outputPiece is the most of one line of a test's output that is held at a time.
	outputPiece = 64 << 10
	// maxOwnLine bounds ctest's own lines, which hold a name or a command.
	maxOwnLine = 4 << 20
	maxRemarks = 40
)

// Listener hears what ctest does with one test after another.
type Listener interface {
	// Announced comes before ctest checks whether it can start the test at that position in the job.
	Announced(test int)
	Launched()
	// Printed gives a line of output with its newline, or a piece of a long one.
	Printed(text []byte)
	Judged(attempt result.Attempt)
	// PassedOver ends a test that was announced after the gate had closed.
	PassedOver()
}

// Stream reads what a serial `ctest -V` prints. Each line of a test's output
// comes with the test's number in front, so that it cannot pass for a result.
type Stream struct {
	dir      *Directory
	listener Listener

	line       []byte
	continuing bool // a long line is being passed on in pieces
	// number is that of the latest test, and prefix starts its lines until it has a result.
	number   int
	prefix   string
	launched bool
	// quoted counts the coming lines that quote the test's definition. They may hold anything, secrets too.
	quoted  int
	remarks []string
}

// Stream returns a writer for ctest's standard output and error together.
func (d *Directory) Stream(listener Listener) *Stream { return &Stream{dir: d, listener: listener} }

// Remarks are the last lines that belonged to no test.
func (s *Stream) Remarks() string { return strings.Join(s.remarks, "\n") }

// NotRun is the result of a repetition that could not be launched, after which ctest exits without one.
func (s *Stream) NotRun() result.Attempt { return whyNotRun(s.remarks) }

func (s *Stream) Write(p []byte) (int, error) {
	for piece := range bytes.Lines(p) {
		complete := piece[len(piece)-1] == '\n'
		if complete || len(s.line) < maxOwnLine {
			s.line = append(s.line, piece...)
		}
		if complete {
			s.line = append(bytes.TrimRight(s.line, "\r\n"), '\n')
			if !s.output() {
				s.own(string(s.line[:len(s.line)-1]))
			}
			s.line, s.continuing = s.line[:0], false
		} else if len(s.line) >= outputPiece && s.output() {
			s.line, s.continuing = s.line[:0], true
		}
	}
	return len(p), nil
}

// output passes the line on if the test printed it.
func (s *Stream) output() bool {
	text, isOutput := s.line, s.continuing
	if !isOutput && s.launched {
		text, isOutput = bytes.CutPrefix(text, []byte(s.prefix))
	}
	if isOutput {
		s.listener.Printed(text)
	}
	return isOutput
}

// own reads a line of ctest's own.
func (s *Stream) own(line string) {
	switch {
	case s.quoted > 0:
		s.quoted--
	case s.prefix == "" && s.start(line), s.prefix != "" && s.end(line):
		s.remarks = s.remarks[:0]
	case s.prefix != "" && !s.launched && strings.HasSuffix(line, ": "+s.dir.gate()):
		// No result follows if it was to be a repetition.
		s.prefix = ""
		s.listener.PassedOver()
	case s.prefix != "" && strings.HasPrefix(line, s.prefix):
		s.describe(line[len(s.prefix):])
	case line != "":
		s.remarks = append(s.remarks[max(0, len(s.remarks)+1-maxRemarks):], line[:min(len(line), outputPiece)])
	}
}

// start reads "    Start 12: name", which can only be the next test or a repeat of the last.
func (s *Stream) start(line string) bool {
	text, isStart := strings.CutPrefix(strings.TrimLeft(line, " "), "Start ")
	digits, _, _ := strings.Cut(strings.TrimLeft(text, " "), ": ")
	number, _ := strconv.Atoi(digits)
	if !isStart || number < max(1, s.number) || number > min(s.number+1, len(s.dir.Tests)) {
		return false
	}
	s.number, s.prefix = number, digits+": "
	s.listener.Announced(number - 1)
	return true
}

// describe reads a line of the description that precedes a launch.
func (s *Stream) describe(text string) {
	test := &s.dir.Tests[s.number-1]
	breaks := func(texts ...string) int { return strings.Count(strings.Join(texts, ""), "\n") }
	switch heading, _, _ := strings.Cut(text, ":"); {
	case heading == "Test command":
		s.quoted = breaks(slices.Concat(test.Command[1:], s.dir.Options.TestArgs)...)
	case heading == "Working Directory":
		s.quoted = breaks(test.Dir)
	case heading == "Environment variables":
		s.quoted = len(test.Env()) + breaks(test.Env()...)
	case heading == "Environment variable modifications":
		changes := test.list("ENVIRONMENT_MODIFICATION")
		s.quoted = len(changes) + breaks(changes...)
	case strings.HasPrefix(heading, "Test timeout "):
		s.launched = true
		s.listener.Launched()
	}
}

// end reads " 3/20 Test #12: name ....   Passed    0.01 sec".
func (s *Stream) end(line string) bool {
	text, isResult := strings.CutPrefix(strings.TrimLeft(line, " /0123456789"), "Test ")
	text, isOurs := strings.CutPrefix(strings.TrimLeft(text, " #"), s.prefix)
	name := s.dir.names[s.number-1]
	if !isResult || !isOurs || len(text) <= len(name) {
		return false
	}
	attempt := parseVerdict(text[len(name):], &s.dir.Tests[s.number-1], s.remarks)
	s.prefix, s.launched = "", false
	s.listener.Judged(attempt)
	return true
}
