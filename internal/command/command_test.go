package command

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"ctestrun/internal/result"
	"ctestrun/internal/testkit"
)

func TestCollectNeverClearsAFailure(t *testing.T) {
	statuses := []result.Status{result.Passed, result.Skipped, result.Failed, result.Error, result.CutOff}
	for _, byCtest := range statuses {
		for _, byWrapper := range append(statuses, "") {
			dir := t.TempDir()
			if byWrapper != "" {
				r := receipt{Version: formatVersion, Attempt: result.Attempt{Status: byWrapper}}
				if err := writeJSON(filepath.Join(dir, receiptFile), r); err != nil {
					t.Fatal(err)
				}
			}
			a := result.Attempt{Status: byCtest}
			Collect(dir, &a)
			if want := byCtest.OK() && byWrapper.OK(); a.Status.OK() != want {
				t.Errorf("ctest said %q and the wrapper %q: got %s", byCtest, byWrapper, a.Status)
			}
		}
	}
}

func TestPrepareForgetsAnEarlierAttempt(t *testing.T) {
	dir := t.TempDir()
	if err := writeJSON(filepath.Join(dir, receiptFile), receipt{Version: formatVersion, Attempt: result.Attempt{Status: result.Passed}}); err != nil {
		t.Fatal(err)
	}
	spec := Spec{Name: "c", Argv: []string{"x"}, Ranks: 5, Nodes: 2}
	if _, err := Prepare(spec, "ctestrun", dir, dir); err != nil || spec.LocalRanks() != 3 {
		t.Fatalf("got %d local ranks, %v", spec.LocalRanks(), err)
	}
	a := result.Attempt{Status: result.Passed}
	Collect(dir, &a)
	if a.Status != result.Error {
		t.Errorf("got %s, though the wrapper never ran", a.Status)
	}
}

func TestUnmet(t *testing.T) {
	dir := t.TempDir()
	library := filepath.Join(dir, "lib[1].so")
	if err := os.WriteFile(library, nil, 0o666); err != nil {
		t.Fatal(err)
	}
	self, _ := os.Executable()
	have := Have{Env: []string{"EMPTY=x", "EMPTY=", "MODE=fast", "PATH=" + dir}, GPUs: 2}
	met := Requirements{
		Files: []string{library, filepath.Join(dir, "*.so")}, Commands: []string{self},
		Env: []string{"MODE", "MODE=fast", "OWN"}, GPUs: 2, Nodes: 1,
	}
	if got := (Spec{Requires: met, Env: []string{"OWN=1"}}).Unmet(have); got != "" {
		t.Errorf("got %q", got)
	}
	unmet := Requirements{Files: []string{"no.so"}, Commands: []string{"sh"}, Env: []string{"EMPTY", "MODE=slow"}, GPUs: 4}
	want := "needs the variable EMPTY, the variable MODE=slow, the file no.so, the command sh, 4 GPUs (found 2), 2 nodes (found 1)"
	if got := (Spec{Requires: unmet, Nodes: 2}).Unmet(have); got != want {
		t.Errorf("got %q", got)
	}
}

func TestValidate(t *testing.T) {
	for problem, spec := range map[string]Spec{
		"as a list":                {Shell: "x", Ranks: 2, LeaderArgs: []string{"a"}},
		"with the mpi launcher":    {Shell: "x", Ranks: 2, Launcher: LauncherEnv, Nodes: 2},
		"more than one node":       {Shell: "x", Ranks: 2, Interfaces: []string{"eth0"}},
		"1 to the number of ranks": {Shell: "x", Ranks: 2, Nodes: 3},
	} {
		if err := spec.Validate(); err == nil || !strings.Contains(err.Error(), problem) {
			t.Errorf("got %v, want %q", err, problem)
		}
	}
}

func TestWithArtifacts(t *testing.T) {
	got := Spec{
		Argv:  []string{"${CTESTRUN_ARTIFACTS}x", "-o=$CTESTRUN_ARTIFACTS/a", "$CTESTRUN_ARTIFACTS_2", "$HOME"},
		Shell: "ls $CTESTRUN_ARTIFACTS", Env: []string{"DUMP=$CTESTRUN_ARTIFACTS"},
	}.withArtifacts("/a $1")
	want := Spec{
		Argv:  []string{"/a $1x", "-o=/a $1/a", "$CTESTRUN_ARTIFACTS_2", "$HOME"},
		Shell: "ls $CTESTRUN_ARTIFACTS", Env: []string{"DUMP=/a $1", "CTESTRUN_ARTIFACTS=/a $1"},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

// BenchmarkExec shows what `ctestrun exec` adds to a command: the difference of its two figures.
func BenchmarkExec(b *testing.B) {
	program := testkit.Need(b, "true")
	for name, argv := range map[string][]string{"bare": {program}, "exec": {testkit.Binary(b), "exec", "--timeout", "1m", program}} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if err := exec.Command(argv[0], argv[1:]...).Run(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
