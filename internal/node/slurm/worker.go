package slurm

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"runtime"
	"strconv"
	"syscall"
	"time"

	"ctestrun/internal/disk/scratch"
	"ctestrun/internal/node"
	"ctestrun/internal/node/gpu"
	"ctestrun/internal/node/memory"
	"ctestrun/internal/proc"
	"ctestrun/internal/proc/environ"
	"ctestrun/internal/result/fault"
)

// WorkerCommand is the hidden subcommand that calls Worker.Serve.
const WorkerCommand = "__worker"

// Worker is the one step that a run has on a node.
type Worker struct {
	Keeper        *proc.Keeper
	Self, Version string
	GPUs          gpu.Request
}

// Serve carries out orders until the coordinator is done or gone, and leaves no process behind.
// It only reports a signal, since the fixtures of a cancelled job are still to be cleaned up.
func (w Worker) Serve(stop context.Context, in io.Reader, out io.Writer) error {
	box := newOutbox()
	signal.Notify(box.signals, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
	ctx, end := context.WithCancelCause(context.WithoutCancel(stop))
	defer end(nil)
	coordinator := newLink(ctx, in, out)
	here := memory.Here()
	hello := greeting{Version: w.Version, CPUs: allocatedCPUs(), Memory: here.Room()}
	private, err := scratch.New("")
	if err == nil {
		defer private.Remove()
		hello.GPUs, err = gpu.Find(stop, w.GPUs)
	}
	hello.Clock = time.Now()
	if err = cmp.Or(err, context.Cause(stop)); err != nil {
		hello.Failure, hello.Exit = err.Error(), fault.ExitCode(err)
	}
	if err := coordinator.send(message{Greeting: &hello}); err != nil || hello.Failure != "" {
		return err
	}

	go func() { end(coordinator.keepBeating(ctx)) }()
	go func() { end(box.forward(ctx, coordinator)) }()
	err = obey(ctx, coordinator, box, &node.Local{Keeper: w.Keeper, Self: w.Self, Scratch: private.Path, Reports: box.reports, Memory: here})
	end(err) // what the sweep does to a test is not its result
	w.Keeper.Sweep(0)
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func allocatedCPUs() int {
	cpus, _ := strconv.Atoi(os.Getenv("SLURM_CPUS_ON_NODE"))
	return cmp.Or(cpus, runtime.GOMAXPROCS(0))
}

func obey(ctx context.Context, coordinator *link, box *outbox, local *node.Local) error {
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
			work.Job.Env = environ.List(base).With(work.Job.Env...)
			box.begin(m.Order.Job)
		}
		local.Send(*m.Order)
	}
}
