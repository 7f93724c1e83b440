package config

import (
	"fmt"
	"slices"

	"ctestrun/internal/ctest"
	"ctestrun/internal/fault"
)

// part is what a call runs of one section.
type part struct {
	*section
	ctestTests bool
	commands   []Command
}

// choose applies the names of suites and the tags. It returns at least one part,
// which is empty if the tags leave nothing, so that the run still has a report and a verdict.
func (l *loader) choose(names []string, top *reading) ([]part, error) {
	known := l.file.tagNames()
	for _, tag := range slices.Concat(top.tags, top.skipTags) {
		if !slices.Contains(known, tag) {
			return nil, l.file.unknown("tag", tag, known)
		}
	}
	sections, err := l.candidates(names, top)
	if err != nil {
		return nil, err
	}
	wanted := func(tags []string) bool {
		return !slices.ContainsFunc(top.tags, func(tag string) bool { return !slices.Contains(tags, tag) }) &&
			!slices.ContainsFunc(top.skipTags, func(tag string) bool { return slices.Contains(tags, tag) })
	}
	var parts []part
	for _, s := range sections {
		p := part{section: s, ctestTests: wanted(s.tags) && l.hasTree(s, top)}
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
func (l *loader) candidates(names []string, top *reading) ([]*section, error) {
	f := l.file
	switch {
	case len(names) > 0:
	case len(top.tags) > 0:
		return append([]*section{&f.top}, f.suites...), nil
	case len(f.defaultSuites) > 0 && (!l.treeGiven() || f.defaultFitsAnyTree()):
		names = f.defaultSuites
	case len(f.suites) == 0 || len(f.top.commands) > 0 || l.pointsAtTree(top):
		return []*section{&f.top}, nil
	default:
		return f.suites, nil
	}
	var sections []*section
	known := f.suiteNames()
	for _, name := range names {
		at := slices.Index(known, name)
		if at < 0 {
			return nil, UnknownSuite{name, known, l.file.unknown("suite", name, known)}
		}
		if !slices.Contains(sections, f.suites[at]) {
			sections = append(sections, f.suites[at])
		}
	}
	return sections, nil
}

// defaultFitsAnyTree reports whether the default is one suite of ctest's tests, which --test-dir can point elsewhere.
func (f *file) defaultFitsAnyTree() bool {
	return len(f.defaultSuites) == 1 && len(f.suites[slices.Index(f.suiteNames(), f.defaultSuites[0])].commands) == 0
}

// pointsAtTree reports whether the top-level settings, or the current directory, name a build tree.
func (l *loader) pointsAtTree(top *reading) bool {
	return top.suite.TestDir != "" || ctest.HasTests(l.cwd)
}

// hasTree reports whether a section runs ctest's tests. Beside commands it does so only if it names a tree itself.
func (l *loader) hasTree(s *section, top *reading) bool {
	if s == &l.file.top {
		return len(s.commands) == 0 || l.pointsAtTree(top)
	}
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
