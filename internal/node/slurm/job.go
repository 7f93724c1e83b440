// Package slurm spreads a run over the nodes of a Slurm job. Each node gets one
// srun step, in which a worker takes orders from the coordinator.
package slurm

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"ctestrun/internal/proc/environ"
	"ctestrun/internal/result/fault"
)

const (
	jobVariable = "SLURM_JOB_ID"
	installHint = "--slurm needs Slurm's commands (salloc, srun, squeue and scontrol) on the PATH"
	// queryPatience is above the ten seconds for which Slurm's commands wait by default.
	queryPatience = time.Minute
)

// Job is an allocation.
type Job struct {
	ID    string
	Nodes []string
	End   time.Time // zero without a time limit

	// env is for the commands that we start, and asked has also the variables of the job's request.
	env, asked environ.List
	devices    map[string]devices // by node
	salloc     *watched           // nil unless the job is ours
}

// Surrounding returns the job that this process runs in, or nil.
func Surrounding(ctx context.Context) (*Job, error) {
	if os.Getenv(jobVariable) == "" {
		return nil, nil
	}
	return describe(ctx, os.Environ())
}

// Release gives back an allocation that Request made, and leaves any other alone.
func (j *Job) Release() {
	if j.salloc != nil {
		j.salloc.end()
	}
}

func describe(ctx context.Context, env environ.List) (*Job, error) {
	j := &Job{ID: env.Get(jobVariable), env: withoutShape(env), asked: env}
	state, err := j.state(ctx)
	if err != nil {
		return nil, err
	}
	if !state.running {
		return nil, fault.Broken(fmt.Errorf("the Slurm job %s is not running", j.ID), "unset "+jobVariable+" to have ctestrun ask for a new one")
	}
	j.End = state.end
	if j.Nodes, err = j.hostnames(ctx, state.nodes); err != nil {
		return nil, err
	}
	return j, j.findDevices(ctx)
}

// hostnames spells out a list such as n[1-4].
func (j *Job) hostnames(ctx context.Context, list string) ([]string, error) {
	if !strings.ContainsAny(list, "[,") {
		return []string{list}, nil
	}
	names, err := j.ask(ctx, "scontrol", "show", "hostnames", list)
	return strings.Fields(names), err
}

type jobState struct {
	running bool
	end     time.Time
	nodes   string // such as n[1-4]
}

func (j *Job) state(ctx context.Context) (jobState, error) {
	listing, err := j.ask(ctx, "squeue", "--noheader", "--jobs="+j.ID, "--format=%A %T %e %N")
	if err != nil && strings.Contains(err.Error(), "Invalid job id") {
		err = nil // it ended long ago
	}
	return parseState(listing, j.ID), err
}

// parseState picks one job from a listing, which for an array holds its siblings too.
func parseState(listing, id string) (state jobState) {
	for line := range strings.Lines(listing) {
		if fields := strings.Fields(line); len(fields) == 4 && fields[0] == id {
			state = jobState{running: fields[1] == "RUNNING" || fields[1] == "CONFIGURING", nodes: fields[3]}
			if seconds, err := strconv.ParseInt(fields[2], 10, 64); err == nil {
				state.end = time.Unix(seconds, 0)
			}
		}
	}
	return state
}

func (j *Job) ask(ctx context.Context, argv ...string) (string, error) {
	limited, release := context.WithTimeout(ctx, queryPatience)
	defer release()
	query := exec.CommandContext(limited, argv[0], argv[1:]...)
	query.WaitDelay = time.Second
	// The user's defaults for squeue could filter the job out.
	query.Env = j.env.With("SLURM_TIME_FORMAT=%s").Without(func(name string) bool { return strings.HasPrefix(name, "SQUEUE_") })
	var complaint bytes.Buffer
	query.Stderr = &complaint
	answer, err := query.Output()
	switch {
	case ctx.Err() != nil:
		return "", context.Cause(ctx)
	case errors.Is(err, exec.ErrNotFound):
		return "", fault.Broken(err, installHint)
	case err != nil:
		return "", fmt.Errorf("cannot ask Slurm about job %s: %s: %w\n%s", j.ID, argv[0], err, bytes.TrimSpace(complaint.Bytes()))
	}
	return string(answer), nil
}
