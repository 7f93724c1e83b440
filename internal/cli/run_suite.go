package cli

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"ctestrun/internal/config"
	"ctestrun/internal/ctest"
	"ctestrun/internal/phrase"
	"ctestrun/internal/plan"
	"ctestrun/internal/result"
	"ctestrun/internal/runner"
	"ctestrun/internal/scratch"
	"ctestrun/internal/steps"
)

// runSuite lists, plans and runs one suite, and reports whether it got as far as a plan.
func (r *run) runSuite(c chooser, done steps.Results) (planned bool) {
	ctx, problems := r.stop, len(r.record.Problems)
	if c.suite.Deadline > 0 {
		var release context.CancelFunc
		ctx, release = context.WithTimeoutCause(ctx, c.suite.Deadline, result.Stop{Deadline: true})
		defer release()
	}
	wrapUp, release := runner.Graceful(ctx, r.hurry, r.Grace*9/10)
	defer release()
	// After a stop the tests are still listed, within the grace, so that the report names them.
	listing, live := ctx, !r.runner.NoteStop(ctx)
	if !live {
		listing = wrapUp
	}
	_, failedStep := done.For(c.suite.Needs)
	live = live && failedStep == ""

	tree, err := r.open(listing, c.suite, stepEnv(c.suite, done))
	live = live && err == nil
	if live {
		if ctest.HasTests(tree.Dir) {
			tree.MakeTemporary()
		}
		err = r.hook(ctx, tree.PreTest)
		live = err == nil
	}
	r.keeper.Spare()
	var p *plan.Plan
	if err == nil {
		p, err = r.planRun(listing, c, tree, done)
	}
	if err == nil {
		r.runPlan(ctx, c.suite, tree, p)
	} else if failedStep == "" {
		r.fail(listing, err)
		if len(r.record.Problems) == problems && len(r.Suites) > 1 {
			r.emit(result.Event{Kind: result.Problem, Text: fmt.Sprintf("suite %s was never listed: %s", c.suite.Name, err)})
		}
	}
	if live {
		r.fail(wrapUp, r.hook(wrapUp, tree.PostTest))
	}
	r.runner.Sweep()
	r.reports.noteSuite(c.suite, err == nil && ctx.Err() == nil && len(r.record.Problems) == problems)
	return err == nil
}

// hook runs a tree's pre- or post-test commands.
func (r *run) hook(ctx context.Context, commands func(context.Context) (string, error)) error {
	printed, err := commands(ctx)
	printed = strings.TrimSpace(printed)
	if printed != "" {
		r.emit(result.Event{Kind: result.Notice, Text: printed})
	}
	return err
}

func (r *run) planRun(ctx context.Context, c chooser, tree *ctest.Tree, done steps.Results) (*plan.Plan, error) {
	loaded := r.loadHistory(c.suite)
	err := tree.List(ctx)
	past := loaded()
	if err != nil {
		return nil, err
	}
	sel, err := r.selectTests(c, tree, past)
	if err != nil {
		return nil, err
	}
	p, err := r.planSuite(ctx, sel, past)
	if err != nil {
		return nil, err
	}
	r.empty.add(sel)
	r.scope.Whole[c.suite.Name] = len(sel.Tests) == len(sel.all) && len(sel.all) > 0
	if vanished := c.vanished(sel.all); len(vanished) > 0 {
		r.notice("failed last time, but no longer in the tree: " + phrase.SomeOf(vanished, 10))
		for _, name := range vanished {
			r.scope.Vanished[name] = true
		}
	}
	applySteps(p, sel, done)
	skipUnmet(p, c.suite.Requires, r.have(p.Job.Env))
	tree.Tests = nil // the plan has its own copy, and a large tree is much of our memory
	return p, nil
}

// treeLogs is what goes into ctest's logs in one tree, which several suites may share.
type treeLogs struct {
	dir    *scratch.Dir
	parts  []string
	failed []*ctest.Test
}

// runPlan runs the tests, and leaves ctest's logs in the tree where it can be written.
func (r *run) runPlan(ctx context.Context, suite *config.Suite, tree *ctest.Tree, p *plan.Plan) {
	files, first := runner.Files{Artifacts: r.artifactDir(suite)}, len(r.record.Tests)
	if len(p.Job.Listed) > 0 && r.logs[tree.Dir] == nil {
		if dir, err := scratch.New(stateDir(tree.Dir)); err == nil {
			r.logs[tree.Dir] = &treeLogs{dir: dir}
		}
	}
	logs := r.logs[tree.Dir]
	if logs != nil {
		files.Logs = logs.dir.Path
	}
	parts := r.runner.Run(ctx, p, files)
	if logs == nil || len(p.Tests) == 0 {
		return
	}
	logs.parts = append(logs.parts, parts...)
	for i := range p.Tests {
		if p.Tests[i].Number > 0 && !r.record.Tests[first+i].Outcome().Status.OK() {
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
	dir := filepath.Join(stateDir(suite.TestDir), "artifacts", strings.TrimSuffix(filepath.Base(r.reports.pathOf(suite)), ".xml"), suite.Name)
	if len(suite.Commands) == 0 {
		return dir
	}
	// The lock on the report keeps other runs out of this folder.
	if err := steps.Empty(dir, []string{suite.TestDir}); err != nil {
		return r.scratch.Path // a read-only tree
	}
	return dir
}
