// Package config turns flags, variables, a preset and ctestrun.yaml into the settings of a run.
package config

import (
	"time"

	"ctestrun/internal/command"
	"ctestrun/internal/config/preset"
	"ctestrun/internal/ctest"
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
	Stacks            string // a choice of package stack

	Watch    bool
	Build    bool
	Cache    bool
	CacheDir string
	// CacheWithhold and CacheKeep change the list of variables that cached tests do not get.
	CacheWithhold, CacheKeep []string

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
	// Found is set if no tree was named, and Rerun then names it.
	Found Found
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

	batchAll, splitAll bool
	book               ruleBook
}

// Command is a test that CMake does not know.
type Command struct {
	command.Spec
	Needs    []steps.Request
	Estimate time.Duration

	tags []string
}

// SelectsNothing reports whether the suite's own settings leave no test, whatever the command line adds.
func (s *Suite) SelectsNothing(tests []ctest.Test) bool {
	keeps := func(test *ctest.Test) bool { return s.ownModels.Keeps(test.Name) }
	return !s.partial && len(plan.Select(tests, plan.Filter{Within: s.Filter.Within}, keeps).Tests) == 0
}
