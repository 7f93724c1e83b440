package engine

import (
	"cmp"
	"slices"
	"strings"

	"ctestrun/internal/command"
	"ctestrun/internal/config"
	"ctestrun/internal/ctest"
	"ctestrun/internal/engine/steps"
	"ctestrun/internal/plan"
	"ctestrun/internal/proc/environ"
	"ctestrun/internal/result"
)

// stepGraph gathers the steps that the chosen suites, models and commands need.
func (c *call) stepGraph(choosers []chooser) (*steps.Graph, steps.Options, error) {
	options := steps.Options{
		Keeper: c.Keeper, Grace: c.Grace / 2, Hurry: c.Hurry, Env: c.Env, Self: c.Self, Root: c.Root,
		StateDir: stepsDir(c.Suites[0].TestDir),
	}
	var wanted []steps.Request
	for _, chooser := range choosers {
		suite := chooser.suite
		wanted = append(wanted, sharedNeeds(suite)...)
		for _, i := range chooser.choose(commandTests(suite)).Tests {
			wanted = append(wanted, suite.Commands[i].Needs...)
		}
		options.Parallel = max(options.Parallel, suite.Parallel)
		options.Roots = append(options.Roots, suite.TestDir)
	}
	graph, err := c.Steps.Resolve(wanted)
	if err == nil {
		err = graph.Check(options)
	}
	return graph, options, err
}

// dropFutileNeeds takes the steps away from suites and commands that will be skipped for want of
// GPUs or nodes, which no step can supply. It reports whether there were any.
func (r *run) dropFutileNeeds() (dropped bool) {
	lacks := func(wanted command.Requirements) bool {
		return command.Requirements{GPUs: wanted.GPUs, Nodes: wanted.Nodes}.Unmet(r.have(nil)) != ""
	}
	for i := range r.Suites {
		suite := &r.Suites[i]
		skipped := lacks(suite.Requires)
		// Tests that the steps have yet to build could not be named in the report.
		if skipped && (suite.CommandsOnly || ctest.HasTests(suite.TestDir)) {
			suite.Needs, suite.ModelNeeds, dropped = nil, nil, true
		}
		suite.Commands = slices.Clone(suite.Commands)
		for j := range suite.Commands {
			if c := &suite.Commands[j]; skipped || lacks(c.Requires) {
				c.Needs, dropped = nil, true
			}
		}
	}
	return dropped
}

// sharedNeeds are the steps of the suite and of its chosen models.
func sharedNeeds(suite *config.Suite) []steps.Request {
	needs := slices.Clone(suite.Needs)
	for _, model := range suite.Models.ModelNames() {
		needs = append(needs, suite.ModelNeeds[model]...)
	}
	return needs
}

// stepEnv is the suite's environment with what its steps and those of its models wrote.
func stepEnv(suite *config.Suite, done steps.Results) []string {
	env := slices.Clone(suite.Env)
	for _, need := range sharedNeeds(suite) {
		written, _ := done.For([]steps.Request{need})
		env = append(env, written...)
	}
	return env
}

// failedStep names a step that all of the suite's tests need, and that did not succeed.
func (c chooser) failedStep(done steps.Results) string {
	_, failed := done.For(c.suite.Needs)
	return cmp.Or(failed, c.built.failed)
}

// applySteps settles the tests that need a failed step. Where models wrote
// different values to one variable, each test gets that of its own model.
func applySteps(sel *Selection, done steps.Results, suiteFailed string) {
	p := sel.Plan
	type outcome struct {
		differing []string
		failed    string
	}
	shared := environ.List(p.Job.Env)
	outcomeOf := func(needs []steps.Request) (o outcome) {
		o.differing, o.failed = done.For(needs)
		o.differing = slices.DeleteFunc(slices.Clone(o.differing), func(variable string) bool {
			name, value, _ := strings.Cut(variable, "=")
			common, set := shared.Lookup(name)
			return set && common == value
		})
		return o
	}
	byModel := map[string]outcome{}
	for model, needs := range sel.Suite.ModelNeeds {
		byModel[model] = outcomeOf(needs)
	}
	blocked := map[int]string{}
	var all, wanted []int
	for i := range p.Tests {
		test := &p.Tests[i]
		outcomes := []outcome{{failed: suiteFailed}}
		for _, model := range sel.Suite.Models.Models {
			if model.Selects(test.Entry()) {
				outcomes = append(outcomes, byModel[model.Name])
			}
		}
		if c := commandOf(sel.Suite, test); c != nil {
			outcomes = append(outcomes, outcomeOf(c.Needs))
		}
		for _, o := range outcomes {
			for _, variable := range o.differing {
				test.Setenv(variable)
			}
			if o.failed != "" {
				blocked[i] = o.failed
			}
		}
		all = append(all, i)
		if blocked[i] == "" && !sel.Pulled[sel.Tests[i]] {
			wanted = append(wanted, i)
		}
	}
	if len(blocked) == 0 {
		return
	}
	// A fixture runs exactly if a test that runs needs it.
	running := plan.WithFixtures(p.Tests, all, wanted)
	for _, i := range all {
		if _, runs := slices.BinarySearch(running, i); runs {
			continue
		}
		message := "only tests that need a failed step use this fixture"
		if blocked[i] != "" {
			message = "it needs step " + blocked[i] + ", which did not succeed"
		}
		p.Rules[i].Settled = &result.Attempt{Status: result.NotStarted, Kind: "StepFailed", Message: message}
	}
}
