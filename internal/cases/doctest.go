package cases

import (
	"html"
	"slices"
	"strconv"
	"strings"

	"ctestrun/internal/ctest"
)

type doctest struct{}

// doctestFlag gives the name of an option without its dashes and its optional prefix.
func doctestFlag(arg string) (name, value string) {
	if !strings.HasPrefix(arg, "-") {
		return "", ""
	}
	name, value, _ = strings.Cut(strings.TrimPrefix(strings.TrimLeft(arg, "-"), "dt-"), "=")
	return name, value
}

func selectsDoctestCases(arg string) bool {
	name, _ := doctestFlag(arg)
	return name == "test-case" || name == "tc"
}

func (doctest) unselected(args []string) (rest []string, obstacle string) {
	// These report, order, count, list or stop early.
	obstacles := strings.Fields(`out o reporters r order-by ob first f last l abort-after aa case-sensitive cs minimal m quiet q
		no-exitcode ne no-run nr force-colors fc help h ? version v count c list-test-cases ltc list-test-suites lts list-reporters lr`)
	for _, arg := range args {
		if name, _ := doctestFlag(arg); slices.Contains(obstacles, name) {
			return nil, arg
		}
	}
	return slices.DeleteFunc(slices.Clone(args), selectsDoctestCases), ""
}

// oneCase recognises what doctest_discover_tests writes.
func (f doctest) oneCase(t *ctest.Test) (d definition, ok bool) {
	rest, obstacle := f.unselected(t.Command[1:])
	if obstacle != "" || len(rest) != len(t.Command)-2 {
		return d, false
	}
	_, selector := doctestFlag(t.Command[1+slices.IndexFunc(t.Command[1:], selectsDoctestCases)])
	name := strings.NewReplacer(`\,`, ",", `\\`, `\`).Replace(selector)
	// doctest matches names whatever their case.
	d = definition{selector: selector, name: strings.ToLower(name), before: t.Command[:1], after: rest}
	return d, name != "" && escapeDoctestName(name) == selector && !strings.ContainsAny(name, "*?")
}

func escapeDoctestName(name string) string {
	return strings.ReplaceAll(strings.ReplaceAll(name, `\`, `\\`), ",", `\,`)
}

func (doctest) selector(name string, alike []string) (string, bool) {
	return "--dt-test-case=" + escapeDoctestName(name), name != "" && alike == nil
}

func (doctest) skipProperty() ctest.Property { return ctest.Property{} }

func (doctest) listFlags(file string) []string {
	return []string{"--dt-list-test-cases", "--dt-reporters=xml", "--dt-out=" + file}
}

func (doctest) listed(answer ctest.Answer, file string) (cases []listedCase, ok bool) {
	var document struct {
		Cases []struct {
			Name string `xml:"name,attr"`
			File string `xml:"filename,attr"`
			Line int    `xml:"line,attr"`
		} `xml:"TestCase"`
	}
	ok = answer.Status.OK() && readXML(file, &document)
	for _, c := range document.Cases {
		cases = append(cases, listedCase{name: c.Name, file: c.File, line: c.Line})
	}
	return cases, ok
}

func (doctest) follower(bool) follower { return &doctestFollower{streamed: map[string]reported{}} }

// doctestFollower reads the XML reporter, the only one that says when a case starts.
type doctestFollower struct {
	inText, crashed bool
	streamed        map[string]reported
	closed          bool // the root element has ended
}

func (*doctestFollower) prepare(_ string, selectors []string) ([]string, error) {
	return []string{"--dt-test-case=" + strings.Join(selectors, ","), "--dt-reporters=xml", "--dt-duration", "--dt-no-skipped-summary"}, nil
}

func (f *doctestFollower) read(line []byte, t *transcript) {
	name, a, found := splitTag(line, t)
	if !found {
		if f.inText {
			line = []byte(html.UnescapeString(string(line)))
		}
		t.keep(line)
		return
	}
	f.inText = false
	switch name {
	case "TestCase":
		if !t.running() {
			t.begin(strings.ToLower(a.get("name")))
			f.crashed = false
		}
	case "OverallResultsAsserts":
		// After a fatal signal doctest ends the case as it dies; ctest's word for the crash says more.
		if t.running() && !f.crashed {
			seconds, _ := strconv.ParseFloat(a.get("duration"), 64)
			r := reported{ending: failed, duration: fromSeconds(seconds)}
			// Older releases only count the assertions.
			if success := a.get("test_case_success"); success == "true" || success == "" && a.get("failures") == "0" {
				r.ending = passed
			}
			f.streamed[t.last.name] = r
			t.end(r.ending)
		}
	case "/TestCase":
		if !t.running() {
			t.closeOutput()
		}
	case "/doctest":
		f.closed = !t.running()
	case "Expression":
		if a.get("success") != "true" {
			t.keep([]byte(a.place() + "ERROR: " + a.get("type")))
		}
	case "Message":
		t.keep([]byte(a.place() + a.get("type") + ":"))
	case "Exception":
		f.inText, f.crashed = true, a.get("crash") == "true"
	case "Original", "Expanded", "Info", "Text":
		f.inText = !strings.HasSuffix(string(a), "/")
	}
}

func (f *doctestFollower) report() map[string]reported {
	if !f.closed {
		return nil
	}
	return f.streamed
}
