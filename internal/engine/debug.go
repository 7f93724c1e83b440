package engine

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"ctestrun/internal/config"
	"ctestrun/internal/engine/debugger"
	"ctestrun/internal/engine/runner"
	"ctestrun/internal/engine/steps"
	"ctestrun/internal/plan"
	"ctestrun/internal/proc"
	"ctestrun/internal/report/history"
	"ctestrun/internal/result"
	"ctestrun/internal/result/fault"
)

// Screen shows what goes on around a debugger.
type Screen interface {
	// Event tells of steps and fixtures. It waits while the terminal is lent.
	Event(result.Event)
	// Lend keeps off the terminal while use runs.
	Lend(use func())
}

// debugging is a run of one test, in which ctest starts a stand-in and we start the tool. It keeps no record.
type debugging struct {
	*run
	target Target
	tool   debugger.Tool
	screen Screen
	// test is the target's place in the plan.
	test int
}

// Debug runs a test under the tool, between its fixtures, and returns the tool's exit status.
func (e Engine) Debug(settings *config.Settings, target Target, tool debugger.Tool, screen Screen) (exit int, err error) {
	timeless := *settings
	timeless.Deadline, timeless.Slurm, timeless.RerunFailed = 0, false, false
	c := e.begin(&timeless)
	defer c.end()
	only, err := c.chooserOf(target)
	if err != nil {
		return 0, err
	}
	d := &debugging{target: target, tool: tool, screen: screen, test: -1}
	d.run = c.newRun(func(event result.Event) {
		// ctest's verdict on the stand-in says nothing about the test.
		if event.Kind != result.TestFinished || event.Test != d.test {
			screen.Event(event)
		}
	})
	d.emit(result.Event{Kind: result.Began, Run: c.facts()})
	exit, err = d.debug(only)
	c.Keeper.Sweep(d.runner.SweepGrace())
	return exit, cmp.Or(context.Cause(c.Stop), err)
}

func (d *debugging) debug(only chooser) (exit int, err error) {
	if err := d.findNodes(); err != nil {
		return 0, err
	}
	done, err := d.runSteps(&only)
	if err != nil {
		return 0, err
	}
	tree, err := d.reopen(d.Stop, only, stepEnv(only.suite, done))
	if err != nil {
		return 0, err
	}
	if err := d.hook(d.Stop, tree.Begin); err != nil {
		return 0, err
	}
	defer func() { d.fail(d.wrapUp, d.hook(d.wrapUp, tree.End)) }()
	sel, err := d.plan(d.Stop, only, tree, done, func() *history.History { return &history.History{} })
	if err != nil {
		return 0, err
	}
	d.Keeper.Spare()
	skipUnmet(sel, d.have(tree.Env()))
	var names []string
	for i := range sel.Plan.Tests {
		names = append(names, sel.Plan.Tests[i].Name)
	}
	if d.test = slices.Index(names, d.target.Name); d.test < 0 {
		hint := "`ctestrun --split --dry-run` names the cases"
		for _, why := range sel.Whole {
			hint = "its entry cannot be split: " + why
		}
		return 0, unknownTest(d.target.Name, names, hint)
	}
	return d.runTarget(sel.Plan)
}

func (d *debugging) runSteps(only *chooser) (done steps.Results, err error) {
	graph, options, err := d.stepGraph([]chooser{*only})
	if err != nil {
		return done, err
	}
	if options.Emit = d.emit; d.SkipSteps {
		done = graph.Recall(options)
	} else {
		done = graph.Run(d.Stop, options)
	}
	d.builder().prepare(only, done)
	if failed := only.failedStep(done); failed != "" {
		err = d.unreached(result.Attempt{Status: result.NotStarted, Message: "it needs step " + failed + ", which did not succeed"})
	}
	return done, err
}

func (d *debugging) runTarget(p *plan.Plan) (int, error) {
	handover, err := debugger.NewHandover(filepath.Join(d.scratch.Path, "debug"))
	if err != nil {
		return 0, err
	}
	standIn(p, d.test, []string{d.Self, debugger.StandInCommand, handover.Dir})

	var session sync.WaitGroup
	var exit proc.Exit
	var reached bool
	session.Go(func() {
		defer handover.Close()
		var launch debugger.Launch
		if launch, reached = handover.Receive(); reached {
			exit, err = d.interact(launch, handover.Dir)
		}
	})
	d.runner.Run(d.Stop, p, runner.Files{Artifacts: filepath.Join(d.scratch.Path, "artifacts")})
	handover.Close()
	session.Wait()
	if !reached {
		return 0, d.unreached(d.record.Tests[d.test].Outcome())
	}
	return exit.Status(), err
}

// standIn has one test of the plan start under the command, with all the time that it wants, and each test run once.
func standIn(p *plan.Plan, test int, command []string) {
	for i := range p.Rules {
		p.Rules[i].Retries = 0
	}
	p.Stacks = ""
	o := &p.Job.Options
	o.Repeat, o.StopOnFailure, o.TestLoad = "", false, 0
	p.Tests[test].Timeout = 0
	rules := &p.Rules[test]
	rules.Wrap, rules.Batch = command, ""
	if rules.Command != nil {
		rules.Command.Timeout = 0
	}
}

func (d *debugging) interact(launch debugger.Launch, private string) (exit proc.Exit, err error) {
	spec, err := d.tool.Around(launch, private)
	if err != nil {
		return exit, err
	}
	d.screen.Lend(func() { exit, err = d.Keeper.Interact(d.Stop, d.Hurry, d.runner.SweepGrace(), spec) })
	return exit, err
}

// unreached is the error for a test that did not get as far as the tool.
func (d *debugging) unreached(outcome result.Attempt) error {
	exit := result.ExitFailed
	if len(d.record.Problems) > 0 {
		exit = result.ExitBroken
	}
	return &fault.Error{Exit: exit, Err: fmt.Errorf("cannot debug %q: %s", d.target.Name, outcome.Message), Hint: strings.TrimSpace(outcome.Output)}
}
