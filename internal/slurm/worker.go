package slurm

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"runtime"
	"strconv"
	"time"

	"ctestrun/internal/fault"
	"ctestrun/internal/gpu"
	"ctestrun/internal/node"
	"ctestrun/internal/proc"
	"ctestrun/internal/result"
	"ctestrun/internal/scratch"
)

// WorkerCommand is the hidden subcommand that calls Worker.Serve.
const WorkerCommand = "__worker"

// signalSpread covers the time that Slurm takes to signal every process of a job,
// which may be the tests first. What a test does about that signal is not its result.
const signalSpread = 150 * time.Millisecond

// Worker is the one step that a run has on a node.
type Worker struct {
	Keeper        *proc.Keeper
	Self, Version string
	GPUs          gpu.Request
}

// Serve carries out orders until the coordinator is done or gone, or a signal
// ends stop. It leaves no process behind.
func (w Worker) Serve(stop context.Context, in io.Reader, out io.Writer) error {
	ctx, end := context.WithCancelCause(stop)
	defer end(nil)
	coordinator := newLink(ctx, in, out)
	hello := greeting{Version: w.Version, CPUs: allocatedCPUs()}
	private, err := scratch.New("")
	if err == nil {
		defer private.Remove()
		hello.GPUs, err = gpu.Find(ctx, w.GPUs)
	}
	hello.Clock = time.Now()
	if err != nil {
		hello.Failure, hello.Exit = err.Error(), fault.ExitCode(err)
	}
	if err := coordinator.send(message{Greeting: &hello}); err != nil || hello.Failure != "" {
		return err
	}

	reports := make(chan node.Report, 1024)
	go func() { end(coordinator.keepBeating(ctx)) }()
	go func() { end(forward(ctx, reports, coordinator)) }()
	err = obey(ctx, coordinator, &node.Local{Keeper: w.Keeper, Self: w.Self, Scratch: private.Path, Reports: reports})
	end(err) // what the sweep does to a test is not its result
	w.Keeper.Sweep(0)
	if signal, ok := errors.AsType[result.Stop](err); ok {
		return coordinator.send(message{Signal: signal.Signal})
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func allocatedCPUs() int {
	cpus, _ := strconv.Atoi(os.Getenv("SLURM_CPUS_ON_NODE"))
	return cmp.Or(cpus, runtime.GOMAXPROCS(0))
}

func obey(ctx context.Context, coordinator *link, local *node.Local) error {
	host, _ := os.Hostname() // a nameless host is a host too
	base := testEnv(os.Environ(), host)
	for {
		m, err := coordinator.receive(ctx, silentBeats)
		if err != nil {
			return err
		}
		if m.Order == nil {
			continue
		}
		if work := m.Order.Work; work != nil {
			work.Job.Env = changed(base, work.Job.Env)
		}
		local.Send(*m.Order)
	}
}

// forward sends reports on in their order, and each verdict only after signalSpread.
func forward(ctx context.Context, reports <-chan node.Report, coordinator *link) error {
	type held struct {
		node.Report
		due time.Time
	}
	waiting := make(chan held, 8*cap(reports))
	go func() {
		for report := range reports {
			h := held{Report: report}
			if report.Attempt != nil || report.Kind == node.Ended {
				h.due = time.Now().Add(signalSpread)
			}
			waiting <- h
		}
	}()
	for {
		h := <-waiting
		time.Sleep(time.Until(h.due))
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err := coordinator.send(message{Report: &h.Report}); err != nil {
			return err
		}
	}
}
