package cases

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"ctestrun/internal/ctest"
	"ctestrun/internal/result"
)

// expect runs each batch, given as names with | between them, and checks its verdicts.
func (p *project) expect(t *testing.T, batches map[string]string) {
	t.Helper()
	for names, want := range batches {
		if got := describe(p.batch(t, p.tests(t, strings.Split(names, "|")...))); got != want {
			t.Errorf("%s:\n got %s\nwant %s", names, got, want)
		}
	}
}

// checkOwnResults checks that a quick and a slow case each get their own time and output.
func (p *project) checkOwnResults(t *testing.T, first, slow string) {
	t.Helper()
	verdicts := p.batch(t, p.tests(t, slow, first))
	a, b := verdicts[1].Attempt, verdicts[0].Attempt
	if !strings.Contains(a.Output, "from first") || strings.Contains(a.Output, "slow") || strings.Contains(a.Output, "&lt;") ||
		!strings.Contains(b.Output, "from slow") || strings.Contains(b.Output, "first") {
		t.Errorf("the outputs are %q and %q", a.Output, b.Output)
	}
	if b.Duration < 199*time.Millisecond || a.Duration == b.Duration || a.Start.IsZero() || !a.Batched {
		t.Errorf("the attempts are %+v and %+v", a, b)
	}
}

// checkAgainstCtest follows the verdicts of random batches to the end, as the
// runner does, and compares each result with that of the case run alone.
func (p *project) checkAgainstCtest(t *testing.T, tests []*ctest.Test) {
	t.Helper()
	want := map[*ctest.Test]result.Status{}
	for _, test := range tests {
		want[test] = p.alone(t, test)
	}
	random := rand.New(rand.NewPCG(1, 2))
	for round := range 12 {
		waiting := slices.DeleteFunc(slices.Clone(tests), func(*ctest.Test) bool { return round > 0 && random.IntN(4) > 0 })
		for len(waiting) > 0 {
			var again []*ctest.Test
			for i, v := range p.batch(t, waiting) {
				test := waiting[i]
				if v.Next == Again {
					again = append(again, test)
				}
				if v.Attempt != nil && v.Attempt.Status != want[test] {
					t.Errorf("%s is %s alone, but %s in a batch", test.Name, want[test], v.Attempt.Status)
				}
			}
			if len(again) == len(waiting) {
				t.Fatal("a batch made no progress")
			}
			waiting = again
		}
	}
}

func (p *project) batchable(keep func(name string) bool) (tests []*ctest.Test) {
	for i := range p.tree.Tests {
		if test := &p.tree.Tests[i]; keep(test.Name) {
			if _, ok := p.Key(test); ok {
				tests = append(tests, test)
			}
		}
	}
	return tests
}

func TestGoogleTest(t *testing.T) {
	p := build(t, "GTest", "")
	p.expect(t, map[string]string{
		"A.First|A.Skips|A.Last|A.First":               "done:passed done:skipped done:passed done:passed",
		"ADeathTest.Dies|ADeathTest.DiesInANewProcess": "done:passed done:passed",
		"scanned:A.First|scanned:A.Last":               "done:passed done:passed",
		"A.First|A.SaysSkipped":                        "done:passed alone",
		"A.First|A.FailsAndSaysSkipped":                "unconfirmed alone",
		"A.First|A.Fails|A.Last":                       "unconfirmed alone:failed unconfirmed",
		"N/Few.Fails/0|N/Few.Fails/1":                  "unconfirmed alone:failed",
		"A.First|A.Crashes|A.Last":                     "unconfirmed alone:failed:Crash again",
		"A.First|A.Hangs|A.Last":                       "unconfirmed alone:failed:Timeout again",
		"A.First|A.Exits|A.Last":                       "unconfirmed alone again",
		"A.Imitates|A.Last":                            "alone alone",
		"A.ImitatesAndFails|A.Last":                    "alone:failed unconfirmed",
		"A.First|A.SpoilsExit":                         "alone alone",
		"A.Fails|A.SpoilsExit":                         "alone:failed unconfirmed",
		"A.First|A.SpoilsTeardown":                     "alone alone",
		"A.First|BadSetUp.Case":                        "alone alone",
		"A.First|BadTearDown.Case":                     "alone alone",
	})
	p.checkOwnResults(t, "A.First", "A.Slow")

	many := p.batchable(func(name string) bool { return strings.HasPrefix(name, "N/Many") })
	if got := describe(p.batch(t, many)); strings.Count(got, "done:passed") != 500 {
		t.Error(got)
	}
	gone := *many[0]
	gone.Command = slices.Clone(gone.Command)
	gone.Command[1] = "--gtest_filter=Renamed.Since"
	if got := describe(p.batch(t, []*ctest.Test{many[0], &gone})); got != "done:passed alone" {
		t.Errorf("with a case that does not exist: %s", got)
	}
	p.checkAgainstCtest(t, p.batchable(func(name string) bool {
		return !slices.ContainsFunc([]string{"N/Many", "scanned:", "A.Slow", "Order.", "Child."}, func(prefix string) bool {
			return strings.HasPrefix(name, prefix)
		})
	}))
}

