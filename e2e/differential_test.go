package e2e

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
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

// verdicts reads a report into "passed", "skipped" or "failed" by the number in each name. Namesakes share a sorted list.
func verdicts(t *testing.T, report string) map[string][]string {
	t.Helper()
	run, err := junit.ReadFile(report)
	if err != nil {
		t.Fatal(err)
	}
	number, byNumber := regexp.MustCompile(`<\d+>`), map[string][]string{}
	for _, test := range run.Tests {
		verdict := "failed"
		if status := test.Outcome().Status; status.OK() {
			verdict = string(status)
		}
		key := number.FindString(test.Name)
		byNumber[key] = append(byNumber[key], verdict)
		slices.Sort(byNumber[key])
	}
	return byNumber
}

func TestJudgesAsPlainCtest(t *testing.T) {
	t.Parallel()
	const count = 220
	testkit.EachCtest(t, func(t *testing.T, ctest testkit.Ctest) {
		for seed := range uint64(2) {
			tree := t.TempDir()
			for name, text := range map[string]string{"CTestTestfile.cmake": randomSuite(rand.New(rand.NewPCG(seed, uint64(ctest.Minor))), count), "here": ""} {
				if err := os.WriteFile(filepath.Join(tree, name), []byte(text), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			// Both runs fail, as most suites here have tests that do.
			_ = exec.Command(ctest.Path, "--test-dir", tree, "-j", "3", "--output-junit", "theirs.xml").Run()
			console, _ := exec.Command(testkit.Binary(t), "--ctest", ctest.Path, "--test-dir", tree, "-j", "3", "--retries", fmt.Sprint(seed)).CombinedOutput()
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

var suites = flag.Uint64("suites", 2, "how many random suites to schedule on each ctest; fifteen times as many are retried")

// tangledSuite defines tests with random scheduling properties, each of which runs markScript.
// A test waits only for names of a lower rank, so there is no cycle. They are defined in another order.
func tangledSuite(random *rand.Rand, ranks int) string {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	var definitions []string
	define := func(rank int, exit string, properties ...string) {
		text := fmt.Sprintf("add_test(<%d> sh mark.sh %d %s %s)\n", rank, len(definitions), pick("0", "0.01", "0.03"), exit)
		for _, property := range append(properties, "SKIP_RETURN_CODE 77") {
			text += fmt.Sprintf("set_tests_properties(<%d> PROPERTIES %s)\n", rank, property)
		}
		definitions = append(definitions, text)
	}
	constraints := func(rank int) (properties []string) {
		for range random.IntN(3) {
			properties = append(properties, pick(
				"PROCESSORS "+pick("2", "3", "9"),
				pick("RUN_SERIAL ON", "DISABLED ON", "DEPENDS absent"),
				"RESOURCE_LOCK "+pick("a", "b", `"a;b"`, `"b;c"`),
				fmt.Sprintf(`DEPENDS "<%d>;<%d>"`, random.IntN(rank+1)-1, random.IntN(rank+1)-1),
				"COST "+pick("-1", "1", "2.5", "9"),
				"RESOURCE_GROUPS "+pick("gpus:1", "gpus:2", "gpus:3", "2,gpus:2", "gpus:1,gpus:1", `"gpus:2,nics:1;gpus:1"`, "nics:1", pick("gpus:4", "2,gpus:3", "absent:1")),
			))
		}
		return properties
	}

	// The lowest ranks set the fixtures up, and the highest clean up.
	fixtures := []string{"passes", "twice", "twice", "fails", "skips", "disabled", "nested", "tangled"}
	for rank, fixture := range fixtures {
		setup, exit := []string{"FIXTURES_SETUP " + fixture}, "0"
		switch fixture {
		case "fails":
			exit = "1"
		case "skips":
			exit = "77"
		case "disabled":
			setup = append(setup, "DISABLED ON")
		case "nested":
			setup = append(setup, "FIXTURES_REQUIRED "+pick(fixtures[:rank]...))
		case "tangled":
			setup = append(setup, constraints(rank)...)
		}
		define(rank, exit, setup...)
		define(ranks+rank, pick("0", "0", "1"), append(constraints(ranks), "FIXTURES_CLEANUP "+fixture)...)
	}
	for rank := len(fixtures); rank < ranks; rank++ {
		for namesake := true; namesake; namesake = random.IntN(10) == 0 {
			properties := constraints(rank)
			for random.IntN(4) == 0 {
				properties = append(properties, "FIXTURES_REQUIRED "+pick(fixtures...))
			}
			define(rank, pick("0", "0", "0", "0", "0", "1", "77"), properties...)
		}
	}
	random.Shuffle(len(definitions), func(i, j int) { definitions[i], definitions[j] = definitions[j], definitions[i] })
	return strings.Join(definitions, "")
}

func oldestAndNewest(ctests []testkit.Ctest) []testkit.Ctest {
	slices.SortFunc(ctests, func(a, b testkit.Ctest) int { return slices.Compare([]int{a.Major, a.Minor}, []int{b.Major, b.Minor}) })
	return slices.Compact([]testkit.Ctest{ctests[0], ctests[len(ctests)-1]})
}

func TestSchedulesAsPlainCtest(t *testing.T) {
	t.Parallel()
	for _, ctest := range oldestAndNewest(testkit.Ctests(t)) {
		for seed := range *suites {
			t.Run(fmt.Sprintf("%s/%d", ctest, seed), func(t *testing.T) {
				t.Parallel()
				tree := testkit.Tree(t, tangledSuite(rand.New(rand.NewPCG(seed, uint64(ctest.Minor))), 80))
				for name, text := range map[string]string{"mark.sh": markScript, "spec.json": resourceSpec} {
					if err := os.WriteFile(filepath.Join(tree, name), []byte(text), 0o600); err != nil {
						t.Fatal(err)
					}
				}
				rules := readRules(t, ctest, tree)
				// The serial runs come second, so that they meet the durations that the others recorded.
				for _, slots := range []int{4, 1} {
					theirs := runMarked(t, tree, slots, ctest.Path)
					ours := runMarked(t, tree, slots, testkit.Binary(t), "--ctest", ctest.Path, "--retries", "0")
					if broken := rules.broken(theirs.marks, slots); len(broken) > 0 {
						t.Fatalf("-j%d: the check faults plain ctest: %v", slots, broken)
					}
					if broken := rules.broken(allAtOnce(theirs.marks), slots); len(broken) != kindsOfRule {
						t.Fatalf("-j%d: with all tests at once the check finds only %v", slots, broken)
					}
					for kind, how := range rules.broken(ours.marks, slots) {
						t.Errorf("-j%d breaks %s: %s", slots, kind, how)
					}
					if diff := cmp.Diff(theirs.verdicts, ours.verdicts); diff != "" {
						t.Errorf("-j%d: verdicts (-ctest +ctestrun):\n%s", slots, diff)
					}
					want, got := startOrder(theirs.marks), startOrder(ours.marks)
					if slots > 1 {
						slices.Sort(want)
						slices.Sort(got)
					}
					if diff := cmp.Diff(want, got); diff != "" {
						t.Errorf("-j%d: tests started (-ctest +ctestrun):\n%s", slots, diff)
					}
				}
			})
		}
	}
}
