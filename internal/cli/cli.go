// Package cli is the command line: a file for each command, and the wiring between packages.
package cli

import (
	"errors"
	"fmt"
	"os"
	"strconv"

	"github.com/spf13/cobra"

	"ctestrun/internal/fault"
)

// exitStatus ends a command that has already said all there is to say.
type exitStatus int

func (e exitStatus) Error() string { return "exit status " + strconv.Itoa(int(e)) }

// Main runs one command and returns its exit code.
func Main(version string, args []string) int {
	root := newRoot(version)
	root.SetArgs(args)
	err := root.Execute()
	if err == nil {
		return 0
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	fmt.Fprintln(os.Stderr, "ctestrun:", err)
	return fault.ExitCode(err)
}

func newRoot(version string) *cobra.Command {
	root := &cobra.Command{
		Use:           "ctestrun",
		Version:       version,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddCommand(commands()...)
	return root
}
