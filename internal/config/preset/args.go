package preset

import (
	"fmt"
	"strconv"
	"strings"
)

// args spells the preset as ctest flags. expand is applied to just the fields in which ctest expands macros.
func (p *testPreset) args(expand func(string) string) []string {
	var f flags
	f.text("--build-config", p.Configuration)
	for _, setting := range p.OverwriteConfigurationFile {
		setting = expand(setting)
		if !strings.HasPrefix(setting, buildDirectory) {
			f.text("--overwrite", setting)
		}
	}
	f.output(&p.Output, expand)
	if p.Filter.Include != nil {
		f.include(p.Filter.Include, expand)
	}
	f.exclude(&p.Filter.Exclude, expand)
	f.execution(&p.Execution, expand)
	return f
}

type flags []string

func (f *flags) output(o *output, expand func(string) string) {
	f.when(is(o.ShortProgress, true), "--progress")
	f.when(o.Verbosity == "verbose", "--verbose")
	f.when(o.Verbosity == "extra", "--extra-verbose")
	f.when(is(o.Debug, true), "--debug")
	f.when(is(o.OutputOnFailure, true), "--output-on-failure")
	f.when(is(o.Quiet, true), "--quiet")
	f.text("--output-log", expand(o.OutputLogFile))
	f.text("--output-junit", expand(o.OutputJUnitFile))
	f.when(is(o.LabelSummary, false), "--no-label-summary")
	f.when(is(o.SubprojectSummary, false), "--no-subproject-summary")
	f.number("--test-output-size-passed", o.MaxPassedTestOutputSize)
	f.number("--test-output-size-failed", o.MaxFailedTestOutputSize)
	f.text("--test-output-truncation", o.TestOutputTruncation)
	f.number("--max-width", o.MaxTestNameWidth)
}

func (f *flags) include(i *include, expand func(string) string) {
	f.text("--tests-regex", expand(i.Name))
	f.text("--label-regex", expand(i.Label))
	if i.Index != nil {
		f.text("--tests-information", expand(string(*i.Index)))
	}
	f.when(i.UseUnion, "--union=true") // ctest's flag takes a value, and ignores it
}

func (f *flags) exclude(e *exclude, expand func(string) string) {
	f.text("--exclude-regex", expand(e.Name))
	f.text("--label-exclude", expand(e.Label))
	if e.Fixtures != nil {
		f.text("--fixture-exclude-any", expand(e.Fixtures.Any))
		f.text("--fixture-exclude-setup", expand(e.Fixtures.Setup))
		f.text("--fixture-exclude-cleanup", expand(e.Fixtures.Cleanup))
	}
}

func (f *flags) execution(e *execution, expand func(string) string) {
	f.when(is(e.StopOnFailure, true), "--stop-on-failure")
	f.when(is(e.EnableFailover, true), "-F")
	if e.Jobs != nil {
		f.when(*e.Jobs == "", "--parallel")
		f.text("--parallel", string(*e.Jobs))
	}
	f.text("--resource-spec-file", expand(e.ResourceSpecFile))
	f.number("--test-load", e.TestLoad)
	f.text("--show-only", e.ShowOnly)
	if e.Repeat != nil {
		f.text("--repeat", fmt.Sprintf("%s:%d", e.Repeat.Mode, e.Repeat.Count))
	}
	f.when(is(e.InteractiveDebugging, true), "--interactive-debug-mode=1")
	f.when(is(e.InteractiveDebugging, false), "--interactive-debug-mode=0")
	f.when(is(e.ScheduleRandom, true), "--schedule-random")
	f.number("--timeout", e.Timeout)
	if e.NoTestsAction != "default" {
		f.text("--no-tests", e.NoTestsAction)
	}
}

func (f *flags) when(wanted bool, flag string) {
	if wanted {
		*f = append(*f, flag)
	}
}

func (f *flags) text(flag, value string) { f.when(value != "", flag+"="+value) }

func (f *flags) number(flag string, value *int) {
	if value != nil {
		f.text(flag, strconv.Itoa(*value))
	}
}

func is(setting *bool, value bool) bool { return setting != nil && *setting == value }
