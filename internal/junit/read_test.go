package junit

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/unicode"

	"ctestrun/internal/result"
	"ctestrun/internal/testkit"
)

// outline lists each test with the statuses of its attempts, as "suite:class:name=failed,passed".
func outline(run *result.Run) string {
	var tests []string
	for _, test := range run.Tests {
		var all []string
		for _, a := range test.Attempts {
			all = append(all, string(a.Status))
		}
		tests = append(tests, strings.TrimLeft(test.Suite+":"+test.Class+":", ":")+test.Name+"="+strings.Join(all, ","))
	}
	return strings.Join(tests, " ")
}

type dialect struct{ name, report, want string }

func dialects() []dialect {
	suite := func(cases string) string { return "<testsuite>" + cases + "</testsuite>" }
	return []dialect{
		{"nested suites", `<testsuites name="all"><testsuite name="a"><testsuite name="b"><testcase name="t" classname="c"/></testsuite><testcase name="t"/></testsuite></testsuites>`, "a / b:c:t=passed a::t=passed"},
		{"a case under the root", `<testsuites><testcase name="t"/></testsuites>`, "t=passed"},
		{"a repeated name", suite(`<testcase name="t"><skipped/></testcase><testcase name="t"><failure/></testcase>`), "t=skipped t=failed"},
		{"a failure beside a skip", suite(`<testcase name="t"><skipped/><failure/></testcase>`), "t=failed"},
		{"an error, then a failure", suite(`<testcase name="t"><error/><failure/></testcase>`), "t=failed"},
		{"Surefire's flaky test", suite(`<testcase name="t"><flakyFailure/><flakyError/></testcase>`), "t=failed,error,passed"},
		{"Surefire's reruns", suite(`<testcase name="t"><failure/><rerunError/><rerunFailure/></testcase>`), "t=failed,error,failed"},
		{"a rerun alone", suite(`<testcase name="t"><rerunFailure/></testcase>`), "t=failed"},
		{"a status alone", suite(`<testcase name="a" status="failed"/><testcase name="b" status="errored"/><testcase name="c" status="disabled"/><testcase name="d" status="notrun"/>`), "a=failed b=error c=skipped d=error"},
		{"GoogleTest", suite(`<testcase name="a" status="notrun" result="suppressed"/><testcase name="b" status="run" result="skipped"/><testcase name="DISABLED_c" status="notrun"/>`), "a=skipped b=skipped DISABLED_c=skipped"},
		{"a suite's own error", `<testsuite name="s"><error message="no set-up"/></testsuite>`, "s::(suite)=error"},
		{"a case in a case", suite(`<testcase name="o"><testcase name="a"><failure/></testcase><testsuite><testcase name="b"><testcase name="c"><error/></testcase></testcase></testsuite></testcase>`), "o=passed o::a=failed o::b=passed o / b::c=error"},
		{"a wrapped failure", suite(`<testcase name="t"><failures><failure/></failures></testcase>`), "t=failed"},
		{"a result alone", suite(`<testcase name="a" result="Failure"/><testcase name="b" result="error"/>`), "a=failed b=error"},
		{"our reports, joined by another tool", `<testsuites><testsuite><?ctestrun-run {"version":1,"unfinished":true}?><testcase name="(ctestrun)"><error/><?ctestrun {"standIn":true}?></testcase></testsuite>
			<testsuite><?ctestrun-run {"version":1}?><testcase name="t"/></testsuite></testsuites>`, "(ctestrun)=error t=passed"},
		{"a namespace", `<j:testsuite xmlns:j="urn:j"><j:testcase name="t"><j:failure/></j:testcase></j:testsuite>`, "t=failed"},
		{"a failure added to our pass", suite(`<?ctestrun-run {"version":1}?><testcase name="t"><failure/><?ctestrun {"runs":[{}]}?></testcase>`), "t=failed"},
	}
}

func TestDialects(t *testing.T) {
	for _, d := range dialects() {
		if got := outline(parsed(t, []byte(d.report))); got != d.want {
			t.Errorf("%s: got %q, want %q", d.name, got, d.want)
		}
	}
}

