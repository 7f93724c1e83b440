package config

import (
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"ctestrun/internal/disk/textfile"
	"ctestrun/internal/engine/steps"
	"ctestrun/internal/models"
)

// fileVersion is the newest `version` that a config may state.
const fileVersion = 1

// file is a decoded config. The zero value stands for none.
type file struct {
	path, name string // absolute, and as messages spell it
	root, text string
	// rootless is set if the root's markers were not found. It matters only to a run that uses the root.
	rootless error

	top           section
	suites        []*section
	defaultSuites []string

	catalog       models.Catalog
	models        map[string]modelExtras
	variantParams map[string]params
	steps         steps.Catalog

	// The names of the project's own override variables.
	parallelVariable, timeLimitVariable string

	// references are checked once the whole file is read.
	references []func()
}

// modelExtras is what a model says beyond its tests.
type modelExtras struct {
	needs  []steps.Request
	params params
	batch  *Rule
}

func readFile(path, cwd string) (*file, error) {
	text, err := textfile.Read(path, maxConfigSize)
	if err != nil {
		return nil, located("cannot read the config", err)
	}
	return decodeFile(path, cwd, text)
}

func decodeFile(path, cwd, text string) (*file, error) {
	f := &file{
		path: path, name: path, text: text, root: filepath.Dir(path),
		models: map[string]modelExtras{}, variantParams: map[string]params{}, steps: steps.Catalog{},
	}
	if relative, err := filepath.Rel(cwd, path); err == nil && len(relative) < len(path) {
		f.name = relative
	}
	f.catalog.File = f.name
	top, err := parseYAML(f.name, text)
	if err != nil {
		return nil, err
	}
	// These two decide how the rest is read, wherever they stand.
	first := fields{"version": checkVersion, "root": func(n node) { f.findRoot(n, cwd) }}
	for key, value := range top.entries() {
		if read := first[key.Value]; read != nil {
			read(value)
		}
	}
	top.decode(fields{
		"version":        func(node) {},
		"root":           func(node) {},
		"models":         named(f.decodeModel),
		"variants":       named(f.decodeVariant),
		"steps":          f.decodeSteps,
		"suites":         named(f.decodeSuite),
		"default-suites": each(&f.defaultSuites, f.reference("suite", f.suiteNames)),
		"overrides": func(n node) {
			n.decode(fields{
				"parallel":       one(&f.parallelVariable, variableName),
				"min-time-limit": one(&f.timeLimitVariable, variableName),
			})
		},
	}, f.sectionFields(&f.top), f.ruleFields(&f.top), f.flatFields(&f.top, 0))
	for _, check := range f.references {
		if top.doc.err == nil {
			check()
		}
	}
	return f, top.doc.err
}

func checkVersion(n node) {
	if version := parsed(parsePositive)(n); version > fileVersion {
		n.failf("update ctestrun", "the config is of version %d, and this ctestrun reads up to %d", version, fileVersion)
	}
}

// named makes the reader of a mapping whose keys are names that flags and file names can hold.
func named(read func(name string, value node)) func(node) {
	return func(n node) {
		count := 0
		for key, value := range n.entries() {
			count++
			if count > maxNames {
				key.failf("", "there are more than %d", maxNames)
			}
			read(plainName(key), value)
		}
	}
}

func isPlainName(name string) bool {
	return name != "" && name[0] != '-' && !strings.ContainsAny(name, ",\n") && name == strings.TrimSpace(name)
}

func plainName(n node) string {
	name := n.text()
	if !isPlainName(name) {
		n.failf("several names are a list: [a, b]", "the name %q starts with a dash, holds a comma or has space around it", name)
	}
	return name
}

func variableName(n node) string {
	if strings.ContainsAny(n.text(), "=$ \x00") {
		n.failf("write the bare name", "%q is not the name of a variable", n.Value)
	}
	return n.Value
}

// reference reads the name of something that the file must define, above or below.
func (f *file) reference(kind string, known func() []string) func(node) string {
	known = sync.OnceValue(known)
	return func(n node) string {
		name := n.text()
		f.references = append(f.references, func() {
			if names := known(); !slices.Contains(names, name) {
				n.failf(suggest(name, names, kind+"s"), "unknown %s %q", kind, name)
			}
		})
		return name
	}
}

func (f *file) suiteNames() []string {
	names := make([]string, len(f.suites))
	for i, suite := range f.suites {
		names[i] = suite.name
	}
	return names
}

// sectionsOf returns the top level, and then the section if it is another.
func (f *file) sectionsOf(s *section) []*section { return slices.Compact([]*section{&f.top, s}) }

func (f *file) tagNames() []string {
	var tags []string
	for _, s := range append([]*section{&f.top}, f.suites...) {
		tags = append(tags, s.tags...)
		for _, c := range s.commands {
			tags = append(tags, c.tags...)
		}
	}
	slices.Sort(tags)
	return slices.Compact(tags)
}

func (f *file) decodeModel(name string, n node) {
	model, extras := models.Model{Name: name}, modelExtras{}
	if !n.isMapping() {
		n.failf("write "+name+": {include: [PATTERN]}", "a model needs include or exclude")
	}
	n.decode(fields{
		"include": each(&model.Include, namePattern),
		"exclude": each(&model.Exclude, namePattern),
		"needs":   each(&extras.needs, f.decodeRequest),
		"params":  one(&extras.params, decodeParams),
		"batch":   optional(&extras.batch, func(n node) Rule { return batchRule(n, parsed(parseBool)(n)) }),
	})
	if len(model.Include)+len(model.Exclude) == 0 {
		n.failf("`include: .` selects every test", "a model needs include or exclude")
	}
	f.catalog.Models = append(f.catalog.Models, model)
	f.models[name] = extras
}

func (f *file) decodeVariant(name string, n node) {
	variant := models.Variant{Name: name}
	n.decode(fields{
		"match":  each(&variant.Match, namePattern),
		"params": func(n node) { f.variantParams[name] = decodeParams(n) },
	})
	f.catalog.Variants = append(f.catalog.Variants, variant)
}
