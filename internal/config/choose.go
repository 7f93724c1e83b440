package config

import (
	"cmp"
	"fmt"
	"slices"

	"ctestrun/internal/ctest"
	"ctestrun/internal/result/fault"
)

// part is what a call runs of one section.
type part struct {
	*section
	ctestTests bool
	commands   []Command
	// anyTree is set for a suite that nobody named, which never keeps the call from the tree that it means.
	anyTree bool
}

// choose applies the names of suites and the tags. It returns at least one part,
// which is empty if the tags leave nothing, so that the run still has a report and a verdict.
func (l *loader) choose(names []string) ([]part, error) {
	known := l.file.tagNames()
	for _, tag := range slices.Concat(l.top.tags, l.top.skipTags) {
		if !slices.Contains(known, tag) {
			return nil, l.file.unknown("tag", tag, known)
		}
	}
	sections, err := l.candidates(names)
	if err != nil {
		return nil, err
	}
	wanted := func(tags []string) bool {
		return !slices.ContainsFunc(l.top.tags, func(tag string) bool { return !slices.Contains(tags, tag) }) &&
			!slices.ContainsFunc(l.top.skipTags, func(tag string) bool { return slices.Contains(tags, tag) })
	}
	var parts []part
	for _, s := range sections {
		hasTree := s.hasTree() || s == &l.file.top && l.pointsAtTree()
		p := part{section: s, ctestTests: wanted(s.tags) && hasTree, anyTree: len(names)+len(l.top.tags) == 0}
		for _, c := range s.commands {
			if wanted(slices.Concat(s.tags, c.tags)) {
				p.commands = append(p.commands, c)
			}
		}
		if p.ctestTests || len(p.commands) > 0 {
			parts = append(parts, p)
		}
	}
	if len(parts) == 0 {
		parts = []part{{section: sections[0]}}
	}
	return parts, nil
}

// candidates are the sections that the tags choose among.
func (l *loader) candidates(names []string) ([]*section, error) {
	f := l.file
	switch {
	case len(names) > 0:
		return f.suitesNamed(names)
	case len(l.top.tags) > 0:
		return append([]*section{&f.top}, f.suites...), nil
	case len(f.defaultSuites) > 0:
		suites, err := f.suitesNamed(f.defaultSuites)
		return l.defaultsForTree(suites), err
	case len(f.suites) == 0 || len(f.top.commands) > 0 || l.configuredDir(&f.top) != "":
		return []*section{&f.top}, nil
	case !l.pointsAtTree():
		return f.suites, nil
	}
	// To name the tree of some suites is no reason to drop their settings.
	if suites := fitting(f.suites, func(s *section) bool { return sameDir(l.configuredDir(s), cmp.Or(l.meantDir, l.cwd)) }); suites != nil {
		return suites, nil
	}
	return []*section{&f.top}, nil
}

func (f *file) suitesNamed(names []string) (suites []*section, err error) {
	known := f.suiteNames()
	for _, name := range names {
		at := slices.Index(known, name)
		if at < 0 {
			return nil, UnknownSuite{name, known, f.unknown("suite", name, known)}
		}
		if !slices.Contains(suites, f.suites[at]) {
			suites = append(suites, f.suites[at])
		}
	}
	return suites, nil
}

// defaultsForTree returns those of the default suites that test the directory which the call means.
// If all are about other trees, they move to this one. If none would test it, the top level does.
func (l *loader) defaultsForTree(suites []*section) []*section {
	if l.meantDir == "" {
		return suites
	}
	overlaps := func(s *section) bool {
		dir := l.moved(cmp.Or(l.configuredDir(s), l.meantDir))
		return holds(dir, l.meantDir) || holds(l.meantDir, dir)
	}
	follows := func(s *section) bool { return l.follows(cmp.Or(l.configuredDir(s), l.meantDir)) }
	if fit := fitting(suites, func(s *section) bool { return follows(s) && overlaps(s) }); fit != nil {
		return fit
	}
	if fit := fitting(suites, overlaps); fit != nil {
		return fit
	}
	if !slices.ContainsFunc(suites, (*section).hasTree) && sameDir(l.configuredDir(&l.file.top), l.meantDir) {
		return suites
	}
	return []*section{&l.file.top}
}

// fitting returns the suites that have only commands or whose tree fits, or nil if no tree does.
func fitting(suites []*section, fits func(*section) bool) []*section {
	suites = slices.DeleteFunc(slices.Clone(suites), func(s *section) bool { return s.hasTree() && !fits(s) })
	if !slices.ContainsFunc(suites, (*section).hasTree) {
		return nil
	}
	return suites
}

// pointsAtTree reports whether the top-level settings, or the current directory, name a build tree.
func (l *loader) pointsAtTree() bool {
	return l.top.suite.TestDir != "" || ctest.HasTests(l.cwd)
}

// hasTree reports whether a section runs ctest's tests. Beside commands it does so only if it names a tree itself.
func (s *section) hasTree() bool {
	return len(s.commands) == 0 || s.flat.has("test-dir") || s.flat.has("preset")
}

// UnknownSuite is the error for an argument that names no suite. It may be a mistyped command.
type UnknownSuite struct {
	Name  string
	Known []string
	error
}

func (e UnknownSuite) Unwrap() error { return e.error }

func (f *file) unknown(kind, name string, known []string) error {
	if f.path != "" {
		return fault.Usage(fmt.Errorf("unknown %s %q (%s)", kind, name, f.name), suggest(name, known, kind+"s"))
	}
	hint := "name a config with --config"
	if kind == "suite" {
		hint = "-R selects tests by name, --test-dir names a build tree, and --help lists the commands"
	}
	return fault.Usage(fmt.Errorf("unknown %s %q: there is no %s here or above", kind, name, FileName), hint)
}
