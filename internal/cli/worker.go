package cli

import (
	"os"

	"github.com/spf13/cobra"

	"ctestrun/internal/proc"
	"ctestrun/internal/slurm"
)

func newWorkerCommand() *cobra.Command {
	var worker slurm.Worker
	cmd := &cobra.Command{
		Use:    slurm.WorkerCommand,
		Hidden: true,
		Args:   noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			exit, wasFront, err := proc.Guard()
			if wasFront || err != nil {
				return exitWith(exit, err)
			}
			stop, _, _ := proc.NotifyStop(cmd.Context())
			worker.Version = cmd.Root().Version
			if worker.Self, err = os.Executable(); err != nil {
				return err
			}
			if worker.Keeper, err = proc.NewKeeper(); err != nil {
				return err
			}
			return worker.Serve(stop, os.Stdin, os.Stdout)
		},
	}
	cmd.Flags().StringVar(&worker.GPUs.Share, "share", "", "the GPUs to share out")
	cmd.Flags().BoolVar(&worker.GPUs.Count, "count", false, "count the GPUs")
	return cmd
}

func newEscortCommand() *cobra.Command {
	return &cobra.Command{
		Use:                slurm.EscortCommand + " COMMAND...",
		Hidden:             true,
		Args:               cobra.MinimumNArgs(1),
		DisableFlagParsing: true,
		RunE:               func(_ *cobra.Command, argv []string) error { return slurm.Escort(argv) },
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
