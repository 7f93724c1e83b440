package config

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"ctestrun/internal/config/preset"
	"ctestrun/internal/result/fault"
)

// loader holds the sources of the settings.
type loader struct {
	cwd   string
	flags layer
	call  sources // the flags and the variables
	file  *file

	top *reading // of the file's top level
	// meantDir is the test directory that a flag or variable names, or that the call stands in. It may be empty.
	meantDir       string
	found          Found
	expansion      expansion
	missingWrapper error
}

func newLoader(flags *pflag.FlagSet) (*loader, error) {
	cwd, err := os.Getwd()
	if err != nil {
		return nil, fault.Broken(err, "change to a directory that exists")
	}
	l := &loader{cwd: cwd, flags: flagLayer(flags, "", cwd), call: newSources(cwd), file: &file{root: cwd}}
	l.call.setFlags(l.flags)
	path := resolve(cwd, l.call.last("config").text)
	if path == "" {
		if path, err = findFile(cwd); path == "" {
			return l, err
		}
	}
	l.file, err = readFile(path, cwd)
	return l, err
}

// loadParts reads the sources, and finds what the call runs of them.
func loadParts(flags *pflag.FlagSet, suites []string) (l *loader, parts []part, err error) {
	if l, err = newLoader(flags); err != nil {
		return nil, nil, err
	}
	parts, err = l.parts(suites)
	return l, parts, err
}

func (l *loader) parts(suites []string) (_ []part, err error) {
	if l.top, err = l.read(&l.file.top); err != nil {
		return nil, err
	}
	l.meantDir = l.findMeantDir()
	return l.choose(suites)
}

// Load returns the settings for the named suites, from parsed flags that AddRunFlags defined.
func Load(flags *pflag.FlagSet, suites []string) (*Settings, error) {
	l, chosen, err := loadParts(flags, suites)
	if err == nil {
		chosen, err = l.nameTree(chosen, suites, true)
	}
	if err != nil {
		return nil, err
	}
	top := l.top
	if json := l.flags.last("json").text; strings.HasPrefix(json, "--") {
		return nil, fault.Usage(fmt.Errorf("--json needs a value, and got the flag %s", json), "write --json FILE")
	}
	if err := l.file.checkSet(top.params); err != nil {
		return nil, err
	}
	s := &top.call
	if s.Watch {
		if err := s.prepareToWatch(top.raw); err != nil {
			return nil, err
		}
	}
	s.File, s.Root, s.Steps, s.Models = l.file.path, l.file.root, l.file.steps, l.file.catalog
	s.Presets, s.Found = l.presetSource(&l.file.top, l.cwd), l.found
	s.Rerun = append(slices.Clone(suites), rerunArgs(l.flags)...)

	for _, part := range chosen {
		suite, err := l.build(part)
		if err != nil {
			return nil, err
		}
		if len(s.Suites) > 0 && l.overridden("output-junit") {
			suite.JUnit = s.Suites[0].JUnit
		}
		s.Suites = append(s.Suites, suite)
	}
	s.Wrapped, s.MissingWrapper = len(top.wrap) > 0, l.missingWrapper
	s.Env = top.env.With(l.expander(&l.file.top, top, &s.Suites[0], "").variables(top.env, l.file.top.env)...)
	for _, use := range variableUse().FindAllString(l.file.text, -1) {
		s.Borrowed = append(s.Borrowed, strings.Trim(use, "${}"))
	}
	if l.expansion.err != nil {
		return nil, located(l.file.name, l.expansion.err)
	}
	if l.file.rootless != nil && l.usesRoot(s) {
		return nil, l.file.rootless
	}
	if err := s.raiseTimeLimits(l.file.timeLimitVariable); err != nil {
		return nil, err
	}
	if top.untilStop > 0 {
		s.Deadline = min(cmp.Or(s.Deadline, top.untilStop), top.untilStop)
	}
	return s, nil
}