func TestNoTextIsLost(t *testing.T) {
	run := parsed(t, []byte(`<testsuite><testcase name="t"><failure message="m1">b1<![CDATA[<b2>]]></failure><failure message="m2"/>
		<system-out>out</system-out><system-err>err</system-err></testcase><system-out>log</system-out></testsuite>`))
	if a := run.Tests[0].Outcome(); a.Message != "m1" || a.Output != "out\nerr\nb1<b2>\nm2\nlog" {
		t.Errorf("got %+v", a)
	}
}

func TestCountedFailureIsNotGreen(t *testing.T) {
	for _, report := range []string{
		`<testsuite errors="1"><testcase name="t"/></testsuite>`,
		`<testsuites errors="1"><testsuite errors="1"/><testsuite><testcase name="t"><flakyFailure/></testcase></testsuite></testsuites>`,
	} {
		if run := parsed(t, []byte(report)); run.Verdict().Exit != result.ExitBroken || len(run.Problems) != 1 {
			t.Errorf("got %+v and %q for %s", run.Verdict(), run.Problems, report)
		}
	}
}

func TestCtestsOwnReport(t *testing.T) {
	testkit.EachCtest(t, func(t *testing.T, ctest testkit.Ctest) {
		tree := testkit.Tree(t, `
test pass
test fail: exit 1
test skip SKIP_RETURN_CODE=77: exit 77
test off DISABLED=ON
test needy REQUIRED_FILES=absent
test setup FIXTURES_SETUP=F: exit 1
test blocked FIXTURES_REQUIRED=F
add_test(missing /no/such/program)
`)
		if err := os.WriteFile(filepath.Join(tree, "DartConfiguration.tcl"), []byte("BuildName: Linux-cc\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		out, _ := exec.Command(ctest.Path, "--test-dir", tree, "--output-junit", "r.xml").CombinedOutput()
		run, err := ReadFile(filepath.Join(tree, "r.xml"))
		if err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		const want = "pass=passed fail=failed skip=skipped off=skipped needy=error setup=failed blocked=not-started missing=error"
		if got := outline(run); got != want || run.Counts().Disabled != 1 {
			t.Errorf("got %s, %+v", got, run.Counts())
		}
	})
}

func TestEncodings(t *testing.T) {
	for _, c := range []struct {
		declared string
		encoding encoding.Encoding
		name     string
	}{
		{"UTF-8", unicode.UTF8BOM, "größe"},
		{"UTF-16", unicode.UTF16(unicode.BigEndian, unicode.UseBOM), "größe"},
		{"UTF-8", unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), "größe"},
		{"utf-16", unicode.UTF8, "größe"},
		{"ISO-8859-1", charmap.ISO8859_1, "größe"},
		{"Shift_JIS", japanese.ShiftJIS, "試験"},
	} {
		report, err := c.encoding.NewEncoder().String(fmt.Sprintf("<?xml version='1.0' encoding='%s'?>\r\n<testsuite><testcase name='%s'/></testsuite>\r\n", c.declared, c.name))
		if err != nil {
			t.Fatal(err)
		}
		if got := parsed(t, []byte(report)).Tests[0].Name; got != c.name {
			t.Errorf("%v declared as %s: got %q", c.encoding, c.declared, got)
		}
	}
}

func TestParseSeconds(t *testing.T) {
	for text, ms := range map[string]int64{
		"1.5": 1500, "1,5": 1500, "1,234.5": 1234500, "1.234,5": 1234500, "2.": 2000, "1e-3": 1,
		"": 0, "NaN": 0, "Inf": 0, "-1": 0, "1e300": 0, "soon": 0,
	} {
		if got := parseSeconds(text); got.Milliseconds() != ms {
			t.Errorf("%q: got %v", text, got)
		}
	}
}

func TestEveryTruncationIsRefused(t *testing.T) {
	report := bytes.TrimSpace(written(t, largeRun(2), Options{}))
	for size := range report {
		if _, err := read(bytes.NewReader(report[:size])); err == nil || !strings.Contains(err.Error(), "truncated") && !strings.Contains(err.Error(), "empty") {
			t.Fatalf("got %v for\n%s", err, report[:size])
		}
	}
}

// endless repeats its text for ever.
type endless string

func (e endless) Read(p []byte) (int, error) {
	return copy(p, strings.Repeat(string(e), len(p)/len(e))), nil
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct {
		start string
		then  endless
		want  string
	}{
		{"<html/>", "", "its root is <html>"},
		{"<testsuite/><testsuite/>", "", "more than one"},
		{"<testsuite></testcase>", "", "does not match"},
		{"</testsuite>", "", "does not match"},
		{`<!DOCTYPE t [<!ENTITY e "x">]><testsuite name="&e;"/>`, "", "entity"},
		{`<?xml version="1.0" encoding="runes"?><testsuite/>`, "", "runes"},
		{`<testsuite><?ctestrun-run {"version":2}?></testsuite>`, "", "newer ctestrun"},
		{`<testsuite><?ctestrun-run {"version":1,"stop":{"signal":-128}}?></testsuite>`, "", "no signal"},
		{`<testsuite><?ctestrun-run {"version":1,"shards":[{"index":3,"count":2}]}?></testsuite>`, "", "no shard 3/2"},
		{`<testsuite name="` + strings.Repeat("x", maxSuiteName+1) + `"/>`, "", "suite's name"},
		{"", "<testsuite>", "deeper than the limit"},
		{"<testsuite><testcase>", "<a/>", "parts"},
		{"<testsuite><testcase><system-out>", "x", "limit of 128 MiB"},
	} {
		var in io.Reader = strings.NewReader(c.start)
		if c.then != "" {
			in = io.MultiReader(in, c.then)
		}
		if _, err := read(in); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.60s%s: got %v, want %q", c.start, c.then, err, c.want)
		}
	}
}

