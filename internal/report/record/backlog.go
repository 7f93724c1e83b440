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
	Config string `json:"config,omitempty"` // -C
	Name   []byte `json:"name"`             // any bytes at all
	Class  string `json:"class,omitempty"`
	Parent string `json:"parent,omitempty"`
	Entry  string `json:"entry,omitempty"` // the split entry whose case it is
	// Due says that it has not passed since.
	Due bool `json:"due,omitempty"`
	// Run names the kept record of the run in which it failed, if there is one.
	Run string `json:"run,omitempty"`
	// Logged marks a name from ctest's own log, which holds only its first line.
	Logged bool `json:"logged,omitempty"`
}

// Test is the name under which the failure can be run again.
func (f *Failure) Test() string { return cmp.Or(f.Parent, f.Entry, string(f.Name)) }

// Under reports whether a pass in that suite and configuration clears the failure.
func (f *Failure) Under(suite, config string) bool {
	return f.Logged || f.Suite == suite && (f.Config == config || f.Config == "" || config == "")
}

// Backlog is the failures that later runs have not made void, oldest first.
type Backlog []Failure

// Scope is what a run knows of the tests that it did not run.
type Scope struct {
	// Whole says of each suite that it listed whether it selected every test.
	Whole map[string]bool
	// Vanished holds for a suite the names that it was to run again and did not find, sorted.
	Vanished map[string][]string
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

func troubled(test *result.Test) bool { return !test.Outcome().Acceptable() || test.Flaky() }

// after is the backlog once a run, whose record is kept under the given name, has been taken in.
func (b Backlog) after(run *result.Run, kept string, scope Scope) (next Backlog) {
	named := map[string][]*result.Test{}
	for i := range run.Tests {
		if test := &run.Tests[i]; test.Parent == "" && len(b) > 0 {
			named[firstLine(test.Name)] = append(named[firstLine(test.Name)], test)
			// One case that has run stands for its entry. Those that did not pass are noted by themselves.
			if entry := firstLine(test.Entry); entry != "" && named[entry] == nil && test.Outcome().Status != result.Skipped {
				named[entry] = []*result.Test{{Suite: test.Suite, Name: test.Entry, Entry: test.Entry, Attempts: test.Attempts}}
			}
		}
	}
	configs := map[string]string{}
	for _, build := range run.Origin.Builds {
		configs[build.Suite] = build.Config
	}
	for _, f := range b {
		stays := true
		for suite, whole := range scope.Whole {
			_, vanished := slices.BinarySearch(scope.Vanished[suite], f.Test())
			if f.Entry != "" && !vanished {
				_, vanished = slices.BinarySearch(scope.Vanished[suite], string(f.Name))
			}
			stays = stays && (!f.Under(suite, configs[suite]) || !whole && !vanished)
		}
		name := f.Test()
		if own := string(f.Name); f.Entry != "" && named[firstLine(own)] != nil {
			name = own
		}
		candidates := named[firstLine(name)]
		if i := slices.IndexFunc(candidates, func(test *result.Test) bool {
			if f.Entry != "" && test.Entry == name {
				return false // another case says nothing of this one
			}
			return f.Under(test.Suite, configs[test.Suite]) && (f.Logged || test.Name == name && (f.Parent != "" || test.Class == f.Class))
		}); i >= 0 {
			switch test := candidates[i]; test.Outcome().Status {
			case result.Skipped: // it says nothing
			case result.NotStarted:
				stays, f.Due = true, false // a new entry has it due
			default:
				// A pass in a narrow run is no reason to forget how it failed among the others.
				stays, f.Due = stays && !troubled(test), false
			}
		}
		if stays && (f.Due || f.Run != "") {
			next = append(next, f)
		}
	}
	for i := range run.Tests {
		if test := &run.Tests[i]; troubled(test) {
			f := Failure{Suite: test.Suite, Config: configs[test.Suite], Name: []byte(test.Name), Class: test.Class, Parent: test.Parent, Entry: test.Entry}
			f.Due = !test.Flaky() || run.Policy.TooFlaky(test)
			if test.Outcome().Status != result.NotStarted {
				f.Run = kept
			}
			next = append(next, f)
		}
	}
	return next
}
