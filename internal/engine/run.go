package engine

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"ctestrun/internal/config"
	"ctestrun/internal/engine/runner"
	"ctestrun/internal/engine/steps"
	"ctestrun/internal/node/gpu"
	"ctestrun/internal/plan"
	"ctestrun/internal/report"
	"ctestrun/internal/report/history"
	"ctestrun/internal/report/record"
	"ctestrun/internal/result"
)

// Outcome is what a run leaves.
type Outcome struct {
	Run *result.Run
	// Reports are the paths that were written.
	Reports []string
	Starved []history.Starvation
	Lacks   result.Lacks
	// Advice names a flag that would make the run much faster.
	Advice string
	// Patience ends when a stop leaves no more time to wait for a reader.
	Patience context.Context
}

// run is a call that starts tests.
type run struct {
	*call
	runner   *runner.Runner
	machines machines
	// wrapUp ends when the grace after a stop is over.
	wrapUp context.Context

	mu       sync.Mutex // steps emit events from several goroutines
	record   result.Run
	watch    func(result.Event)
	journals []treeJournal
	noticed  map[string]bool

	reports   *report.Set
	histories map[string]*history.History // by path, as they were before the run
	logs      map[string]*treeLogs        // by test directory
	empty     emptiness
	scope     record.Scope
	lacks     result.Lacks
	advice    string
	// running is the suite whose tests run, and first the index of its first in the record.
	running *Selection
	first   int
	plans   []*plan.Plan
}

func (c *call) newRun(watch func(result.Event)) *run {
	r := &run{call: c, watch: watch, histories: map[string]*history.History{}, logs: map[string]*treeLogs{}, noticed: map[string]bool{}}
	r.scope = record.Scope{Whole: map[string]bool{}, Vanished: map[string][]string{}}
	r.runner = &runner.Runner{Emit: r.emit, Record: &r.record, Grace: c.Grace, Hurry: c.Hurry, Verbose: c.Verbose}
	r.wrapUp = c.own(runner.Graceful(c.Stop, c.Hurry, c.Grace))
	return r
}

// Run runs the tests, and tells watch of each event. finish gets the outcome while the reports are still the run's own.
// An error means that nothing ran.
func (e Engine) Run(settings *config.Settings, watch func(result.Event), finish func(Outcome)) error {
	c := e.begin(settings)
	defer c.end()
	if err := cmp.Or(c.MissingWrapper, gpu.Check(c.GPUs, !c.Slurm)); err != nil {
		return err
	}
	choosers, err := c.choosers()
	if err != nil {
		return err
	}
	graph, stepOptions, err := c.stepGraph(choosers)
	if err != nil {
		return err
	}
	r, began := c.newRun(watch), c.facts()
	if err := r.claimReports(*began); err != nil {
		return err
	}
	r.openJournals()
	r.emit(result.Event{Kind: result.Began, Run: began})
	if err = r.carryOut(choosers, graph, stepOptions); isUsage(err) {
		r.closeJournals()
		return err
	}
	r.fail(r.Stop, err)
	r.noteLateEdit()
	outcome := r.finish()
	r.watching.learn(r)
	finish(outcome)
	return nil
}

// facts is what is known about the run before it begins.
func (c *call) facts() *result.Run {
	began := &result.Run{Start: c.start, TestDir: c.Suites[0].TestDir, Rerun: c.Rerun, Policy: c.Policy}
	began.Origin.RerunFailed = c.RerunFailed
	for _, suite := range c.Suites {
		began.Origin.Builds = append(began.Origin.Builds, result.Build{Suite: suite.Name, Tree: suite.TestDir, Config: suite.Options.BuildConfig})
	}
	began.Host, _ = os.Hostname() // a report does without one
	began.Deadline, _ = c.Stop.Deadline()
	return began
}

func (r *run) claimReports(unfinished result.Run) error {
	r.reports = report.NewSet(map[string]string{report.HTML: r.HTML, report.Trace: r.Trace, report.JSON: r.JSON}, r.JUnitStrict)
	r.undo = append(r.undo, r.reports.Release)
	for i := range r.Suites {
		if suite := &r.Suites[i]; !r.bare(suite) || wantedWithoutTests(suite) {
			r.reports.AddSuite(suite.JUnit, suite.JUnitChosen, suite.Name, suite.Parallel)
		}
	}
	unfinished.Unfinished = true
	if shard := r.unplannedShard(); shard != nil {
		unfinished.Shards = []result.Shard{*shard}
	}
	return r.reports.Claim(&unfinished)
}

