package engine

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"ctestrun/internal/config"
	"ctestrun/internal/ctest"
	"ctestrun/internal/disk/scratch"
	"ctestrun/internal/engine/runner"
	"ctestrun/internal/engine/steps"
	"ctestrun/internal/report/history"
	"ctestrun/internal/result"
	"ctestrun/internal/result/phrase"
)

// runSuite lists, plans and runs one suite, and reports whether it got as far as a plan.
func (r *run) runSuite(c chooser, done steps.Results) (planned bool) {
	ctx, problems := r.Stop, len(r.record.Problems)
	if c.suite.Deadline > 0 {
		var release context.CancelFunc
		ctx, release = context.WithTimeoutCause(ctx, c.suite.Deadline, result.Stop{Deadline: true})
		defer release()
	}
	wrapUp, release := runner.Graceful(ctx, r.Hurry, r.Grace*9/10)
	defer release()
	// After a stop the tests are still listed, within the grace, so that the report names them.
	listing, live := ctx, !r.runner.NoteStop(ctx)
	if !live {
		listing = wrapUp
	}
	failedStep := c.failedStep(done)
	live = live && failedStep == ""

	tree, err := r.reopen(listing, c, stepEnv(c.suite, done))
	live = live && err == nil
	if live {
		err = r.hook(ctx, tree.Begin)
		live = err == nil
	}
	var sel *Selection
	if err == nil {
		sel, err = r.plan(listing, c, tree, done, func() *history.History { return r.loadHistory(c.suite) })
	}
	r.Keeper.Spare()
	if err == nil {
		r.noteSelection(c, sel)
		skipUnmet(sel, r.have(tree.Env()))
		tree.Tests, sel.All = nil, nil // the plan has its own copy, and a large tree is much of our memory
		r.running, r.first = sel, len(r.record.Tests)
		if live {
			r.notice(r.consultCache(ctx, sel, r.loadHistory(c.suite)))
		}
		r.runPlan(ctx, sel, tree)
		if r.advice == "" && !r.Slurm && ctx.Err() == nil {
			r.advice = advise(sel, r.record.Tests[r.first:], sel.Plan.Parallel)
		}
		r.noteLacks(tree, sel.Plan, r.record.Tests[r.first:])
		r.running, r.plans = nil, append(r.plans, sel.Plan)
	} else if failedStep == "" {
		r.fail(listing, err)
		if len(r.record.Problems) == problems && len(r.Suites) > 1 {
			r.emit(result.Event{Kind: result.Problem, Text: fmt.Sprintf("suite %s was never listed: %s", c.suite.Name, err)})
		}
	}
	if live && tree.HasPostTest() {
		// Such a command may read the report. Only after the last suite can that say that the run is over.
		sofar := r.record
		sofar.Unfinished = c.suite != &r.Suites[len(r.Suites)-1]
		_, _ = r.reports.Write(&sofar, false) // the last write says what is wrong
	}
	if live {
		r.fail(wrapUp, r.hook(wrapUp, tree.End))
	}
	r.runner.Sweep()
	if err == nil && ctx.Err() == nil && len(r.record.Problems) == problems {
		r.reports.Untroubled(c.suite.JUnit)
	}
	return err == nil && c.built.failed == ""
}

// hook runs a tree's pre- or post-test commands.
func (r *run) hook(ctx context.Context, commands func(context.Context) (string, error)) error {
	printed, err := commands(ctx)
	r.notice(strings.TrimSpace(printed))
	return err
}

// noteSelection keeps what the end of the run must know of the tests that were not selected.
func (r *run) noteSelection(c chooser, sel *Selection) {
	r.empty.add(sel)
	for _, note := range sel.notes {
		r.notice(note)
	}
	r.scope.Whole[c.suite.Name] = len(sel.Tests)+len(sel.parted) == len(sel.All) && len(sel.All) > 0
	if vanished := c.vanished(sel.All, sel.parted); len(vanished) > 0 {
		r.notice("failed last time, but no longer in the tree: " + phrase.SomeOf(vanished, 10))
		r.scope.Vanished[c.suite.Name] = vanished
	}
}

// treeLogs is what goes into ctest's logs in one tree, which several suites may share.
type treeLogs struct {
	dir    *scratch.Dir
	parts  []string
	failed []*ctest.Test
}

// runPlan runs the tests, and leaves ctest's logs in the tree where it can be written.
func (r *run) runPlan(ctx context.Context, sel *Selection, tree *ctest.Tree) {
	p, files, first := sel.Plan, runner.Files{Artifacts: r.artifactDir(sel.Suite), Cache: sel.Cache}, len(r.record.Tests)
	if p.TreeSize > 0 && r.logs[tree.Dir] == nil {
		if dir, err := scratch.New(stateDir(tree.Dir)); err == nil {
			r.logs[tree.Dir] = &treeLogs{dir: dir}
			r.undo = append(r.undo, dir.Remove)
		}
	}
	logs := r.logs[tree.Dir]
	if logs != nil {
		files.Logs = logs.dir.Path
	}
	parts := r.runner.Run(ctx, p, files)
	failedEntries := map[string]result.Attempt{}
	for _, added := range r.record.Tests[first+len(p.Tests):] {
		if added.Parent == "" {
			failedEntries[added.Name] = added.Outcome()
		}
	}
	if sel.Cache != nil {
		sel.Cache.Finish(r.record.Tests[first:], failedEntries)
		sel.Cache.Paths(r.caching.uses)
	}
	if logs == nil || len(p.Tests) == 0 {
		return
	}
	logs.parts = append(logs.parts, parts...)
	for i := range p.Tests {
		test := &r.record.Tests[first+i]
		if ofEntry, failed := failedEntries[test.Entry]; p.Tests[i].Number > 0 && (!test.Outcome().Acceptable() || failed && !ofEntry.Acceptable()) {
			logs.failed = append(logs.failed, &p.Tests[i])
		}
	}
	for _, err := range []error{tree.WriteLastTest(r.start, logs.parts), tree.WriteLastFailed(logs.failed)} {
		if err != nil {
			r.notice("cannot update ctest's logs: " + err.Error())
		}
	}
}

// artifactDir is the folder for what the suite's commands leave. It holds one run's artifacts.
func (r *run) artifactDir(suite *config.Suite) string {
	dir := filepath.Join(stateDir(suite.TestDir), "artifacts", strings.TrimSuffix(filepath.Base(r.reports.PathFor(suite.JUnit)), ".xml"), suite.Name)
	if len(suite.Commands) == 0 {
		return dir
	}
	// The lock on the report keeps other runs out of this folder.
	if err := steps.Empty(dir, []string{suite.TestDir}); err != nil {
		return r.scratch.Path // a read-only tree
	}
	return dir
}
