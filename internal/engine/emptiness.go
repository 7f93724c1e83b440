package engine

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"ctestrun/internal/ctest"
	"ctestrun/internal/ctest/pattern"
	"ctestrun/internal/result"
	"ctestrun/internal/result/fault"
	"ctestrun/internal/result/phrase"
)

// emptiness finds the selections that match nothing, over all suites of a call.
type emptiness struct {
	models   []string
	matched  map[string]bool
	reasons  []string
	selected int
	// rules has a line on each rule of the config, and reached tells whether any suite has a test for it.
	rules   []string
	reached map[string]bool
	// misread tells of patterns that were probably meant as they stand.
	misread []string
}

func (e *emptiness) add(sel *Selection) {
	if e.matched == nil {
		e.matched, e.reached = map[string]bool{}, map[string]bool{}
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
	for rule, matched := range sel.Suite.Matches(sel.All) {
		if _, known := e.reached[rule]; !known {
			e.rules = append(e.rules, rule)
		}
		e.reached[rule] = e.reached[rule] || matched
	}
	e.addMisread(sel)
	switch {
	case len(sel.All) == 0 && !sel.Suite.CommandsOnly:
		e.reasons = append(e.reasons, sel.Suite.TestDir+" holds no tests; name the build folder with --test-dir")
	case len(sel.All) > 0 && sel.beforeShard == 0 && sel.Suite.Name != "" && sel.Suite.SelectsNothing(sel.All):
		e.reasons = append(e.reasons, fmt.Sprintf("suite %q selects no test", sel.Suite.Name))
	}
	e.selected += sel.beforeShard
}

// addMisread finds the patterns that are the very name of a test or label, and yet do not match it.
func (e *emptiness) addMisread(sel *Selection) {
	check := func(flag, what string, names func(*ctest.Test) []string, patterns ...*pattern.Pattern) {
		for _, p := range patterns {
			text := p.String()
			if p == nil || p.Match(text) || !slices.ContainsFunc(sel.All, func(test ctest.Test) bool { return slices.Contains(names(&test), text) }) {
				continue
			}
			e.misread = append(e.misread, fmt.Sprintf("there is a %s named %q, but %s takes a regular expression: write %s %s",
				what, text, flag, flag, phrase.ShellWord("^"+pattern.Quote(text)+"$")))
		}
	}
	name := func(test *ctest.Test) []string { return []string{test.Name} }
	labels := func(test *ctest.Test) []string { return test.Labels }
	for f := &sel.Suite.Filter; f != nil; f = f.Within {
		check("-R", "test", name, f.Include)
		check("-E", "test", name, f.Exclude)
		check("-L", "label", labels, f.Labels...)
		check("-LE", "label", labels, f.ExcludeLabels...)
	}
	e.misread = slices.Compact(slices.Sorted(slices.Values(e.misread)))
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
	return []string{strings.Join(append([]string{"no test was selected"}, e.misread...), "; ")}
}

func (c *call) refuseEmpty(empty *emptiness) error {
	if reasons := empty.explain(c.RerunFailed); len(reasons) > 0 && c.Policy.NoTests != "ignore" {
		return &fault.Error{Exit: result.ExitNoTests, Err: errors.New(strings.Join(reasons, "; "))}
	}
	return nil
}

// notes names the patterns and rules that miss their tests, as after a typo or a renaming.
func (e *emptiness) notes() []string {
	if e.selected == 0 && len(e.reasons) == 0 {
		return e.idleRules()
	}
	return slices.Concat(e.misread, e.idleRules())
}

func (e *emptiness) idleRules() (notes []string) {
	const most = 10
	for _, rule := range e.rules {
		if !e.reached[rule] {
			notes = append(notes, rule+" matches no test")
		}
	}
	if len(notes) > most {
		return append(notes[:most], "no test matches "+phrase.Count(len(notes)-most, "more rule"))
	}
	return notes
}
