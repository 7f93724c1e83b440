package cli

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"ctestrun/internal/config"
	"ctestrun/internal/console"
	"ctestrun/internal/ctest"
	"ctestrun/internal/fault"
	"ctestrun/internal/history"
	"ctestrun/internal/plan"
	"ctestrun/internal/result"
)

// selection is the tests of one suite that a call covers.
type selection struct {
	plan.Selection
	suite *config.Suite
	tree  *ctest.Tree
	// all holds the tree's tests and then the suite's commands.
	all     []ctest.Test
	classes map[int]string
	shard   *result.Shard
	// beforeShard is how many tests all shards have together.
	beforeShard int
}

// nameTrees begins a run's output with a line for each of its trees.
func nameTrees(out *console.Console, suites []config.Suite) {
	var dirs []string
	names := map[string][]string{}
	for i := range suites {
		suite := &suites[i]
		if !slices.Contains(dirs, suite.TestDir) {
			dirs = append(dirs, suite.TestDir)
		}
		if suite.Name != "" {
			names[suite.TestDir] = append(names[suite.TestDir], suite.Name)
		}
	}
	for _, dir := range dirs {
		out.NameTree(dir, names[dir])
	}
}

// chooser picks tests by the suite's filters and models, and for --rerun-failed by their names.
type chooser struct {
	suite *config.Suite
	rerun map[string]bool // nil without --rerun-failed, or if the whole suite is due
}

func (s *session) chooser(suite *config.Suite) (c chooser, err error) {
	c.suite = suite
	if s.RerunFailed {
		c.rerun, err = dueTests(suite)
	}
	return c, err
}

func (c chooser) choose(tests []ctest.Test) plan.Selection {
	if c.rerun == nil && !c.suite.Models.Narrows() {
		return plan.Select(tests, c.suite.Filter, nil)
	}
	return plan.Select(tests, c.suite.Filter, func(test *ctest.Test) bool {
		if c.rerun == nil {
			return c.suite.Models.Keeps(test.Name)
		}
		// A test that ran last time has had its variant asked for.
		return (c.rerun[test.Name] || c.rerun[ctest.LoggedName(test.Name)]) && c.suite.Models.Covers(test.Name)
	})
}

// vanished names the failures that --rerun-failed cannot take up.
func (c chooser) vanished(tests []ctest.Test) []string {
	if c.suite.CommandsOnly {
		return nil
	}
	vanished := maps.Clone(c.rerun)
	for i := range tests {
		delete(vanished, tests[i].Name)
		delete(vanished, ctest.LoggedName(tests[i].Name))
	}
	return slices.Sorted(maps.Keys(vanished))
}

// commandTests stands for the suite's commands where only names and labels matter.
func commandTests(suite *config.Suite) []ctest.Test {
	tests := make([]ctest.Test, len(suite.Commands))
	for i, c := range suite.Commands {
		tests[i] = ctest.Test{Name: c.Name, Labels: c.Labels, Dir: c.Dir}
	}
	return tests
}

// selectTests applies the filters and the shard. Shards are balanced by past
// only if all of them read the same file, which a tree's own history is not.
func (s *session) selectTests(c chooser, tree *ctest.Tree, past *history.History) (*selection, error) {
	commands := commandTests(c.suite)
	sel := &selection{Selection: c.choose(tree.Tests), suite: c.suite, tree: tree, all: append(slices.Clip(tree.Tests), commands...)}
	for _, i := range c.choose(commands).Tests {
		sel.Tests = append(sel.Tests, len(tree.Tests)+i)
	}
	if cycle := plan.Cycle(sel.all, sel.Tests); cycle != nil {
		return nil, fault.Broken(fmt.Errorf("these tests depend on each other in a cycle: %s", strings.Join(cycle, " -> ")), "")
	}
	sel.classes, sel.beforeShard = namesakeClasses(sel.all, tree.Dir), len(sel.Tests)
	// A rerun holds the failures of one shard already.
	if s.Shard.Count > 0 && c.rerun == nil {
		if s.History == "" {
			past = &history.History{}
		}
		sel.shard = &result.Shard{Suite: c.suite.Name, Index: s.Shard.Index, Count: s.Shard.Count}
		sel.Tests, sel.shard.Plan = plan.Shard(sel.all, sel.Selection, s.Shard, func(test *ctest.Test) time.Duration {
			return sel.estimate(past, test, "")
		})
	}
	return sel, nil
}

func (sel *selection) command(test *ctest.Test) *config.Command {
	if test.Number > 0 {
		return nil
	}
	return &sel.suite.Commands[slices.IndexFunc(sel.suite.Commands, func(c config.Command) bool { return c.Name == test.Name })]
}

// estimate is the test's measured time, or else the config's guess, or else 0.
func (sel *selection) estimate(past *history.History, test *ctest.Test, class string) time.Duration {
	if measured, known := past.Estimate(history.Key{Suite: sel.suite.Name, Name: test.Name, Class: class}); known {
		return max(measured, time.Microsecond)
	}
	if c := sel.command(test); c != nil && c.Estimate > 0 {
		return c.Estimate
	}
	return sel.suite.Estimate(test.Name)
}

// namesakeClasses tells apart tests that share a name: by their folder, and within one by their order.
func namesakeClasses(tests []ctest.Test, root string) map[int]string {
	uses := make(map[string]int, len(tests))
	for i := range tests {
		uses[tests[i].Name]++
	}
	classes, seen := map[int]string{}, map[[2]string]int{}
	resolved, _ := filepath.EvalSymlinks(root) // ctest and CMake may each spell the tree either way
	for i := range tests {
		if uses[tests[i].Name] == 1 {
			continue
		}
		folder, _ := filepath.Rel(root, tests[i].Dir)
		if inside, err := filepath.Rel(resolved, tests[i].Dir); err == nil && filepath.IsLocal(inside) {
			folder = inside
		}
		classes[i] = cmp.Or(filepath.ToSlash(folder), ".")
		place := [2]string{tests[i].Name, classes[i]}
		seen[place]++
		if seen[place] > 1 {
			classes[i] += fmt.Sprintf(" (%d)", seen[place])
		}
	}
	return classes
}

// look selects a suite's tests without running anything.
func (s *session) look(suite *config.Suite) (*selection, *history.History, error) {
	c, err := s.chooser(suite)
	if err != nil {
		return nil, nil, err
	}
	tree, err := s.listed(suite)
	if err != nil {
		return nil, nil, err
	}
	past := &history.History{}
	if s.DryRun || s.Shard.Count > 0 {
		past, _ = history.Load(historyPath(suite.TestDir, s.History))
	}
	sel, err := s.selectTests(c, tree, past)
	return sel, past, err
}
