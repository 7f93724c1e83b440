package cli

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"ctestrun/internal/command"
	"ctestrun/internal/proc"
)

// process is this program as the parent of others.
type process struct {
	// stop ends at a signal or a session's deadline, and hurry at a second signal.
	stop, hurry   context.Context
	keeper        *proc.Keeper
	self, version string
}

// takeCharge takes over this process's signals and children for as long as it lives.
func takeCharge(cmd *cobra.Command) (p process, err error) {
	p.version = cmd.Root().Version
	p.stop, p.hurry, _ = proc.NotifyStop(cmd.Context())
	if p.self, err = os.Executable(); err != nil {
		return p, err
	}
	p.keeper, err = proc.NewKeeper()
	return p, err
}

// guarded runs body in a process that leaves no other behind, however it ends.
func guarded(cmd *cobra.Command, body func(process) error) error {
	if exit, wasFront, err := proc.Guard(); wasFront || err != nil {
		return exitWith(exit, err)
	}
	p, err := takeCharge(cmd)
	if err != nil {
		return err
	}
	return body(p)
}

// supervisor runs a command on this process's own streams.
func (p process) supervisor() command.Supervisor {
	return command.Supervisor{Keeper: p.keeper, Self: p.self, Hurry: p.hurry, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}
}