func TestDoctest(t *testing.T) {
	p := build(t, "doctest", "")
	p.expect(t, map[string]string{
		"first|subcases|may fail|last": "done:passed done:passed done:passed done:passed",
		"first|fails|should fail|last": "unconfirmed alone:failed alone:failed unconfirmed",
		"first|crashes|last":           "unconfirmed alone:failed:Crash again",
		"first|hangs|last":             "unconfirmed alone:failed:Timeout again",
		"first|exits|last":             "unconfirmed alone again",
		"first|spoils the exit":        "alone alone",
		"first|twin":                   "alone alone",
	})
	p.checkOwnResults(t, "first", "slow")
	p.checkAgainstCtest(t, p.batchable(func(name string) bool { return name != "slow" }))
}

// TestCatch2 uses the system's Catch2, and one under each prefix in the path list CTESTRUN_TEST_CATCH2.
func TestCatch2(t *testing.T) {
	for i, prefix := range append([]string{""}, filepath.SplitList(os.Getenv("CTESTRUN_TEST_CATCH2"))...) {
		t.Run(fmt.Sprint("installation", i), func(t *testing.T) {
			p := build(t, "Catch2", prefix)
			p.expect(t, map[string]string{
				"first|odd, [name] <&>|first":     "done:passed done:passed done:passed",
				"sections|no assertions|may fail": "done:passed done:passed done:passed",
				"first|fails|should fail|last":    "unconfirmed alone:failed alone:failed unconfirmed",
				"first|crashes|last":              "unconfirmed alone:failed:Crash again",
				"first|hangs|last":                "unconfirmed alone:failed:Timeout again",
				"first|exits|last":                "unconfirmed alone again",
				"imitates|last":                   "alone alone",
				"first|spoils the exit":           "alone alone",
				"first|twin":                      "alone alone",
			})
			if len(p.batchable(func(name string) bool { return name == "skips" })) > 0 {
				p.expect(t, map[string]string{
					"#hash|skips":           "done:passed done:skipped",
					"skips|skips a section": "done:skipped done:skipped",
				})
			}
			p.checkOwnResults(t, "first", "slow")
			if got := p.batch(t, p.tests(t, "fails"))[0].Attempt.Output; !strings.Contains(got, "FAILED:") || !strings.Contains(got, "1 == 2") {
				t.Errorf("the output of a failure is %q", got)
			}
			p.checkAgainstCtest(t, p.batchable(func(name string) bool { return name != "slow" }))
		})
	}
}

func gtestNamed(name string) *ctest.Test {
	return &ctest.Test{
		Name: name, Command: []string{"/bin/cases", "--gtest_filter=" + name}, Dir: "/build",
		Properties: []ctest.Property{gtest{}.skipProperty()}, Timeout: time.Minute,
	}
}

