package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"ctestrun/internal/console"
	"ctestrun/internal/gpu"
	"ctestrun/internal/history"
	"ctestrun/internal/record"
	"ctestrun/internal/result"
	"ctestrun/internal/runner"
	"ctestrun/internal/steps"
)

func newRunCommand() *cobra.Command {
	return withRunFlags(&cobra.Command{
		Use:   "run [SUITE...] [flags] [-- CTEST-ARGS]",
		Short: "Run the tests (the default command)",
		Long: `Run a CMake project's tests through ctest: under one deadline, with a serial retry
of what failed in parallel, into one JUnit report, and leaving no process behind.`,
		Example: `  ctestrun --test-dir build
  ctestrun --test-dir build -j 8 --deadline 45m --model gpt,llama --output-junit results.xml
  ctestrun --test-dir build --rerun-failed`,
		RunE: withSession(loadSettings, func(s *session) error {
			switch {
			case s.ListPresets:
				return s.listPresets()
			case s.ShowOnly != "" || s.PrintLabels:
				return s.showOnly()
			case s.DryRun:
				return s.dryRun()
			}
			return s.run()
		}),
	})
}

// run is one call of `ctestrun run`.
type run struct {
	*session
	runner   *runner.Runner
	machines machines
	// wrapUp ends when the grace after a stop is over.
	wrapUp context.Context

	mu       sync.Mutex // steps emit events from several goroutines
	record   result.Run
	console  *console.Console
	journals []treeJournal

	reports   *runReports
	histories map[string]*history.History // by path, as they were before the run
	logs      map[string]*treeLogs        // by test directory
	noticed   map[string]bool
	empty     emptiness
	scope     record.Scope
}

func (s *session) run() error {
	if err := gpu.Check(s.GPUs, !s.Slurm); err != nil {
		return err
	}
	choosers, err := s.choosers()
	if err != nil {
		return err
	}
	graph, stepOptions, err := s.stepGraph(choosers)
	if err != nil {
		return err
	}
	r := &run{session: s, histories: map[string]*history.History{}, logs: map[string]*treeLogs{}, noticed: map[string]bool{}}
	r.scope = record.Scope{Whole: map[string]bool{}, Vanished: map[string]bool{}}
	r.runner = &runner.Runner{Emit: r.emit, Record: &r.record, Grace: s.Grace, Hurry: s.hurry, Verbose: s.Verbose}
	var release context.CancelFunc
	r.wrapUp, release = runner.Graceful(s.stop, s.hurry, s.Grace)
	defer release()
	defer r.machines.releaseContexts()

	began := s.facts()
	if r.reports, err = s.claimReports(began); err != nil {
		return err
	}
	defer r.reports.release()
	closeConsole, err := r.openConsole()
	if err != nil {
		return err
	}
	defer closeConsole()
	nameTrees(r.console, r.Suites)
	r.openJournals()
	r.emit(result.Event{Kind: result.Began, Run: began})
	err = r.carryOut(choosers, graph, stepOptions)
	if isUsage(err) {
		r.closeJournals()
		return err
	}
	r.fail(r.stop, err)
	return exitWith(r.finish(), nil)
}

func (s *session) choosers() (choosers []chooser, err error) {
	choosers = make([]chooser, len(s.Suites))
	for i := range choosers {
		if choosers[i], err = s.chooser(&s.Suites[i]); err != nil {
			return nil, err
		}
	}
	return choosers, nil
}

// facts is what is known about the run before it begins.
func (s *session) facts() *result.Run {
	began := &result.Run{Start: s.start, TestDir: s.Suites[0].TestDir, Rerun: s.Rerun, Policy: s.Policy}
	began.Origin.RerunFailed = s.RerunFailed
	for _, suite := range s.Suites {
		began.Origin.Builds = append(began.Origin.Builds, result.Build{Suite: suite.Name, Tree: suite.TestDir, Config: suite.Options.BuildConfig})
	}
	began.Host, _ = os.Hostname() // a report does without one
	began.Deadline, _ = s.stop.Deadline()
	return began
}

func (r *run) openConsole() (closeConsole func(), err error) {
	options := console.Options{Verbose: r.Verbose, Quiet: r.Quiet, OutputOnFailure: r.OutputOnFailure, Color: r.Color}
	var log *os.File
	if r.OutputLog != "" {
		if err = os.MkdirAll(filepath.Dir(r.OutputLog), 0o777); err == nil {
			log, err = os.Create(r.OutputLog)
		}
		if err != nil {
			return nil, fmt.Errorf("--output-log: %w", err)
		}
		options.Log = log
	}
	r.console = console.New(os.Stdout, options)
	return func() {
		// Even after the grace, a reader that keeps up gets the summary.
		last, release := runner.Graceful(r.wrapUp, context.Background(), 250*time.Millisecond)
		defer release()
		r.console.Close(last)
		_ = log.Close() // it may be nil
	}, nil
}

func (r *run) emit(event result.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	event.Time = time.Now()
	r.record.Apply(event)
	r.console.Event(event)
	for _, journal := range r.journals {
		journal.Add(event)
	}
}

// notice says something once.
func (r *run) notice(text string) {
	if text != "" && !r.noticed[text] {
		r.noticed[text] = true
		r.emit(result.Event{Kind: result.Notice, Text: text})
	}
}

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
	if err := r.findNodes(); err != nil && !r.runner.NoteStop(r.stop) {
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
		done = graph.Run(r.stop, options)
	}
	prepared := func(c chooser) bool {
		_, failedStep := done.For(c.suite.Needs)
		return failedStep == ""
	}
	if slices.ContainsFunc(choosers, prepared) {
		if err := r.startWorkers(); err != nil && !r.runner.NoteStop(r.stop) {
			return err
		}
	}
	planned := 0
	for _, c := range choosers {
		if r.runSuite(c, done) {
			planned++
		}
	}
	for _, logs := range r.logs {
		logs.dir.Remove()
	}
	if planned == len(choosers) {
		for _, note := range r.empty.idleChecks() {
			r.notice(note)
		}
		for _, reason := range r.empty.explain(r.RerunFailed) {
			r.emit(result.Event{Kind: result.NoneSelected, Text: reason})
		}
	}
	return nil
}

// finish ends what is left, writes every report, and returns the exit code.
func (r *run) finish() int {
	if left := r.keeper.Sweep(r.runner.SweepGrace()); len(left) > 0 {
		r.emit(result.Event{Kind: result.Swept, Leftovers: left})
	}
	if len(r.record.Shards) == 0 && !r.RerunFailed && r.Shard.Count > 0 {
		r.emit(result.Event{Kind: result.Planned, Shard: r.unplannedShard()})
	}
	r.updateBacklogs()
	r.emit(result.Event{Kind: result.Ended})
	var closing console.Closing
	var learning sync.WaitGroup
	var warnings []string
	learning.Go(func() { closing.Starved, warnings = r.learn() })
	written, err := r.reports.write(&r.record)
	learning.Wait()
	closing.Reports = written
	r.fail(r.stop, err)
	for _, warning := range append(warnings, r.reports.detours()...) {
		r.notice(warning)
	}
	r.closeJournals()
	r.console.Summary(&r.record, closing)
	return r.record.Verdict().Exit
}
