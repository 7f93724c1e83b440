package config

import (
	"slices"
	"strings"
	"sync"
	"time"

	"ctestrun/internal/ctest/pattern"
	"ctestrun/internal/plan"
	"ctestrun/internal/proc/stack"
)

// flatValues is one flat reading of every setting.
type flatValues struct {
	call  Settings
	suite Suite
	raw   layer // what was parsed

	level                           level
	retries                         *int
	untilStop                       time.Duration
	positions, names, excludedNames string
	models, variants, wrap          []string
	tags, skipTags, params          []string
}

// settings is the one list of flags, variables and flat keys. Each entry writes into v.
func (v *flatValues) settings() table {
	return slices.Concat(
		under("Finding the tests", v.finding()),
		under("Selecting", v.selecting()),
		under("Running", v.running()),
		under("Several machines and GPUs", v.spreading()),
		under("Output and reports", v.reporting()),
	)
}

// parse stores the values.
func (v *flatValues) parse(raw layer) error {
	v.raw = raw
	for _, s := range v.settings() {
		for _, value := range s.counted(raw) {
			if err := s.parse(value); err != nil {
				return located(value.place, err)
			}
		}
	}
	return nil
}

// allSettings is the table for those who only look things up in it.
var allSettings = sync.OnceValue(new(flatValues).settings)

func (v *flatValues) finding() table {
	return table{
		{name: "test-dir", also: "--build-dir", arg: "DIR", is: perSuite | isPath | locates | inRerun, set: assign(&v.suite.TestDir, parseFilled),
			help: "the build tree (default: the one that you stand in, or the only one nearby)"},
		{name: "preset", arg: "NAME", is: perSuite | locates | inRerun, set: assign(new(string), parseFilled),
			help: "a test preset from CMakePresets.json"},
		{name: "presets-file", arg: "FILE", is: perSuite | isPath | locates | inRerun | rare, set: assignText(new(string)),
			help: "read presets from this file instead"},
		{name: "build-config", short: "-C", arg: "CONFIG", is: perSuite | inRerun, set: assignText(&v.suite.Options.BuildConfig),
			help: "the configuration of a multi-config tree"},
		{name: "config", arg: "FILE", is: notInFile | isPath | locates | inRerun, set: assign(new(string), parseFilled),
			help: "the config file (default: the nearest ctestrun.yaml upward)"},
		{name: "ctest", arg: "FILE", fallback: "ctest", is: isProgram | inRerun, set: assignText(&v.call.Ctest),
			help: "the ctest to run: a path, or a name on PATH"},
		{name: "list-presets", is: flagOnly | rare, set: assign(&v.call.ListPresets, parseBool), help: "print the test presets"},
	}
}