// wantedWithoutTests reports whether a report is due although its test directory is no build tree.
func wantedWithoutTests(suite *config.Suite) bool {
	_, noOlder := os.Stat(suite.JUnit)
	_, noDir := os.Stat(suite.TestDir)
	inside := strings.HasPrefix(suite.JUnit, suite.TestDir+string(filepath.Separator))
	return noOlder == nil || !inside || noDir == nil && suite.JUnitChosen
}

// unplannedShard marks the report of a shard that ends before it has a plan, so that a rerun of the shard can replace it.
func (r *run) unplannedShard() *result.Shard {
	if len(r.record.Shards) > 0 || r.RerunFailed || r.Shard.Count == 0 {
		return nil
	}
	return &result.Shard{Index: r.Shard.Index, Count: r.Shard.Count}
}

func (r *run) emit(event result.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if event.Kind == result.Notice {
		if event.Text == "" || r.noticed[event.Text] {
			return
		}
		r.noticed[event.Text] = true
	}
	event.Time = time.Now()
	if event.Kind == result.TestStarted && r.Verbose || event.Kind == result.TestFinished && (event.Attempt.Status == result.Failed || event.Attempt.Status == result.CutOff) {
		// A case that a command has reported is not in the plan.
		if test := event.Test - r.first; r.running != nil && test < len(r.running.Plan.Tests) {
			event.Launch = r.running.Launch(test, r.Borrowed)
		}
	}
	r.record.Apply(event)
	r.watch(event)
	for _, journal := range r.journals {
		journal.Add(event)
	}
}

// notice says something once.
func (r *run) notice(text string) { r.emit(result.Event{Kind: result.Notice, Text: text}) }

// fail records an error, unless it is only the stop that cut some work short.
func (r *run) fail(ctx context.Context, err error) {
	_, isStop := errors.AsType[result.Stop](err)
	if err == nil || isStop && r.runner.NoteStop(ctx) {
		return
	}
	r.emit(result.Event{Kind: result.Problem, Text: err.Error()})
}

// carryOut runs the steps, and then each suite. It returns what kept it from having nodes.
func (r *run) carryOut(choosers []chooser, graph *steps.Graph, options steps.Options) error {
	defer r.machines.dismiss()
	// After a stop the suites are still listed, so that the report names their tests.
	if err := r.findNodes(); err != nil && !r.runner.NoteStop(r.Stop) {
		return err
	}
	if r.dropFutileNeeds() {
		var err error
		if graph, options, err = r.stepGraph(choosers); err != nil {
			return err
		}
	}
	var done steps.Results
	options.Emit = r.emit
	if r.SkipSteps {
		done = graph.Recall(options)
	} else {
		done = graph.Run(r.Stop, options)
	}
	if r.build(choosers, done); r.Outdated() {
		return nil // the next round is not to wait for a listing
	}
	if slices.ContainsFunc(choosers, func(c chooser) bool { return c.failedStep(done) == "" }) {
		if err := r.startWorkers(); err != nil && !r.runner.NoteStop(r.Stop) {
			return err
		}
	}
	planned := 0
	for _, c := range choosers {
		if r.runSuite(c, done) {
			planned++
		}
	}
	if planned == len(choosers) {
		for _, note := range r.empty.notes() {
			r.notice(note)
		}
		for _, reason := range r.empty.explain(r.RerunFailed) {
			r.emit(result.Event{Kind: result.NoneSelected, Text: reason})
		}
	}
	return nil
}

// finish ends what is left, and writes every report.
func (r *run) finish() Outcome {
	if left := r.Keeper.Sweep(r.runner.SweepGrace()); len(left) > 0 {
		r.emit(result.Event{Kind: result.Swept, Leftovers: left})
	}
	if shard := r.unplannedShard(); shard != nil {
		r.emit(result.Event{Kind: result.Planned, Shard: shard})
	}
	r.updateBacklogs()
	r.emit(result.Event{Kind: result.Ended})
	outcome := Outcome{Run: &r.record, Lacks: r.lacks, Advice: r.advice}
	var learning sync.WaitGroup
	var warnings, unsaved []string
	learning.Go(func() { unsaved = r.saveCache() })
	learning.Go(func() { outcome.Starved, warnings = r.learn() })
	written, err := r.reports.Write(&r.record, true)
	learning.Wait()
	r.prescribe(outcome.Starved)
	outcome.Reports = written
	r.fail(r.Stop, err)
	for _, warning := range slices.Concat(warnings, unsaved, r.reports.Detours()) {
		r.notice(warning)
	}
	r.closeJournals()
	// Even after the grace, a reader that keeps up gets the summary.
	outcome.Patience = r.own(runner.Graceful(r.wrapUp, context.Background(), 250*time.Millisecond))
	return outcome
}
