package engine

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"ctestrun/internal/cases"
	"ctestrun/internal/config"
	"ctestrun/internal/ctest"
	"ctestrun/internal/engine/steps"
	"ctestrun/internal/models"
	"ctestrun/internal/plan"
	"ctestrun/internal/result/fault"
)

// Target is one test, by its exact name and, among namesakes, its class.
type Target struct{ Name, Class string }

// chooserOf picks the target alone, in the one suite that has it.
func (c *call) chooserOf(target Target) (chooser, error) {
	suite, err := c.suiteOf(target.Name)
	if err != nil {
		return chooser{}, err
	}
	if i := slices.IndexFunc(suite.Commands, func(c config.Command) bool { return c.Name == target.Name }); i >= 0 && suite.Commands[i].Ranks > 0 {
		return chooser{}, fault.Usage(fmt.Errorf("cannot debug %q: it has ranks, and one terminal serves one debugger", target.Name),
			"a run with --wrap 'xterm -e gdb --args' opens a window for each rank")
	}
	// The steps of other models may take hours.
	suite.ModelNeeds = maps.Clone(suite.ModelNeeds)
	maps.DeleteFunc(suite.ModelNeeds, func(name string, _ []steps.Request) bool {
		return !slices.ContainsFunc(suite.Models.Models, func(m models.Model) bool {
			return m.Name == name && slices.ContainsFunc(namesFor(target.Name), m.Selects)
		})
	})
	wanted := map[string]bool{}
	for _, name := range namesFor(target.Name) {
		wanted[name] = true
	}
	return chooser{suite: suite, rerun: wanted, cases: map[string]map[string]bool{}, target: &target}, nil
}

// namesFor returns a name, and those of the entries of which it may name a case.
func namesFor(name string) []string {
	names, parts := []string{name}, strings.Split(name, cases.Separator)
	for n := len(parts) - 1; n > 0; n-- {
		names = append(names, strings.Join(parts[:n], cases.Separator))
	}
	return names
}

// nameAmong is that of the test, or else of the entry, that a name stands for. It is empty if there is neither.
func nameAmong(known []string, name string) string {
	for _, candidate := range namesFor(name) {
		if slices.Contains(known, candidate) {
			return candidate
		}
	}
	return ""
}

// single narrows the choice to the target, or to its entry and there to its case.
func (c chooser) single(tree *ctest.Tree) error {
	own := *c.target
	if entry := nameAmong(namesIn(c.suite, tree.Tests), own.Name); entry != "" && entry != own.Name {
		c.cases[entry], own.Name = map[string]bool{own.Name: true}, entry
	}
	maps.DeleteFunc(c.rerun, func(name string, _ bool) bool { return name != own.Name })
	return own.single(c.suite, tree)
}

// suiteOf reads trees only if there is a choice, since the steps may have yet to build the test.
func (c *call) suiteOf(name string) (*config.Suite, error) {
	if len(c.Suites) == 1 {
		return &c.Suites[0], nil
	}
	known, err := c.namesBySuite()
	if err != nil {
		return nil, err
	}
	var found *config.Suite
	var having []string
	for i := range c.Suites {
		if nameAmong(known[i], name) != "" {
			found, having = &c.Suites[i], append(having, c.Suites[i].Name)
		}
	}
	switch len(having) {
	case 0:
		return nil, unknownTest(name, slices.Concat(known...), "--suite names another suite, or one that is not built yet")
	case 1:
		return found, nil
	}
	return nil, fault.Usage(fmt.Errorf("the suites %q each have the test %q", having, name), "name one with --suite")
}

// TestNames lists the tests and commands that the suites have now, of any variant. No step is run.
func (e Engine) TestNames(settings *config.Settings) ([]string, error) {
	c := e.begin(settings)
	defer c.end()
	names, err := c.namesBySuite()
	return slices.Concat(names...), err
}

func (c *call) namesBySuite() ([][]string, error) {
	names := make([][]string, len(c.Suites))
	for i := range c.Suites {
		suite := &c.Suites[i]
		tree, err := c.open(c.Stop, suite, suite.Env)
		if err == nil {
			err = tree.List(c.Stop)
		}
		if err != nil && (c.Stop.Err() != nil || suite.CommandsOnly || ctest.HasTests(suite.TestDir)) {
			return nil, err
		}
		if names[i] = namesIn(suite, commandTests(suite)); err == nil {
			names[i] = append(names[i], namesIn(suite, tree.Tests)...)
		}
	}
	return names, nil
}

// namesIn names those of the tests that belong to the suite, with their fixtures.
func namesIn(suite *config.Suite, tests []ctest.Test) (names []string) {
	for _, i := range plan.Select(tests, suite.Filter, func(test *ctest.Test) bool { return suite.Models.Covers(test.Name) }).Tests {
		names = append(names, tests[i].Name)
	}
	return names
}

func unknownTest(name string, known []string, hint string) error {
	return fault.Usage(fmt.Errorf("there is no test %q", name), fault.DidYouMean(name, known)+hint)
}

// single makes the target the only test of its name in the tree and the suite, and enables it.
func (t *Target) single(suite *config.Suite, tree *ctest.Tree) error {
	commands := commandTests(suite)
	switch known := append(namesIn(suite, tree.Tests), namesIn(suite, commands)...); {
	case slices.Contains(known, t.Name):
	case len(tree.Tests)+len(commands) == 0:
		return unknownTest(t.Name, nil, tree.Dir+" holds no tests; name the build folder with --test-dir")
	case suite.Name != "":
		return unknownTest(t.Name, known, fmt.Sprintf("--suite names another suite than %q", suite.Name))
	default:
		return unknownTest(t.Name, known, "`ctestrun list` names the tests")
	}
	all := slices.Concat(tree.Tests, commands)
	classes, chosen := namesakeClasses(all, tree.Dir), -1
	var choices []string
	for i := range all {
		if all[i].Name != t.Name {
			continue
		}
		if choices = append(choices, classes[i]); classes[i] == t.Class || classes[i] == "" {
			chosen = i
		}
	}
	if chosen < 0 {
		return fault.Usage(fmt.Errorf("%d tests have the name %q", len(choices), t.Name), fmt.Sprintf("name one of %q with --class", choices))
	}
	isCommand := chosen >= len(tree.Tests)
	if !isCommand {
		tree.Tests[chosen].Disabled = false
	}
	tree.Tests = slices.DeleteFunc(tree.Tests, func(test ctest.Test) bool { return test.Name == t.Name && test.Number != all[chosen].Number })
	suite.Commands = slices.DeleteFunc(slices.Clone(suite.Commands), func(c config.Command) bool { return c.Name == t.Name && !isCommand })
	return nil
}
