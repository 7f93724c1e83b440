package engine

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/spf13/pflag"

	"ctestrun/internal/config"
	"ctestrun/internal/proc"
	"ctestrun/internal/result"
	"ctestrun/internal/testkit"
)

func TestOneEngineServesCallAfterCall(t *testing.T) {
	tree := testkit.Tree(t, "test good\ntest shaky: rm mark || ! touch mark\ntest leaky: (sleep 300 >/dev/null 2>&1 &)\n")
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	config.AddRunFlags(flags)
	if err := flags.Parse([]string{"--test-dir", tree, "--ctest", testkit.Need(t, "ctest"), "--parallel=2", "--deadline=2m"}); err != nil {
		t.Fatal(err)
	}
	settings, err := config.Load(flags, nil)
	if err != nil {
		t.Fatal(err)
	}
	e := Engine{Stop: t.Context(), Hurry: context.Background(), Self: testkit.Binary(t)}
	if e.Keeper, err = proc.NewKeeper(); err != nil {
		t.Fatal(err)
	}
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	for call := range 2 {
		if preview, err := e.Preview(settings); err != nil || len(preview.Suites[0].Plan.Tests) != 3 {
			t.Fatalf("call %d: %+v, %v", call, preview, err)
		}
		var folded result.Run
		var outcome Outcome
		if err := e.Run(settings, folded.Apply, func(o Outcome) { outcome = o }); err != nil {
			t.Fatal(err)
		}
		if want := (result.Counts{Total: 3, Passed: 2, Flaky: 1}); folded.Counts() != want || outcome.Run.Counts() != want || len(folded.Leftovers) != 1 {
			t.Errorf("call %d: %+v, leaving %v", call, folded.Counts(), folded.Leftovers)
		}
		if left, _ := os.ReadDir(temporary); len(left) > 0 || len(outcome.Reports) != 1 || outcome.Reports[0] != filepath.Join(tree, "results.xml") {
			t.Errorf("call %d wrote %v and left %v", call, outcome.Reports, left)
		}
	}
}
