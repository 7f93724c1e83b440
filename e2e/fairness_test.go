package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"ctestrun/internal/testkit"
)

// statefulSuite has fixtures whose setups reset a file. Their tests write and check it in the order that DEPENDS declares.
func statefulSuite(t *rapid.T) string {
	var lines []string
	value := rapid.SampledFrom([]string{"a", "b"})
	for f := range rapid.IntRange(1, 2).Draw(t, "fixtures") {
		state, initial := fmt.Sprint("state", f), value.Draw(t, "initial")
		lines = append(lines, fmt.Sprintf("test up%d FIXTURES_SETUP=%s: echo %s >%[2]s", f, state, initial))
		// Most checks expect what the setup wrote, so a repeat that leaves out a writer would pass.
		check := func() string {
			return "grep " + rapid.SampledFrom([]string{initial, initial, initial, "b"}).Draw(t, "expected") + " " + state
		}
		for i := range rapid.IntRange(1, 4).Draw(t, "users") {
			head := fmt.Sprintf("test use%d.%d FIXTURES_REQUIRED=%s DEPENDS=use%[1]d.%[4]d", f, i, state, i-1)
			lines = append(lines, head+rapid.SampledFrom([]string{
				": echo " + value.Draw(t, "written") + " >" + state, ": " + check(), " WILL_FAIL=ON: ! " + check(),
			}).Draw(t, "kind"))
		}
		verdict := rapid.SampledFrom([]string{"true", check()}).Draw(t, "cleanup")
		lines = append(lines, fmt.Sprintf("test down%d FIXTURES_CLEANUP=%s: %s; status=$?; rm %[2]s; exit $status", f, state, verdict))
	}
	return strings.Join(rapid.Permutation(lines).Draw(t, "order"), "\n") + "\n"
}

func TestGreenExactlyWhenSerialCtestIs(t *testing.T) {
	t.Parallel()
	ctest, binary, tree := testkit.Need(t, "ctest"), testkit.Binary(t), t.TempDir()
	seen := map[bool]int{}
	for seed := range 15 * int(*suites) {
		suite := rapid.Custom(statefulSuite).Example(seed)
		if err := os.WriteFile(filepath.Join(tree, "CTestTestfile.cmake"), []byte(testkit.Expand(suite)), 0o600); err != nil {
			t.Fatal(err)
		}
		green := exec.Command(ctest, "--test-dir", tree, "-j1").Run() == nil
		seen[green]++
		ours := exec.Command(binary, "--ctest", ctest, "--test-dir", tree, "-j3")
		console, _ := ours.CombinedOutput()
		if want := map[bool]int{true: 0, false: 1}[green]; ours.ProcessState.ExitCode() != want {
			t.Errorf("want exit %d for\n%s\n%s", want, suite, console)
		}
	}
	if seen[true] == 0 || seen[false] == 0 {
		t.Errorf("the suites were all alike: %v", seen)
	}
}
