package engine

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"

	"ctestrun/internal/config"
	"ctestrun/internal/ctest"
	"ctestrun/internal/engine/build"
	"ctestrun/internal/engine/steps"
	"ctestrun/internal/report/history"
	"ctestrun/internal/result"
	"ctestrun/internal/result/fault"
)

// built is what --build leaves for a suite.
type built struct {
	// failed names the build's step, if that did not succeed.
	failed string
	// tree has been listed, and stands as long as current says so.
	tree    *ctest.Tree
	current func() bool
}

// builder serves --build for the suites of one call.
type builder struct {
	*call
	emit    func(result.Event)
	history func(*config.Suite) *history.History
	trees   []*build.Tree
	// earlier are the trees of the last round of --watch.
	earlier []*build.Tree
}

func (r *run) builder() *builder { return &builder{call: r.call, emit: r.emit, history: r.loadHistory} }

// prepare builds for a suite, if that is asked for and its steps have succeeded.
func (b *builder) prepare(c *chooser, done steps.Results) {
	if b.Build && c.failedStep(done) == "" {
		c.built = b.suite(*c, stepEnv(c.suite, done))
	}
}

// preview says what would be built for a suite.
func (b *builder) preview(c *chooser) (lines []string, err error) {
	b.emit = func(e result.Event) {
		if e.Kind == result.Notice {
			lines = append(lines, e.Text)
		} else if e.Kind == result.StepFinished && !e.Step.Status.OK() {
			err = fault.Broken(errors.New(e.Step.Message), "")
		}
	}
	b.prepare(c, steps.Results{})
	return lines, cmp.Or(context.Cause(b.Stop), err)
}

func (b *builder) suite(c chooser, env []string) (left built) {
	label := "build"
	if len(b.Suites) > 1 {
		label += "[" + c.suite.Name + "]"
	}
	tree, err := b.treeOf(c.suite)
	if err != nil && c.suite.CommandsOnly {
		return left
	}
	step := &result.Step{Name: label}
	if err != nil {
		step.Status, step.Message = result.Error, err.Error()
	} else {
		step = b.series(c, tree, label, env, &left)
	}
	b.emit(result.Event{Kind: result.StepFinished, Step: step})
	if !step.Status.OK() {
		left.failed = label
	}
	return left
}

// treeOf gives suites of one tree and configuration the same value, so that nothing is built twice.
func (b *builder) treeOf(suite *config.Suite) (*build.Tree, error) {
	tree, err := build.Find(suite.TestDir, suite.Options.BuildConfig)
	if err != nil {
		return nil, err
	}
	same := func(t *build.Tree) bool { return t.Root == tree.Root && t.Config == tree.Config }
	if i := slices.IndexFunc(b.trees, same); i >= 0 {
		return b.trees[i], nil
	}
	if i := slices.IndexFunc(b.earlier, same); i >= 0 {
		tree.Follow(b.earlier[i])
	}
	b.trees = append(b.trees, tree)
	return tree, nil
}

func (b *builder) series(c chooser, tree *build.Tree, label string, env []string, left *built) *result.Step {
	output := build.NewOutput()
	options := steps.Options{Keeper: b.Keeper, Grace: b.Grace / 2, Hurry: b.Hurry, Env: env, StateDir: stepsDir(c.suite.TestDir)}
	options.Emit = func(e result.Event) {
		if e.Kind != result.StepOutput || output.Add(e.Text) || b.Verbose {
			b.emit(e)
		}
	}
	step := steps.Series(b.Stop, options, label, tree.Root, func(run func([]string) error) error {
		request := build.Request{Dir: c.suite.TestDir, Env: env, Parallel: c.suite.Parallel, Run: run, DryRun: b.DryRun}
		if request.Parallel == config.Unbounded {
			request.Parallel = cores()
		}
		request.Tell = func(line string) { b.emit(result.Event{Kind: result.Notice, Text: line}) }
		request.Read = func() (tests build.Tests, err error) {
			tests, left.tree, err = b.read(c, env)
			stamp := tree.Stamp(c.suite.TestDir)
			left.current = func() bool { return tree.Stamp(c.suite.TestDir) == stamp }
			return tests, err
		}
		return tree.Build(b.Stop, request)
	})
	if step.Status == result.Failed && output.FirstError != "" {
		step.Message, step.Output = output.FirstError, output.Errors()
	}
	return step
}

// read selects as the run will. It returns the tree if the run can go on from this reading.
func (b *builder) read(c chooser, env []string) (tests build.Tests, tree *ctest.Tree, err error) {
	if tree, err = b.open(b.Stop, c.suite, env); err != nil {
		return tests, nil, err
	}
	if tree.HasPreTest() || tree.HasPostTest() {
		tests.Unknown = "CTestCustom.cmake has commands to run"
	}
	if err = tree.List(b.Stop); err != nil {
		if tree.HasPreTest() {
			return tests, nil, b.Stop.Err() // the test files may rely on those commands
		}
		return tests, nil, err
	}
	// The run will meet the same error, and report it.
	if sel, err := selectTests(c, tree); err == nil {
		// Shards of cases can be cut only once every program is there to list them.
		if b.Shard.Count > 0 && !slices.ContainsFunc(sel.Tests, func(i int) bool { return c.splits(&sel.All[i]) }) {
			b.cutShard(c, sel, b.history(c.suite))
		}
		for _, i := range sel.Tests {
			tests.Selected = append(tests.Selected, asConfigured(c.suite, sel.All[i], sel.classes[i]))
		}
	}
	inherited := os.Environ()
	tests.Env = slices.DeleteFunc(slices.Clone(tree.Env()), func(variable string) bool { return slices.Contains(inherited, variable) })
	if tree.HasPreTest() {
		tree = nil
	}
	return tests, tree, nil
}

// asConfigured gives a test, as further arguments, the words of the config that may name files for it.
func asConfigured(suite *config.Suite, test ctest.Test, class string) ctest.Test {
	effect := suite.EffectOn(&test, class)
	if command := commandOf(suite, &test); command != nil {
		test.Command = slices.Concat([]string{"", command.Shell}, command.Argv, command.Env) // as with a script, its needs are unknown
	}
	test.Command = slices.Concat(test.Command, *effect.Wrap, effect.Env)
	return test
}

// reopen is open, unless the build has left a reading that still stands.
func (c *call) reopen(ctx context.Context, chooser chooser, env []string) (*ctest.Tree, error) {
	if left := chooser.built; left.tree != nil && left.current() {
		return left.tree, nil
	}
	return c.open(ctx, chooser.suite, env)
}
