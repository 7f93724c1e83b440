package ctest

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"ctestrun/internal/result"
)

const (
	// outputPiece is the most of one line of a test's output that is held at a time.
	outputPiece = 64 << 10
	// maxOwnLine bounds ctest's own lines, which hold a name or a command.
	maxOwnLine = 4 << 20
	maxRemarks = 40
)

// Listener hears what ctest does. Tests are given by their position in the job.
type Listener interface {
	// Announced comes before ctest checks whether it can start the test.
	Announced(test int)
	Launched(test int)
	// Printed gives a line of output with its newline, or a piece of a long one.
	Printed(test int, text []byte)
	Judged(test int, attempt result.Attempt)
	// PassedOver ends a test that was announced after the gate had closed.
	PassedOver(test int)
	// Stranger names a test that ctest starts although the job does not hold it.
	Stranger(name string)
}

// Stream reads what `ctest -V` prints. Each line of a test's output comes with
// the test's number in front, so that it cannot pass for a result.
type Stream struct {
	dir      *Directory
	listener Listener

	line       []byte
	continuing *announced // whose long line is being passed on in pieces
	running    map[int]*announced
	starting   *announced // ctest is printing its command
	ending     *announced // ctest is printing its result
	verdict    string
	remarks    []string
	summarized bool // what follows repeats the names of tests, which could pass for anything
}

type announced struct {
	number, test int // test is -1 for a stranger
	name         string
	nameLines    int // how many more lines the name takes
	// envLines counts the lines without a number that its variables still take, once ctest is printing those.
	envLines int
}

// Stream returns a writer for ctest's standard output and error together.
func (d *Directory) Stream(listener Listener) *Stream {
	return &Stream{dir: d, listener: listener, running: map[int]*announced{}}
}

// Remarks are the last lines that belonged to no test.
func (s *Stream) Remarks() string { return strings.Join(s.remarks, "\n") }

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
			s.line, s.continuing = s.line[:0], nil
		} else if len(s.line) >= outputPiece && s.output() {
			s.line = s.line[:0]
		}
	}
	return len(p), nil
}

// output passes the line on if a test printed it.
func (s *Stream) output() bool {
	text := s.line
	if s.continuing == nil {
		number, rest, ok := bytes.Cut(text[:min(len(text), 12)], []byte(": "))
		if !ok || s.starting != nil || s.ending != nil {
			return false
		}
		n, _ := strconv.Atoi(string(number))
		s.continuing = s.running[n]
		if s.continuing == nil {
			return false
		}
		text = text[min(len(text), 12)-len(rest):]
	}
	if s.continuing.test >= 0 {
		s.listener.Printed(s.continuing.test, text)
	}
	return true
}

// own reads a line of ctest's own.
func (s *Stream) own(line string) {
	switch {
	case s.summarized:
	case s.ending != nil:
		s.verdict += "\n" + line
		s.end()
	case s.starting != nil && s.starting.nameLines > 0:
		s.starting.name += "\n" + line
		s.starting.nameLines--
	case s.starting != nil && strings.HasPrefix(line, strconv.Itoa(s.starting.number)+": Test timeout "):
		if s.starting.test >= 0 {
			s.listener.Launched(s.starting.test)
		}
		s.starting, s.remarks = nil, s.remarks[:0]
	case s.starting != nil && s.describes(line):
	case s.beginResult(line):
		s.end()
	case s.starting == nil && s.start(line):
	case s.starting == nil && len(s.running) == 0 && strings.Contains(line, "% tests passed"):
		s.summarized = true
	case line != "":
		if len(s.remarks) == maxRemarks {
			s.remarks = append(s.remarks[:0], s.remarks[1:]...)
		}
		s.remarks = append(s.remarks, line[:min(len(line), outputPiece)])
	}
}

// describes reports whether a line is part of the description that precedes a launch.
// That holds the test's environment, which must stay out of the remarks and so out of reports.
func (s *Stream) describes(line string) bool {
	test := s.starting
	text, numbered := strings.CutPrefix(line, strconv.Itoa(test.number)+": ")
	if !numbered {
		test.envLines--
		return test.envLines >= 0
	}
	if rest, heading := strings.CutPrefix(text, "Environment variable"); heading && test.test >= 0 {
		property := "ENVIRONMENT"
		if strings.Contains(rest, "modifications") {
			property = "ENVIRONMENT_MODIFICATION"
		}
		test.envLines = 0
		for _, p := range slices.Concat(s.dir.Tests[test.test].Properties, s.dir.Tests[test.test].Added) {
			if p.Name == property {
				test.envLines += strings.Count(p.Value, "\n")
			}
		}
	}
	return true
}

// numbered reads the "12: " at the start of text, after any spaces.
func numbered(text string) (number int, rest string, ok bool) {
	digits, rest, found := strings.Cut(strings.TrimLeft(text, " "), ": ")
	number, err := strconv.Atoi(digits)
	return number, rest, found && err == nil
}

// start reads "    Start 12: name".
func (s *Stream) start(line string) bool {
	text, isStart := strings.CutPrefix(strings.TrimLeft(line, " "), "Start ")
	number, name, ok := numbered(text)
	if !isStart || !ok {
		return false
	}
	s.starting = &announced{number: number, name: name, test: s.dir.recognise(number, name)}
	s.running[number], s.remarks = s.starting, s.remarks[:0]
	if test := s.starting.test; test >= 0 {
		s.starting.nameLines = strings.Count(s.dir.name(test), "\n")
		s.listener.Announced(test)
	} else {
		s.listener.Stranger(name)
	}
	return true
}

// beginResult reads the start of " 3/20 Test #12: name ....   Passed    0.01 sec".
func (s *Stream) beginResult(line string) bool {
	text, isResult := strings.CutPrefix(strings.TrimLeft(line, " /0123456789"), "Test ")
	number, rest, ok := numbered(strings.TrimLeft(text, " #"))
	test := s.running[number]
	// A command may hold any line, and until it has been launched only one result is possible.
	if !isResult || !ok || test == nil || s.starting != nil && (test != s.starting || !strings.Contains(rest, notRun) && !strings.Contains(test.name, "\n")) {
		return false
	}
	s.ending, s.verdict = test, rest
	return true
}

// end reports the result once all its lines are in.
func (s *Stream) end() {
	test := s.ending
	if len(s.verdict) <= len(test.name) {
		return
	}
	attempt, complete := parseVerdict(s.verdict[len(test.name):], s.remarks)
	if !complete && len(s.verdict) < maxOwnLine {
		return
	}
	delete(s.running, test.number)
	s.starting, s.ending, s.remarks = nil, nil, s.remarks[:0]
	switch {
	case test.test < 0:
	case attempt.Status == result.Error && strings.HasSuffix(attempt.Message, s.dir.gate()):
		s.listener.PassedOver(test.test)
	default:
		s.listener.Judged(test.test, attempt)
	}
}

// recognise finds the test that ctest has announced, or returns -1. The name
// decides, since discovery may order the tests anew each time the tree is read.
func (d *Directory) recognise(number int, printed string) int {
	if test, again := d.recognised[number]; again {
		return test
	}
	matches := func(test int) bool {
		first, _, _ := strings.Cut(d.name(test), "\n")
		return !d.claimed[test] && strings.TrimRight(first, "\r") == printed
	}
	test, expected := d.byNumber[number]
	if !expected || !matches(test) && (utf8.ValidString(printed) || d.claimed[test]) {
		for test = len(d.Tests) - 1; test >= 0 && !matches(test); {
			test--
		}
	}
	d.recognised[number] = test
	if test >= 0 {
		d.claimed[test] = true
	}
	return test
}
