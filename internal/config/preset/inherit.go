package preset

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// heir is a kind of preset that can fill what it leaves unset from a parent.
type heir[P any] interface {
	base() *common
	fillFrom(parent P)
}

func (c *common) base() *common { return c }

// inherit fills a preset from its ancestors. An earlier parent wins over a later one.
func inherit[P heir[P]](preset P, all map[string]P, descendants []string) error {
	c := preset.base()
	if c.inherited {
		return nil
	}
	line := append(slices.Clip(descendants), c.Name)
	if slices.Contains(descendants, c.Name) {
		return fmt.Errorf("presets inherit in a circle: %s", strings.Join(line, " -> "))
	}
	for _, name := range c.Inherits {
		parent, ok := all[name]
		if !ok {
			return fmt.Errorf("%q inherits %q, which does not exist", c.Name, name)
		}
		if err := inherit(parent, all, line); err != nil {
			return err
		}
		preset.fillFrom(parent)
		c.Environment = overlay(parent.base().Environment, c.Environment)
		// A null condition stops inheritance, but is not inherited itself.
		if condition := parent.base().Condition; !c.Condition.given && condition.value != nil {
			c.Condition = condition
		}
	}
	c.inherited = true
	return nil
}

func overlay(below, above map[string]*string) map[string]*string {
	env := make(map[string]*string, len(below)+len(above))
	maps.Copy(env, below)
	maps.Copy(env, above)
	return env
}

func fill[T comparable](field *T, parent T) { *field = cmp.Or(*field, parent) }

// fillEach fills every field of an object in which each is inherited by itself.
func fillEach[T output | execution | exclude](object, parent *T) {
	parents := reflect.ValueOf(parent).Elem()
	for field, value := range reflect.ValueOf(object).Elem().Fields() {
		if value.IsZero() || value.Kind() == reflect.Slice && value.Len() == 0 {
			value.Set(parents.FieldByIndex(field.Index))
		}
	}
}

func (p *configurePreset) fillFrom(parent *configurePreset) {
	fill(&p.Generator, parent.Generator)
	fill(&p.BinaryDir, parent.BinaryDir)
}

func (p *testPreset) fillFrom(parent *testPreset) {
	fill(&p.ConfigurePreset, parent.ConfigurePreset)
	fill(&p.InheritConfigureEnvironment, parent.InheritConfigureEnvironment)
	fill(&p.Configuration, parent.Configuration)
	if len(p.OverwriteConfigurationFile) == 0 {
		p.OverwriteConfigurationFile = parent.OverwriteConfigurationFile
	}
	fillEach(&p.Output, &parent.Output)
	fillEach(&p.Execution, &parent.Execution)
	fillEach(&p.Filter.Exclude, &parent.Filter.Exclude)

	// useUnion comes along only with a whole include.
	if own, theirs := p.Filter.Include, parent.Filter.Include; theirs != nil {
		merged := *cmp.Or(own, theirs)
		fill(&merged.Name, theirs.Name)
		fill(&merged.Label, theirs.Label)
		fill(&merged.Index, theirs.Index)
		p.Filter.Include = &merged
	}
}