func (v *flatValues) selecting() table {
	f := &v.suite.Filter
	return table{
		{name: "model", key: "models", arg: "A,B", is: perSuite | selects | repeatable | inRerun, set: appendNames(&v.models),
			help: "only the tests of these models"},
		{name: "variant", key: "variants", arg: "A,B", is: perSuite | selects | repeatable | cumulative | inRerun, set: appendNames(&v.variants),
			help: "also the tests of these variants"},
		{name: "tag", arg: "A,B", is: notInFile | repeatable | inRerun, set: appendNames(&v.tags),
			help: "only the suites and commands with all of these tags"},
		{name: "skip-tag", arg: "A,B", is: notInFile | repeatable | inRerun, set: appendNames(&v.skipTags),
			help: "no suite or command with any of these tags"},
		{name: "tests-regex", short: "-R", arg: "REGEX", is: perSuite | selects, set: assign(&f.Include, pattern.Compile),
			help: "only tests whose name matches"},
		{name: "exclude-regex", short: "-E", arg: "REGEX", is: perSuite | selects, set: assign(&f.Exclude, pattern.Compile),
			help: "no tests whose name matches"},
		{name: "label-regex", short: "-L", arg: "REGEX", is: perSuite | selects | repeatable | cumulative, set: appendTo(&f.Labels, pattern.Compile),
			help: "only tests with a matching label; when repeated, all must match"},
		{name: "label-exclude", short: "-LE", arg: "REGEX", is: perSuite | selects | repeatable, set: appendTo(&f.ExcludeLabels, pattern.Compile),
			help: "no tests with a matching label"},
		{name: "tests-from-file", arg: "FILE", is: perSuite | selects | isTestDirPath, set: assignText(&v.names),
			help: "only the tests named in FILE, one a line"},
		{name: "exclude-from-file", arg: "FILE", is: perSuite | selects | isTestDirPath | rare, set: assignText(&v.excludedNames),
			help: "no tests named in FILE"},
		{name: "rerun-failed", is: flagOnly, set: assign(&v.call.RerunFailed, parseBool),
			help: "only the last run's failed and unfinished tests"},
		{name: "tests-information", short: "-I", arg: "START,END,STRIDE,N...", is: flagOnly | selects | rare, set: assignText(&v.positions),
			help: "tests by position, or a file that holds one such line"},
		{name: "union", short: "-U", takesNext: isBool, is: flagOnly | selects | rare, set: assign(&f.Union, parseBool), help: "the union of -I and -R"},
		{name: "fixture-exclude-any", short: "-FA", arg: "REGEX", is: perSuite | selects | inRerun | rare, set: assign(&f.ExcludeFixtures, pattern.Compile),
			help: "add no setup or cleanup for matching fixtures"},
		{name: "fixture-exclude-setup", short: "-FS", arg: "REGEX", is: perSuite | selects | inRerun | rare, set: assign(&f.ExcludeSetups, pattern.Compile),
			help: "add no setup for matching fixtures"},
		{name: "fixture-exclude-cleanup", short: "-FC", arg: "REGEX", is: perSuite | selects | inRerun | rare, set: assign(&f.ExcludeCleanups, pattern.Compile),
			help: "add no cleanup for matching fixtures"},
	}
}

