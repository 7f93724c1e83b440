package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"ctestrun/internal/config"
	"ctestrun/internal/report/console"
)

// takesRunFlags is the annotation of a command that selects tests as run does.
const takesRunFlags = "takesRunFlags"

// withRunFlags gives a command the flags of run, and completion of the config's suites.
func withRunFlags(cmd *cobra.Command) *cobra.Command {
	config.AddRunFlags(cmd.Flags())
	cmd.Annotations = map[string]string{takesRunFlags: "yes"}
	cmd.Args = cobra.ArbitraryArgs
	cmd.ValidArgsFunction = completeNames(func(n config.Names) []string { return n.Suites })
	return cmd
}

// completeFlags completes the values of those flags of a command that take a name or one of a few words.
func completeFlags(cmd *cobra.Command) {
	completions := map[string]cobra.CompletionFunc{
		"model":    completeNames(func(n config.Names) []string { return n.Models }),
		"variant":  completeNames(func(n config.Names) []string { return n.Variants }),
		"suite":    completeNames(func(n config.Names) []string { return n.Suites }),
		"tag":      completeNames(func(n config.Names) []string { return n.Tags }),
		"skip-tag": completeNames(func(n config.Names) []string { return n.Tags }),
		"preset":   completeNames(func(n config.Names) []string { return n.Presets }),
	}
	for flag, words := range config.Choices() {
		completions[flag] = cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)
	}
	for flag, complete := range completions {
		if cmd.Flags().Lookup(flag) != nil {
			cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, complete))
		}
	}
}

// completeNames completes the last of a list of names with commas between them.
func completeNames(pick func(config.Names) []string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, typed string) (words []string, _ cobra.ShellCompDirective) {
		earlier := typed[:strings.LastIndex(typed, ",")+1]
		for _, name := range pick(config.Complete(cmd.Flags())) {
			if strings.HasPrefix(earlier+name, typed) {
				words = append(words, earlier+name)
			}
		}
		return words, cobra.ShellCompDirectiveNoFileComp
	}
}

// completions are the names that begin as typed, each once, less those that a shell could not be told.
func completions(names []string, typed string) []string {
	names = slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, typed) || console.Printable(name) != name })
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// printRunUsage shows the many flags of run by topic, and in ctest's spelling.
func printRunUsage(cmd *cobra.Command) {
	out := cmd.OutOrStderr()
	fmt.Fprintf(out, "Usage:\n  %s\n\nExamples:\n%s\n", cmd.UseLine(), cmd.Example)
	if cmd.HasAvailableSubCommands() {
		fmt.Fprintln(out, "\nCommands:")
	}
	for _, sub := range cmd.Commands() {
		if sub.IsAvailableCommand() {
			fmt.Fprintf(out, "  %-12s%s\n", sub.Name(), sub.Short)
		}
	}
	fmt.Fprint(out, config.FlagHelp(cmd.Flags()))
}
