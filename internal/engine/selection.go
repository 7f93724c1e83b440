package engine

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"ctestrun/internal/cache"
	"ctestrun/internal/config"
	"ctestrun/internal/ctest"
	"ctestrun/internal/plan"
	"ctestrun/internal/proc/environ"
	"ctestrun/internal/report/history"
	"ctestrun/internal/result"
	"ctestrun/internal/result/fault"
)

// Selection is the tests of one suite that a call covers.
type Selection struct {
	plan.Selection
	Suite *config.Suite
	// All holds the tree's tests, then the suite's commands, and then the cases of split entries.
	All     []ctest.Test
	Plan    *plan.Plan
	Version ctest.Version
	Cache   *cache.Suite // nil where that does not apply
	// JSON is ctest's listing of the tests, if the settings ask for that.
	JSON []byte
	// Builds says what --build would do for a dry run.
	Builds []string

	// Whole says, by their index in All, why tests that were to be split are not.
	Whole map[int]string

	// parted names the entries whose cases have taken their place in Tests, and notes are for the user.
	parted []string
	notes  []string
	// env is that from which the tests start.
	env     environ.List
	classes map[int]string
	shard   *result.Shard
	// beforeShard is how many tests all shards have together.
	beforeShard int
}

// chooser picks tests by the suite's filters and models, and for --rerun-failed by their names.
type chooser struct {
	suite *config.Suite
	rerun map[string]bool // nil without --rerun-failed, or if the whole suite is due
	// cases names for an entry the only cases that are wanted, should it be split.
	cases map[string]map[string]bool
	// target, if set, is the one test to debug.
	target *Target
	built  built
}

func (c *call) choosers() (choosers []chooser, err error) {
	choosers = make([]chooser, len(c.Suites))
	for i := range choosers {
		choosers[i].suite = &c.Suites[i]
		if c.RerunFailed && err == nil {
			choosers[i].rerun, choosers[i].cases, err = dueTests(&c.Suites[i], c.Suites)
		}
	}
	return choosers, err
}

func (c chooser) choose(tests []ctest.Test) plan.Selection {
	if slices.ContainsFunc(slices.Collect(maps.Keys(c.rerun)), ctest.StandsForUnbuilt) {
		c.rerun = nil // the cases of a program that was not built have never been named, so any test may be one
	}
	if c.rerun == nil && !c.suite.Models.Narrows() {
		return plan.Select(tests, c.suite.Filter, nil)
	}
	return plan.Select(tests, c.suite.Filter, func(test *ctest.Test) bool {
		if c.rerun == nil {
			return c.suite.Models.Keeps(test.Name)
		}
		// A test that ran last time has had its variant asked for.
		_, due := c.rerun[test.Name]
		_, logged := c.rerun[ctest.LoggedName(test.Name)]
		return (due || logged) && c.suite.Models.Covers(test.Name)
	})
}

// vanished names the failures that --rerun-failed cannot take up.
func (c chooser) vanished(tests []ctest.Test, parted []string) []string {
	if c.suite.CommandsOnly || c.rerun == nil {
		return nil
	}
	vanished := maps.Clone(c.rerun)
	maps.DeleteFunc(vanished, func(_ string, own bool) bool { return !own })
	for _, entry := range parted {
		maps.Copy(vanished, c.cases[entry])
	}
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

// selectTests applies the filters.
func selectTests(chooser chooser, tree *ctest.Tree) (*Selection, error) {
	if chooser.target != nil {
		if err := chooser.single(tree); err != nil {
			return nil, err
		}
	}
	commands := commandTests(chooser.suite)
	sel := &Selection{Selection: chooser.choose(tree.Tests), Suite: chooser.suite, All: append(tree.Tests, commands...), Version: tree.Version, env: tree.Env()}
	for _, i := range chooser.choose(commands).Tests {
		sel.Tests = append(sel.Tests, len(tree.Tests)+i)
	}
	if cycle := plan.Cycle(sel.All, sel.Tests); cycle != nil {
		return nil, fault.Broken(fmt.Errorf("these tests depend on each other in a cycle: %s", strings.Join(cycle, " -> ")), "")
	}
	sel.classes, sel.beforeShard = namesakeClasses(sel.All, tree.Dir), len(sel.Tests)
	return sel, nil
}

// cutShard leaves the tests of this shard. Shards are balanced by past
// only if all of them read the same file, which a tree's own history is not.
func (c *call) cutShard(chooser chooser, sel *Selection, past *history.History) {
	// A rerun holds the failures of one shard already.
	if c.Shard.Count > 0 && chooser.rerun == nil {
		if c.History == "" {
			past = &history.History{}
		}
		sel.shard = &result.Shard{Suite: sel.Suite.Name, Index: c.Shard.Index, Count: c.Shard.Count}
		sel.Tests, sel.shard.Plan = plan.Shard(sel.All, sel.Selection, c.Shard, func(test *ctest.Test) time.Duration {
			return sel.estimate(past, test, "", sel.Suite.EffectOn(test, "").Estimate)
		})
	}
}

// commandOf is nil for a test of the tree.
func commandOf(suite *config.Suite, test *ctest.Test) *config.Command {
	if test.Number > 0 {
		return nil
	}
	return &suite.Commands[slices.IndexFunc(suite.Commands, func(c config.Command) bool { return c.Name == test.Name })]
}

// estimate is the test's measured time, or else the config's guess, or else 0.
func (sel *Selection) estimate(past *history.History, test *ctest.Test, class string, guess *time.Duration) time.Duration {
	if measured, known := past.Estimate(history.Key{Suite: sel.Suite.Name, Name: test.Name, Class: class}); known {
		return max(measured, time.Microsecond)
	}
	if c := test.Case; c != nil {
		entry := ctest.Test{Name: c.Entry, Number: test.Number}
		return sel.estimate(past, &entry, class, guess) / time.Duration(c.Of)
	}
	if c := commandOf(sel.Suite, test); c != nil && c.Estimate > 0 {
		return c.Estimate
	}
	if guess == nil {
		return 0
	}
	return *guess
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
