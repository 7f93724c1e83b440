package preset

import (
	"cmp"
	"fmt"
	"maps"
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

func fillList(field *[]string, parent []string) {
	if len(*field) == 0 {
		*field = parent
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
	fillList(&p.OverwriteConfigurationFile, parent.OverwriteConfigurationFile)
	p.Output.fillFrom(&parent.Output)
	p.Execution.fillFrom(&parent.Execution)

	// useUnion comes along only with a whole include.
	if own, theirs := p.Filter.Include, parent.Filter.Include; theirs != nil {
		merged := *cmp.Or(own, theirs)
		fill(&merged.Name, theirs.Name)
		fill(&merged.Label, theirs.Label)
		fill(&merged.Index, theirs.Index)
		p.Filter.Include = &merged
	}
	fill(&p.Filter.Exclude.Name, parent.Filter.Exclude.Name)
	fill(&p.Filter.Exclude.Label, parent.Filter.Exclude.Label)
	fill(&p.Filter.Exclude.Fixtures, parent.Filter.Exclude.Fixtures)
}

func (o *output) fillFrom(parent *output) {
	fill(&o.ShortProgress, parent.ShortProgress)
	fill(&o.Debug, parent.Debug)
	fill(&o.OutputOnFailure, parent.OutputOnFailure)
	fill(&o.Quiet, parent.Quiet)
	fill(&o.LabelSummary, parent.LabelSummary)
	fill(&o.SubprojectSummary, parent.SubprojectSummary)
	fill(&o.Verbosity, parent.Verbosity)
	fill(&o.OutputLogFile, parent.OutputLogFile)
	fill(&o.OutputJUnitFile, parent.OutputJUnitFile)
	fill(&o.TestOutputTruncation, parent.TestOutputTruncation)
	fill(&o.MaxPassedTestOutputSize, parent.MaxPassedTestOutputSize)
	fill(&o.MaxFailedTestOutputSize, parent.MaxFailedTestOutputSize)
	fill(&o.MaxTestNameWidth, parent.MaxTestNameWidth)
}

func (e *execution) fillFrom(parent *execution) {
	fill(&e.StopOnFailure, parent.StopOnFailure)
	fill(&e.EnableFailover, parent.EnableFailover)
	fill(&e.InteractiveDebugging, parent.InteractiveDebugging)
	fill(&e.ScheduleRandom, parent.ScheduleRandom)
	fill(&e.ResourceSpecFile, parent.ResourceSpecFile)
	fill(&e.ShowOnly, parent.ShowOnly)
	fill(&e.NoTestsAction, parent.NoTestsAction)
	fill(&e.TestLoad, parent.TestLoad)
	fill(&e.Timeout, parent.Timeout)
	fill(&e.Jobs, parent.Jobs)
	fill(&e.Repeat, parent.Repeat)
	fillList(&e.TestPassthroughArguments, parent.TestPassthroughArguments)
}
