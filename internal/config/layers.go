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
	winners layer
	env     environ.List // with the preset's variables
}

// read layers the settings: flags, variables, the suite, the file's top level, and then the defaults.
func (l *loader) read(suite *section) (*reading, error) {
	sources := stack{l.file.top.flat}
	if suite != &l.file.top {
		sources = append(sources, suite.flat)
	}
	if text := os.Getenv(l.file.parallelVariable); text != "" {
		sources = append(sources, layer{"parallel": {{text: text, place: l.file.parallelVariable}}})
	}
	sources = append(sources, l.variables, l.flags)

	r := &reading{env: os.Environ()}
	presetJobs, err := r.applyPreset(sources)
	if err != nil {
		return nil, err
	}
	if r.winners, err = slices.Concat(stack{presetJobs, ctestLayer(r.env)}, sources).flatten(); err != nil {
		return nil, err
	}
	r.call = Settings{Ctest: "ctest", Grace: 10 * time.Second, TestsPerGPU: 1, Color: "auto"}
	r.level = level{tests: usableCPUs()}
	for _, s := range r.settings() {
		values := r.winners[s.name]
		if s.has(cumulative) {
			values = nil
			for _, source := range sources {
				values = append(values, source[s.name]...)
			}
		} else if !s.has(list) && len(values) > 1 {
			values = values[len(values)-1:]
		}
		for _, g := range values {
			if err := s.parse(g); err != nil {
				return nil, located(g.place, err)
			}
		}
	}
	return r, nil
}

// applyPreset slips a preset's flags under the source that names it, as if they
// stood first on its command line. It returns the preset's jobs, which are only a default.
func (r *reading) applyPreset(sources stack) (jobs layer, err error) {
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
	p, err := preset.Load(preset.Source{Dir: name.dir, File: resolve(presetsFile.dir, presetsFile.text), Env: r.env}, name.text)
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
	jobs = layer{"parallel": merged["parallel"]}
	delete(merged, "parallel")
	for key, values := range sources[at] {
		merged[key] = append(merged[key], values...)
	}
	sources[at] = merged
	return jobs, nil
}
