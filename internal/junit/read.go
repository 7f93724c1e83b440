package junit

import (
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/beevik/etree"

	"ctestrun/internal/result"
	"ctestrun/internal/result/fault"
)

// ReadFile reads a JUnit report, whichever tool wrote it.
//
// A test's Suite is the name of its testsuite, after those of the suites around
// it, and is empty in ctest's reports. Its Class is the classname, unless that
// repeats the name.
func ReadFile(path string) (*result.Run, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fault.Broken(err, "")
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.Size() > maxFileSize {
		return nil, fault.Broken(fmt.Errorf("%s: %w", path, errFileSize), "")
	}
	run, err := read(file)
	if err != nil {
		return nil, fault.Broken(fmt.Errorf("%s: %w", path, err), "")
	}
	return run, nil
}

// reader builds a run from a report's tokens.
type reader struct {
	*scanner
	run  result.Run
	note *runNote // nil unless ctestrun wrote the report
	// faulty counts the cases so far that show a failure or an error.
	faulty int
}

func read(in io.Reader) (*result.Run, error) {
	r := reader{scanner: newScanner(in)}
	for roots := 0; ; {
		token, err := r.next()
		switch {
		case errors.Is(err, io.EOF) && roots == 0:
			return nil, errors.New("it holds no JUnit report: the file is empty, or is not XML")
		case errors.Is(err, io.EOF):
			return r.finish(), nil
		case err != nil:
			return nil, err
		}
		if start, ok := token.(xml.StartElement); ok {
			roots++
			if roots > 1 {
				return nil, errors.New("it holds more than one XML document; keep each report in a file of its own")
			}
			if !isSuite(start) {
				return nil, fmt.Errorf("it is not a JUnit report: its root is <%s>", start.Name.Local)
			}
			if err := r.suite(start, ""); err != nil {
				return nil, err
			}
		}
	}
}

func isSuite(start xml.StartElement) bool {
	return start.Name.Local == "testsuite" || start.Name.Local == "testsuites"
}

// suite reads to the end of an element that may hold cases.
func (r *reader) suite(start xml.StartElement, outer string) error {
	head := newElement(start)
	isRoot := r.depth() == 1
	name := outer
	if isRoot && isCtests(head) {
		// ctest names its suite after the build, which is no part of a test's identity.
		r.run.Origin.Builds = []result.Build{{Name: attr(head, "name")}}
	} else if head.Tag == "testsuite" {
		name = nested(outer, attr(head, "name"))
	}
	if len(name) > maxSuiteName {
		return errSuiteName
	}
	r.readFacts(head, isRoot)
	first, faulty := len(r.run.Tests), r.faulty
	for {
		token, err := r.next()
		if err != nil {
			return err
		}
		switch token := token.(type) {
		case xml.EndElement:
			if r.note == nil && r.faulty == faulty && number(head, "failures")+number(head, "errors") > 0 {
				r.faulty++ // which explains the counters of the suites around it
				r.run.Problems = append(r.run.Problems, fmt.Sprintf("suite %q counts failures or errors, but none of its cases shows one", attr(head, "name")))
			}
			return nil
		case xml.ProcInst:
			// Deeper down it is one of several that another tool put together, and speaks for only a part.
			if token.Target == runTarget && isRoot {
				r.note, err = parseRunNote(token.Inst)
			}
		case xml.StartElement:
			err = r.suiteChild(token, name, first)
		}
		if err != nil {
			return err
		}
	}
}

func isCtests(root *etree.Element) bool {
	return root.Tag == "testsuite" && (attr(root, "name") == unnamedBuild || attr(root, "disabled") != "" && attr(root, "errors") == "")
}

func nested(outer, name string) string {
	if outer == "" || name == "" {
		return outer + name
	}
	return outer + " / " + name
}

func number(e *etree.Element, key string) int {
	n, _ := strconv.ParseInt(attr(e, key), 10, 30) // a missing counter says nothing
	return int(max(n, 0))
}

