package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"ctestrun/internal/junit"
	"ctestrun/internal/testkit"
)

// randomSuite defines tests with odd names, odd arguments and random properties. Each name holds <its number>.
func randomSuite(random *rand.Rand, count int) string {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	odd := func() string {
		return pick("", "", "a b", ";", `\`, `\;`, `"`, "${x}", "$ENV{HOME}", "@x@", "[", "]", "]]", "#", "(", "é", "日本", "\t", "\n", "<&>", ".*", "-", " ", "***Failed", "   Passed    0.00 sec")
	}
	var text strings.Builder
	var names []string
	for i := range count {
		name, word := fmt.Sprintf("%s<%d>%s", odd(), i, odd()), odd()+odd()
		// The test passes only if its argument arrives byte for byte.
		script := fmt.Sprintf(`test "$(printf %%s "$1" | od -An -tx1 | tr -d ' \n')" = "%x" || exit 9; `, word) +
			pick("true", "true", "true", "false", "exit 77", "echo marker", "echo 'a;b'", "kill -SEGV $$", `test "$V" = 'x;y'`, "test -e here")
		fmt.Fprintf(&text, "add_test([===[\n%s]===] %s -c [===[%s]===] sh [===[\n%s]===])\n", name, "sh"+pick(append(make([]string, 30), "-missing")...), script, word)
		for range random.IntN(3) {
			fixture := pick("F", "G", "H")
			property := pick("WILL_FAIL ON", "SKIP_RETURN_CODE 77", "DISABLED ON", "TIMEOUT 0", "TIMEOUT 300.5", "COST 3", "LABELS l",
				"PASS_REGULAR_EXPRESSION marker", `PASS_REGULAR_EXPRESSION [[no;a\;b]]`, "FAIL_REGULAR_EXPRESSION [=[mark[e]r]=]", "SKIP_REGULAR_EXPRESSION ^marker",
				`ENVIRONMENT [[W=1;V=x\;y]]`, `ENVIRONMENT_MODIFICATION [[V=set:x;V=cmake_list_append:y]]`, "REQUIRED_FILES here", "REQUIRED_FILES absent",
				"WORKING_DIRECTORY /", "WORKING_DIRECTORY /absent", "TIMEOUT_SIGNAL_NAME SIGNONE", "OWN_PROPERTY 1",
				pick("RESOURCE_LOCK a", "RUN_SERIAL ON", "PROCESSORS 2", "FIXTURES_REQUIRED "+fixture))
			fmt.Fprintf(&text, "set_tests_properties([===[\n%s]===] PROPERTIES %s)\n", name, property)
		}
		names = append(names, name)
	}
	for i, fixture := range []string{"F", "G"} {
		fmt.Fprintf(&text, "add_test(<%d> %s)\nset_tests_properties(<%[1]d> PROPERTIES FIXTURES_SETUP %[3]s)\n", len(names)+i, pick("true", "false"), fixture)
	}
	return text.String()
}

// verdicts reads a report into "passed", "skipped" or "failed" by the number in each name.
func verdicts(t *testing.T, report string) map[string]string {
	t.Helper()
	run, err := junit.ReadFile(report)
	if err != nil {
		t.Fatal(err)
	}
	number, byNumber := regexp.MustCompile(`<\d+>`), map[string]string{}
	for _, test := range run.Tests {
		verdict := "failed"
		if status := test.Outcome().Status; status.OK() {
			verdict = string(status)
		}
		byNumber[number.FindString(test.Name)] += verdict
	}
	return byNumber
}

func TestFastPathJudgesAsPlainCtest(t *testing.T) {
	const count = 220
	testkit.EachCtest(t, func(t *testing.T, ctest testkit.Ctest) {
		for seed := range uint64(2) {
			tree := t.TempDir()
			for name, text := range map[string]string{"CTestTestfile.cmake": randomSuite(rand.New(rand.NewPCG(seed, uint64(ctest.Minor))), count), "here": ""} {
				if err := os.WriteFile(filepath.Join(tree, name), []byte(text), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			ours := []string{"--ctest", ctest.Path, "--test-dir", tree, "-j", "3", "--retries", fmt.Sprint(seed)}
			plan, err := exec.Command(testkit.Binary(t), append(ours, "--dry-run")...).CombinedOutput()
			if err != nil || !regexp.MustCompile(`[1-9]\d* scheduled by one ctest, \d{3} in slices`).Match(plan) {
				t.Fatalf("seed %d does not take both paths: %v\n%s", seed, err, plan)
			}
			// Both runs fail, as most suites here have tests that do.
			_ = exec.Command(ctest.Path, "--test-dir", tree, "-j", "3", "--output-junit", "theirs.xml").Run()
			console, _ := exec.Command(testkit.Binary(t), ours...).CombinedOutput()
			want := verdicts(t, filepath.Join(tree, "theirs.xml"))
			if len(want) != count+2 {
				t.Fatalf("seed %d: ctest reports %d tests", seed, len(want))
			}
			if diff := cmp.Diff(want, verdicts(t, filepath.Join(tree, "results.xml"))); diff != "" || !strings.Contains(string(console), "with exit 1:") {
				t.Errorf("seed %d (-ctest +ctestrun):\n%s\n%s", seed, diff, console[max(0, len(console)-2000):])
			}
		}
	})
}
