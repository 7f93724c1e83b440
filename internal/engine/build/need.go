package build

import (
	"cmp"
	"slices"

	"ctestrun/internal/ctest"
	"ctestrun/internal/result/phrase"
)

// need is what to build.
type need struct {
	// unknown is a reason to build everything.
	unknown string
	// why gives the first reason for which each target was wanted.
	why map[*target]string
	// given are the paths that the tests' words may mean.
	given []string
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
	if len(d.listers) > 0 {
		m.addShared(n) // cases may come from data
	}
	if d.script != "" {
		n.everything(d.script + " may add tests")
	}
	return n
}

// addShared adds what any test may load or read, with nothing to show for it.
func (m *model) addShared(n *need) {
	if !m.knowsAll {
		n.everything("the generator does not tell what that is")
	}
	for _, target := range m.targets {
		if target.inAll && (target.kind == "UTILITY" || target.kind == "MODULE_LIBRARY") {
			n.add("which any test may use", target)
		}
	}
}

// addTests adds what the tests run and name.
func (m *model) addTests(n *need, tests *Tests) {
	const why = "for the tests"
	n.everything(tests.Unknown)
	// Thousands of cases have one program, and most of their words in common.
	type use struct{ word, dir string }
	programs, words := map[use]bool{}, map[use]bool{}
	for i := range tests.Selected {
		test := &tests.Selected[i]
		if test.Disabled || test.Command[0] == "NOT_AVAILABLE" {
			continue
		}
		if program := (use{test.Command[0], test.Dir}); !programs[program] {
			programs[program] = true
			maker, linked := m.programOf(test)
			if maker != nil {
				n.add(why, maker)
			}
			if !linked {
				n.everything("there is no telling what " + phrase.ShellWord(test.Name) + " uses")
			}
		}
		for _, word := range slices.Concat(test.Words(), tests.Env) {
			if !words[use{word, test.Dir}] {
				words[use{word, test.Dir}] = true
				n.add(why, m.named(word, test.Dir)...)
				for _, path := range pathsIn(word) {
					n.given = append(n.given, absolute(test.Dir, path))
				}
			}
		}
		if declared := m.declared[test.Name]; slices.Contains(declared, nil) {
			n.everything(phrase.ShellWord(test.Name) + " has a file in BUILD_DEPENDS")
			n.add(why, &target{key: key{m.config, "test_prep/" + test.Name}})
		} else {
			n.add(why, declared...)
		}
	}
	if len(programs) > 0 {
		m.addShared(n)
	}
}

// programOf is the target that makes the test's program, if one does. Unless it links the program, that may be a script.
func (m *model) programOf(test *ctest.Test) (maker *target, linked bool) {
	for _, path := range test.ProgramPlaces(m.config) {
		if p := m.productAt(path); p.target != nil {
			return p.target, slices.Contains(p.artifacts, p.path)
		}
	}
	return nil, false
}
