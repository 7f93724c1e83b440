package cli

import (
	"context"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"ctestrun/internal/config"
	"ctestrun/internal/engine"
	"ctestrun/internal/engine/debugger"
	"ctestrun/internal/engine/steps"
	"ctestrun/internal/proc"
	"ctestrun/internal/report/console"
	"ctestrun/internal/result"
	"ctestrun/internal/result/fault"
)

// debugCall is one call of `ctestrun debug`.
type debugCall struct {
	target      engine.Target
	suite, wrap string
}

func newDebugCommand() *cobra.Command {
	var d debugCall
	cmd := &cobra.Command{
		Use:   "debug [flags] [--] TEST",
		Short: "Open a test in gdb or lldb",
		Long: `Open a test in gdb or lldb, in its folder and environment, after its steps and fixture
setups and before its cleanups. It has no time limit, and the last run's record stays as it is.

The exit code is the debugger's.`,
		Example: `  ctestrun debug --test-dir build ServerTest.Starts
  ctestrun debug --test-dir build --wrap 'gdb -tui' ServerTest.Starts
  ctestrun debug --test-dir build --wrap 'rr record' ServerTest.Starts`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return fault.Usage(fmt.Errorf("debug takes the name of one test, but got %d", len(args)), "`ctestrun list` names the tests")
			}
			d.target.Name = args[0]
			return nil
		},
		ValidArgsFunction: d.complete,
		RunE: func(cmd *cobra.Command, args []string) error {
			defer proc.KeepTerminal()()
			return withEngine(d.load, d.run)(cmd, args)
		},
	}
	flags := cmd.Flags()
	config.AddFlags(flags, "test-dir", "preset", "presets-file", "build", "build-config", "config", "ctest", "variant", "set", "skip-steps", "grace",
		"gpus", "resource-spec-file", "fixture-exclude-any", "fixture-exclude-setup", "fixture-exclude-cleanup", "test-arg")
	flags.StringVar(&d.wrap, "wrap", "", "start the test under this `COMMAND` (default: gdb or lldb)")
	flags.StringVar(&d.suite, "suite", "", "the test is one of the suite `NAME`")
	flags.StringVar(&d.target.Class, "class", "", "among tests of one name, the one in `FOLDER`")
	return cmd
}

func (d *debugCall) load(cmd *cobra.Command, _ []string) (*config.Settings, error) {
	if d.suite == "" {
		return config.Load(cmd.Flags(), nil)
	}
	return config.Load(cmd.Flags(), []string{d.suite})
}

func (d *debugCall) run(e engine.Engine, s *config.Settings) error {
	words, closed := steps.SplitWords(d.wrap, true)
	if !closed {
		return fault.Usage(fmt.Errorf("--wrap: %q has a quote that is not closed", d.wrap), "")
	}
	tool, err := debugger.Find(words)
	if err != nil {
		return err
	}
	screen := &debugScreen{stop: e.Stop, options: console.Options{OutputOnFailure: true, Color: s.Color}}
	screen.out = console.New(os.Stderr, screen.options)
	exit, err := e.Debug(s, d.target, tool, screen)
	screen.out.Close(e.Stop)
	return exitWith(exit, err)
}

// complete offers the tests of the trees as they are now.
func (d *debugCall) complete(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	const patience = 10 * time.Second
	var names []string
	// Completion has no way to complain.
	if settings, err := d.load(cmd, nil); err == nil && len(args) == 0 {
		settings.Deadline = patience
		if e, err := takeCharge(cmd); err == nil {
			names, _ = e.TestNames(settings)
		}
	}
	return completions(names, typed), cobra.ShellCompDirectiveNoFileComp
}

// debugScreen is a console that makes way for the debugger.
type debugScreen struct {
	stop    context.Context
	options console.Options

	mu    sync.Mutex
	out   *console.Console
	sofar result.Run
}

func (s *debugScreen) Event(event result.Event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sofar.Apply(event)
	if event.Kind != result.PassBegan {
		s.out.Event(event)
	}
}

func (s *debugScreen) Lend(use func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.out.Close(s.stop)
	use()
	s.out = console.New(os.Stderr, s.options)
	s.out.Event(result.Event{Kind: result.Planned, Time: time.Now(), Tests: s.sofar.Tests})
}
