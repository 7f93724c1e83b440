package result

import (
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
)

func TestAssertionsOfRealPrograms(t *testing.T) {
	samples, err := txtar.ParseFile("testdata/assertions.txtar")
	if err != nil {
		t.Fatal(err)
	}
	for _, sample := range samples.Files {
		text := string(sample.Data)
		for _, output := range []string{text, strings.ReplaceAll(text, "\n", "\r\n"), text + "\nlater.cc:1: Failure\nlater\n"} {
			if got := FirstAssertion(output).String(); got != sample.Name {
				t.Errorf("got %q, want %q", got, sample.Name)
			}
		}
	}
}

func TestOtherWordings(t *testing.T) {
	for output, want := range map[string]string{
		"Assertion failed: (n == 3), function main, file a.c, line 2.":           "a.c:2: Assertion failed: (n == 3)",
		`Assertion failed: n == 3, file C:\my src\a.c, line 2`:                   "a.c:2: Assertion failed: n == 3",
		"C:\\src\\g.cc(3): error: Value of: ok\n  Actual: false\n[  FAILED  ] A": "g.cc:3: Value of: ok; Actual: false",
		"test/u.c:9:test_sum:FAIL: Expected 3 Was 4":                             "u.c:9: test_sum:FAIL: Expected 3 Was 4",
		"libc++abi: terminating due to uncaught exception of type E: boom":       "terminating due to uncaught exception of type E: boom",
		"[rank 1] g.cc:3: Failure\n[rank 1] Failed\n":                            "g.cc:3: Failed",
		"c.cc:4: FAILED - but was ok:\n  CHECK_NOFAIL( 1==2 )\n":                 "",
		"ERROR: no log file\n0 FAILED: none\nAssertion count: 3\n":               "",
		strings.Repeat("x ERROR: ", 1e6):                                         "",
	} {
		if got := FirstAssertion(output).String(); got != want {
			t.Errorf("%.80q gives %q, not %q", output, got, want)
		}
	}
}

func TestAnAssertionIsNoFinding(t *testing.T) {
	a := Attempt{Status: Failed, Message: KindFailed, Output: "g.cc:3: Failure\nruntime error: no reply\n"}
	if a.Explain("", FirstAssertion(a.Output)); a.HasFinding() {
		t.Errorf("%q counts as a finding", a.Message)
	}
}
