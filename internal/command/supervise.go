package command

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"ctestrun/internal/command/launch"
	"ctestrun/internal/proc"
	"ctestrun/internal/proc/environ"
	"ctestrun/internal/result"
)

// Supervisor runs a command and ends all that it started.
type Supervisor struct {
	Keeper *proc.Keeper
	Self   string // the path of ctestrun
	// Hurry ends when the user no longer wants to wait for the grace.
	Hurry                 context.Context
	Stdin, Stdout, Stderr *os.File
	// Copy, if set, also gets both streams.
	Copy io.Writer

	overdue func()
}

// Run runs the command until it ends, its time is up, or stop ends.
func (s Supervisor) Run(stop context.Context, spec Spec) Outcome {
	ctx, cancel := proc.WithTimeLimit(stop, spec.Timeout)
	defer cancel()
	outcome, err := s.run(ctx, spec)
	if err != nil {
		outcome = unstarted(err)
		if ctx.Err() != nil {
			outcome = interrupted(context.Cause(ctx))
		}
	}
	// A signal may reach the command first, which could answer it with exit 0.
	if stop.Err() != nil {
		outcome.verdict = interrupted(context.Cause(stop)).verdict
	}
	return outcome
}

// Print writes the outcome's report. After a limit or a signal it does not wait for a stalled reader.
func (s Supervisor) Print(outcome Outcome) {
	printed := make(chan struct{})
	go func() {
		if report := outcome.Report(); report != "" {
			fmt.Fprint(s.Stderr, report)
		}
		close(printed)
	}()
	var patience <-chan time.Time
	if outcome.Kind == result.KindTimeout || outcome.Kind == kindStopped {
		patience = time.After(quietTime)
	}
	select {
	case <-printed:
	case <-patience:
	}
}

func (s Supervisor) run(ctx context.Context, spec Spec) (Outcome, error) {
	program, err := spec.program()
	if err != nil {
		return Outcome{}, err
	}
	t := &team{Supervisor: s, spec: spec, relay: &relay{witness: s.Copy}}
	processes := []launch.Process{{Argv: program.Wrapped(), Env: program.Env}}
	switch {
	case spec.usesMPI():
		if t.mpi, err = s.planMPI(ctx, spec, program); err != nil {
			return Outcome{}, err
		}
		defer t.mpi.Close()
		processes[0] = t.mpi.Process
	case spec.Ranks > 0:
		if processes, err = program.EnvRanks(); err != nil {
			return Outcome{}, err
		}
	}
	return t.run(ctx, processes)
}

func (s Spec) program() (launch.Program, error) {
	program := launch.Program{Dir: s.Dir, Ranks: s.Ranks, LeaderArgs: s.LeaderArgs, Wrap: s.Wrap}
	program.Env = environ.List(os.Environ())
	if s.Dir != "" {
		if info, err := os.Stat(s.Dir); err != nil || !info.IsDir() {
			return program, fmt.Errorf("the directory %s does not exist", s.Dir)
		}
		program.Env = program.Env.With("PWD=" + s.Dir)
	}
	program.Env = program.Env.With(s.Env...)
	program.Argv = s.Argv
	if s.Shell != "" {
		program.Argv = proc.Shell(s.Shell)
	}
	if len(s.Wrap) == 0 {
		return program, nil
	}
	// The wrapper's complaint about a missing program could pass for an expected failure.
	path, err := proc.LookPath(program.Argv[0], s.Dir, program.Env)
	program.Argv = slices.Concat([]string{path}, program.Argv[1:])
	return program, err
}

func (s Supervisor) planMPI(ctx context.Context, spec Spec, program launch.Program) (*launch.Launch, error) {
	mpi := launch.MPI{Program: program, Mpirun: spec.Mpirun, Interfaces: spec.Interfaces, Self: s.Self}
	if spec.Nodes > 1 {
		if len(spec.Hosts) < spec.Nodes {
			return nil, fmt.Errorf("the command needs %d nodes, but was given %d", spec.Nodes, len(spec.Hosts))
		}
		mpi.Hosts = spec.Hosts[:spec.Nodes]
	}
	mpi.Ask = func(question launch.Process) (string, error) {
		var answer strings.Builder
		t := &team{Supervisor: Supervisor{Keeper: s.Keeper, Hurry: s.Hurry}, spec: Spec{Dir: spec.Dir}, relay: &relay{witness: &answer}}
		outcome, err := t.run(ctx, []launch.Process{question})
		if err == nil && outcome.Status != result.Passed {
			err = errors.New(outcome.Message)
		}
		return answer.String(), err
	}
	return mpi.Plan()
}
