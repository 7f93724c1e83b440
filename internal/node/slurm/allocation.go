package slurm

import (
	"context"
	"errors"
	"io"
	"math"
	"os"
	"os/exec"
	"slices"

	"ctestrun/internal/result/fault"
)

// GrantedCommand is the hidden subcommand that calls Announce.
const GrantedCommand = "__granted"

// Request asks for an allocation and waits for it. say gets salloc's remarks meanwhile.
func Request(ctx context.Context, self string, options []string, say func(string)) (*Job, error) {
	if _, err := exec.LookPath("salloc"); err != nil {
		return nil, fault.Broken(err, installHint)
	}
	said := &remarks{progress: say}
	defer said.stopProgress()
	argv := slices.Concat([]string{"salloc", "--no-kill", "--job-name=ctestrun"}, options, []string{self, GrantedCommand})
	salloc, err := startWatched(self, argv, nil, said)
	if err != nil {
		return nil, err
	}
	var job *Job
	l := newLink(ctx, salloc.output, salloc.input)
	m, err := l.receive(ctx, math.MaxInt)
	if err == nil {
		// After an answer the watchdog lets the job end by itself, and so go on record as completed.
		err = l.send(message{})
	}
	if err == nil {
		job, err = describe(ctx, m.Granted)
	}
	if err == nil {
		job.salloc = salloc
		return job, nil
	}
	salloc.end()
	if errors.Is(err, io.EOF) {
		err = fault.Broken(errors.New(said.after("cannot get a Slurm allocation")), "--slurm-arg passes an option to salloc")
	}
	return nil, err
}

// Announce is salloc's command. It passes on the job's environment, and keeps the job until its input ends.
func Announce(in io.Reader, out io.Writer) error {
	if err := (&link{out: out}).send(message{Granted: os.Environ()}); err != nil {
		return err
	}
	_, err := io.Copy(io.Discard, in)
	return err
}
