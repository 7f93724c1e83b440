package junit

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/beevik/etree"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"ctestrun/internal/result"
	"ctestrun/internal/testkit"
)

// tester is what testing.T and rapid.T have in common.
type tester interface {
	Helper()
	Fatalf(string, ...any)
}

func written(t tester, run *result.Run, o Options) []byte {
	t.Helper()
	var out bytes.Buffer
	if err := Write(&out, run, o); err != nil {
		t.Fatalf("Write: %v", err)
	}
	return out.Bytes()
}

func parsed(t tester, report []byte) *result.Run {
	t.Helper()
	run, err := read(bytes.NewReader(report))
	if err != nil {
		t.Fatalf("read: %v in\n%.2000s", err, report)
	}
	return run
}

func rootOf(t tester, report []byte) *etree.Element {
	t.Helper()
	doc := etree.NewDocument()
	if err := doc.ReadFromBytes(report); err != nil {
		t.Fatalf("%v in\n%.2000s", err, report)
	}
	return doc.Root()
}

func testOf(name string, statuses ...result.Status) result.Test {
	test := result.Test{Name: name}
	for _, status := range statuses {
		test.Attempts = append(test.Attempts, result.Attempt{Status: status})
	}
	return test
}

func runOf(tests ...result.Test) *result.Run { return &result.Run{Tests: tests} }

func statuses() *rapid.Generator[result.Status] {
	return rapid.SampledFrom([]result.Status{
		result.Passed, result.Passed, result.Passed, result.Failed, result.Skipped, result.Error, result.CutOff, result.NotStarted,
	})
}

func awkwardTexts() *rapid.Generator[string] {
	return rapid.SampledFrom([]string{"a", "b", "ctest", "a #2", `<&"'>`, "]]>", "?>", "--", " x\ty\r\nz ", "é\U0001F600"})
}

// anyRuns draws runs with every field that a report keeps, their tests in order of suite.
func anyRuns() *rapid.Generator[*result.Run] {
	text := awkwardTexts()
	optional := rapid.OneOf(rapid.Just(""), text)
	rarely := rapid.Map(rapid.IntRange(0, 9), func(n int) bool { return n == 7 })
	attempts := rapid.Custom(func(t *rapid.T) result.Attempt {
		a := result.Attempt{
			Status: statuses().Draw(t, "status"), Message: text.Draw(t, "message"), Output: optional.Draw(t, "output"),
			Kind:     rapid.SampledFrom([]string{"", result.KindTimeout, result.KindDisabled, result.KindUnmet}).Draw(t, "kind"),
			Start:    instant(rapid.Int64Range(0, 1<<51).Draw(t, "start")),
			Duration: time.Duration(rapid.IntRange(0, 1e10).Draw(t, "duration")) * time.Microsecond,
			Retry:    rapid.IntRange(0, 2).Draw(t, "retry"), Node: optional.Draw(t, "node"), Batched: rarely.Draw(t, "batched"),
		}
		if !a.Status.OK() {
			a.Stacks = optional.Draw(t, "stacks")
		}
		if rarely.Draw(t, "measured") {
			a.Memory = 3 * result.GiB
			a.CPU, a.Metrics = result.CPU{Used: 1.25, Waited: 0.5}, []result.Metric{{Name: text.Draw(t, "metric"), Value: 1e-7}}
		}
		return a
	})
	tests := rapid.Custom(func(t *rapid.T) result.Test {
		return result.Test{
			Suite: rapid.SampledFrom([]string{"", "", "ctest", "unit"}).Draw(t, "suite"), Name: text.Draw(t, "name"),
			Class: optional.Draw(t, "class"), Parent: optional.Draw(t, "parent"), Fixture: rarely.Draw(t, "fixture"),
			Labels: rapid.SliceOfN(text, 0, 2).Draw(t, "labels"), Attempts: rapid.SliceOfN(attempts, 0, 4).Draw(t, "attempts"),
		}
	})
	return rapid.Custom(func(t *rapid.T) *result.Run {
		run := &result.Run{
			Start: instant(1e15), Duration: time.Minute, Host: optional.Draw(t, "host"), Parallel: rapid.IntRange(0, 8).Draw(t, "parallel"),
			Tests: rapid.SliceOfN(tests, 0, 5).Draw(t, "tests"), Unfinished: rarely.Draw(t, "unfinished"),
			Policy: result.Policy{
				FailOnFlaky: rarely.Draw(t, "on flaky"), FailOnSkip: rarely.Draw(t, "on skip"),
				NoTests: rapid.SampledFrom([]string{"", "error", "ignore"}).Draw(t, "no tests"),
			},
		}
		slices.SortStableFunc(run.Tests, func(a, b result.Test) int { return strings.Compare(a.Suite, b.Suite) })
		switch rapid.IntRange(0, 12).Draw(t, "trouble") {
		case 7:
			run.Stop.Deadline = true
		case 8:
			run.Stop.Signal = 15
		case 9:
			run.Problems = []string{text.Draw(t, "problem")}
		case 10:
			run.Empty = []string{text.Draw(t, "empty")}
		case 11:
			run.Steps = []result.Step{{Name: "build", Attempt: result.Attempt{Status: result.Failed, Message: "exit 1", Output: "no"}}}
		case 12:
			run.Shards = []result.Shard{{Index: 1, Count: 1, Plan: "p"}}
		}
		return run
	})
}

