// Package runner carries out a plan: the parallel pass, the serial retries,
// and the fixture cleanups that a stop would otherwise leave out.
package runner

import (
	"context"
	"errors"
	"slices"
	"time"

	"ctestrun/internal/cache"
	"ctestrun/internal/ctest"
	"ctestrun/internal/engine/sched"
	"ctestrun/internal/node"
	"ctestrun/internal/node/gpu"
	"ctestrun/internal/plan"
	"ctestrun/internal/result"
)

// Node is a machine that runs jobs.
type Node struct {
	Name string // empty unless the run spans machines
	CPUs int
	// Memory tells what tests may use from now on, or 0.
	Memory func() result.Bytes
	// MostJobs bounds its parallel level, unless it is 0.
	MostJobs int
	GPUs     gpu.Pool
	// Send must not wait for a report to be read.
	Send func(node.Order)

	lost bool
}

// Runner runs one suite after another. One goroutine owns it, and all state of the run.
type Runner struct {
	Nodes   []*Node
	Reports <-chan node.Report
	// Emit must fold each event into Record before it returns.
	Emit   func(result.Event)
	Record *result.Run
	// Grace is the time for cleanup after a stop, which the end of Hurry cuts short.
	Grace   time.Duration
	Hurry   context.Context
	Verbose bool

	lastJob int
	kept    int // bytes of output in Record
	// toldOfMemory is set once the run has said that tests wait for it.
	toldOfMemory bool
}

// Files are the folders in which a suite's jobs may leave things. Without Logs no log is kept, and without Artifacts none of those.
type Files struct {
	Logs, Artifacts string
	Cache           *cache.Suite // nil unless the plan has been prepared for it
}

// suite is the running of one plan.
type suite struct {
	*Runner
	plan  *plan.Plan
	files Files
	// stop ends with a result.Stop as its cause, and wrapUp when the grace after that is over.
	stop, wrapUp context.Context

	first int // the index of the plan's first test in Record
	cases map[caseKey]int
	// generated holds for a node the resource spec that a test has made there.
	generated map[*Node]ctest.Resources
	logs      []string
	passes    int
	broken    bool
	// entryFailed is set once a split entry has a failure of its own that no rule allows.
	entryFailed bool
}

// Run accounts for every test of the plan, and returns the parts of LastTest.log in order.
func (r *Runner) Run(ctx context.Context, p *plan.Plan, files Files) (logs []string) {
	// The last tenth of the grace is for the sweep and the reports.
	wrapUp, release := Graceful(ctx, r.Hurry, r.Grace*9/10)
	defer release()
	s := r.newSuite(ctx, wrapUp, p, files)
	s.announce()
	runnable := p.Runnable()
	for todo, waiting := runnable, len(runnable); len(todo) > 0 && !s.stopped(); {
		s.runPass(todo, 0)
		for retry := 1; !s.broken; retry++ {
			due := s.worthRetrying(s.due(runnable, retry))
			if len(due) == 0 || s.stopped() {
				break
			}
			r.Sweep()
			s.runPass(due, retry)
		}
		// --stop-on-failure holds tests back, and they are due if the failure was a flaky one.
		// A round that reached none of them would only repeat itself.
		todo = s.untried(runnable)
		if len(todo) == 0 || len(todo) == waiting || len(s.failed(runnable)) > 0 || s.entryFailed || s.broken {
			break
		}
		r.Sweep()
		waiting = len(todo)
	}
	s.closeAccounts(runnable)
	s.failSlowEntries(runnable)
	s.explainCrashes(runnable)
	return s.logs
}

func (r *Runner) newSuite(stop, wrapUp context.Context, p *plan.Plan, files Files) *suite {
	return &suite{
		Runner: r, plan: p, files: files, stop: stop, wrapUp: wrapUp, first: len(r.Record.Tests),
		cases: map[caseKey]int{}, generated: map[*Node]ctest.Resources{},
	}
}

// Graceful returns a context that ends a grace after ctx does, or at once when hurry does.
func Graceful(ctx, hurry context.Context, grace time.Duration) (context.Context, context.CancelFunc) {
	graceful, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	go func() {
		select {
		case <-ctx.Done():
		case <-graceful.Done():
			return
		}
		select {
		case <-time.After(grace):
		case <-hurry.Done():
		case <-graceful.Done():
		}
		cancel(context.Cause(ctx))
	}()
	return graceful, func() { cancel(nil) }
}

