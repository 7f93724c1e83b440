package slurm

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"ctestrun/internal/fault"
	"ctestrun/internal/gpu"
	"ctestrun/internal/node"
	"ctestrun/internal/proc"
	"ctestrun/internal/result"
)

const (
	// startBeats allows for a site's prolog and a slow file system.
	startBeats = 120
	// leaveTime is how long a worker gets to tidy up, and then srun to end its step.
	leaveTime = 2 * time.Second
	// clockSlack keeps ctest's own stop time, which is only a backstop, from coming early.
	clockSlack = time.Second
)

// Coordinator is what a run offers its workers.
type Coordinator struct {
	Worker
	Scratch string // a private folder
	Reports chan<- node.Report
	// Cancelled is called when Slurm ends the job, before any node is reported lost for that.
	Cancelled func(result.Stop)
}

// Remote is a worker, as the coordinator sees it.
type Remote struct {
	Name string
	CPUs int
	GPUs gpu.Pool

	srun       *proc.Process
	input      *os.File
	output     *os.File
	complaints string // the file that holds srun's standard error
	link       *link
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
			r := &Remote{Name: name, complaints: filepath.Join(c.Scratch, "srun"+strconv.Itoa(i)), ordered: make(chan struct{}, 1)}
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

func (r *Remote) start(ctx context.Context, c Coordinator, job *Job) error {
	if err := r.launch(c, job); err != nil {
		return err
	}
	r.open, r.hangUp = context.WithCancel(context.Background())
	r.link = newLink(r.open, r.output, r.input)
	go r.link.keepBeating(r.open) //nolint:errcheck // a broken link shows on its other side
	if err := r.greet(ctx, c.Version); err != nil {
		r.Close()
		return err
	}
	go r.sendOrders()
	go r.relayReports(c, job)
	return nil
}

func (r *Remote) launch(c Coordinator, job *Job) (err error) {
	spec := proc.Spec{Env: job.env, Argv: []string{
		"srun", "--nodes=1", "--ntasks=1", "--nodelist=" + r.Name, "--job-name=ctestrun",
		"--overlap", "--cpu-bind=none", "--mpi=none", "--export=ALL",
		c.Self, WorkerCommand, "--share=" + c.GPUs.Share, "--count=" + strconv.FormatBool(c.GPUs.Count),
	}}
	var errs [3]error
	spec.Stdin, r.input, errs[0] = os.Pipe()
	r.output, spec.Stdout, errs[1] = os.Pipe()
	spec.Stderr, errs[2] = os.Create(r.complaints)
	defer spec.Stdin.Close()
	defer spec.Stdout.Close()
	defer spec.Stderr.Close()
	if err = errors.Join(errs[:]...); err == nil {
		r.srun, err = c.Keeper.Start(spec)
	}
	if err != nil {
		_, _ = r.input.Close(), r.output.Close()
	}
	return err
}

func (r *Remote) greet(ctx context.Context, version string) error {
	m, err := r.link.receive(ctx, startBeats)
	switch hello := m.Greeting; {
	case err != nil:
		return r.explain(err)
	case hello == nil:
		return errOtherFormat
	case hello.Version != version:
		return fmt.Errorf("it has ctestrun %s, and this is %s", hello.Version, version)
	case hello.Failure != "":
		return &fault.Error{Exit: hello.Exit, Err: errors.New(hello.Failure)}
	default:
		r.CPUs, r.GPUs, r.lag = hello.CPUs, hello.GPUs, time.Since(hello.Clock)
		return nil
	}
}

// explain adds srun's last words to the end of its output. Its exit code says nothing: it is 0 when the node fails.
func (r *Remote) explain(err error) error {
	if !errors.Is(err, io.EOF) {
		return err
	}
	said, _ := os.ReadFile(r.complaints) // without them the step has ended all the same
	lines := strings.Split(strings.TrimSpace(string(said)), "\n")
	return errors.New(strings.TrimSpace("its step ended\n" + strings.Join(lines[max(0, len(lines)-4):], "\n")))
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
				_ = r.input.Close() // the worker leaves, and so the node is lost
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
		job.Env = changes(os.Environ(), job.Env)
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
	m, err := r.link.receive(r.open, silentBeats)
	for ; m.Report != nil; m, err = r.link.receive(r.open, silentBeats) {
		deliver(r.fromNode(*m.Report))
	}
	if r.open.Err() != nil {
		return
	}
	if err == nil {
		err = result.Stop{Signal: m.Signal}
	}
	_ = r.input.Close() // a worker that can still hear us ends its tests
	asking, release := context.WithTimeout(r.open, leaveTime)
	defer release()
	if state, err := job.state(asking); err == nil && !state.running {
		c.Cancelled(result.Stop{Signal: int(syscall.SIGTERM)})
	}
	deliver(node.Report{Kind: node.Lost, Text: r.explain(err).Error()})
	r.Close()
}

// Close ends the worker and its step. It may be called more than once.
func (r *Remote) Close() {
	r.hangUp()
	_ = r.input.Close()
	select {
	case <-r.srun.Done():
	case <-time.After(leaveTime):
		r.srun.End(context.Background(), leaveTime)
	}
	_ = r.output.Close()
}