func TestReportGivesTheRunBack(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		run := anyRuns().Draw(t, "run")
		report := written(t, run, Options{Strict: rapid.Bool().Draw(t, "strict")})
		if diff := cmp.Diff(run, parsed(t, report), cmpopts.EquateEmpty()); diff != "" {
			t.Fatalf("%s\n%s", diff, report)
		}
	})
}

// A CI system sees only elements and attributes.
func TestElementsAloneTellTheTruth(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		run := anyRuns().Draw(t, "run")
		report := written(t, run, Options{Strict: rapid.Bool().Draw(t, "strict")})
		root := rootOf(t, report)
		count := func(e *etree.Element, tag string) int { return len(e.FindElements(".//" + tag)) }
		for _, suite := range append(root.SelectElements("testsuite"), root) {
			for counter, tag := range map[string]string{"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"} {
				if got := attr(suite, counter); got != strconv.Itoa(count(suite, tag)) {
					t.Fatalf("%s=%q disagrees with the cases of\n%s", counter, got, report)
				}
			}
		}
		c, green := run.Counts(), run.Verdict().Exit == result.ExitOK
		if !green && c.Failed+c.Errors == 0 {
			c.Total, c.Errors = c.Total+1, 1
		}
		want := [...]int{c.Total, c.Failed, c.Errors, c.Skipped}
		if got := [...]int{count(root, "testcase"), count(root, "failure"), count(root, "error"), count(root, "skipped")}; got != want {
			t.Fatalf("cases, failures, errors and skips are %v, want %v in\n%s", got, want, report)
		}
		bare := parsed(t, bytes.ReplaceAll(report, []byte("<?ctestrun"), []byte("<?other"))).Counts()
		if (bare.Failed+bare.Errors == 0) != green || bare.Flaky != c.Flaky || bare.Passed != c.Passed {
			t.Fatalf("without notes the counts are %+v, want %+v in\n%s", bare, c, report)
		}
	})
}

func TestShape(t *testing.T) {
	run := &result.Run{
		Start: time.Date(2027, 1, 2, 4, 4, 5, 0, time.FixedZone("", 3600)), Duration: 2500 * time.Millisecond, Host: "box", Parallel: 2,
		Tests: []result.Test{
			{Name: "flaky", Labels: []string{"gpu", "slow"}, Attempts: []result.Attempt{
				{Status: result.Failed, Kind: result.KindTimeout, Message: "timed out", Output: "\x1b[31mwaiting\x1b[0m", Duration: 2 * time.Second},
				{Status: result.Passed, Output: "ok", Duration: 7 * time.Millisecond, Retry: 1, Node: "n1", Metrics: []result.Metric{{Name: "rate", Value: 1.5}}},
			}},
			{Name: "broken", Attempts: []result.Attempt{{Status: result.Failed, Message: "exit 1", Output: "one"}, {Status: result.Failed, Message: "exit 2", Output: "two", Retry: 1}}},
			{Name: "same", Attempts: []result.Attempt{{Status: result.Skipped, Kind: result.KindDisabled}}},
			{Name: "same"},
		},
	}
	want, err := os.ReadFile("testdata/shape.xml")
	if err != nil {
		t.Fatal(err)
	}
	if got := string(written(t, run, Options{})); got != string(want) {
		t.Errorf("got\n%s\n%s", got, cmp.Diff(string(want), got))
	}
}

func TestAnyBytesStayWellFormed(t *testing.T) {
	xmllint := testkit.Need(t, "xmllint")
	var every []byte
	for b := range 256 {
		every = append(every, byte(b))
	}
	odd := string(every) + "\uFFFE\uFFFF?>]]>-->\xed\xa0\x80"
	a := result.Attempt{Status: result.CutOff, Kind: odd, Message: odd, Output: odd, Node: odd, Metrics: []result.Metric{{Name: odd}}}
	run := &result.Run{Host: odd, Problems: []string{odd}, Tests: []result.Test{
		{Suite: odd, Name: odd, Class: odd, Parent: odd, Labels: []string{odd}, Attempts: []result.Attempt{a, a}},
		{Name: "a\x01", Attempts: []result.Attempt{a, {Status: result.Passed}}},
	}}
	report := written(t, run, Options{})
	lint := exec.Command(xmllint, "--noout", "-")
	lint.Stdin = bytes.NewReader(report)
	if out, err := lint.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	if got := parsed(t, report).Tests[1].Name; got != "a\x01" {
		t.Errorf("the name came back as %q", got)
	}
}

