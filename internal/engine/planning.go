package engine

import (
	"cmp"
	"context"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync"

	"ctestrun/internal/cases"
	"ctestrun/internal/command"
	"ctestrun/internal/command/launch"
	"ctestrun/internal/config"
	"ctestrun/internal/ctest"
	"ctestrun/internal/engine/steps"
	"ctestrun/internal/plan"
	"ctestrun/internal/proc/stack"
	"ctestrun/internal/report/history"
	"ctestrun/internal/result"
)

// plan reads a tree's tests, selects among them, and decides all that can be known before they run.
// The history is loaded meanwhile.
func (c *call) plan(ctx context.Context, chooser chooser, tree *ctest.Tree, done steps.Results, load func() *history.History) (*Selection, error) {
	var past *history.History
	var loading sync.WaitGroup
	loading.Go(func() { past = load() })
	defer loading.Wait()
	if err := tree.List(ctx); err != nil {
		return nil, err
	}
	sel, err := selectTests(chooser, tree)
	if err != nil {
		return nil, err
	}
	// A mere listing of the tree starts no test's program, unless it has to cut shards as the run does.
	if (c.ShowOnly == "" || c.Shard.Count > 0) && c.Stop.Err() == nil && chooser.failedStep(done) == "" {
		c.split(ctx, chooser, tree, sel, done)
	}
	loading.Wait()
	c.cutShard(chooser, sel, past)
	suite := sel.Suite
	sel.Plan = &plan.Plan{
		Suite: suite.Name, Shard: sel.shard, TreeSize: len(tree.Tests),
		Job:   ctest.Job{Program: tree.Program.Path, Site: tree.Site, Env: tree.Program.Env, Options: tree.Options},
		Tests: make([]ctest.Test, len(sel.Tests)), Rules: make([]plan.Rules, len(sel.Tests)),
		Parallel: suite.Parallel, TestsPerGPU: c.TestsPerGPU,
	}
	p := sel.Plan
	if stack.Supported && c.Stacks != stack.Off {
		p.Stacks = c.Stacks
	}
	if !c.Slurm {
		p.Jobserver = tree.Jobserver()
	} else if !suite.ParallelChosen {
		p.Parallel = 0
	}
	if p.Parallel != 1 {
		p.Job.Env = launch.Unbound(p.Job.Env)
	}
	costs, mayBatch := tree.Costs(), make([]bool, len(p.Tests))
	for i, listed := range sel.Tests {
		p.Tests[i] = sel.All[listed]
		test, rules := &p.Tests[i], &p.Rules[i]
		rules.Class = sel.classes[listed]
		effect := suite.EffectOn(test, rules.Class)
		rules.Estimate = cmp.Or(sel.estimate(past, test, rules.Class, effect.Estimate), costs[test.Name])
		key := history.Key{Suite: suite.Name, Name: test.Name, Class: rules.Class}
		rules.Memory = past.Memory(key)
		// Under a limit on the load there may never be room for more than the project has asked for.
		if test.Processors == 0 && test.Number > 0 && tree.Options.TestLoad == 0 {
			test.Processors = past.Processors(key, cores())
		}
		c.applyRules(suite, &effect, test, rules)
		if mayBatch[i] = *effect.Batch; test.Case != nil {
			mayBatch[i] = true
			holdAsEntry(test, rules, p.Parallel)
		}
	}
	suspect(p, past, tree.Env())
	applySteps(sel, done, chooser.failedStep(done))
	joinCases(p, mayBatch, tree.Env())
	if o := tree.Options; o.ScheduleRandom {
		random := rand.New(rand.NewPCG(*cmp.Or(o.Seed, new(rand.Uint64())), 0))
		for i := range p.Tests {
			p.Tests[i].Cost = random.Float64() * 1e9
		}
	}
	p.Resources, err = tree.Resources(p.Tests)
	return sel, err
}

// applyRules changes a test as the settings and the config's rules say.
func (c *call) applyRules(suite *config.Suite, effect *config.Effect, test *ctest.Test, rules *plan.Rules) {
	rules.Retries, rules.Wrap, rules.Quotas, rules.FailOnFlaky = *effect.Retries, *effect.Wrap, effect.Quotas, effect.FailOnFlaky
	rules.MayFail, rules.NoGPU = effect.AllowFailure != nil && *effect.AllowFailure, effect.GPU != nil && !*effect.GPU
	rules.NoCache = effect.Cache != nil && !*effect.Cache
	if effect.Locks != nil {
		test.Locks = slices.Compact(slices.Sorted(slices.Values(append(effect.Locks, test.Locks...))))
	}
	if command := commandOf(suite, test); command != nil {
		spec := command.Spec
		spec.Grace, spec.Checks, spec.Env = c.Grace, spec.Checks.Merge(effect.Checks), slices.Concat(spec.Env, effect.Env)
		spec.Timeout = ctest.Scale(*cmp.Or(effect.Timeout, &command.Timeout), suite.TimeoutScale)
		rules.Command, test.Processors = &spec, spec.LocalRanks()
		return
	}
	test.Timeout = *cmp.Or(effect.Timeout, &test.Timeout)
	test.ScaleTimeouts(suite.TimeoutScale)
	for _, variable := range effect.Env {
		test.Setenv(variable)
	}
	if !effect.Checks.IsZero() {
		rules.Checks = new(effect.Checks)
	}
}

// joinCases finds the tests that can share a process, and those that need a folder for GoogleTest's report.
func joinCases(p *plan.Plan, mayBatch []bool, env []string) {
	awaited := map[string]bool{}
	for i := range p.Tests {
		for _, name := range p.Tests[i].Depends {
			awaited[name] = true
		}
	}
	var programs cases.Programs
	sharing := map[string]int{}
	for i := range p.Tests {
		test, rules := &p.Tests[i], &p.Rules[i]
		if rules.Command != nil {
			continue
		}
		var reports bool
		rules.Reports, reports = command.DivertReports(test, env)
		if mayBatch[i] && !reports && !awaited[test.Name] && mayJoin(p, i) {
			if key, ok := programs.Key(test); ok {
				rules.Batch = strings.Join(append([]string{key}, rules.Wrap...), "\x00")
				sharing[rules.Batch]++
			}
		}
	}
	// A case that is like no other, as with its name in a variable, is cheaper as an ordinary test.
	for i := range p.Rules {
		if sharing[p.Rules[i].Batch] == 1 {
			p.Rules[i].Batch = ""
		}
	}
}

func mayJoin(p *plan.Plan, test int) bool {
	o := &p.Job.Options
	return p.Rules[test].Checks == nil && o.Repeat == "" && !o.ScheduleRandom && len(o.TestArgs) == 0
}

// cores is how many CPUs this process may use, within any limit of its container.
func cores() int { return runtime.GOMAXPROCS(0) }

// skipUnmet settles the tests whose requirements the machine does not meet.
func skipUnmet(sel *Selection, have command.Have) {
	forAll := sel.Suite.Requires.Unmet(have)
	for i := range sel.Plan.Rules {
		rules, reason := &sel.Plan.Rules[i], forAll
		if rules.Command != nil && reason == "" {
			reason = rules.Command.Unmet(have)
		}
		if reason != "" && rules.Settled == nil {
			rules.Settled = &result.Attempt{Status: result.Skipped, Kind: result.KindUnmet, Message: reason}
		}
	}
}
