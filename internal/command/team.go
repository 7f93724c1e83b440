package command

import (
	"context"
	"io"
	"time"

	"ctestrun/internal/command/launch"
	"ctestrun/internal/ctest"
	"ctestrun/internal/proc"
	"ctestrun/internal/result"
)

// About a screenful of each rank's output is kept.
const (
	tailBytes = 8 << 10
	tailLines = 40
)

// team is the running processes of one command: one, or one for each rank.
type team struct {
	Supervisor
	spec      Spec
	relay     *relay
	mpi       *launch.Launch
	processes []*proc.Process
	tails     []*ctest.Capture
}

func (t *team) run(ctx context.Context, processes []launch.Process) (Outcome, error) {
	wanted, giveUp := context.WithCancel(ctx)
	defer giveUp()
	var err error
	for _, process := range processes {
		if err = t.start(process); err != nil {
			giveUp()
			break
		}
	}
	ending := proc.Supervise(wanted, t.Hurry, t.spec.Grace, t.overdue, t.processes...)
	leftovers := t.sweep(ending.GraceEnd)
	if !t.relay.drain(ctx) && ending.Cause == nil {
		ending.Cause = context.Cause(ctx)
	}
	if err != nil {
		return Outcome{}, err
	}
	outcome := t.judge(ending)
	// mpirun does not wait for the helpers and ranks that it has told to end.
	if t.mpi == nil {
		outcome.Leftovers = leftovers
	}
	return outcome, nil
}

func (t *team) start(p launch.Process) error {
	if len(t.processes) > 0 {
		t.Stdin = nil // only the leader reads it
	}
	tail := ctest.NewCapture(ctest.Limits{Failed: tailBytes, Drop: "head"})
	var lines io.Writer
	switch {
	case t.mpi != nil:
		lines = t.mpi
	case t.spec.Ranks > 0:
		lines = tail
	}
	stdout, stderr, release, err := t.relay.connect(t.Stdout, t.Stderr, lines)
	if err != nil {
		return err
	}
	defer release()
	process, err := t.Keeper.Start(proc.Spec{Argv: p.Argv, Dir: t.spec.Dir, Env: p.Env, Stdin: t.Stdin, Stdout: stdout, Stderr: stderr})
	if err == nil {
		t.processes, t.tails = append(t.processes, process), append(t.tails, tail)
	}
	return err
}

// sweep ends what the processes left running, within what is left of the grace.
func (t *team) sweep(graceEnd time.Time) []result.Leftover {
	if t.Hurry.Err() != nil {
		return t.Keeper.Sweep(0)
	}
	defer context.AfterFunc(t.Hurry, func() { t.Keeper.Sweep(0) })()
	return t.Keeper.Sweep(max(time.Until(graceEnd), 0))
}
