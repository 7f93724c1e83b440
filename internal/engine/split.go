package engine

import (
	"context"
	"errors"
	"os"
	"slices"
	"sync"

	"ctestrun/internal/cases"
	"ctestrun/internal/ctest"
	"ctestrun/internal/engine/steps"
	"ctestrun/internal/node"
	"ctestrun/internal/plan"
)

// splitting is an entry on its way to being cases.
type splitting struct {
	entry *cases.Entry
	test  ctest.Test // as the rules leave it
	rules plan.Rules
	cases []ctest.Test
	err   error
}

// split replaces the selected entries that are to be split by their cases, and says of the others why they run whole.
func (c *call) split(ctx context.Context, chooser chooser, tree *ctest.Tree, sel *Selection, done steps.Results) {
	var programs cases.Programs
	var listings sync.WaitGroup
	var locks sync.RWMutex // an entry with a lock is listed alone
	slots, splits := make(chan struct{}, max(1, sel.Suite.Parallel)), map[int]*splitting{}
	sel.Whole = map[int]string{}
	for _, i := range sel.Tests {
		if !chooser.splits(&sel.All[i]) {
			continue
		}
		s := &splitting{test: sel.All[i]}
		effect := sel.Suite.EffectOn(&s.test, sel.classes[i])
		c.applyRules(sel.Suite, &effect, &s.test, &s.rules)
		for _, model := range sel.Suite.Models.Models {
			if written, _ := done.For(sel.Suite.ModelNeeds[model.Name]); model.Selects(s.test.Name) {
				for _, variable := range written {
					s.test.Setenv(variable)
				}
			}
		}
		if splits[i], s.err = s, splitObstacle(&s.rules, sel.classes[i], tree.Options); s.err == nil {
			s.entry, s.err = programs.Entry(&s.test, tree.Options.BuildConfig, sel.env)
		}
		if s.err != nil {
			continue
		}
		slots <- struct{}{}
		listings.Go(func() {
			lock := locks.RLocker()
			if s.test.Serial || len(s.test.Locks)+len(s.rules.Quotas)+s.test.Processors > 0 {
				lock = &locks
			}
			lock.Lock()
			s.list(ctx, tree, &sel.All[i])
			lock.Unlock()
			<-slots
		})
	}
	listings.Wait()
	entries := sel.Tests
	sel.Tests = make([]int, 0, len(entries))
	for _, i := range entries {
		s := splits[i]
		if s != nil && s.err == nil {
			sel.parted = append(sel.parted, s.test.Name)
			sel.addCases(s.cases, chooser.cases[s.test.Name])
			continue
		}
		if sel.Tests = append(sel.Tests, i); s == nil {
			continue
		}
		sel.Whole[i] = s.err.Error()
		if s.entry != nil && ctx.Err() == nil { // its program has run, so the user should know
			sel.notes = append(sel.notes, s.test.Name+" runs whole: "+s.err.Error())
		}
	}
}

func (c chooser) splits(test *ctest.Test) bool {
	if c.target != nil {
		return c.cases[test.Name] != nil
	}
	return test.Number > 0 && c.suite.Splits(test)
}

// splitObstacle is what speaks against a split, apart from the test's own definition.
func splitObstacle(rules *plan.Rules, class string, o ctest.Options) error {
	switch {
	case rules.Checks != nil:
		return errors.New("it has checks on its output")
	case class != "":
		return errors.New("another test has its name")
	case len(o.TestArgs) > 0:
		return errors.New("there are arguments for the tests")
	case o.Repeat != "":
		return errors.New("--repeat is given")
	}
	return nil
}

func (s *splitting) list(ctx context.Context, tree *ctest.Tree, original *ctest.Test) {
	dir, err := os.MkdirTemp(tree.Program.Scratch, "list")
	if s.err = err; err != nil {
		return
	}
	defer os.RemoveAll(dir)
	s.cases, s.err = s.entry.Split(original, dir, func(query ctest.Test) (ctest.Answer, error) {
		query.Command = slices.Concat(node.WithValgrindDefaults(s.rules.Wrap), query.Command)
		return tree.Ask(ctx, query)
	})
}

// addCases selects the wanted cases of an entry. If none is named, or one of them is gone, it selects all.
func (sel *Selection) addCases(tests []ctest.Test, wanted map[string]bool) {
	found := 0
	for i := range tests {
		if wanted[tests[i].Name] {
			found++
		}
	}
	for i := range tests {
		if wanted[tests[i].Name] || found == 0 || found < len(wanted) {
			sel.Tests = append(sel.Tests, len(sel.All)+i)
		}
	}
	sel.All = append(sel.All, tests...)
}

// holdAsEntry has a case's locks held by its entry, so that they keep other tests out and not its siblings.
func holdAsEntry(test *ctest.Test, rules *plan.Rules, parallel int) {
	rules.Hold, test.Locks, test.Serial = plan.Hold{Locks: test.Locks, Serial: test.Serial}, nil, false
	if parallel != 1 {
		test.Cost = 0 // it would hide which cases are long
	}
}
