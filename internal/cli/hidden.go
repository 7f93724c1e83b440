package cli

import (
	"os"

	"github.com/spf13/cobra"

	"ctestrun/internal/command"
	"ctestrun/internal/command/launch"
	"ctestrun/internal/engine"
	"ctestrun/internal/engine/debugger"
	"ctestrun/internal/node/slurm"
	"ctestrun/internal/proc/stack"
)

// The commands in this file are hidden: ctest, mpirun and srun call them for us.

func newWrapperCommand() *cobra.Command {
	return &cobra.Command{
		Use:    command.WrapperCommand + " DIR",
		Hidden: true,
		// ctest appends the arguments that the user meant for the project's tests.
		Args:               cobra.MinimumNArgs(1),
		DisableFlagParsing: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			e, err := takeCharge(cmd)
			if err != nil {
				return err
			}
			return exitWith(supervisor(e).RunPrepared(e.Stop, args[0]))
		},
	}
}

func newCrashCommand() *cobra.Command {
	return &cobra.Command{
		Use:                stack.WatchCommand + " TOOL FILE COMMAND...",
		Hidden:             true,
		Args:               cobra.MinimumNArgs(3),
		DisableFlagParsing: true,
		RunE:               func(cmd *cobra.Command, args []string) error { return stack.Reproduce(cmd.Context(), args) },
	}
}

func newRankCommand() *cobra.Command {
	var rank launch.Rank
	cmd := &cobra.Command{
		Use:    launch.RankCommand,
		Hidden: true,
		RunE:   func(*cobra.Command, []string) error { return exitWith(rank.Run()) },
	}
	cmd.Flags().StringVar(&rank.Launcher, "launcher", "", "")
	cmd.Flags().StringVar(&rank.Roll, "roll", "", "")
	cmd.Flags().StringArrayVar(&rank.Argv, "arg", nil, "")
	cmd.Flags().StringArrayVar(&rank.LeaderArgs, "leader-arg", nil, "")
	return cmd
}

func newInterfacesCommand() *cobra.Command {
	return &cobra.Command{
		Use:    launch.InterfacesCommand,
		Hidden: true,
		RunE:   func(*cobra.Command, []string) error { return launch.PrintInterfaces(os.Stdout) },
	}
}

func newStandInCommand() *cobra.Command {
	return &cobra.Command{
		Use:                debugger.StandInCommand + " DIR COMMAND...",
		Hidden:             true,
		Args:               cobra.MinimumNArgs(2),
		DisableFlagParsing: true,
		RunE:               func(_ *cobra.Command, args []string) error { return debugger.StandIn(args[0], args[1:]) },
	}
}

func newWorkerCommand() *cobra.Command {
	var worker slurm.Worker
	cmd := &cobra.Command{
		Use:    slurm.WorkerCommand,
		Hidden: true,
		Args:   noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return guarded(cmd, func(e engine.Engine) error {
				worker.Keeper, worker.Self, worker.Version = e.Keeper, e.Self, e.Version
				return worker.Serve(e.Stop, os.Stdin, os.Stdout)
			})
		},
	}
	cmd.Flags().StringVar(&worker.GPUs.Share, "share", "", "the GPUs to share out")
	cmd.Flags().BoolVar(&worker.GPUs.Count, "count", false, "count the GPUs")
	return cmd
}

func newWatchdogCommand() *cobra.Command {
	return &cobra.Command{
		Use:                slurm.WatchdogCommand + " COMMAND...",
		Hidden:             true,
		Args:               cobra.MinimumNArgs(1),
		DisableFlagParsing: true,
		RunE:               func(_ *cobra.Command, argv []string) error { return slurm.Watchdog(argv) },
	}
}

func newGrantedCommand() *cobra.Command {
	return &cobra.Command{
		Use:    slurm.GrantedCommand,
		Hidden: true,
		Args:   noArgs,
		RunE:   func(*cobra.Command, []string) error { return slurm.Announce(os.Stdin, os.Stdout) },
	}
}
