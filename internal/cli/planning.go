package cli

import (
	"cmp"
	"context"
	"runtime"
	"slices"
	"strconv"
	"time"

	"ctestrun/internal/batch"
	"ctestrun/internal/check"
	"ctestrun/internal/command"
	"ctestrun/internal/ctest"
	"ctestrun/internal/history"
	"ctestrun/internal/launch"
	"ctestrun/internal/plan"
	"ctestrun/internal/result"
)

// planSuite decides all that can be known about the selected tests before they run.
func (s *session) planSuite(ctx context.Context, sel *selection, past *history.History) (*plan.Plan, error) {
	suite, tree := sel.suite, sel.tree
	p := &plan.Plan{
		Suite:     suite.Name,
		Job:       ctest.Job{Program: tree.Program.Path, Site: tree.Site, Env: tree.Program.Env, Options: tree.Options},
		Tests:     make([]ctest.Test, len(sel.Tests)),
		Estimates: make([]time.Duration, len(sel.Tests)),
		Classes:   map[int]string{}, Batches: map[int]string{}, Commands: map[int]*command.Spec{},
		Checks: map[int]check.Rules{}, Settled: map[int]result.Attempt{},
		Shard: sel.shard, Parallel: suite.Parallel, Retries: suite.Retries, Paced: tree.Paced(),
		TestsPerGPU: s.TestsPerGPU, Resources: tree.Resources,
	}
	if s.Slurm && !suite.ParallelChosen {
		p.Parallel = 0
	}
	if p.Parallel != 1 {
		p.Job.Env = launch.Unbound(p.Job.Env)
	}
	for i := range tree.Tests {
		p.Job.Listed = append(p.Job.Listed, tree.Tests[i].Name)
	}
	hints, batching, costs := map[int]int{}, false, tree.Costs()
	for i, listed := range sel.Tests {
		test, class := &sel.all[listed], sel.classes[listed]
		p.Estimates[i] = cmp.Or(sel.estimate(past, test, class), costs[test.Name])
		if hint := past.Processors(history.Key{Suite: suite.Name, Name: test.Name, Class: class}, cores()); hint > 1 && test.Number > 0 {
			hints[i] = hint
		}
		batching = batching || suite.Batches(test)
	}
	if tree.WaitsForLoad() {
		clear(hints) // the load may never leave room for one
	}
	// A small tree is read again as fast as it is probed.
	if len(tree.Tests) >= plan.ManyTests || len(hints) > 0 || batching || s.Slurm || s.GPUs != "" {
		if err := tree.Probe(ctx); err != nil {
			return nil, err
		}
		copy(sel.all, tree.Tests)
	}
	var batcher batch.Batcher
	for i, listed := range sel.Tests {
		p.Tests[i] = sel.all[listed]
		test := &p.Tests[i]
		if class := sel.classes[listed]; class != "" {
			p.Classes[i] = class
		}
		if hints[i] > 1 && test.Processors == 0 {
			test.Processors = hints[i]
			test.Add(ctest.Property{Name: "PROCESSORS", Value: strconv.Itoa(hints[i])})
		}
		for _, lock := range suite.LocksFor(test.Name) {
			test.Locks = append(slices.Clip(test.Locks), lock)
			test.Add(ctest.Element("RESOURCE_LOCK", lock))
		}
		rules := suite.ChecksFor(test.Name)
		if c := sel.command(test); c != nil {
			p.Commands[i] = new(c.Spec)
			p.Commands[i].Grace, p.Commands[i].Checks = s.Grace, c.Checks.Merge(rules)
		} else if !rules.IsZero() {
			p.Checks[i] = rules
		} else if suite.Batches(test) && len(suite.Options.TestArgs) == 0 {
			if key, ok := batcher.Key(test); ok {
				p.Batches[i] = key
			}
		}
	}
	return p, nil
}

// cores is how many CPUs this process may use, within any limit of its container.
func cores() int { return runtime.GOMAXPROCS(0) }

// skipUnmet settles the tests whose requirements the machine does not meet.
func skipUnmet(p *plan.Plan, requires command.Requirements, have command.Have) {
	forAll := requires.Unmet(have)
	for test := range p.Tests {
		reason := forAll
		if spec := p.Commands[test]; spec != nil && reason == "" {
			reason = spec.Unmet(have)
		}
		if _, blocked := p.Settled[test]; reason != "" && !blocked {
			p.Settled[test] = result.Attempt{Status: result.Skipped, Kind: result.KindUnmet, Message: reason}
		}
	}
}
