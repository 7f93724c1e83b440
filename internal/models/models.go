// Package models turns the names of models and variants into a choice of tests.
package models

import (
	"fmt"
	"slices"
	"strings"

	"ctestrun/internal/ctest/pattern"
	"ctestrun/internal/result/fault"
)

// Model is a named set of tests. Its excludes apply to it alone.
type Model struct {
	Name string
	// Include is empty for a model of every test that it does not exclude.
	Include, Exclude []*pattern.Pattern
}

// Selects reports whether the test belongs to the model.
func (m Model) Selects(test string) bool {
	return (len(m.Include) == 0 || matchesAny(m.Include, test)) && !matchesAny(m.Exclude, test)
}

func matchesAny(patterns []*pattern.Pattern, test string) bool {
	return slices.ContainsFunc(patterns, func(p *pattern.Pattern) bool { return p.Match(test) })
}

// Variant is a set of tests that is left out unless it is asked for.
type Variant struct {
	Name  string
	Match []*pattern.Pattern
}

// Catalog is what a config file defines, in the file's order.
type Catalog struct {
	File     string // for messages; empty if there is no config
	Models   []Model
	Variants []Variant
}

// ModelNames lists the models.
func (c Catalog) ModelNames() []string { return Selection{Models: c.Models}.ModelNames() }

// VariantNames lists the variants.
func (c Catalog) VariantNames() []string { return Selection{Variants: c.Variants}.VariantNames() }

// Choose looks up the names. With no model, every test outside the variants left off is kept.
func (c Catalog) Choose(models, variants []string) (s Selection, err error) {
	if s.Models, err = pick(c, "model", models, c.ModelNames(), c.Models); err != nil {
		return Selection{}, err
	}
	if s.Variants, err = pick(c, "variant", variants, c.VariantNames(), c.Variants); err != nil {
		return Selection{}, err
	}
	for _, v := range c.Variants {
		if !slices.Contains(variants, v.Name) {
			s.leftOut = append(s.leftOut, v.Match...)
		}
	}
	return s, nil
}

// Narrow chooses models among the tests of a selection. With no name it changes nothing.
func (c Catalog) Narrow(s Selection, models []string) (_ Selection, err error) {
	if len(models) > 0 {
		s.within = s.Models
		s.Models, err = pick(c, "model", models, c.ModelNames(), c.Models)
	}
	return s, err
}

// pick returns the wanted entries, each once, in the order they were asked for.
func pick[T any](c Catalog, kind string, wanted, names []string, entries []T) ([]T, error) {
	var picked []T
	for i, name := range wanted {
		at := slices.Index(names, name)
		if at < 0 {
			return nil, c.unknown(kind, name, names)
		}
		if !slices.Contains(wanted[:i], name) {
			picked = append(picked, entries[at])
		}
	}
	return picked, nil
}

func (c Catalog) unknown(kind, name string, known []string) error {
	if c.File == "" {
		return fault.Usage(fmt.Errorf("unknown %s %q: there is no ctestrun.yaml here or above", kind, name),
			"name a config with --config, or write one with `ctestrun init`")
	}
	hint := "the " + kind + "s are " + strings.Join(known, ", ")
	switch {
	case len(known) == 0:
		hint = "the file has no `" + kind + "s`"
	case kind == "model" && len(known) > 1:
		hint = fmt.Sprintf("`ctestrun models` lists all %d", len(known))
	}
	return fault.Usage(fmt.Errorf("unknown %s %q (%s)", kind, name, c.File), fault.DidYouMean(name, known)+hint)
}

// Selection is the models and variants of one run. The zero value keeps every test.
type Selection struct {
	Models   []Model
	Variants []Variant // those that are on
	leftOut  []*pattern.Pattern
	within   []Model // those that Models narrow
}

// Keeps reports whether a chosen model selects the test and no variant leaves it out.
func (s Selection) Keeps(test string) bool {
	return s.Covers(test) && !matchesAny(s.leftOut, test)
}

// Covers reports whether a chosen model selects the test, whatever its variant.
func (s Selection) Covers(test string) bool {
	return covers(s.Models, test) && covers(s.within, test)
}

func covers(models []Model, test string) bool {
	return len(models) == 0 || slices.ContainsFunc(models, func(m Model) bool { return m.Selects(test) })
}

// Narrows reports whether Keeps can refuse a test.
func (s Selection) Narrows() bool { return len(s.Models)+len(s.leftOut) > 0 }

// ModelNames lists the chosen models.
func (s Selection) ModelNames() []string {
	names := make([]string, len(s.Models))
	for i, m := range s.Models {
		names[i] = m.Name
	}
	return names
}

// VariantNames lists the variants that are on.
func (s Selection) VariantNames() []string {
	names := make([]string, len(s.Variants))
	for i, v := range s.Variants {
		names[i] = v.Name
	}
	return names
}
