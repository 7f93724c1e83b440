//go:build unix

package e2e

import (
	"encoding/xml"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
)

// element reads a report as any consumer would, with none of the product's code.
type element struct {
	XMLName  xml.Name
	Attrs    []xml.Attr `xml:",any,attr"`
	Text     string     `xml:",chardata"`
	Children []element  `xml:",any"`
}

func (e element) attr(name string) string {
	if i := slices.IndexFunc(e.Attrs, func(a xml.Attr) bool { return a.Name.Local == name }); i >= 0 {
		return e.Attrs[i].Value
	}
	return ""
}

// find returns the elements of the given names, from e down.
func (e element) find(names ...string) []element {
	var found []element
	if slices.Contains(names, e.XMLName.Local) {
		found = append(found, e)
	}
	for _, child := range e.Children {
		found = append(found, child.find(names...)...)
	}
	return found
}

// String is e as XML with nothing escaped, for patterns to match.
func (e element) String() string {
	var s strings.Builder
	s.WriteString("<" + e.XMLName.Local)
	for _, a := range e.Attrs {
		s.WriteString(" " + a.Name.Local + `="` + a.Value + `"`)
	}
	s.WriteString(">" + strings.TrimSpace(e.Text))
	for _, child := range e.Children {
		s.WriteString("\n" + child.String())
	}
	return s.String() + "</" + e.XMLName.Local + ">"
}

// outcome is how a testcase ended, and after how many attempts.
func (e element) outcome() (string, int) {
	flaky := len(e.find("flakyFailure", "flakyError"))
	attempts := 1 + flaky + len(e.find("rerunFailure", "rerunError"))
	switch verdicts := e.find("failure", "error", "skipped"); {
	case len(verdicts) > 1:
		return "contradictory", attempts
	case len(verdicts) == 1:
		return strings.Replace(verdicts[0].XMLName.Local, "failure", "failed", 1), attempts
	case flaky > 0:
		return "flaky", attempts
	case slices.ContainsFunc(e.find("property"), func(p element) bool { return p.attr("name") == "cached" }):
		return "cached", attempts
	}
	return "passed", attempts
}

// parseReport also checks that every counter agrees with the cases.
func parseReport(text []byte) (root element, err error) {
	if err := xml.Unmarshal(text, &root); err != nil {
		return root, err
	}
	for _, suite := range root.find("testsuites", "testsuite") {
		for counter, child := range map[string]string{"tests": "testcase", "failures": "failure", "errors": "error"} {
			if got, want := suite.attr(counter), strconv.Itoa(len(suite.find(child))); got != want {
				return root, fmt.Errorf("the report says %s=%q but holds %s", counter, got, want)
			}
		}
	}
	return root, nil
}

func readReport(ts *testscript.TestScript, file string) element {
	root, err := parseReport([]byte(ts.ReadFile(file)))
	ts.Check(err)
	return root
}

func checkCases(ts *testscript.TestScript, args []string) {
	wanted := slices.Clone(args[1:])
	var extra []string
	for _, testcase := range readReport(ts, args[0]).find("testcase") {
		name := testcase.attr("name")
		outcome, attempts := testcase.outcome()
		counted := outcome + "/" + strconv.Itoa(attempts)
		i := slices.IndexFunc(wanted, func(spec string) bool {
			want, ok := strings.CutPrefix(spec, name+"=")
			return ok && (oneOf(want, outcome) || oneOf(want, counted))
		})
		switch {
		case i >= 0:
			wanted = slices.Delete(wanted, i, i+1)
		case !strings.HasPrefix(name, paddingPrefix):
			ts.Logf("%s", testcase)
			extra = append(extra, name+"="+counted)
		}
	}
	if len(wanted)+len(extra) > 0 {
		ts.Fatalf("%s lacks %q and has %q", args[0], wanted, extra)
	}
}

// checkAgreement compares our report with one of plain ctest's, in which a disabled test looks like a pass.
func checkAgreement(ts *testscript.TestScript, args []string) {
	var theirs element
	ts.Check(xml.Unmarshal([]byte(ts.ReadFile(args[1])), &theirs))
	wanted := []string{args[0]}
	for _, testcase := range theirs.find("testcase") {
		outcome, _ := testcase.outcome()
		switch skips := testcase.find("skipped"); {
		case testcase.attr("status") == "disabled":
			outcome = "skipped"
		case len(skips) > 0 && !strings.HasPrefix(skips[0].attr("message"), "SKIP_"):
			outcome = "error"
		}
		wanted = append(wanted, testcase.attr("name")+"="+outcome)
	}
	checkCases(ts, wanted)
}

func checkCounters(ts *testscript.TestScript, args []string) {
	root := readReport(ts, args[0])
	for _, spec := range args[1:] {
		name, want, _ := strings.Cut(spec, "=")
		if got := root.attr(name); got != want {
			ts.Fatalf("%s has %s=%q, want %q", args[0], name, got, want)
		}
	}
}

func checkCase(ts *testscript.TestScript, negated bool, args []string) {
	if len(args) != 3 {
		ts.Fatalf("this command takes REPORT NAME PATTERN")
	}
	pattern, err := regexp.Compile("(?m)" + args[2])
	ts.Check(err)
	var text string
	for _, testcase := range readReport(ts, args[0]).find("testcase") {
		if testcase.attr("name") == args[1] {
			text += testcase.String() + "\n"
		}
	}
	if text == "" {
		ts.Fatalf("%s has no case %q", args[0], args[1])
	}
	if matched := pattern.MatchString(text); matched == negated {
		ts.Fatalf("match of %#q is %t in:\n%.4000s", args[2], matched, text)
	}
}

// oneOf reports whether got is among alternatives such as "a|b".
func oneOf(alternatives, got string) bool {
	return slices.Contains(strings.Split(alternatives, "|"), got)
}
