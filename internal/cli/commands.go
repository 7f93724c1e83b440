package cli

import "github.com/spf13/cobra"

// commands lists every subcommand.
func commands() []*cobra.Command {
	return []*cobra.Command{
		// one line each
		newReportCommand(),
		newHistoryCommand(),
		newExecCommand(), newWrapperCommand(), newRankCommand(), newInterfacesCommand(),
		newMergeCommand(),
	}
}
