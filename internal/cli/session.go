package cli

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"ctestrun/internal/command"
	"ctestrun/internal/config"
	"ctestrun/internal/engine"
	"ctestrun/internal/proc"
	"ctestrun/internal/result/fault"
)

// takeCharge takes over this process's signals and children for as long as it lives.
func takeCharge(cmd *cobra.Command) (e engine.Engine, err error) {
	e.Version = cmd.Root().Version
	e.Stop, e.Hurry, _ = proc.NotifyStop(cmd.Context())
	if e.Self, err = os.Executable(); err != nil {
		return e, err
	}
	e.Keeper, err = proc.NewKeeper()
	return e, err
}

// guarded runs body in a process that leaves no other behind, however it ends.
func guarded(cmd *cobra.Command, body func(engine.Engine) error) error {
	if exit, wasFront, err := proc.Guard(); wasFront || err != nil {
		return exitWith(exit, err)
	}
	e, err := takeCharge(cmd)
	if err != nil {
		return err
	}
	return body(e)
}

// supervisor runs a command on this process's own streams.
func supervisor(e engine.Engine) command.Supervisor {
	return command.Supervisor{Keeper: e.Keeper, Self: e.Self, Hurry: e.Hurry, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}
}

// withEngine makes a command that loads its settings and calls the engine with them.
func withEngine(load func(*cobra.Command, []string) (*config.Settings, error), body func(engine.Engine, *config.Settings) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		return guarded(cmd, func(e engine.Engine) error {
			settings, err := load(cmd, args)
			if err != nil {
				return err
			}
			if !settings.Quiet {
				sayFound(settings.Found)
			}
			return body(e, settings)
		})
	}
}

func loadSettings(cmd *cobra.Command, suites []string) (*config.Settings, error) {
	settings, err := config.Load(cmd.Flags(), suites)
	if err == nil && settings.RerunFailed && len(suites) == 0 {
		var others []config.Suite
		for _, name := range config.Complete(cmd.Flags()).Suites {
			if theirs, err := config.Load(cmd.Flags(), []string{name}); err == nil {
				others = append(others, theirs.Suites...)
			}
		}
		settings.Suites = engine.WithFailedSuites(settings.Suites, others)
	}
	return settings, suggestCommand(cmd, err)
}

// loadWithoutSteps is for commands that only look at the tree.
func loadWithoutSteps(cmd *cobra.Command, suites []string) (*config.Settings, error) {
	if cmd.Flags().Changed("watch") {
		return nil, fault.Usage(fmt.Errorf("--watch does not go with %s", cmd.Name()), "that runs no test")
	}
	if err := cmd.Flags().Set("skip-steps", "true"); err != nil {
		return nil, err
	}
	return loadSettings(cmd, suites)
}
