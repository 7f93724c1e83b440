package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"ctestrun/internal/command"
	"ctestrun/internal/config"
	"ctestrun/internal/engine"
	"ctestrun/internal/engine/steps"
	"ctestrun/internal/result/fault"
)

type execOptions struct {
	spec                        command.Spec
	timeout, grace, log, mpirun string
	clean                       []string
}

func newExecCommand() *cobra.Command {
	var o execOptions
	cmd := &cobra.Command{
		Use:   "exec [flags] [--] COMMAND [ARG...]",
		Short: "Run one command with a time limit, and end all that it started",
		Long: `Run one command, on one rank or several, and end all that it started.

The exit code is the command's own, or 124 after the time limit, 126 or 127 if
the program could not be run, and 128+N after signal N.`,
		Example: `  ctestrun exec --timeout 30m --log build.log -- python3 build_engines.py
  ctestrun exec --expect-failure -- ./tool --nonsense
  ctestrun exec --ranks 4 --leader-arg=--gtest_output=xml:report.xml -- ./allreduce_test
  ctestrun exec --ranks 2 --launcher env -- python3 test_distributed.py`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("ranks") && o.spec.Ranks == 0 {
				return fault.Usage(errors.New("--ranks must be at least 1"), "")
			}
			if err := o.complete(args); err != nil {
				return err
			}
			return guarded(cmd, func(e engine.Engine) error { return exitWith(o.run(e)) })
		},
	}
	flags := cmd.Flags()
	flags.SetInterspersed(false) // what follows the program's name is the program's
	flags.StringVar(&o.timeout, "timeout", "0", "end the command after `D` (45m, 2700 or 00:45:00) and exit 124; 0 is no limit")
	flags.StringVar(&o.grace, "grace", "10s", "wait `D` between TERM and KILL")
	flags.StringVar(&o.log, "log", "", "also write the output to `FILE`")
	flags.StringArrayVar(&o.spec.Env, "env", nil, "set `KEY=VALUE` for the command (repeatable)")
	flags.StringVar(&o.spec.Dir, "dir", "", "run in `DIR`")
	flags.StringArrayVar(&o.clean, "clean", nil, "first empty `DIR`, which must be below the current directory (repeatable)")
	flags.BoolVar(&o.spec.ExpectFailure, "expect-failure", false, "exit 0 if the command fails, and 1 if it succeeds")
	flags.IntVar(&o.spec.Ranks, "ranks", 0, "start `N` ranks")
	flags.StringVar(&o.spec.Launcher, "launcher", "", "start ranks by `KIND`: mpi (the default), or env for RANK and WORLD_SIZE")
	flags.StringArrayVar(&o.spec.LeaderArgs, "leader-arg", nil, "append `ARG` for rank 0 alone (repeatable)")
	flags.StringVar(&o.mpirun, "mpirun", "", "launch with `PROGRAM` instead of the mpirun that fits the command")
	flags.StringArrayVar(&o.spec.Mpirun, "mpirun-arg", nil, "pass `ARG` to mpirun (repeatable)")
	_ = cmd.RegisterFlagCompletionFunc("launcher",
		cobra.FixedCompletions([]string{command.LauncherMPI, command.LauncherEnv}, cobra.ShellCompDirectiveNoFileComp))
	return cmd
}

func (o *execOptions) complete(args []string) (err error) {
	o.spec.Argv = args
	if o.mpirun != "" || len(o.spec.Mpirun) > 0 {
		o.spec.Mpirun = append([]string{o.mpirun}, o.spec.Mpirun...)
	}
	if o.spec.Timeout, err = config.ParseDuration(o.timeout); err != nil {
		return fmt.Errorf("--timeout: %w", err)
	}
	if o.spec.Grace, err = config.ParseDuration(o.grace); err != nil {
		return fmt.Errorf("--grace: %w", err)
	}
	if err := o.spec.Validate(); err != nil {
		return fault.Usage(err, "see `ctestrun exec --help`")
	}
	if o.spec.Dir != "" {
		o.spec.Dir, err = filepath.Abs(o.spec.Dir)
	}
	return err
}

func (o *execOptions) run(e engine.Engine) (int, error) {
	if err := emptyFolders(o.clean); err != nil {
		return 0, err
	}
	supervisor, log := supervisor(e), &steps.Log{Path: o.log}
	if err := log.Open(); err != nil {
		return 0, fmt.Errorf("--log: %w", err)
	}
	if o.log != "" {
		supervisor.Copy = log
	}
	outcome := supervisor.Run(e.Stop, o.spec)
	supervisor.Print(outcome)
	fmt.Fprint(log, outcome.Report())
	if err := log.Close(); err != nil {
		return 0, fmt.Errorf("--log: %w", err)
	}
	return outcome.Exit, nil
}

func emptyFolders(folders []string) error {
	for _, folder := range folders {
		here, err := os.Getwd()
		if err != nil {
			return err
		}
		if err := steps.Empty(folder, []string{here}); err != nil {
			return fault.Usage(err, "--clean takes a folder below the current directory")
		}
	}
	return nil
}