// extraFiles lists files under the folder CTESTRUN_TEST_JUNIT, which holds
// public schemas and reports that are not ours to ship.
func extraFiles(t *testing.T, pattern string) []string {
	dir := os.Getenv("CTESTRUN_TEST_JUNIT")
	if dir == "" {
		return nil
	}
	files, err := filepath.Glob(filepath.Join(dir, pattern))
	if err != nil || len(files) == 0 {
		t.Fatalf("%s has no %s (%v)", dir, pattern, err)
	}
	return files
}

func TestStrictReportsAreValid(t *testing.T) {
	xmllint := testkit.Need(t, "xmllint")
	var reports []string
	dir, runs := t.TempDir(), anyRuns()
	for seed := range 100 {
		path := filepath.Join(dir, strconv.Itoa(seed))
		if err := os.WriteFile(path, written(t, runs.Example(seed), Options{Strict: true}), 0o600); err != nil {
			t.Fatal(err)
		}
		reports = append(reports, path)
	}
	checks := [][]string{{"--dtdvalid", "testdata/strict.dtd"}}
	for _, schema := range extraFiles(t, "schemas/*.xsd") {
		checks = append(checks, []string{"--schema", schema})
	}
	for _, check := range checks {
		if out, err := exec.Command(xmllint, slices.Concat([]string{"--noout"}, check, reports)...).CombinedOutput(); err != nil {
			t.Errorf("%s: %v\n%s", check[1], err, out)
		}
	}
}

func TestOutputIsTrimmedToFit(t *testing.T) {
	const limit = 200_000
	for _, filler := range []string{"x", "&", "é", "\x00"} {
		run := &result.Run{}
		for i := range 200 {
			a := result.Attempt{Status: result.Passed, Output: strings.Repeat(filler, 50*i) + "the end"}
			if i%10 == 0 {
				a.Status, a.Message = result.Failed, a.Output
			}
			run.Tests = append(run.Tests, result.Test{Name: strconv.Itoa(i), Attempts: []result.Attempt{a}})
		}
		var out bytes.Buffer
		if err := newReport(run, Options{}).writeWithin(&out, limit); err != nil {
			t.Fatal(err)
		}
		if out.Len() > limit || out.Len() < limit/2 {
			t.Errorf("%q: the report has %d bytes, and the limit is %d", filler, out.Len(), limit)
		}
		back := parsed(t, out.Bytes())
		if back.Counts() != run.Counts() {
			t.Errorf("%q: counts are %+v, want %+v", filler, back.Counts(), run.Counts())
		}
		for _, test := range back.Tests {
			if a := test.Outcome(); a.Status == result.Failed && !strings.HasSuffix(a.Output, "the end") {
				t.Errorf("%q: failure %s lost the end of its output: %.40q", filler, test.Name, a.Output)
			}
		}
	}
}

func TestCasesAreKeptPastTheLimit(t *testing.T) {
	run := largeRun(500)
	var out bytes.Buffer
	if err := newReport(run, Options{}).writeWithin(&out, 5000); err != nil {
		t.Fatal(err)
	}
	back := parsed(t, out.Bytes())
	if back.Counts() != run.Counts() || back.Tests[0].Outcome().Output != run.Tests[0].Outcome().Output {
		t.Errorf("got %+v, and the first failure says %q", back.Counts(), back.Tests[0].Outcome().Output)
	}
}

func TestWriteReportsAFailingWriter(t *testing.T) {
	reader, writer := io.Pipe()
	reader.Close()
	if Write(writer, largeRun(1), Options{}) == nil {
		t.Error("no error")
	}
}

func largeRun(tests int) *result.Run {
	run := &result.Run{Parallel: 2}
	for i := range tests {
		a := result.Attempt{Status: result.Passed, Output: "[ RUN ] a line of output\n[ OK ]\n", Start: instant(1.8e15 + int64(i)), Duration: time.Millisecond}
		if i%100 == 0 {
			a.Status, a.Message = result.Failed, "exit 1"
		}
		run.Tests = append(run.Tests, result.Test{Name: fmt.Sprintf("Suite%d.Case%d", i/50, i), Attempts: []result.Attempt{a}})
	}
	return run
}

func BenchmarkWrite(b *testing.B) {
	run := largeRun(100_000)
	for b.Loop() {
		if err := Write(io.Discard, run, Options{}); err != nil {
			b.Fatal(err)
		}
	}
}

func TestTheFailureThatIsShownIsTheBestExplained(t *testing.T) {
	for body, last := range map[string]result.Attempt{
		"late\n  > main  a.c:1\n": {Status: result.Failed, Message: "Failed", Output: "late", Stacks: "  > main  a.c:1\n"},
		"exit code 3":             {Status: result.Failed, Message: "exit code 3"},
	} {
		run := runOf(result.Test{Name: "a", Attempts: []result.Attempt{{Status: result.Failed, Message: "Failed", Output: "early"}, last}})
		report := written(t, run, Options{})
		if got := rootOf(t, report).FindElement("//failure").Text(); got != body {
			t.Errorf("the failure's body is %q, not %q", got, body)
		}
		if diff := cmp.Diff(run.Tests, parsed(t, report).Tests); diff != "" {
			t.Error(diff)
		}
	}
}
