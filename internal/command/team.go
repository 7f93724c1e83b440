package command

import (
	"context"
	"io"
	"sync"
	"time"

	"ctestrun/internal/launch"
	"ctestrun/internal/proc"
	"ctestrun/internal/result"
)

// settleTime is how long the other ranks get after one has failed. Ranks tend
// to fail together, and each should have the chance to say why.
const settleTime = 500 * time.Millisecond

// team is the running processes of one command: one, or one for each rank.
type team struct {
	Supervisor
	spec    Spec
	relay   *relay
	mpi     *launch.Launch
	members []*member
	exits   chan *member
	failed  []*member // by themselves, in order
}

type member struct {
	rank    int
	process *proc.Process
	exit    proc.Exit
	ended   bool
	output  tail
}

func (t *team) run(ctx context.Context, processes []launch.Process) (Outcome, error) {
	t.exits = make(chan *member, len(processes))
	var err error
	for _, process := range processes {
		if err = t.start(process); err != nil {
			break
		}
	}
	var cause error
	if err == nil {
		cause = t.await(ctx)
	}
	leftovers := t.end()
	if !t.relay.drain(ctx) && cause == nil {
		cause = context.Cause(ctx)
	}
	if err != nil {
		return Outcome{}, err
	}
	outcome := t.judge(cause)
	// mpirun does not wait for the helpers and ranks that it has told to end.
	if t.mpi == nil {
		outcome.Leftovers = leftovers
	}
	return outcome, nil
}

func (t *team) start(p launch.Process) error {
	if len(t.members) > 0 {
		t.Stdin = nil // only the leader reads it
	}
	m := &member{rank: len(t.members)}
	var lines io.Writer
	switch {
	case t.mpi != nil:
		lines = t.mpi
	case t.spec.Ranks > 0:
		lines = &m.output
	}
	stdout, stderr, release, err := t.relay.connect(t.Stdout, t.Stderr, lines)
	if err != nil {
		return err
	}
	defer release()
	m.process, err = t.Keeper.Start(proc.Spec{Argv: p.Argv, Dir: t.spec.Dir, Env: p.Env, Stdin: t.Stdin, Stdout: stdout, Stderr: stderr})
	if err != nil {
		return err
	}
	t.members = append(t.members, m)
	go func() {
		m.exit = m.process.Wait()
		t.exits <- m
	}()
	return nil
}

// await returns when all have ended, or soon after one has failed. It returns
// the cause if ctx ended while none had failed.
func (t *team) await(ctx context.Context) error {
	var settled <-chan time.Time
	for range t.members {
		select {
		case m := <-t.exits:
			m.ended = true
			if !m.exit.Success() {
				t.failed = append(t.failed, m)
				if settled == nil {
					settled = time.After(settleTime)
				}
			}
		case <-settled:
			return nil
		case <-ctx.Done():
			if len(t.failed) > 0 {
				return nil
			}
			return context.Cause(ctx)
		}
	}
	return nil
}

// end sends TERM to what still runs, and KILL after the grace.
func (t *team) end() []result.Leftover {
	deadline := time.Now().Add(t.spec.Grace)
	var ending sync.WaitGroup
	for _, m := range t.members {
		if !m.ended {
			ending.Go(func() { m.process.End(t.Hurry, t.spec.Grace) })
		}
	}
	ending.Wait()
	if t.Hurry.Err() != nil {
		return t.Keeper.Sweep(0)
	}
	defer context.AfterFunc(t.Hurry, func() { t.Keeper.Sweep(0) })()
	return t.Keeper.Sweep(max(time.Until(deadline), 0))
}
