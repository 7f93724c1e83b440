package cli

import "github.com/spf13/cobra"

// commands lists every subcommand.
func commands() []*cobra.Command {
	return []*cobra.Command{
		newRunCommand(), newListCommand(), newModelsCommand(), newVersionCommand(), newLeaseCommand(),
		newReportCommand(),
		newHistoryCommand(),
		newWhyCommand(),
		newExecCommand(), newWrapperCommand(), newRankCommand(), newInterfacesCommand(),
		newMergeCommand(),
		newWorkerCommand(), newEscortCommand(), newGrantedCommand(),
		newInitCommand(),
	}
}
