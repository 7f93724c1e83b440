package slurm

import (
	"cmp"
	"context"
	"os"
	"sync"
	"syscall"
	"time"

	"ctestrun/internal/node"
	"ctestrun/internal/result"
)

// signalSpread covers the time that Slurm takes to signal every process of a job,
// which may be the tests first. What a test does about that signal is not its result.
const signalSpread = 150 * time.Millisecond

// outbox passes a worker's reports on in their order. It holds each verdict
// for signalSpread, and voids those of the jobs that a signal may have reached.
type outbox struct {
	reports chan node.Report
	signals chan os.Signal

	mu sync.Mutex
	// jobs holds the signal that came while each was running, or 0.
	jobs map[int]int
}

type heldReport struct {
	node.Report
	due time.Time
}

func newOutbox() *outbox {
	return &outbox{reports: make(chan node.Report, 1024), signals: make(chan os.Signal, 1), jobs: map[int]int{}}
}

func (o *outbox) begin(job int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.jobs[job] = 0
}

func (o *outbox) forward(ctx context.Context, coordinator *link) (err error) {
	waiting := make(chan heldReport, 8*cap(o.reports))
	go func() {
		for report := range o.reports {
			// The node's slot need not lie idle while the verdicts are held.
			if report.Kind == node.Ended {
				_ = coordinator.send(message{Report: &node.Report{Kind: node.Vacated, Job: report.Job}}) // a broken link shows below
			}
			h := heldReport{Report: report}
			if report.Attempt != nil || report.Kind == node.Ended {
				h.due = time.Now().Add(signalSpread)
			}
			waiting <- h
		}
	}()
	for err == nil {
		select {
		case signal := <-o.signals:
			err = coordinator.send(o.signalled(signal))
		case h := <-waiting:
			time.Sleep(time.Until(h.due))
			if len(o.signals) > 0 {
				err = coordinator.send(o.signalled(<-o.signals))
			}
			if err = cmp.Or(err, context.Cause(ctx)); err == nil {
				err = coordinator.send(message{Report: o.checked(h.Report)})
			}
		}
	}
	return err
}

func (o *outbox) signalled(signal os.Signal) message {
	o.mu.Lock()
	defer o.mu.Unlock()
	number := int(signal.(syscall.Signal))
	for job := range o.jobs {
		o.jobs[job] = number
	}
	return message{Signal: number}
}

// checked takes from a report what a signal may have caused: a test's verdict, or the death of ctest.
func (o *outbox) checked(report node.Report) *node.Report {
	o.mu.Lock()
	defer o.mu.Unlock()
	signal := o.jobs[report.Job]
	if report.Kind == node.Ended {
		delete(o.jobs, report.Job)
	}
	switch a := report.Attempt; {
	case signal == 0:
	case report.Kind == node.Ended:
		report.Text = ""
	case a != nil && a.Kind != result.KindDisabled:
		a.Status, a.Kind, a.Message = result.CutOff, "CutOff", result.Stop{Signal: signal}.String()
		report.Cases = nil
	}
	return &report
}
