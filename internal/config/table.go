package config

import (
	"slices"
	"strings"
	"sync"
	"time"

	"ctestrun/internal/plan"
)

// values is one flat reading of every setting.
type values struct {
	call  Settings
	suite Suite
	// winners are the texts that were parsed.
	winners layer

	level                           level
	retries                         *int
	untilStop                       time.Duration
	presetsFile                     string
	positions, names, excludedNames string
	models, variants                []string
	tags, skipTags, params          []string
}

// settings is the one list of flags, variables and flat keys. Each entry writes into v.
func (v *values) settings() table {
	return slices.Concat(
		under("Finding the tests", v.finding()),
		under("Selecting", v.selecting()),
		under("Running", v.running()),
		under("Several machines and GPUs", v.spreading()),
		under("Output and reports", v.reporting()),
	)
}

// allSettings is the table for those who only look things up in it.
var allSettings = sync.OnceValue(new(values).settings)

func (v *values) finding() table {
	return table{
		{name: "test-dir", also: "--build-dir", arg: "DIR", is: perSuite | path | locates | again, set: to(&v.suite.TestDir, parseFilled),
			help: "the build tree (default: the current directory)"},
		{name: "preset", arg: "NAME", is: perSuite | locates | again, set: to(new(string), parseFilled),
			help: "a test preset from CMakePresets.json"},
		{name: "presets-file", arg: "FILE", is: perSuite | path | locates | again | rare, set: text(&v.presetsFile)},
		{name: "build-config", short: "-C", arg: "CONFIG", is: perSuite | again, set: text(&v.suite.Options.BuildConfig),
			help: "the configuration of a multi-config tree"},
		{name: "config", arg: "FILE", is: notInFile | path | locates | again, set: to(new(string), parseFilled),
			help: "the config file (default: the nearest ctestrun.yaml upward)"},
		{name: "ctest", arg: "FILE", is: program | again, set: text(&v.call.Ctest),
			help: "the ctest to run (default: the one on PATH)"},
		{name: "list-presets", is: flagOnly | rare, set: to(&v.call.ListPresets, parseBool)},
	}
}

func (v *values) selecting() table {
	f := &v.suite.Filter
	return table{
		{name: "model", key: "models", arg: "A,B", is: perSuite | narrows | list | again, set: add(&v.models, parseNames),
			help: "only the tests of these models"},
		{name: "variant", key: "variants", arg: "A,B", is: perSuite | list | cumulative | again, set: add(&v.variants, parseNames),
			help: "also the tests of these variants"},
		{name: "tag", arg: "A,B", is: notInFile | list | again, set: add(&v.tags, parseNames),
			help: "only the suites and commands with all of these tags"},
		{name: "skip-tag", arg: "A,B", is: notInFile | list | again, set: add(&v.skipTags, parseNames),
			help: "no suite or command with any of these tags"},
		{name: "tests-regex", short: "-R", arg: "REGEX", is: perSuite | narrows, set: to(&f.Include, parseFilter),
			help: "only tests whose name matches"},
		{name: "exclude-regex", short: "-E", arg: "REGEX", is: perSuite | narrows, set: to(&f.Exclude, parseFilter),
			help: "no tests whose name matches"},
		{name: "label-regex", short: "-L", arg: "REGEX", is: perSuite | narrows | list | cumulative, set: add(&f.Labels, parseFilters),
			help: "only tests with a matching label; when repeated, all must match"},
		{name: "label-exclude", short: "-LE", arg: "REGEX", is: perSuite | narrows | list, set: add(&f.ExcludeLabels, parseFilters),
			help: "no tests with a matching label"},
		{name: "tests-from-file", arg: "FILE", is: perSuite | narrows | testDirPath, set: text(&v.names),
			help: "only the tests named in FILE, one a line"},
		{name: "exclude-from-file", arg: "FILE", is: perSuite | narrows | testDirPath | rare, set: text(&v.excludedNames)},
		{name: "rerun-failed", is: flagOnly, set: to(&v.call.RerunFailed, parseBool),
			help: "only the last run's failed and unfinished tests"},
		{name: "tests-information", short: "-I", arg: "START,END,STRIDE,N...", is: flagOnly | narrows | rare, set: text(&v.positions)},
		{name: "union", short: "-U", takesNext: isBool, is: flagOnly | narrows | rare, set: to(&f.Union, parseBool)},
		{name: "fixture-exclude-any", short: "-FA", arg: "REGEX", is: perSuite | narrows | again | rare, set: to(&f.ExcludeFixtures, parseFilter)},
		{name: "fixture-exclude-setup", short: "-FS", arg: "REGEX", is: perSuite | narrows | again | rare, set: to(&f.ExcludeSetups, parseFilter)},
		{name: "fixture-exclude-cleanup", short: "-FC", arg: "REGEX", is: perSuite | narrows | again | rare, set: to(&f.ExcludeCleanups, parseFilter)},
	}
}

