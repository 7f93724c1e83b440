package engine

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"ctestrun/internal/ctest"
	"ctestrun/internal/result"
	"ctestrun/internal/result/fault"
)

// emptiness finds the selections that match nothing, over all suites of a call.
type emptiness struct {
	models   []string
	matched  map[string]bool
	reasons  []string
	selected int
	// checked tells for each pattern of checks whether any suite has such a test.
	checked map[string]bool
}

func (e *emptiness) add(sel *Selection) {
	if e.matched == nil {
		e.matched, e.checked = map[string]bool{}, map[string]bool{}
	}
	for _, model := range sel.Suite.Models.Models {
		if !slices.Contains(e.models, model.Name) {
			e.models = append(e.models, model.Name)
		}
		// A filter may narrow a model to nothing, as long as the tree has tests of it.
		e.matched[model.Name] = e.matched[model.Name] || slices.ContainsFunc(sel.All, func(test ctest.Test) bool {
			return model.Selects(test.Name) && sel.Suite.Models.Keeps(test.Name)
		})
	}
	for _, p := range sel.Suite.CheckPatterns() {
		e.checked[p.String()] = e.checked[p.String()] || slices.ContainsFunc(sel.All, func(test ctest.Test) bool { return p.Match(test.Name) })
	}
	switch {
	case len(sel.All) == 0 && !sel.Suite.CommandsOnly:
		e.reasons = append(e.reasons, sel.Suite.TestDir+" holds no tests; name the build folder with --test-dir")
	case len(sel.All) > 0 && sel.beforeShard == 0 && sel.Suite.Name != "" && sel.Suite.SelectsNothing(sel.All):
		e.reasons = append(e.reasons, fmt.Sprintf("suite %q selects no test", sel.Suite.Name))
	}
	e.selected += sel.beforeShard
}

func (e *emptiness) explain(rerun bool) []string {
	reasons := e.reasons
	for _, model := range e.models {
		if !e.matched[model] {
			reasons = append(reasons, fmt.Sprintf("model %q selects no test", model))
		}
	}
	switch {
	case len(reasons) > 0 || e.selected > 0:
		return reasons
	case rerun:
		return []string{"no test was selected: the last run left no failed or unfinished test to rerun"}
	}
	return []string{"no test was selected"}
}

func (c *call) refuseEmpty(empty *emptiness) error {
	if reasons := empty.explain(c.RerunFailed); len(reasons) > 0 && c.Policy.NoTests != "ignore" {
		return &fault.Error{Exit: result.ExitNoTests, Err: errors.New(strings.Join(reasons, "; "))}
	}
	return nil
}

// idleChecks names the checks that apply to no test, as after a typo or a renaming.
func (e *emptiness) idleChecks() (notes []string) {
	for expr, applies := range e.checked {
		if !applies {
			notes = append(notes, fmt.Sprintf("the checks under `%s` did not run: no test has such a name", expr))
		}
	}
	slices.Sort(notes)
	return notes
}
