package cli

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"ctestrun/internal/command"
	"ctestrun/internal/launch"
	"ctestrun/internal/proc"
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
			supervisor, stop, err := newSupervisor(cmd.Context())
			if err != nil {
				return err
			}
			return exitWith(supervisor.RunPrepared(stop, args[0]))
		},
	}
}

func newRankCommand() *cobra.Command {
	var rank launch.Rank
	cmd := &cobra.Command{
		Use:    launch.RankCommand,
		Hidden: true,
		RunE:   func(*cobra.Command, []string) error { return exitWith(rank.Run()) },
	}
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

// newSupervisor takes over this process's signals and children for as long as it lives.
func newSupervisor(ctx context.Context) (command.Supervisor, context.Context, error) {
	stop, hurry, _ := proc.NotifyStop(ctx)
	s := command.Supervisor{Hurry: hurry, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}
	var err error
	if s.Self, err = os.Executable(); err == nil {
		s.Keeper, err = proc.NewKeeper()
	}
	return s, stop, err
}

// exitWith turns an exit code into the result of a command.
func exitWith(code int, err error) error {
	if err == nil && code != 0 {
		return exitStatus(code)
	}
	return err
}
