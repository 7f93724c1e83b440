package engine

import (
	"slices"

	"ctestrun/internal/config"
	"ctestrun/internal/ctest"
	"ctestrun/internal/engine/sched"
	"ctestrun/internal/engine/steps"
	"ctestrun/internal/node/memory"
	"ctestrun/internal/report/history"
)

// Preview is what a run would do.
type Preview struct {
	// Steps has a line for each step.
	Steps  []string
	Suites []*Selection
	// Notes name the rules that match no test, and say why the cache does not apply.
	Notes []string
	// Empty is the error with which a run would end for want of tests.
	Empty error
}

// Preview selects and plans, and runs neither step nor test. A suite whose tree only its steps will make has no plan.
func (e Engine) Preview(settings *config.Settings) (*Preview, error) {
	c := e.begin(settings)
	defer c.end()
	if c.DryRun && c.MissingWrapper != nil {
		return nil, c.MissingWrapper
	}
	choosers, err := c.choosers()
	if err != nil {
		return nil, err
	}
	preview, empty, complete := &Preview{}, emptiness{}, true
	var done steps.Results
	if c.DryRun && (!c.SkipSteps || c.Cache) {
		graph, options, err := c.stepGraph(choosers)
		if err != nil {
			return nil, err
		}
		if !c.SkipSteps {
			preview.Steps = graph.Describe()
		}
		if c.Cache {
			done = graph.Recall(options) // their variables are among the tests' inputs
		}
	}
	builder := &builder{call: c, history: c.peekHistory}
	for _, chooser := range choosers {
		sel, suite := &Selection{Suite: chooser.suite}, chooser.suite
		if c.DryRun && !suite.CommandsOnly && !ctest.HasTests(suite.TestDir) && !c.SkipSteps && len(sharedNeeds(suite)) > 0 {
			complete = false
		} else if sel, err = c.look(chooser, builder, done); err != nil {
			return nil, err
		} else {
			empty.add(sel)
			if note := c.previewCache(sel); note != "" && !slices.Contains(preview.Notes, note) {
				preview.Notes = append(preview.Notes, note)
			}
		}
		preview.Suites = append(preview.Suites, sel)
	}
	if complete {
		preview.Notes, preview.Empty = append(preview.Notes, empty.idleRules()...), c.refuseEmpty(&empty)
	}
	return preview, nil
}

func (c *call) look(chooser chooser, builder *builder, done steps.Results) (*Selection, error) {
	var builds []string
	var err error
	if c.DryRun {
		if builds, err = builder.preview(&chooser); err != nil {
			return nil, err
		}
	}
	tree, err := c.reopen(c.Stop, chooser, stepEnv(chooser.suite, done))
	if err != nil {
		return nil, err
	}
	sel, err := c.plan(c.Stop, chooser, tree, done, func() *history.History { return c.peekHistory(chooser.suite) })
	if err != nil {
		return nil, err
	}
	if sel.Builds = builds; c.ShowOnly == "json-v1" {
		sel.JSON, err = tree.ShowJSON(c.Stop, sel.Plan.Tests)
	}
	return sel, err
}

// peekHistory loads a history only if a preview depends on it.
func (c *call) peekHistory(suite *config.Suite) *history.History {
	past := &history.History{}
	if c.DryRun || c.Shard.Count > 0 {
		past, _ = history.Load(HistoryPath(suite.TestDir, c.History))
	}
	return past
}

func (c *call) previewCache(sel *Selection) (note string) {
	if !c.DryRun || !c.Cache {
		return ""
	}
	return c.consultCache(c.Stop, sel, c.peekHistory(sel.Suite))
}

// Order lists the plan's tests from the most urgent to the least, and says why some were moved forward.
func (sel *Selection) Order() (tests []int, early map[int]string) {
	p, early := sel.Plan, map[int]string{}
	here := sched.Node{Slots: sel.Suite.Parallel, Memory: memory.Here().Room()}
	s := sched.New(sched.Pass{Plan: p, Tests: p.Runnable(), Nodes: []sched.Node{here}, Batch: true, Cache: true})
	for _, test := range s.Ranking() {
		switch suspect, moved := s.Early(test); {
		case !moved:
		case suspect == test:
			early[test] = "it " + p.Rules[test].Suspicion.String()
		default:
			early[test] = p.Tests[suspect].Name + " waits for it and " + p.Rules[suspect].Suspicion.String()
		}
	}
	return s.Ranking(), early
}

// Everything lists every test and command of the suites, whatever their filters, and each tree once.
func (e Engine) Everything(settings *config.Settings) (tests []ctest.Test, err error) {
	c := e.begin(settings)
	defer c.end()
	var listed []string
	for i := range c.Suites {
		suite := &c.Suites[i]
		if !suite.CommandsOnly && !slices.Contains(listed, suite.TestDir) {
			listed = append(listed, suite.TestDir)
			tree, err := c.open(c.Stop, suite, suite.Env)
			if err == nil {
				err = tree.List(c.Stop)
			}
			if err != nil {
				return nil, err
			}
			tests = append(tests, tree.Tests...)
		}
		tests = append(tests, commandTests(suite)...)
	}
	return tests, nil
}