func TestOtherToolsReportsLoseNothing(t *testing.T) {
	reports := map[string][]byte{}
	for _, d := range dialects()[:3] {
		reports[d.name] = []byte(d.report)
	}
	for _, path := range extraFiles(t, "samples/*.xml") {
		report, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		reports[path] = report
	}
	for name, report := range reports {
		merged := mustMerge(t, parsed(t, report))
		before, after := rootOf(t, report), rootOf(t, written(t, merged, Options{}))
		for _, path := range []string{"//testcase", "//testcase[failure]", "//testcase[error]", "//flakyFailure", "//rerunFailure"} {
			if want, got := len(before.FindElements(path)), len(after.FindElements(path)); got != want {
				t.Errorf("%s: %d of %s, want %d", name, got, path, want)
			}
		}
		var kept strings.Builder
		for _, e := range after.FindElements("//testcase//*") {
			kept.WriteString(attr(e, "message") + e.Text())
		}
		for _, e := range before.FindElements("//testcase//*") {
			for _, text := range []string{attr(e, "message"), strings.TrimSpace(e.Text())} {
				if !strings.Contains(kept.String(), text) {
					t.Errorf("%s: lost %.80q", name, text)
				}
			}
		}
	}
}

// Whatever is read can be merged and written, and is judged the same afterwards.
func FuzzRead(f *testing.F) {
	for _, d := range dialects() {
		f.Add([]byte(d.report))
	}
	for seed := range 8 {
		f.Add(written(f, anyRuns().Example(seed), Options{}))
	}
	f.Fuzz(func(t *testing.T, report []byte) {
		run, err := read(bytes.NewReader(report))
		if err != nil {
			return
		}
		counts, verdict := run.Counts(), run.Verdict()
		merged, err := merge(run)
		if err != nil {
			return
		}
		back := parsed(t, written(t, merged, Options{}))
		if back.Counts() != counts || back.Verdict().Exit != verdict.Exit {
			t.Errorf("got %+v %+v, want %+v %+v", back.Counts(), back.Verdict(), counts, verdict)
		}
	})
}

func BenchmarkRead(b *testing.B) {
	report := written(b, largeRun(100_000), Options{})
	b.SetBytes(int64(len(report)))
	for b.Loop() {
		parsed(b, report)
	}
}
