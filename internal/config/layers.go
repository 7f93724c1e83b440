package config

import (
	"cmp"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"github.com/spf13/viper"

	"ctestrun/internal/environ"
	"ctestrun/internal/preset"
)

// layer holds what one source says of the flat settings, by their names.
type layer map[string][]given

func (l layer) has(name string) bool { return len(l[name]) > 0 }

// last is the value that counts for a setting that is no list.
func (l layer) last(name string) given {
	if !l.has(name) {
		return given{}
	}
	return l[name][len(l[name])-1]
}

func flagLayer(flags *pflag.FlagSet, origin, dir string) layer {
	l := layer{}
	for _, s := range allSettings() {
		for _, text := range flagTexts(flags, &s) {
			l[s.name] = append(l[s.name], given{text: text, place: origin + s.spelling(), dir: dir})
		}
	}
	return l
}

// variableLayer reads the CTESTRUN_ variables. An empty one counts as unset.
func variableLayer(dir string) layer {
	l := layer{}
	for _, s := range allSettings() {
		if text := os.Getenv(s.variable()); text != "" && !s.has(flagOnly) {
			l[s.name] = []given{{text: text, place: s.variable(), dir: dir}}
		}
	}
	return l
}

// ctestLayer reads ctest's own variables.
func ctestLayer(env environ.List) layer {
	l := layer{}
	if text, ok := env.Lookup("CTEST_PARALLEL_LEVEL"); ok && (strings.TrimSpace(text) == "" || isDigits(text)) {
		l["parallel"] = []given{{text: text, place: "CTEST_PARALLEL_LEVEL"}} // ctest ignores any other value
	}
	if text := env.Get("CTEST_NO_TESTS_ACTION"); text != "" {
		l["no-tests"] = []given{{text: text, place: "CTEST_NO_TESTS_ACTION"}}
	}
	if !isOff(env.Get("CTEST_OUTPUT_ON_FAILURE")) {
		l["output-on-failure"] = []given{{text: "true"}}
	}
	return l
}

// stack is a list of layers, of which a later one wins.
type stack []layer

func (s stack) flatten() (layer, error) {
	merged := viper.New()
	for _, l := range s {
		entries := make(map[string]any, len(l))
		for name, values := range l {
			entries[name] = values
		}
		if err := merged.MergeConfigMap(entries); err != nil {
			return nil, err
		}
	}
	flat := layer{}
	for _, name := range merged.AllKeys() {
		flat[name], _ = merged.Get(name).([]given)
	}
	return flat, nil
}

// reading is the flat settings as they hold for one section.
type reading struct {
	values
	own values       // the file's filters, which those in values narrow
	env environ.List // for tests and steps, with the preset's variables
}

// read layers the settings: flags, variables, the suite, the file's top level, and then the defaults.
func (l *loader) read(suite *section) (*reading, error) {
	sources := stack{l.file.top.flat}
	if suite != &l.file.top {
		sources = append(sources, suite.flat)
	}
	fromFile := len(sources)
	if text := os.Getenv(l.file.parallelVariable); text != "" {
		sources = append(sources, layer{"parallel": {{text: text, place: l.file.parallelVariable}}})
	}
	sources = append(sources, l.variables, l.flags)

	r := &reading{env: InheritedEnv()}
	presetDefaults, err := r.applyPreset(sources)
	if err != nil {
		return nil, err
	}
	r.call = Settings{Ctest: "ctest", Grace: 10 * time.Second, TestsPerGPU: 1, Color: "auto"}
	r.level = level{tests: usableCPUs()}
	return r, cmp.Or(
		r.parse(slices.Concat(stack{presetDefaults, ctestLayer(r.env)}, sources), 0),
		r.parse(sources[fromFile:], narrows),
		r.own.parse(sources[:fromFile], narrows),
	)
}

// parse stores the settings that narrow, or with 0 all others.
func (v *values) parse(sources stack, which traits) error {
	winners, err := sources.flatten()
	if err != nil {
		return err
	}
	if v.winners == nil {
		v.winners = layer{}
	}
	for _, s := range v.settings() {
		if s.is&narrows != which {
			continue
		}
		values := winners[s.name]
		if s.has(cumulative) {
			values = nil
			for _, source := range sources {
				values = append(values, source[s.name]...)
			}
		} else if !s.has(list) && len(values) > 1 {
			values = values[len(values)-1:]
		}
		v.winners[s.name] = values
		for _, g := range values {
			if err := s.parse(g); err != nil {
				return located(g.place, err)
			}
		}
	}
	return nil
}

// InheritedEnv is our environment less the variables of our settings, which a ctestrun that we start would take for its own.
func InheritedEnv() environ.List {
	return environ.List(os.Environ()).Without(func(name string) bool {
		name = strings.ToUpper(name) // as Windows reads it
		return strings.HasPrefix(name, "CTESTRUN_") &&
			slices.ContainsFunc(allSettings(), func(s setting) bool { return s.variable() == name && !s.has(flagOnly) })
	})
}

// applyPreset slips a preset's flags under the source that names it, as if they
// stood first on its command line. It returns those that ctest's own variables beat.
func (r *reading) applyPreset(sources stack) (defaults layer, err error) {
	at, presetsFile := -1, given{}
	for i, source := range sources {
		if source.has("preset") {
			at = i
		}
		presetsFile = cmp.Or(source.last("presets-file"), presetsFile)
	}
	if at < 0 {
		return nil, nil
	}
	name := sources[at].last("preset")
	p, err := preset.Load(preset.Source{Dir: name.dir, File: resolve(presetsFile.dir, presetsFile.text), Env: os.Environ()}, name.text)
	if err != nil {
		return nil, err
	}
	r.env = r.env.With(p.Env...)

	flags := pflag.NewFlagSet("preset", pflag.ContinueOnError)
	AddRunFlags(flags)
	args, err := Normalize(slices.Concat(p.Args, []string{"--test-dir=" + p.TestDir, "--", "--"}, p.TestArgs))
	if err == nil {
		err = flags.Parse(args)
	}
	if err != nil {
		return nil, located("preset "+name.text, err)
	}
	merged := flagLayer(flags, "preset "+name.text+": ", name.dir)
	defaults = layer{}
	for _, key := range []string{"parallel", "no-tests"} {
		defaults[key] = merged[key]
		delete(merged, key)
	}
	for key, values := range sources[at] {
		merged[key] = append(merged[key], values...)
	}
	sources[at] = merged
	return defaults, nil
}