func (r *reader) readFacts(head *etree.Element, isRoot bool) {
	r.run.Host = cmp.Or(r.run.Host, attr(head, "hostname"))
	r.run.Parallel = max(r.run.Parallel, number(head, "parallel"))
	if r.run.Start.IsZero() {
		r.run.Start = parseTimestamp(attr(head, "timestamp"))
	}
	if isRoot {
		r.run.Duration = parseSeconds(attr(head, "time"))
	}
}

// suiteChild reads one element of the suite whose tests begin at index first.
func (r *reader) suiteChild(start xml.StartElement, suite string, first int) error {
	tag := start.Name.Local
	isOutput := tag == "system-out" || tag == "system-err"
	if !isOutput && tag != "testcase" && tag != tagFailure && tag != tagError {
		return r.suite(start, suite)
	}
	e, err := r.element(start)
	switch {
	case err != nil:
		return err
	case isOutput:
		// Bazel puts a test's log beside its only case.
		if tests := r.run.Tests[first:]; len(tests) == 1 && len(tests[0].Attempts) == 1 {
			a := &tests[0].Attempts[0]
			a.Output = ending(joinLines(a.Output, text(e)), maxOutputSize)
		}
		return nil
	case tag != "testcase":
		// The suite itself failed, as when its set-up throws.
		testcase := etree.NewElement("testcase")
		testcase.CreateAttr("name", "(suite)")
		testcase.AddChild(e)
		e = testcase
	}
	return r.addCases(e, suite)
}

// addCases adds a case and those inside it, whose suite is named after it.
func (r *reader) addCases(testcase *etree.Element, suite string) error {
	if len(suite) > maxSuiteName {
		return errSuiteName
	}
	inner := innerCases(testcase, testcase)
	if err := r.addCase(testcase, suite); err != nil {
		return err
	}
	for _, e := range inner {
		if err := r.addCases(e, nested(suite, attr(testcase, "name"))); err != nil {
			return err
		}
	}
	return nil
}

// innerCases returns the nearest cases below an element of testcase. A failure or
// error that is only wrapped in other elements becomes testcase's own.
func innerCases(testcase, e *etree.Element) (cases []*etree.Element) {
	for _, child := range e.ChildElements() {
		switch child.Tag {
		case "testcase":
			cases = append(cases, child)
		case tagFailure, tagError:
			if e != testcase {
				testcase.AddChild(child.Copy())
			}
		case tagFlakyFailure, tagFlakyError, tagRerunFailure, tagRerunError, "system-out", "system-err":
		default:
			cases = append(cases, innerCases(testcase, child)...)
		}
	}
	return cases
}

func (r *reader) addCase(e *etree.Element, suite string) error {
	if len(r.run.Tests) == maxCases {
		return fmt.Errorf("it has more than the limit of %d cases", maxCases)
	}
	test := result.Test{Suite: suite, Name: attr(e, "name")}
	test.Class = classOf(test.Name, attr(e, "classname"))
	if n := len(r.run.Tests); n > 0 && r.run.Tests[n-1].Class == test.Class {
		test.Class = r.run.Tests[n-1].Class // one copy for the whole class
	}
	if r.note != nil {
		if suite == r.note.Nameless {
			test.Suite = ""
		}
		if note := noteOf(e); note != nil {
			if note.StandIn {
				return nil
			}
			note.restore(&test, e)
			r.run.Tests = append(r.run.Tests, test)
			return nil
		}
	}
	test.Attempts, test.Labels = foreignAttempts(e), labelsOf(e)
	if slices.ContainsFunc(test.Attempts, func(a result.Attempt) bool { return !a.Status.OK() }) {
		r.faulty++
	}
	r.run.Tests = append(r.run.Tests, test)
	return nil
}

func classOf(name, classname string) string {
	if classname == name {
		return ""
	}
	return classname
}

func (r *reader) finish() *result.Run {
	run := r.run
	if r.note != nil {
		run = r.note.run()
		run.Tests = r.run.Tests
	}
	return &run
}

func joinLines(parts ...string) string {
	var joined strings.Builder
	last := "\n"
	for _, part := range parts {
		if strings.TrimSpace(part) == "" {
			continue
		}
		if !strings.HasSuffix(last, "\n") {
			joined.WriteByte('\n')
		}
		joined.WriteString(part)
		last = part
	}
	return joined.String()
}