// replay feeds a batch of cases A.a and A.b some output, a line each second.
func replay(t *testing.T, output, report string, whole result.Attempt) []Verdict {
	b := must(new(Programs).New([]*ctest.Test{gtestNamed("A.a"), gtestNamed("A.b")}, t.TempDir(), ctest.Limits{Passed: 100, Failed: 100}))
	if err := os.WriteFile(b.follower.(*gtestFollower).reportPath, []byte(report), 0o600); err != nil {
		t.Fatal(err)
	}
	for i, line := range strings.Split(output, "\n") {
		b.Line([]byte(line), time.Unix(int64(i), 0))
	}
	return b.Finish(whole)
}

func TestOutputThatRealProgramsRarelyGive(t *testing.T) {
	const a, b = "[ RUN      ] A.a\r\n[       OK ] A.a (0 ms)\r\n", "[ RUN      ] A.b\n[       OK ] A.b (0 ms)\n"
	report := func(secondsOfB int) string {
		return fmt.Sprintf(`<testsuites>
  <testsuite name="A">
    <testcase name="a" status="run" />
    <testcase name="b" status="run" time="%d" />
  </testsuite>
</testsuites>`, secondsOfB)
	}
	for name, c := range map[string]struct {
		output, report string
		whole          result.Status
		want           string
	}{
		"CRLF":                    {a + b, report(1), result.Passed, "done:passed done:passed"},
		"past its time limit":     {a + b, report(61), result.Passed, "done:passed alone"},
		"torn report":             {a + b, report(1)[:80], result.Passed, "alone alone"},
		"only in the report":      {a, report(1), result.Passed, "done:passed alone"},
		"run twice":               {a + b + a, report(1), result.Passed, "alone alone"},
		"skip in shared set-up":   {"[  SKIPPED ]\n" + a + b, report(1), result.Passed, "alone alone"},
		"death between cases":     {a, "", result.Failed, "alone again"},
		"death before any case":   {"", "", result.Failed, "alone alone"},
		"cut off by the deadline": {a + "[ RUN      ] A.b", "", result.CutOff, "unconfirmed:cut-off alone:cut-off"},
		"a run within a case":     {"[ RUN      ] A.a\n" + b + "[       OK ] A.a (0 ms)\n" + b, report(1), result.Passed, "done:passed done:passed"},
	} {
		if got := describe(replay(t, c.output, c.report, result.Attempt{Status: c.whole})); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestOutputIsBounded(t *testing.T) {
	v := replay(t, "[ RUN      ] A.a\n"+strings.Repeat("noise\n", 10_000)+"the end", "", result.Attempt{Status: result.Failed})[0]
	if got := v.Attempt.Output; len(got) > 200 || !strings.HasSuffix(got, "the end\n") {
		t.Errorf("kept %q", got)
	}
}

// FuzzOutputAloneIsNeverAPass also checks that every batch makes progress.
func FuzzOutputAloneIsNeverAPass(f *testing.F) {
	f.Add("[ RUN      ] a\n[       OK ] a (0 ms)\n[ RUN      ] b\n[  FAILED  ] b, where\n[==========] \n[  SKIPPED ] b", true)
	f.Add(`<TestCase name="a">`+"\n<StdOut>\n&lt;\n"+`<OverallResult success="true" skips="1"/>`+"\n</TestCase>\n</Catch>", true)
	f.Add(`<OverallResult success="true"/>`+"\n<Skip>\n"+`<TestCase name="b">`+"\n<FatalErrorCondition>", false)
	f.Fuzz(func(t *testing.T, output string, succeeded bool) {
		whole := result.Attempt{Status: result.Failed}
		if succeeded {
			whole.Status = result.Passed
		}
		for _, reader := range []follower{gtest{}.follower(true), catch{version: 3}.follower(true), doctest{}.follower(false)} {
			cases := []*caseRun{{name: "a"}, {name: "b", index: 1}}
			b := &Batch{follower: reader, cases: cases, transcript: transcript{byName: map[string]*caseRun{"a": cases[0], "b": cases[1]}}}
			for line := range strings.SplitSeq(output, "\n") {
				b.Line([]byte(line), time.Unix(1, 0))
			}
			if got := describe(b.Finish(whole)); strings.Contains(got, "done") || !strings.Contains(got, "alone") {
				t.Errorf("%T: %s", reader, got)
			}
		}
	})
}
