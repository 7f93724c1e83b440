package record

import (
	"cmp"
	"slices"
	"strings"

	"ctestrun/internal/result"
)

// Failure is a test that failed, or was left unfinished, in some run of a tree.
type Failure struct {
	Suite  string `json:"suite,omitempty"`
	Name   []byte `json:"name"` // any bytes at all
	Class  string `json:"class,omitempty"`
	Parent string `json:"parent,omitempty"`
	// Due says that it has not passed since.
	Due bool `json:"due,omitempty"`
	// Run names the kept record of the run in which it failed, if there is one.
	Run string `json:"run,omitempty"`
	// Logged marks a name from ctest's own log, which holds only its first line.
	Logged bool `json:"logged,omitempty"`
}

// Test is the name under which the failure can be run again.
func (f *Failure) Test() string { return cmp.Or(f.Parent, string(f.Name)) }

// SameSuite lets a run of a whole tree be taken up through a suite of it, and the other way round.
func SameSuite(a, b string) bool { return a == b || a == "" || b == "" }

// Backlog is the failures that later runs have not made void, oldest first.
type Backlog []Failure

// Scope is what a run knows of the tests that it did not run.
type Scope struct {
	// Whole holds the suites of which it selected every test.
	Whole map[string]bool
	// Vanished holds the names that it was to run again and did not find.
	Vanished map[string]bool
}

func firstLine(name string) string {
	first, _, _ := strings.Cut(name, "\n")
	return first
}

// WithLogged adds those of the names in ctest's log that the backlog lacks.
func (b Backlog) WithLogged(names []string) Backlog {
	due := map[string]bool{}
	for i := range b {
		due[firstLine(b[i].Test())] = due[firstLine(b[i].Test())] || b[i].Due
	}
	for _, name := range names {
		if !due[name] {
			b = append(b, Failure{Name: []byte(name), Due: true, Logged: true})
		}
	}
	return b
}

func troubled(test *result.Test) bool { return !test.Outcome().Status.OK() || test.Flaky() }

// after is the backlog once a run, whose record is kept under the given name, has been taken in.
func (b Backlog) after(run *result.Run, kept string, scope Scope) (next Backlog) {
	named := map[string][]*result.Test{}
	for i := range run.Tests {
		if test := &run.Tests[i]; test.Parent == "" && len(b) > 0 {
			named[firstLine(test.Name)] = append(named[firstLine(test.Name)], test)
		}
	}
	for _, f := range b {
		candidates := named[firstLine(f.Test())]
		i := slices.IndexFunc(candidates, func(test *result.Test) bool {
			return SameSuite(test.Suite, f.Suite) && (f.Logged || test.Name == f.Test() && (f.Parent != "" || test.Class == f.Class))
		})
		stays := !scope.Whole[f.Suite] && !scope.Vanished[f.Test()]
		if i >= 0 {
			// A pass in a narrow run is no reason to forget how it failed among the others.
			test := candidates[i]
			stays = f.Run != "" && (test.Outcome().Status == result.NotStarted || !troubled(test) && !scope.Whole[test.Suite])
			f.Due = false
		}
		if stays {
			next = append(next, f)
		}
	}
	for i := range run.Tests {
		if test := &run.Tests[i]; troubled(test) {
			f := Failure{Suite: test.Suite, Name: []byte(test.Name), Class: test.Class, Parent: test.Parent, Due: !test.Flaky()}
			if test.Outcome().Status != result.NotStarted {
				f.Run = kept
			}
			next = append(next, f)
		}
	}
	return next
}