func (v *values) running() table {
	c, o := &v.call, &v.suite.Options
	return table{
		{name: "parallel", short: "-j", arg: "[N]", bare: "auto", takesNext: isLevel, is: perSuite | again, set: to(&v.level, parseLevel),
			help: "tests at once (default: CTEST_PARALLEL_LEVEL, the preset, else the CPUs)"},
		{name: "deadline", arg: "DURATION", set: to(&c.Deadline, ParseDuration),
			help: "one budget for the whole run: 45m, 2700 or 00:45:00"},
		{name: "grace", arg: "DURATION", is: again, set: to(&c.Grace, ParseDuration),
			help: "time for cleanup after a deadline or signal (default 10s)"},
		{name: "timeout", arg: "DURATION", is: perSuite | again, set: to(&o.Timeout, ParseDuration),
			help: "the limit of each test that has no TIMEOUT of its own"},
		{name: "retries", arg: "N", is: perSuite | again, set: to(&v.retries, parseOptionalCount),
			help: "serial passes over the failed tests (default 1; 0 at -j 1)"},
		{name: "repeat", also: "--repeat-until-fail", arg: "MODE:N", is: perSuite | again, set: to(&o.Repeat, parseRepeat),
			help: "until-fail:N, until-pass:N or after-timeout:N"},
		{name: "stop-on-failure", is: perSuite, set: to(&o.StopOnFailure, parseBool),
			help: "start no test after the first failure"},
		{name: "fail-on-flaky", is: again, set: to(&c.Policy.FailOnFlaky, parseBool),
			help: "a test that passed only on a retry fails the run"},
		{name: "fail-on-skip", is: again, set: to(&c.Policy.FailOnSkip, parseBool),
			help: "a skipped test fails the run"},
		{name: "no-tests", arg: "ACTION", choices: []string{"error", "ignore"}, set: text(&c.Policy.NoTests),
			help: "with ignore, a run that selects no test passes"},
		{name: "batch", is: perSuite | again, set: to(&v.suite.batchAll, parseBool),
			help: "run many GoogleTest or Catch2 cases in one process"},
		{name: "history", arg: "FILE", is: path | locates, set: text(&c.History),
			help: "what earlier runs taught (default: in the build tree)"},
		{name: "set", arg: "KEY=VALUE", is: flagOnly | list | again, set: add(&v.params, parseAssignment),
			help: "a parameter for the steps"},
		{name: "skip-steps", is: notInFile | again, set: to(&c.SkipSteps, parseBool),
			help: "go straight to the tests"},
		{name: "dry-run", is: flagOnly, set: to(&c.DryRun, parseBool),
			help: "print the plan and run nothing"},
		{name: "stop-time", arg: "HH:MM:SS", is: flagOnly | rare, set: to(&v.untilStop, parseStopTime)},
		{name: "test-load", arg: "N", is: perSuite | again | rare, set: to(&o.TestLoad, parseCount)},
		{name: "resource-spec-file", arg: "FILE", is: perSuite | testDirPath | again | rare, set: text(&o.ResourceSpecFile)},
		{name: "schedule-random", is: perSuite | again | rare, set: to(&o.ScheduleRandom, parseBool)},
		{name: "schedule-random-seed", arg: "N", is: flagOnly | again | rare, set: forward(&o.Forwarded, "--schedule-random-seed", parseSeed)},
		{name: "interactive-debug-mode", arg: "0|1", is: flagOnly | again | rare, set: forward(&o.Forwarded, "--interactive-debug-mode", parseText)},
		{name: "overwrite", arg: "KEY=VALUE", is: flagOnly | list | again | rare, set: forward(&o.Forwarded, "--overwrite", parseAssignment)},
		{name: "test-arg", arg: "ARG", is: flagOnly | list | verbatim | again | rare, set: add(&o.TestArgs, parseWhole)},
	}
}