// NoteStop reports whether ctx has ended, and if so puts the cause on record.
// It is to be called only where the stop keeps some work from being done.
func (r *Runner) NoteStop(ctx context.Context) bool {
	if deadline, set := ctx.Deadline(); set && !time.Now().Before(deadline) {
		<-ctx.Done() // its timer is about to fire
	}
	stop, stopped := errors.AsType[result.Stop](context.Cause(ctx))
	if stopped && r.Record.Stop != stop {
		r.Emit(result.Event{Kind: result.Stopping, Stop: stop})
	}
	return stopped
}

func (s *suite) stopped() bool { return s.NoteStop(s.stop) }

func (s *suite) record(test int) *result.Test { return &s.Record.Tests[s.first+test] }

func (s *suite) tried(test int) bool {
	return slices.ContainsFunc(s.record(test).Attempts, func(a result.Attempt) bool { return !a.Tentative() })
}

func (s *suite) failed(among []int) []int {
	return slices.DeleteFunc(slices.Clone(among), func(test int) bool {
		return !s.tried(test) || s.record(test).Outcome().Acceptable()
	})
}

// due lists the failed tests that are to have this retry, and those that their failure kept from starting.
func (s *suite) due(among []int, retry int) []int {
	spent := func(test int) bool { return s.plan.Rules[test].Retries < retry }
	failed := s.failed(among)
	due := slices.DeleteFunc(slices.Clone(failed), spent)
	if len(due) == 0 || len(due) == len(failed) {
		return due
	}
	waiting := plan.NewNeeds(s.plan.Tests, among).Needing(due)
	return slices.DeleteFunc(failed, func(test int) bool {
		_, waits := waiting[test]
		return spent(test) && (!waits || s.record(test).Outcome().Status != result.NotStarted)
	})
}

func (s *suite) untried(among []int) []int {
	return slices.DeleteFunc(slices.Clone(among), s.tried)
}

// runPass runs the wanted tests with all that they need, and then the cleanups that it ended too early for.
func (s *suite) runPass(wanted []int, retry int) {
	tests, needs := s.plan.Runnable(), (*plan.Needs)(nil)
	if len(wanted) < len(tests) || retry > 0 {
		needs = plan.NewNeeds(s.plan.Tests, tests)
		tests = needs.Of(wanted, retry > 0)
	}
	p := s.newPass(sched.Pass{Tests: tests, Batch: retry == 0, Cache: s.files.Cache != nil && s.passes == 0}, retry, false)
	s.passes++
	s.Emit(result.Event{Kind: result.PassBegan, Text: s.plan.Suite, Retry: retry, Count: len(tests), Parallel: p.sched.Level()})
	p.run(s.stop)
	if owed := p.cleanupsOwed(tests); len(owed.Tests) > 0 && s.wrapUp.Err() == nil {
		s.newPass(owed, retry, true).run(s.wrapUp)
	}
	if retry > 0 {
		p.mootUnfair(needs, wanted)
	}
	switch {
	case len(p.dropped) == 0 || p.halted || s.stopped():
	case slices.ContainsFunc(s.Nodes, func(n *Node) bool { return !n.lost }):
		s.runPass(p.dropped, retry)
	default:
		s.problem(noNodeLeft)
	}
}

// sender is the place in Nodes of the node that a report came from.
func (r *Runner) sender(report node.Report) int {
	return slices.IndexFunc(r.Nodes, func(n *Node) bool { return n.Name == report.Node })
}

func (r *Runner) giveUp(n *Node, why string) {
	n.lost = true
	r.Emit(result.Event{Kind: result.Notice, Text: "lost node " + n.Name + ": " + why})
}

// SweepGrace is the time that a leftover process gets between SIGTERM and SIGKILL.
func (r *Runner) SweepGrace() time.Duration {
	if r.Hurry.Err() != nil {
		return 0
	}
	return min(r.Grace/10, time.Second)
}

// Sweep ends what tests have left running on any node.
func (r *Runner) Sweep() {
	waiting := map[string]bool{}
	for _, n := range r.Nodes {
		if !n.lost {
			n.Send(node.Order{Kind: node.Sweep, Grace: r.SweepGrace()})
			waiting[n.Name] = true
		}
	}
	for patience := time.After(r.SweepGrace() + unresponsive); len(waiting) > 0; {
		select {
		case report := <-r.Reports:
			if report.Kind == node.Swept || report.Kind == node.Lost {
				delete(waiting, report.Node)
			}
			if report.Kind == node.Lost {
				r.giveUp(r.Nodes[r.sender(report)], report.Text)
			}
			r.noteLeftovers(report)
		case <-patience:
			return
		}
	}
}

func (r *Runner) noteLeftovers(report node.Report) {
	for i := range report.Leftovers {
		report.Leftovers[i].Node = report.Node
	}
	if len(report.Leftovers) > 0 {
		r.Emit(result.Event{Kind: result.Swept, Leftovers: report.Leftovers})
	}
}
