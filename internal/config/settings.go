// Package config turns flags, variables, a preset and ctestrun.yaml into the settings of a run.
package config

import (
	"slices"
	"time"

	"ctestrun/internal/command"
	"ctestrun/internal/command/check"
	"ctestrun/internal/config/preset"
	"ctestrun/internal/ctest"
	"ctestrun/internal/ctest/pattern"
	"ctestrun/internal/engine/steps"
	"ctestrun/internal/models"
	"ctestrun/internal/plan"
	"ctestrun/internal/result"
)

// Settings are what holds for a whole call. Paths are absolute, and empty unless set.
type Settings struct {
	File  string // the config
	Root  string // where the config's paths start; without a config, the current directory
	Ctest string // a path, or a name to find on PATH
	// Env is the whole environment for steps.
	Env []string
	// Borrowed names the variables that the config uses as ${NAME}.
	Borrowed []string
	// Wrapped says that a flag or variable puts every test under a wrapper.
	Wrapped bool
	// MissingWrapper is the error for a call that is to start tests, if a wrapper cannot be run.
	MissingWrapper error

	Deadline, Grace   time.Duration // a deadline of 0 is none
	Policy            result.Policy
	JUnitStrict       bool
	HTML, Trace, JSON string
	History           string

	Shard       plan.ShardSpec
	Slurm       bool
	SlurmArgs   []string
	GPUs        string // auto, or a list of devices
	TestsPerGPU int

	SkipSteps, DryRun, RerunFailed bool
	ShowOnly                       string // human or json-v1
	PrintLabels, ListPresets       bool
	Presets                        preset.Source // for ListPresets

	Verbose, Quiet, OutputOnFailure bool
	Color, OutputLog                string

	Steps  steps.Catalog
	Models models.Catalog
	// Rerun holds the given arguments that find and run these tests again,
	// without filters, reports, shard or deadline.
	Rerun []string
	// Suites has at least one entry.
	Suites []Suite
}

// Suite is one set of tests and how to run it.
type Suite struct {
	Name    string // empty for the top-level settings
	TestDir string
	JUnit   string // suites may share one
	// JUnitChosen is false if the report has its default name.
	JUnitChosen bool
	// CommandsOnly says that the tests of TestDir are not part of the suite.
	CommandsOnly bool

	Parallel int
	// ParallelChosen is false if Parallel only follows this machine's CPUs.
	ParallelChosen bool
	Retries        int
	Deadline       time.Duration // of this suite alone; 0 is none
	Env            []string      // the whole environment for ctest and the tests
	Options        ctest.Options
	TimeoutScale   float64
	Wrap           []string // with its program's absolute path

	Filter plan.Filter
	Models models.Selection

	Needs      []steps.Request            // for every test
	ModelNeeds map[string][]steps.Request // for the tests of each chosen model
	Commands   []Command
	Requires   command.Requirements

	ownModels models.Selection // before --model narrows them
	partial   bool             // TestDir is a folder below the suite's own

	checks    []byPattern[check.Rules]
	locks     []byPattern[string]
	estimates []estimates // the suite's, then the file's

	batchAll    bool
	batchLabels []*pattern.Pattern
	batchModels []modelBatch
}

// Command is a test that CMake does not know.
type Command struct {
	command.Spec
	Needs    []steps.Request
	Estimate time.Duration

	tags []string
}

// byPattern gives a value to the tests whose names match.
type byPattern[T any] struct {
	tests *pattern.Pattern
	value T
}

// estimates are looked up by name before they are tried as patterns, so that a long table stays cheap.
type estimates struct {
	byName   map[string]time.Duration
	patterns []byPattern[time.Duration]
}

type modelBatch struct {
	model models.Model
	on    bool
}

// SelectsNothing reports whether the suite's own settings leave no test, whatever the command line adds.
func (s *Suite) SelectsNothing(tests []ctest.Test) bool {
	keeps := func(test *ctest.Test) bool { return s.ownModels.Keeps(test.Name) }
	return !s.partial && len(plan.Select(tests, plan.Filter{Within: s.Filter.Within}, keeps).Tests) == 0
}

// ChecksFor returns every check whose pattern matches the test.
func (s *Suite) ChecksFor(name string) check.Rules {
	var rules check.Rules
	for _, c := range s.checks {
		if c.tests.Match(name) {
			rules = rules.Merge(c.value)
		}
	}
	return rules
}

// CheckPatterns are the patterns of the tests that have checks.
func (s *Suite) CheckPatterns() (patterns []*pattern.Pattern) {
	for _, c := range s.checks {
		patterns = append(patterns, c.tests)
	}
	return patterns
}

// LocksFor returns the resource locks that the config adds to the test.
func (s *Suite) LocksFor(name string) []string {
	var locks []string
	for _, lock := range s.locks {
		if lock.tests.Match(name) && !slices.Contains(locks, lock.value) {
			locks = append(locks, lock.value)
		}
	}
	return locks
}

// Estimate returns the time that the config expects of the test, or 0.
func (s *Suite) Estimate(name string) time.Duration {
	for _, table := range s.estimates {
		if estimate, ok := table.byName[name]; ok {
			return estimate
		}
		for _, e := range table.patterns {
			if e.tests.Match(name) {
				return e.value
			}
		}
	}
	return 0
}

// Batches reports whether the test may share a process with other cases. A model that says no has the last word.
func (s *Suite) Batches(test *ctest.Test) bool {
	on := s.batchAll || slices.ContainsFunc(s.batchLabels, func(p *pattern.Pattern) bool {
		return slices.ContainsFunc(test.Labels, p.Match)
	})
	for _, m := range s.batchModels {
		if m.model.Selects(test.Name) {
			if !m.on {
				return false
			}
			on = true
		}
	}
	return on
}
