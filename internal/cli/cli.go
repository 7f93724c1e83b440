// Package cli is the command line: a file for each command, and the wiring between packages.
package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"ctestrun/internal/cache/tracer"
	"ctestrun/internal/config"
	"ctestrun/internal/ctest"
	"ctestrun/internal/report/console"
	"ctestrun/internal/result"
	"ctestrun/internal/result/fault"
)

// exitStatus ends a command that has already said all there is to say.
type exitStatus int

func (e exitStatus) Error() string { return "exit status " + strconv.Itoa(int(e)) }

// Main runs one command and returns its exit code.
func Main(version string, args []string) int {
	// Every reading of a tree waits for this one, and it needs no flags.
	if slices.Equal(args, []string{ctest.EnvironCommand}) {
		_ = ctest.PrintEnviron(os.Stdout) // its reader sees whether it is whole
		return 0
	}
	// So does each ctest that is traced.
	if len(args) > 0 && args[0] == tracer.Command {
		if err := tracer.Enter(args[1:]); err != nil {
			fmt.Println(err)
			return result.ExitBroken
		}
		return 0
	}
	err := execute(Root(version), args)
	if err == nil {
		return 0
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	printError(err)
	if stop, ok := errors.AsType[result.Stop](err); ok {
		return stop.Exit()
	}
	return fault.ExitCode(err)
}

func printError(err error) {
	lines := append(strings.Split(err.Error(), "\n"), treeChoices(err)...)
	for i := range lines {
		lines[i] = console.Printable(lines[i])
	}
	fmt.Fprintln(os.Stderr, "ctestrun:", strings.Join(lines, "\n"))
}

func execute(root *cobra.Command, args []string) (err error) {
	// Only a command that has ctest's flags takes ctest's spellings of them.
	name := ""
	if len(args) > 0 {
		name = args[0]
	}
	cmd, _, _ := root.Find([]string{name})
	if cmd.Annotations[takesRunFlags] != "" && !strings.HasPrefix(name, cobra.ShellCompRequestCmd) {
		if args, err = config.Normalize(args); err != nil {
			return err
		}
	}
	if strings.HasPrefix(name, cobra.ShellCompRequestCmd) {
		for _, cmd := range slices.Concat(root.Commands(), []*cobra.Command{root}) {
			completeFlags(cmd)
		}
	}
	root.SetArgs(append([]string{}, args...))
	return root.Execute()
}

// Root is the tree of commands. Without a subcommand it is `run`.
func Root(version string) *cobra.Command {
	root := newRunCommand()
	root.Use = "ctestrun [SUITE...] [flags] [-- CTEST-ARGS]"
	root.Version, root.SilenceErrors, root.SilenceUsage = version, true, true
	root.SetVersionTemplate("ctestrun {{.Version}}\n")
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error { return config.FlagError(cmd.Flags(), err) })
	root.AddCommand(commands()...)
	usual := root.UsageFunc()
	root.SetUsageFunc(func(cmd *cobra.Command) error {
		if cmd.Annotations[takesRunFlags] == "" {
			return usual(cmd)
		}
		printRunUsage(cmd)
		return nil
	})
	return root
}

// suggestCommand gives an unknown suite another hint if a command's name is closer than any suite's.
func suggestCommand(cmd *cobra.Command, err error) error {
	unknown, ok := errors.AsType[config.UnknownSuite](err)
	if !ok {
		return err
	}
	names := slices.Clone(unknown.Known)
	for _, sub := range cmd.Commands() {
		if sub.IsAvailableCommand() {
			names = append(names, sub.Name())
		}
	}
	guess := fault.DidYouMean(unknown.Name, names)
	if cause, ok := errors.AsType[*fault.Error](err); ok && guess != fault.DidYouMean(unknown.Name, unknown.Known) {
		return fault.Usage(cause.Err, guess+"It is a command, and comes first")
	}
	return err
}

func newVersionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  noArgs,
		Run:   func(cmd *cobra.Command, _ []string) { fmt.Fprintln(cmd.OutOrStdout(), "ctestrun", cmd.Root().Version) },
	}
}

func noArgs(cmd *cobra.Command, args []string) error {
	if len(args) > 0 {
		return fault.Usage(fmt.Errorf("%s takes no argument, but got %q", cmd.Name(), args[0]), "")
	}
	return nil
}

// exitWith turns an exit code into the result of a command.
func exitWith(code int, err error) error {
	if err == nil && code != 0 {
		return exitStatus(code)
	}
	return err
}
