package build

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"ctestrun/internal/ctest"
	"ctestrun/internal/result/phrase"
)

// need is what to build.
type need struct {
	// unknown is a reason to build everything.
	unknown string
	// why gives the first reason for which each target was wanted.
	why map[*target]string
}

func (n *need) add(why string, targets ...*target) {
	for _, target := range targets {
		n.why[target] = cmp.Or(n.why[target], why)
	}
}

func (n *need) everything(why string) { n.unknown = cmp.Or(n.unknown, why) }

// needToList is what must be built before the tests of dir are known. Any program that lists its cases may have gained one that is selected.
func (m *model) needToList(dir string) *need {
	n := &need{why: map[*target]string{}}
	var d discovery
	m.discover(dir, &d)
	n.add("to list the cases", d.listers...)
	if d.script != "" {
		n.everything(d.script + " may add tests")
	}
	return n
}

// addTests adds what the tests run and name, and what any test may use unseen.
func (m *model) addTests(n *need, tests []*ctest.Test) {
	var programs []*target
	seen, anyRuns := map[[2]string]bool{}, false
	for _, test := range tests {
		if test.Disabled || len(test.Command) > 0 && test.Command[0] == "NOT_AVAILABLE" {
			continue
		}
		anyRuns = true
		if program := m.programOf(test); program != nil {
			programs = append(programs, program)
		} else {
			n.everything("there is no telling what " + phrase.ShellWord(test.Name) + " uses")
		}
		for _, word := range test.Words() {
			if !seen[[2]string{word, test.Dir}] {
				seen[[2]string{word, test.Dir}] = true
				programs = append(programs, m.named(word, test.Dir)...)
			}
		}
		for _, declared := range m.declared[test.Name] {
			if declared == nil {
				n.everything(phrase.ShellWord(test.Name) + " has a file in BUILD_DEPENDS")
			} else {
				programs = append(programs, declared)
			}
		}
	}
	if !anyRuns {
		return
	}
	if !m.knowsAll {
		n.everything("the generator does not tell what that is")
	}
	n.add("for the tests", programs...)
	for _, target := range m.targets {
		if target.inAll && (target.kind == "UTILITY" || target.kind == "MODULE_LIBRARY") {
			n.add("which any test may use", target)
		}
	}
}

// programOf is the target that makes the test's program, if one does.
func (m *model) programOf(test *ctest.Test) *target {
	for _, path := range test.ProgramPlaces(m.config) {
		if maker := m.maker(path); maker != nil {
			// A script that the build copies or generates could run anything.
			if !maker.runs() || !slices.ContainsFunc(maker.artifacts, func(a string) bool { return strings.HasPrefix(filepath.Base(path), filepath.Base(a)) }) {
				return nil
			}
			return maker
		}
	}
	return nil
}
