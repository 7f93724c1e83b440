package cli

import "github.com/spf13/cobra"

// commands lists every subcommand.
func commands() []*cobra.Command {
	return []*cobra.Command{
		newRunCommand(), newListCommand(), newModelsCommand(), newInitCommand(), newExecCommand(),
		newDebugCommand(), newWhyCommand(), newReportCommand(), newMergeCommand(), newHistoryCommand(), newVersionCommand(),

		// These are hidden.
		newWrapperCommand(), newCrashCommand(), newRankCommand(), newInterfacesCommand(), newStandInCommand(),
		newWorkerCommand(), newWatchdogCommand(), newGrantedCommand(),
	}
}
