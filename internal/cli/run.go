package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"ctestrun/internal/config"
	"ctestrun/internal/engine"
	"ctestrun/internal/report/console"
	"ctestrun/internal/result"
)

func newRunCommand() *cobra.Command {
	return withRunFlags(&cobra.Command{
		Use:   "run [SUITE...] [flags] [-- CTEST-ARGS]",
		Short: "Run the tests (the default command)",
		Long: `Run a CMake project's tests through ctest: under one deadline, with a serial retry
of what failed in parallel, into one JUnit report, and leaving no process behind.`,
		Example: `  ctestrun --test-dir build
  ctestrun --test-dir build -j 8 --deadline 45m --model gpt,llama --output-junit results.xml
  ctestrun --test-dir build --rerun-failed`,
		RunE: func(cmd *cobra.Command, suites []string) error {
			return withEngine(loadSettings, func(e engine.Engine, s *config.Settings) error {
				switch {
				case s.Watch:
					return watch(e, s, cmd, suites)
				case s.ListPresets:
					return listPresets(s)
				case s.ShowOnly != "" || s.PrintLabels:
					return showOnly(e, s)
				case s.DryRun:
					return dryRun(e, s)
				}
				return run(e, s)
			})(cmd, suites)
		},
	})
}

func run(e engine.Engine, s *config.Settings) (err error) {
	options := console.Options{Verbose: s.Verbose, Quiet: s.Quiet, OutputOnFailure: s.OutputOnFailure, Color: s.Color}
	options.Repeats = slices.ContainsFunc(s.Suites, func(suite config.Suite) bool { return suite.Options.Repeat != "" })
	if s.OutputLog != "" {
		var log *os.File
		if err = os.MkdirAll(filepath.Dir(s.OutputLog), 0o777); err == nil {
			log, err = os.Create(s.OutputLog)
		}
		if err != nil {
			return fmt.Errorf("--output-log: %w", err)
		}
		defer log.Close()
		options.Log = log
	}
	out, exit := console.New(os.Stdout, options), 0
	show := func(event result.Event) {
		if e.Outdated() {
			return
		}
		if event.Kind == result.Began {
			nameTrees(out, event.Run.Origin.Builds)
		}
		out.Event(event)
	}
	err = e.Run(s, show, func(outcome engine.Outcome) {
		if outcome.Run.Stop.Outdated {
			out.Cancelled()
		} else {
			out.Summary(outcome.Run, console.Closing{Reports: outcome.Reports, Starved: outcome.Starved, Lacks: outcome.Lacks, Advice: outcome.Advice})
		}
		out.Close(outcome.Patience)
		exit = outcome.Run.Verdict().Exit
	})
	if err != nil {
		out.Close(e.Stop)
	}
	return exitWith(exit, err)
}

// nameTrees begins a run's output with a line for each of its trees.
func nameTrees(out *console.Console, builds []result.Build) {
	var dirs []string
	suites := map[string][]string{}
	for _, build := range builds {
		if !slices.Contains(dirs, build.Tree) {
			dirs = append(dirs, build.Tree)
		}
		if build.Suite != "" {
			suites[build.Tree] = append(suites[build.Tree], build.Suite)
		}
	}
	for _, dir := range dirs {
		out.NameTree(dir, suites[dir])
	}
}