func (v *flatValues) running() table {
	c, o := &v.call, &v.suite.Options
	return table{
		{name: "parallel", short: "-j", arg: "[N]", bare: "auto", takesNext: isLevel, is: perSuite | inRerun, set: assign(&v.level, parseLevel),
			help: "tests at once (default: CTEST_PARALLEL_LEVEL, the preset, else the CPUs)"},
		{name: "deadline", arg: "DURATION", set: assign(&c.Deadline, ParseDuration),
			help: "one budget for the whole run: 45m, 2700 or 00:45:00"},
		{name: "grace", arg: "DURATION", fallback: "10s", is: inRerun, set: assign(&c.Grace, ParseDuration),
			help: "time for cleanup after a deadline or signal"},
		{name: "timeout", arg: "DURATION", is: perSuite | inRerun, set: assign(&o.Timeout, ParseDuration),
			help: "the limit of each test that has no TIMEOUT of its own"},
		{name: "timeout-scale", arg: "F", fallback: "1", is: perSuite | inRerun, set: assign(&v.suite.TimeoutScale, parseFactor),
			help: "multiply every test's limit, its own TIMEOUT too"},
		{name: "wrap", arg: "'CMD ARGS'", is: perSuite | inRerun, set: assign(&v.wrap, parseWords),
			help: "start each test under this command, such as valgrind"},
		{name: "retries", arg: "N", is: perSuite | inRerun, set: assign(&v.retries, parseOptionalCount),
			help: "serial passes over the failed tests (default 1; 0 at -j 1)"},
		{name: "repeat", also: "--repeat-until-fail", arg: "MODE:N", is: perSuite | inRerun, set: assign(&o.Repeat, parseRepeat),
			help: "until-fail:N, until-pass:N or after-timeout:N"},
		{name: "stop-on-failure", is: perSuite, set: assign(&o.StopOnFailure, parseBool),
			help: "start no test after the first failure"},
		{name: "fail-on-flaky", is: inRerun, set: assign(&c.Policy.FailOnFlaky, parseBool),
			help: "a test that passed only on a retry fails the run"},
		{name: "fail-on-skip", is: inRerun, set: assign(&c.Policy.FailOnSkip, parseBool),
			help: "a skipped test fails the run"},
		{name: "no-tests", arg: "ACTION", choices: []string{"error", "ignore"}, set: assignText(&c.Policy.NoTests),
			help: "error, or ignore to pass a run that selects no test"},
		{name: "stacks", arg: "TOOL", fallback: stack.Auto, choices: stack.Choices(), is: inRerun, set: assignText(&c.Stacks),
			help: "read the stacks of hangs and crashes with eu-stack, gdb or lldb, or take none: off"},
		{name: "batch", is: perSuite | inRerun, set: assign(&v.suite.batchAll, parseBool),
			help: "run many GoogleTest, Catch2 or doctest cases in one process"},
		{name: "split", is: perSuite | inRerun, set: assign(&v.suite.splitAll, parseBool),
			help: "spread the cases of a whole GoogleTest, Catch2 or doctest program over the slots"},
		{name: "build", is: inRerun, set: assign(&c.Build, parseBool),
			help: "first build what the selected tests need"},
		{name: "cache", is: inRerun, set: assign(&c.Cache, parseBool),
			help: "skip each test that has passed with the same inputs"},
		{name: "cache-dir", arg: "DIR", is: isPath | inRerun, set: assign(&c.CacheDir, parseFilled),
			help: "where the cache is kept (default: in the build tree)"},
		{name: "cache-withhold", arg: "NAME,...", is: repeatable | cumulative | inRerun | rare, set: appendNames(&c.CacheWithhold),
			help: "more variables that cached tests do not get; * matches any text"},
		{name: "cache-keep", arg: "NAME,...", is: repeatable | cumulative | inRerun | rare, set: appendNames(&c.CacheKeep),
			help: "variables that cached tests get, although they are on that list"},
		{name: "watch", is: flagOnly, set: assign(&c.Watch, parseBool),
			help: "--build --cache, again after each edit"},
		{name: "history", arg: "FILE", is: isPath | locates, set: assignText(&c.History),
			help: "what earlier runs taught (default: in the build tree)"},
		{name: "set", arg: "KEY=VALUE", is: flagOnly | repeatable | inRerun, set: appendTo(&v.params, parseAssignment),
			help: "a parameter for the steps"},
		{name: "skip-steps", is: notInFile | inRerun, set: assign(&c.SkipSteps, parseBool),
			help: "go straight to the tests"},
		{name: "dry-run", is: flagOnly, set: assign(&c.DryRun, parseBool),
			help: "print the plan and run nothing"},
		{name: "stop-time", arg: "HH:MM:SS", is: flagOnly | rare, set: assign(&v.untilStop, parseStopTime), help: "a deadline as a local time of day"},
		{name: "test-load", arg: "N", is: perSuite | inRerun | rare, set: assign(&o.TestLoad, parseCount), help: "start no test above this load"},
		{name: "resource-spec-file", arg: "FILE", is: perSuite | isTestDirPath | inRerun | rare, set: assignText(&o.ResourceSpecFile),
			help: "ctest's resource specification"},
		{name: "schedule-random", is: perSuite | inRerun | rare, set: assign(&o.ScheduleRandom, parseBool), help: "start tests in a random order"},
		{name: "schedule-random-seed", arg: "N", is: flagOnly | inRerun | rare, set: assign(&o.Seed, parseSeed),
			help: "repeat the random order that has this seed"},
		{name: "interactive-debug-mode", arg: "0|1", is: flagOnly | inRerun | rare, set: assignText(&o.DebugMode),
			help: "passed to ctest"},
		{name: "overwrite", arg: "KEY=VALUE", is: flagOnly | repeatable | inRerun | rare, set: appendTo(&o.Overwrites, parseAssignment),
			help: "replace a setting of DartConfiguration.tcl"},
		{name: "test-arg", arg: "ARG", is: flagOnly | repeatable | verbatim | inRerun | rare, set: appendTo(&o.TestArgs, parseText),
			help: "an argument for each test, as after a second --"},
	}
}