func (v *values) spreading() table {
	c := &v.call
	return table{
		{name: "shard", arg: "K/N", is: notInFile, set: to(&c.Shard, plan.ParseShard),
			help: "run part K of N, counted from 1"},
		{name: "slurm", is: again, set: to(&c.Slurm, parseBool),
			help: "spread the run over a Slurm allocation; -j is per node"},
		{name: "slurm-arg", key: "slurm-args", arg: "ARG", is: list | verbatim | again, set: add(&c.SlurmArgs, parseWhole),
			help: "an option for asking Slurm for an allocation; repeatable"},
		{name: "gpus", arg: "auto|LIST", is: again, set: to(&c.GPUs, parseGPUs),
			help: "give concurrent tests different GPUs"},
		{name: "tests-per-gpu", arg: "N", is: again, set: to(&c.TestsPerGPU, parsePositive),
			help: "tests that may share a GPU (default 1)"},
	}
}

func (v *values) reporting() table {
	c, o := &v.call, &v.suite.Options
	return table{
		{name: "output-junit", arg: "FILE", is: perSuite, set: text(&v.suite.JUnit),
			help: "the report, from the test directory (default: results*.xml)"},
		{name: "junit-strict", set: to(&c.JUnitStrict, parseBool),
			help: "keep the report within the strict JUnit schemas"},
		{name: "html", arg: "FILE", is: path, set: text(&c.HTML), help: "also write the run as one web page"},
		{name: "trace", arg: "FILE", is: path, set: text(&c.Trace), help: "also write a Chrome trace, for Perfetto"},
		{name: "json", arg: "FILE", is: path, set: text(&c.JSON), help: "also write the record of the run"},
		{name: "output-on-failure", set: to(&c.OutputOnFailure, parseBool),
			help: "show a test's output as soon as it fails"},
		{name: "verbose", short: "-V", also: "-VV --extra-verbose --debug", set: to(&c.Verbose, parseBool),
			help: "show the output of every test"},
		{name: "quiet", short: "-Q", set: to(&c.Quiet, parseBool), help: "print no results"},
		{name: "color", arg: "WHEN", choices: []string{"auto", "always", "never"}, set: text(&c.Color),
			help: "auto, always or never"},
		{name: "show-only", short: "-N", arg: "[=FORMAT]", bare: "human", choices: []string{"human", "json-v1"},
			takesNext: func(arg string) bool { return arg == "human" || strings.HasPrefix(arg, "json-v") },
			is:        flagOnly, set: text(&c.ShowOnly), help: "list the tests as ctest does: human or json-v1"},
		{name: "print-labels", is: flagOnly | rare, set: to(&c.PrintLabels, parseBool)},
		{name: "output-log", short: "-O", arg: "FILE", is: path | rare, set: text(&c.OutputLog)},
		{name: "test-output-size-passed", arg: "BYTES", is: perSuite | rare, set: to(&o.PassedOutputSize, parseOptionalCount)},
		{name: "test-output-size-failed", arg: "BYTES", is: perSuite | rare, set: to(&o.FailedOutputSize, parseOptionalCount)},
		{name: "test-output-truncation", arg: "PART", choices: []string{"tail", "middle", "head"}, is: perSuite | rare, set: text(&o.Truncation)},

		// These shape only ctest's own console or a dashboard's XML, so there is nothing to honour.
		{name: "progress", also: "--no-label-summary --no-subproject-summary --no-compress-output " +
			"--force-new-ctest-process --show-line-numbers", is: flagOnly | rare, set: text(new(string))},
		{name: "max-width", short: "-W", arg: "N", is: flagOnly | rare, set: text(new(string))},
	}
}
