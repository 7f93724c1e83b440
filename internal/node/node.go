package node

import (
	"math"
	"os"
	"sync"
	"sync/atomic"

	"ctestrun/internal/cache/footprint"
	"ctestrun/internal/cases"
	"ctestrun/internal/node/memory"
	"ctestrun/internal/proc"
	"ctestrun/internal/proc/stack"
)

// Local is this machine.
type Local struct {
	Keeper  *proc.Keeper
	Self    string // the path of ctestrun
	Scratch string // a private folder
	Reports chan<- Report
	Memory  *memory.Machine
	Files   *footprint.Files // for jobs that are traced

	jobs     sync.Map // of *job, by id
	programs cases.Programs
	stacks   stack.Reader
	// nextSurvey is when a job may next look for its orphans, in nanoseconds from 1970.
	nextSurvey atomic.Int64
}

// Send carries out an order. It never waits for a report to be read.
func (n *Local) Send(order Order) {
	switch order.Kind {
	case Run:
		j := newJob(n, order.Job, *order.Work)
		n.jobs.Store(order.Job, j)
		go func() {
			ended := Report{Kind: Ended}
			if err := j.run(); err != nil {
				ended.Text = err.Error()
			}
			n.jobs.Delete(order.Job)
			j.report(ended)
			_ = os.RemoveAll(j.path) // what stays goes with the scratch folder
		}()
	case Sweep:
		go func() { n.Reports <- Report{Kind: Swept, Leftovers: n.Keeper.SweepNew(order.Grace)} }()
	case Gauge:
		go func() { n.Reports <- Report{Kind: Gauged, Load: int(math.Ceil(loadAverage()))} }()
	default:
		if j, running := n.jobs.Load(order.Job); running {
			j.(*job).post(order)
		}
	}
}
