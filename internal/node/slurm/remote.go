package slurm

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"sync"
	"time"

	"ctestrun/internal/command/launch"
	"ctestrun/internal/node"
	"ctestrun/internal/node/gpu"
	"ctestrun/internal/node/memory"
	"ctestrun/internal/proc/environ"
	"ctestrun/internal/result"
	"ctestrun/internal/result/fault"
)

const (
	// startBeats allows for a site's prolog and a slow file system.
	startBeats = 120
	// clockSlack keeps ctest's own stop time, which is only a backstop, from coming early.
	clockSlack = time.Second
)

// Coordinator is what a run offers its workers.
type Coordinator struct {
	Self, Version string
	GPUs          gpu.Request
	Reports       chan<- node.Report
	// Cancelled is called when Slurm ends the job, before any report of what that did.
	// The nodes take orders until Slurm kills them.
	Cancelled func(result.Stop)
}

// Remote is a worker, as the coordinator sees it.
type Remote struct {
	Name   string
	CPUs   int
	Memory result.Bytes
	GPUs   gpu.Pool

	srun *watched
	said remarks
	link *link
	// lag is how far the node's clock is behind ours.
	lag time.Duration
	// open ends when the coordinator is done with the node.
	open   context.Context
	hangUp context.CancelFunc

	mu      sync.Mutex
	orders  []node.Order
	ordered chan struct{}
}

// Start starts a worker on every node, and says of the others why they have none.
func (c Coordinator) Start(ctx context.Context, job *Job) ([]*Remote, []error) {
	remotes, failures := make([]*Remote, len(job.Nodes)), make([]error, len(job.Nodes))
	var starting sync.WaitGroup
	for i, name := range job.Nodes {
		starting.Go(func() {
			r := &Remote{Name: name, ordered: make(chan struct{}, 1)}
			if err := r.start(ctx, c, job); err != nil {
				failures[i] = fmt.Errorf("node %s: %w", name, err)
				return
			}
			remotes[i] = r
		})
	}
	starting.Wait()
	return slices.DeleteFunc(remotes, func(r *Remote) bool { return r == nil }), slices.DeleteFunc(failures, func(err error) bool { return err == nil })
}

func (r *Remote) start(ctx context.Context, c Coordinator, job *Job) (err error) {
	r.srun, err = startWatched(c.Self, slices.Concat(
		[]string{"srun", "--nodes=1", "--ntasks=1", "--nodelist=" + r.Name, "--job-name=ctestrun"},
		[]string{"--overlap", "--cpu-bind=none", "--mpi=none", "--export=ALL"},
		job.devices[r.Name].stepOptions(),
		[]string{c.Self, WorkerCommand, "--share=" + c.GPUs.Share, "--count=" + strconv.FormatBool(c.GPUs.Count)},
	), job.env.With(launch.DevicesVariable+"="+job.commonDevices()), &r.said)
	if err != nil {
		return err
	}
	r.open, r.hangUp = context.WithCancel(context.Background())
	r.link = newLink(r.open, r.srun.output, r.srun.input)
	if err := r.greet(ctx, c.Version); err != nil {
		r.Close()
		return r.explain(err)
	}
	r.Memory = memory.WithinJob(r.Memory, job.asked.Get, r.CPUs)
	go r.link.keepBeating(r.open) //nolint:errcheck // a broken link shows in the reports
	go r.sendOrders()
	go r.relayReports(c, job)
	return nil
}

func (r *Remote) greet(ctx context.Context, version string) error {
	m, err := r.link.receive(ctx, startBeats)
	switch hello := m.Greeting; {
	case err != nil:
		return err
	case hello == nil:
		return errOtherFormat
	case hello.Version != version:
		return fmt.Errorf("it has ctestrun %s, and this is %s", hello.Version, version)
	case hello.Failure != "":
		return &fault.Error{Exit: hello.Exit, Err: errors.New(hello.Failure)}
	default:
		r.CPUs, r.Memory, r.GPUs, r.lag = hello.CPUs, hello.Memory, hello.GPUs, time.Since(hello.Clock)
		return r.link.send(message{}) // from here on the watchdog gives the worker time to leave
	}
}

// explain puts srun's last words to the end of its output.
func (r *Remote) explain(err error) error {
	if errors.Is(err, io.EOF) {
		return errors.New(r.said.after("its step ended"))
	}
	return err
}

// Send queues an order, and never waits.
func (r *Remote) Send(order node.Order) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.orders = append(r.orders, order)
	select {
	case r.ordered <- struct{}{}:
	default:
	}
}

func (r *Remote) sendOrders() {
	for {
		select {
		case <-r.open.Done():
			return
		case <-r.ordered:
		}
		r.mu.Lock()
		orders := r.orders
		r.orders = nil
		r.mu.Unlock()
		for _, order := range orders {
			if r.link.send(message{Order: r.forNode(order)}) != nil {
				_ = r.srun.input.Close() // the worker leaves, and so the node is lost
				return
			}
		}
	}
}

// forNode puts an order in terms of the node's own clock and environment.
func (r *Remote) forNode(order node.Order) *node.Order {
	if order.Work != nil {
		order.Work = new(*order.Work)
		job := &order.Work.Job
		job.Env = environ.List(os.Environ()).ChangesTo(job.Env)
		job.Deadline = shifted(job.Deadline, clockSlack-r.lag)
	}
	return &order
}

// fromNode puts a report in terms of our clock.
func (r *Remote) fromNode(report node.Report) node.Report {
	if report.Attempt != nil {
		report.Attempt.Start = shifted(report.Attempt.Start, r.lag)
	}
	for _, c := range report.Cases {
		for i := range c.Attempts {
			c.Attempts[i].Start = shifted(c.Attempts[i].Start, r.lag)
		}
	}
	return report
}

func shifted(t time.Time, by time.Duration) time.Time {
	if t.IsZero() {
		return time.Time{}
	}
	return t.Add(by)
}

func (r *Remote) relayReports(c Coordinator, job *Job) {
	deliver := func(report node.Report) {
		report.Node = r.Name
		select {
		case c.Reports <- report:
		case <-r.open.Done():
		}
	}
	var err error
	for err == nil {
		var m message
		switch m, err = r.link.receive(r.open, silentBeats); {
		case m.Report != nil:
			deliver(r.fromNode(*m.Report))
		case m.Signal != 0 && job.isOver(r.open):
			c.Cancelled(result.Stop{Signal: m.Signal})
		case m.Signal != 0:
			err = result.Stop{Signal: m.Signal}
		}
	}
	if r.open.Err() != nil {
		return
	}
	_ = r.srun.input.Close() // a worker that can still hear us ends its tests
	time.Sleep(signalSpread) // within the job we are about to be signalled too, and srun is about to say why it ended
	deliver(node.Report{Kind: node.Lost, Text: r.explain(err).Error()})
	r.Close()
}

// Close ends the worker and its step. It may be called more than once.
func (r *Remote) Close() {
	r.hangUp()
	r.srun.end()
}