func (v *flatValues) spreading() table {
	c := &v.call
	return table{
		{name: "shard", arg: "K/N", is: notInFile, set: assign(&c.Shard, plan.ParseShard),
			help: "run part K of N, counted from 1"},
		{name: "slurm", is: inRerun, set: assign(&c.Slurm, parseBool),
			help: "spread the run over a Slurm allocation; -j is per node"},
		{name: "slurm-arg", key: "slurm-args", arg: "ARG", is: repeatable | verbatim | inRerun, set: appendTo(&c.SlurmArgs, parseText),
			help: "an option for asking Slurm for an allocation; repeatable"},
		{name: "gpus", arg: "auto|LIST", is: inRerun, set: assign(&c.GPUs, parseGPUs),
			help: "give concurrent tests different GPUs"},
		{name: "tests-per-gpu", arg: "N", fallback: "1", is: inRerun, set: assign(&c.TestsPerGPU, parsePositive),
			help: "tests that may share a GPU"},
	}
}

func (v *flatValues) reporting() table {
	c, o := &v.call, &v.suite.Options
	return table{
		{name: "output-junit", arg: "FILE", is: perSuite, set: assignText(&v.suite.JUnit),
			help: "the report, from the test directory (default: results*.xml)"},
		{name: "junit-strict", set: assign(&c.JUnitStrict, parseBool),
			help: "keep the report within the strict JUnit schemas"},
		{name: "html", arg: "FILE", is: isPath, set: assignText(&c.HTML), help: "also write the run as one web page"},
		{name: "trace", arg: "FILE", is: isPath, set: assignText(&c.Trace), help: "also write a Chrome trace, for Perfetto"},
		{name: "json", arg: "FILE", is: isPath, set: assignText(&c.JSON), help: "also write the record of the run"},
		{name: "output-on-failure", set: assign(&c.OutputOnFailure, parseBool),
			help: "show a test's output as soon as it fails"},
		{name: "verbose", short: "-V", also: "-VV --extra-verbose --debug", set: assign(&c.Verbose, parseBool),
			help: "show the output of every test"},
		{name: "quiet", short: "-Q", set: assign(&c.Quiet, parseBool), help: "print no results"},
		{name: "color", arg: "WHEN", fallback: "auto", choices: []string{"auto", "always", "never"}, set: assignText(&c.Color),
			help: "auto, always or never"},
		{name: "show-only", short: "-N", arg: "[=FORMAT]", bare: "human", choices: []string{"human", "json-v1"},
			takesNext: func(arg string) bool { return arg == "human" || strings.HasPrefix(arg, "json-v") },
			is:        flagOnly, set: assignText(&c.ShowOnly), help: "list the tests as ctest does: human or json-v1"},
		{name: "print-labels", is: flagOnly | rare, set: assign(&c.PrintLabels, parseBool), help: "list the labels"},
		{name: "output-log", short: "-O", arg: "FILE", is: isPath | rare, set: assignText(&c.OutputLog), help: "also write the console's text to FILE"},
		{name: "test-output-size-passed", arg: "BYTES", is: perSuite | rare, set: assign(&o.PassedOutputSize, parseOptionalCount),
			help: "how much of a passed test's output to keep"},
		{name: "test-output-size-failed", arg: "BYTES", is: perSuite | rare, set: assign(&o.FailedOutputSize, parseOptionalCount),
			help: "how much of a failed test's output to keep"},
		{name: "test-output-truncation", arg: "PART", choices: []string{"tail", "middle", "head"}, is: perSuite | rare, set: assignText(&o.Truncation),
			help: "the part of long output to drop: tail, middle or head"},

		// These shape only ctest's own console or a dashboard's XML, so there is nothing to honour.
		{name: "progress", also: "--no-label-summary --no-subproject-summary --no-compress-output " +
			"--force-new-ctest-process --show-line-numbers", is: flagOnly | rare, set: assignText(new(string))},
		{name: "max-width", short: "-W", arg: "N", is: flagOnly | rare, set: assignText(new(string))},
	}
}