// overridden reports whether a flag or a variable has the last word on a setting.
func (l *loader) overridden(name string) bool { return l.call.IsSet(name) }

func (l *loader) treeGiven() bool { return l.overridden("test-dir") || l.overridden("preset") }

func (l *loader) usesRoot(s *Settings) bool {
	return !l.treeGiven() || slices.ContainsFunc(s.Suites, func(suite Suite) bool {
		return len(suite.Commands) > 0 || !s.SkipSteps && len(suite.Needs)+len(suite.ModelNeeds) > 0
	})
}

// raiseTimeLimits applies the project's variable for slow machines, if it holds a positive time.
func (s *Settings) raiseTimeLimits(variable string) error {
	text := strings.TrimSpace(os.Getenv(variable))
	if text == "" {
		return nil
	}
	floor, err := ParseDuration(strings.TrimPrefix(text, "-"))
	if err != nil {
		return located(variable, err)
	}
	if floor == 0 || text[0] == '-' {
		return nil
	}
	raise := func(limit *time.Duration, setIfNone bool) {
		if *limit > 0 || setIfNone {
			*limit = max(*limit, floor)
		}
	}
	// One new limit on the whole call would cut a row of suites short, so each suite gets its own.
	raise(&s.Deadline, false)
	for i := range s.Suites {
		suite := &s.Suites[i]
		raise(&suite.Deadline, s.Deadline == 0)
		raise(&suite.Options.Timeout, false)
		for j := range suite.book.rules {
			if e := &suite.book.rules[j].effect; e.Timeout != nil {
				e.Timeout = new(*e.Timeout) // suites share it
				raise(e.Timeout, false)
			}
		}
		for j := range suite.Commands {
			raise(&suite.Commands[j].Timeout, true)
		}
	}
	for name, step := range s.Steps {
		raise(&step.Timeout, true)
		s.Steps[name] = step
	}
	return nil
}

// Location is where a run keeps its state. History is empty unless a file was named for it.
type Location struct {
	TestDir, History string
	Found            Found
}

// Locate finds the Location of a run with the same flags, which are those of AddLocateFlags.
func Locate(flags *pflag.FlagSet) (Location, error) { return locate(flags, false) }

// LocateHistory is Locate, but looks for no tree if the history is named.
func LocateHistory(flags *pflag.FlagSet) (Location, error) { return locate(flags, true) }

func locate(flags *pflag.FlagSet, historyWillDo bool) (Location, error) {
	var suites []string
	if name, _ := flags.GetString("suite"); name != "" {
		suites = []string{name}
	}
	l, chosen, err := loadParts(flags, suites)
	if err == nil && (!historyWillDo || l.top.call.History == "") {
		chosen, err = l.nameTree(chosen, suites, false)
	}
	if err == nil {
		_, err = l.read(chosen[0].section) // its preset may be broken
	}
	if err != nil {
		return Location{}, err
	}
	testDir, _ := l.testDir(chosen[0])
	return Location{testDir, l.top.call.History, l.found}, nil
}

// Names are the words that a config adds to the command line.
type Names struct{ Models, Variants, Suites, Tags, Presets []string }

// Complete returns the names for shell completion. A config that cannot be read has none.
func Complete(flags *pflag.FlagSet) Names {
	l, err := newLoader(flags)
	if err != nil {
		return Names{}
	}
	f := l.file
	names := Names{Models: f.catalog.ModelNames(), Variants: f.catalog.VariantNames(), Suites: f.suiteNames(), Tags: f.tagNames()}
	presets, _ := preset.List(l.presetSource(&f.top, l.cwd)) // most projects have none
	for _, entry := range presets {
		names.Presets = append(names.Presets, entry.Name)
	}
	return names
}

// Choices returns the values of each flag that has a fixed few.
func Choices() map[string][]string {
	choices := map[string][]string{}
	for _, s := range allSettings() {
		if len(s.choices) > 0 {
			choices[s.name] = s.choices
		}
	}
	return choices
}
