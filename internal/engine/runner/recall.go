package runner

import (
	"context"
	"slices"

	"ctestrun/internal/engine/sched"
	"ctestrun/internal/node"
	"ctestrun/internal/plan"
	"ctestrun/internal/result"
)

// recall has the cache answer for a job's tests, up to the first for which it cannot.
func (p *pass) recall(ctx context.Context, j *sched.Job) {
	defer p.sched.Release(j)
	for i, test := range j.Tests {
		attempt, use := p.files.Cache.Recall(ctx, test)
		if slices.ContainsFunc(p.plan.Tests[test].FixturesCleanup, func(fixture string) bool { _, used := p.inUse[fixture]; return used }) {
			attempt, use = nil, plan.Untraced
		}
		if attempt != nil {
			for _, fixture := range p.plan.Tests[test].FixturesSetup {
				p.spared[fixture] = true
			}
			p.finish(p.first+test, *attempt)
			p.done(ctx, test, true)
			continue
		}
		p.sched.UseCache(test, use)
		for _, rest := range j.Tests[i:] {
			p.sched.Return(rest)
		}
		// A test that it does not wait for has changed its inputs, too late for its fixture.
		if slices.ContainsFunc(p.plan.Tests[test].Fixtures(), func(fixture string) bool { return p.spared[fixture] }) {
			p.dropped = append(p.dropped, p.sched.Drop(test)...)
		}
		return
	}
}

// keepTrace gives the cache what a traced test has shown. It reports whether the attempt may stand, which only a pass or a stop does.
func (p *pass) keepTrace(j *job, report node.Report) (stands bool) {
	if j.Cache != plan.Traced || report.Attempt == nil || report.Attempt.Status == result.CutOff {
		return true
	}
	test := j.Tests[report.Test]
	if report.Footprint != nil {
		p.files.Cache.Record(test, report.Attempt, report.Footprint)
	}
	if report.Attempt.Status == result.Passed && (report.Footprint == nil || !report.Footprint.Hampered) {
		return true
	}
	if j.fruitful = true; !report.Attempt.Status.OK() {
		report.Attempt.Moot = "it was traced, and runs again untraced"
		p.note(j, report.Test, *report.Attempt, nil)
	}
	p.sched.UseCache(test, plan.Untraced)
	p.sched.Rebatch(test, "")
	p.takeBack(j, report.Test)
	return false
}
