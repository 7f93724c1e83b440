package engine

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"ctestrun/internal/command"
	"ctestrun/internal/config"
	"ctestrun/internal/engine/runner"
	"ctestrun/internal/node"
	"ctestrun/internal/node/gpu"
	"ctestrun/internal/node/memory"
	"ctestrun/internal/node/slurm"
	"ctestrun/internal/proc"
	"ctestrun/internal/result"
	"ctestrun/internal/result/fault"
)

// reportTime is what a Slurm job must have left, after the grace, for the reports.
const reportTime = 5 * time.Second

// machines is where a run's tests go.
type machines struct {
	reports chan node.Report
	// gpus is how many GPUs a test can have on any node.
	gpus    int
	split   bool // some are MIG instances
	job     *slurm.Job
	remotes []*slurm.Remote
	// cancel stops the run.
	cancel context.CancelCauseFunc
}

// findNodes does what must come before the steps: it finds this machine's GPUs,
// or else the Slurm job around the run, whose end is the steps' too.
func (r *run) findNodes() error {
	// The buffer lets the readers of ctest's output carry on while the runner is busy.
	r.machines = machines{reports: make(chan node.Report, 1024), gpus: math.MaxInt}
	r.runner.Reports = r.machines.reports
	private, err := r.private()
	if err != nil {
		return err
	}
	if r.Slurm {
		job, err := slurm.Surrounding(r.Stop)
		if job != nil && err == nil {
			r.adopt(job)
		}
		return err
	}
	pool, err := gpu.Find(r.Stop, r.gpuRequest())
	if err == nil {
		local := &node.Local{Keeper: r.Keeper, Self: r.Self, Scratch: private, Reports: r.machines.reports, Files: r.files(), Memory: memory.Here()}
		r.addNode(&runner.Node{CPUs: cores(), Memory: local.Memory.Room, MostJobs: proc.MostAtOnce(), Send: local.Send}, pool)
	}
	return err
}

// gpuRequest has the GPUs counted only if a requirement asks, since a driver may take seconds to answer.
func (c *call) gpuRequest() gpu.Request {
	return gpu.Request{Share: c.GPUs, Count: slices.ContainsFunc(c.Suites, func(suite config.Suite) bool {
		return suite.Requires.GPUs > 0 || slices.ContainsFunc(suite.Commands, func(c config.Command) bool { return c.Requires.GPUs > 0 })
	})}
}

func (r *run) addNode(n *runner.Node, pool gpu.Pool) {
	n.GPUs = pool
	r.runner.Nodes = append(r.runner.Nodes, n)
	r.machines.gpus = min(r.machines.gpus, pool.Count)
	r.machines.split = r.machines.split || pool.Split
}

// have is what the nodes offer. A run that stopped before it had any lacks nothing that it knows of.
func (r *run) have(env []string) command.Have {
	have := command.Have{Env: env, Nodes: 1, GPUs: r.machines.gpus, SplitGPUs: r.machines.split}
	if job := r.machines.job; job != nil {
		have.Nodes = len(job.Nodes) // a node that broke is no reason to skip a test
	} else if r.Slurm {
		have.Nodes = math.MaxInt
	}
	return have
}

// adopt ties the run to a job: it stops when the job is cancelled, and in good time before the job's end.
func (r *run) adopt(job *slurm.Job) {
	m := &r.machines
	m.job = job
	r.Stop, m.cancel = context.WithCancelCause(r.Stop)
	last := job.End.Add(-min(r.Grace+reportTime, time.Until(job.End)/2))
	if deadline, set := r.Stop.Deadline(); !job.End.IsZero() && (!set || last.Before(deadline)) {
		r.limit(last)
		r.notice(fmt.Sprintf("Slurm job %s ends at %s, so the deadline is in %s", job.ID, job.End.Format(time.DateTime), time.Until(last).Round(time.Second)))
	}
	r.Hurry = r.own(job.BeforeKill(r.Stop, r.Hurry))
	r.runner.Hurry, r.wrapUp = r.Hurry, r.own(runner.Graceful(r.Stop, r.Hurry, r.Grace))
}

// startWorkers comes after the steps, so that no allocation of ours lies idle during them.
func (r *run) startWorkers() error {
	m := &r.machines
	if !r.Slurm || r.Stop.Err() != nil {
		return nil
	}
	if m.job == nil {
		r.notice("waiting for a Slurm allocation")
		job, err := slurm.Request(r.Stop, r.Self, r.SlurmArgs, func(remark string) { r.emit(result.Event{Kind: result.Notice, Text: remark}) })
		if err != nil {
			return err
		}
		r.adopt(job)
	}
	remotes, failures := slurm.Coordinator{
		Self: r.Self, Version: r.Version, GPUs: r.gpuRequest(),
		Reports: m.reports, Cancelled: func(stop result.Stop) { m.cancel(stop) },
	}.Start(r.Stop, m.job)
	m.remotes = remotes
	if r.Stop.Err() != nil {
		return context.Cause(r.Stop)
	}
	// The other nodes make up for one that is broken, but not for a wrong flag.
	if i := slices.IndexFunc(failures, isUsage); i >= 0 {
		return failures[i]
	} else if len(remotes) == 0 {
		return fmt.Errorf("no node of Slurm job %s can run tests\n%w", m.job.ID, errors.Join(failures...))
	}
	for _, failure := range failures {
		r.notice("going on without " + failure.Error())
	}
	var sizes []string
	for _, remote := range remotes {
		r.addNode(&runner.Node{Name: remote.Name, CPUs: remote.CPUs, Memory: func() result.Bytes { return remote.Memory }, Send: remote.Send}, remote.GPUs)
		sizes = append(sizes, fmt.Sprintf("%s (%d)", remote.Name, remote.CPUs))
	}
	r.notice(fmt.Sprintf("Slurm job %s has these nodes (and CPUs): %s", m.job.ID, strings.Join(sizes, ", ")))
	return nil
}

func isUsage(err error) bool { return err != nil && fault.ExitCode(err) == result.ExitUsage }

// dismiss ends the workers, and gives back an allocation of ours.
func (m *machines) dismiss() {
	var closing sync.WaitGroup
	for _, remote := range m.remotes {
		closing.Go(remote.Close)
	}
	closing.Wait()
	if m.job != nil {
		m.job.Release()
	}
}
