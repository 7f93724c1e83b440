package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"ctestrun/internal/config/preset"
	"ctestrun/internal/ctest"
	"ctestrun/internal/result/fault"
)

// Found is the flag that a call which names no tree is taken to have. It is zero for any other call.
type Found struct {
	Flag, Value string // test-dir or preset
	Tree        string // from the current directory
}

// Args spells out the flag.
func (f Found) Args() []string { return rerunArgs(layer{f.Flag: {{text: f.Value}}}) }

// SeveralTrees is the error for a call that names no tree, and has more than one to choose from.
type SeveralTrees struct {
	Choices []Found
	error
}

func (e SeveralTrees) Unwrap() error { return e.error }

// lacksTree reports whether the parts are to run ctest's tests, and nothing says where those are.
func (l *loader) lacksTree(parts []part) bool {
	return l.meantDir == "" && !ctest.HasTests(l.cwd) && !l.top.call.ListPresets &&
		slices.ContainsFunc(parts, func(p part) bool { return p.ctestTests }) &&
		!slices.ContainsFunc(append([]*section{&l.file.top}, l.file.suites...), func(s *section) bool { return s.flat.has("test-dir") || s.flat.has("preset") })
}

// nameTree goes on as if the call had named the only tree nearby, if it lacks one, and returns the parts that it then runs.
func (l *loader) nameTree(parts []part, suites []string, runs bool) (_ []part, err error) {
	if !l.lacksTree(parts) {
		return parts, nil
	}
	if l.found, err = l.findTree(runs); l.found.Flag == "" {
		return parts, err
	}
	flag := layer{l.found.Flag: {{text: l.found.Value, place: "--" + l.found.Flag, dir: l.cwd}}}
	maps.Copy(l.flags, flag)
	l.call.setFlags(flag)
	return l.parts(suites)
}

// findTree returns the only choice nearby, if there is one. A call that starts no test need not choose among the presets of one tree.
func (l *loader) findTree(runs bool) (Found, error) {
	source := l.presetSource(&l.file.top, l.cwd)
	if source.File == "" && !preset.In(source.Dir) {
		return only(choicesAt(l.cwd, nil))
	}
	presets, err := preset.List(source)
	if err != nil {
		return Found{}, fault.Usage(fmt.Errorf("cannot look for the build tree: %w", err), "--test-dir names it, and reads no presets")
	}
	choices := choicesAt(l.cwd, presets)
	if !runs && len(choices) > 1 && choices[0].Tree == choices[len(choices)-1].Tree {
		return Found{"test-dir", choices[0].Tree, choices[0].Tree}, nil
	}
	return only(choices)
}

// FindTree returns the only build tree near dir, if there is one, whatever a config or a preset says.
func FindTree(dir string) (Found, error) { return only(choicesAt(dir, nil)) }

// choicesAt lists the trees near cwd in order. A tree that presets point at is listed once for each.
func choicesAt(cwd string, presets []preset.Entry) (choices []Found) {
	var presetDirs []string
	for _, entry := range presets {
		presetDirs = append(presetDirs, entry.TestDir)
	}
	project := surroundingsOf(cwd)
	for _, tree := range project.trees(presetDirs) {
		path, err := filepath.Rel(project.here, tree)
		if err != nil || !sameDir(resolve(cwd, path), tree) { // ".." leads elsewhere from a link
			path = tree
		}
		before := len(choices)
		for _, entry := range presets {
			if project.inside == "" && sameDir(entry.TestDir, tree) {
				choices = append(choices, Found{"preset", entry.Name, path})
			}
		}
		if len(choices) == before {
			choices = append(choices, Found{"test-dir", path, path})
		}
	}
	return choices
}

func only(choices []Found) (Found, error) {
	if len(choices) > 1 {
		return Found{}, SeveralTrees{choices, fault.Usage(errors.New("there are several build trees or test presets nearby, so name one of these"), "")}
	}
	return cmp.Or(choices...), nil
}

// presetSource has the presets of dir, or else those of the nearest source folder above it that has any.
func (l *loader) presetSource(suite *section, dir string) preset.Source {
	file := l.winner(suite, "presets-file")
	source := preset.Source{Dir: dir, File: resolve(file.dir, file.text), Env: os.Environ()}
	if source.File == "" && !preset.In(dir) {
		sources := surroundingsOf(dir).sources
		if i := slices.IndexFunc(sources, preset.In); i >= 0 {
			source.Dir = sources[i]
		}
	}
	return source
}
