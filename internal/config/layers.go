package config

import (
	"cmp"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"github.com/spf13/viper"

	"ctestrun/internal/config/preset"
	"ctestrun/internal/proc/environ"
)

// rawValue is a value as someone wrote it.
type rawValue struct {
	text   string
	place  string // for messages: a flag, a variable, or a line of the file
	dir    string // where a relative path starts
	inFile bool
}

// layer holds what one source says of the flat settings, by their names.
type layer map[string][]rawValue

func (l layer) has(name string) bool      { return len(l[name]) > 0 }
func (l layer) last(name string) rawValue { return lastOf(l[name]) }

func lastOf(values []rawValue) rawValue {
	if len(values) == 0 {
		return rawValue{}
	}
	return values[len(values)-1]
}

// sources decides which value of a setting wins: a flag's, a variable's, the file's, or the default.
// viper gets only the table's names and unparsed text, since it would change the case of a model's name and misread a duration.
type sources struct {
	*viper.Viper
	cwd string
}

// newSources starts with the CTESTRUN_ variables. An empty one counts as unset.
func newSources(cwd string) sources {
	v := viper.New()
	for _, s := range allSettings() {
		if !s.has(flagOnly) {
			v.MustBindEnv(s.name, variableFor(s.name))
		}
	}
	return sources{v, cwd}
}

func (v sources) values(name string) []rawValue {
	if text, isVariable := v.Get(name).(string); isVariable {
		return []rawValue{{text: text, place: variableFor(name), dir: v.cwd}}
	}
	values, _ := v.Get(name).([]rawValue)
	return values
}

func (v sources) last(name string) rawValue { return lastOf(v.values(name)) }

func (v sources) setFlags(flags layer) {
	for name, values := range flags {
		v.Set(name, stacked(name, v.values(name), values))
	}
}

// setDefaults sets the table's defaults, then those of the preset, then ctest's own variables.
func (v sources) setDefaults(ofPreset layer, env environ.List) {
	set := func(name, text, place string) { v.SetDefault(name, []rawValue{{text: text, place: place}}) }
	for _, s := range allSettings() {
		if ofPreset.has(s.name) {
			v.SetDefault(s.name, ofPreset[s.name])
		} else if s.fallback != "" {
			set(s.name, s.fallback, "")
		}
	}
	if text, ok := env.Lookup("CTEST_PARALLEL_LEVEL"); ok && (strings.TrimSpace(text) == "" || isDigits(text)) {
		set("parallel", text, "CTEST_PARALLEL_LEVEL") // ctest ignores any other value
	}
	if text := env.Get("CTEST_NO_TESTS_ACTION"); text != "" {
		set("no-tests", text, "CTEST_NO_TESTS_ACTION")
	}
	if !isOff(env.Get("CTEST_OUTPUT_ON_FAILURE")) {
		set("output-on-failure", "true", "")
	}
}

// stacked is what a setting holds when one source lies above another.
func stacked(name string, below, above []rawValue) []rawValue {
	if allSettings().spelled("--" + name).has(cumulative) {
		return slices.Concat(below, above)
	}
	return above
}

// reading is the flat settings as they hold for one section.
type reading struct {
	flatValues
	own flatValues   // what the file selects, apart from the flags and variables that select
	env environ.List // for tests and steps, with the preset's variables
}

func (l *loader) read(suite *section) (*reading, error) {
	p, err := l.readPreset(suite)
	if err != nil {
		return nil, err
	}
	r := &reading{env: InheritedEnv().With(p.env...)}
	r.level.tests = usableCPUs()

	v := newSources(l.cwd)
	if v.last("preset") == p.name {
		for name, values := range p.flags {
			v.Set(name, slices.Concat(values, v.values(name)))
		}
	}
	v.setFlags(p.before(l.flags))
	v.setDefaults(p.defaults, r.env)

	inFile := layer{}
	for _, s := range l.file.sectionsOf(suite) {
		for name, values := range p.before(s.flat) {
			inFile[name] = stacked(name, inFile[name], values)
		}
	}
	if text := os.Getenv(l.file.parallelVariable); text != "" {
		inFile["parallel"] = []rawValue{{text: text, place: l.file.parallelVariable}}
	}
	config, own := map[string]any{}, layer{}
	for name, values := range inFile {
		if allSettings().spelled("--" + name).has(selects) {
			own[name] = values
		} else {
			config[name] = values
		}
	}
	if err := v.MergeConfigMap(config); err != nil {
		return nil, err
	}
	winners := layer{}
	for _, name := range v.AllKeys() {
		winners[name] = v.values(name)
	}
	return r, cmp.Or(r.parse(winners), r.own.parse(own))
}

// InheritedEnv is our environment less the variables of our settings, which a ctestrun that we start would take for its own.
func InheritedEnv() environ.List {
	return environ.List(os.Environ()).Without(func(name string) bool {
		name = strings.ToUpper(name) // as Windows reads it
		return strings.HasPrefix(name, variablePrefix) &&
			slices.ContainsFunc(allSettings(), func(s setting) bool { return variableFor(s.name) == name && !s.has(flagOnly) })
	})
}

// presetLayer is a test preset as settings. The zero value stands for none.
type presetLayer struct {
	name            rawValue
	flags, defaults layer // ctest's own variables beat the defaults
	env             []string
}

// before puts the preset's flags first in a source, if that is the one which names it.
func (p presetLayer) before(source layer) layer {
	if p.flags == nil || source.last("preset") != p.name {
		return source
	}
	merged := maps.Clone(p.flags)
	for name, values := range source {
		merged[name] = slices.Concat(merged[name], values)
	}
	return merged
}

func (l *loader) loadPreset(suite *section, name rawValue) (preset.Preset, error) {
	return preset.Load(l.presetSource(suite, name.dir), name.text)
}

func (l *loader) winner(suite *section, name string) rawValue {
	return cmp.Or(l.call.last(name), suite.flat.last(name), l.file.top.flat.last(name))
}

func (l *loader) readPreset(suite *section) (p presetLayer, err error) {
	if p.name = l.winner(suite, "preset"); p.name.place == "" {
		return p, nil
	}
	loaded, err := l.loadPreset(suite, p.name)
	if err != nil {
		return p, err
	}
	flags := pflag.NewFlagSet("preset", pflag.ContinueOnError)
	AddRunFlags(flags)
	args, err := Normalize(slices.Concat(loaded.Args, []string{"--test-dir=" + loaded.TestDir, "--", "--"}, loaded.TestArgs))
	if err = cmp.Or(err, flags.Parse(args)); err != nil {
		return p, located("preset "+p.name.text, err)
	}
	p.flags, p.defaults, p.env = flagLayer(flags, "preset "+p.name.text+": ", p.name.dir), layer{}, loaded.Env
	for _, name := range []string{"parallel", "no-tests"} {
		p.defaults[name] = p.flags[name]
		delete(p.flags, name)
	}
	return p, nil
}
