// Package ctest holds what ctestrun knows about ctest: how to read a tree,
// write a directory for it to run, and follow what it prints.
package ctest

import (
	"slices"
	"time"
)

// Test is the whole definition of a test of the tree, or of one that ctestrun defines itself.
type Test struct {
	// Number is the test's place in the unfiltered tree, from 1. It is 0 for a test that the tree does not hold.
	Number  int
	Name    string
	Command []string // as given: ctest looks the program up when it starts the test
	Dir     string   // the working directory
	Folder  string   // where it was defined
	Labels  []string

	Depends          []string
	FixturesSetup    []string
	FixturesCleanup  []string
	FixturesRequired []string
	Locks            []string
	Processors       int // 0 unless set
	Serial           bool
	Pinned           bool // PROCESSOR_AFFINITY
	Disabled         bool
	Cost             float64
	Timeout          time.Duration // 0 is no limit
	// Demands are those of all its RESOURCE_GROUPS, and SpecFile is the resource spec that it generates.
	Demands  []Demand
	SpecFile string

	// Case is set for one case of a test that was split.
	Case *Case

	// Properties are those that only the ctest which launches and judges the test has to know.
	Properties []Property
	// notes are those that no such ctest needs, as they were given.
	notes []Property
}

// Case is what a test knows as a part of an entry: a test of the tree that runs a framework's program whole.
type Case struct {
	Entry string
	Of    int // how many cases the entry has
	File  string
	Line  int
	// Alone keeps it out of batches. Disabled says that its program may decline to run it.
	Alone, Disabled bool
	// Unlisted stands for whatever cases the listing lacked, which is usually none.
	Unlisted bool
	// Wide says that thousands of such cases fit the command line and the report of one process.
	Wide bool
}

// Entry is the name by which the tree, filters and rules know the test.
func (t *Test) Entry() string {
	if t.Case != nil {
		return t.Case.Entry
	}
	return t.Name
}

// Property is a test property with its value as CMake spells it.
type Property struct{ Name, Value string }

// IsFixture reports whether the test sets up or cleans up a fixture.
func (t *Test) IsFixture() bool { return len(t.FixturesSetup)+len(t.FixturesCleanup) > 0 }

// Fixtures names those that the test sets up, requires or cleans up.
func (t *Test) Fixtures() []string {
	return slices.Concat(t.FixturesSetup, t.FixturesRequired, t.FixturesCleanup)
}

// Setenv gives the test a variable, as NAME=VALUE, without touching copies of it.
func (t *Test) Setenv(variable string) {
	t.Properties = append(slices.Clip(t.Properties), Property{"ENVIRONMENT", Element(variable)})
}

// Env is the test's own variables.
func (t *Test) Env() []string { return t.list("ENVIRONMENT") }

// Words are the parts of the test that may name a file, besides its program.
func (t *Test) Words() []string {
	return slices.Concat(t.Command[1:], t.Env(), t.list("ENVIRONMENT_MODIFICATION"), t.list("REQUIRED_FILES"))
}

// JudgedByExit reports whether a pass means that the test's program succeeded.
func (t *Test) JudgedByExit() bool {
	return !t.WillFail() && t.list("PASS_REGULAR_EXPRESSION") == nil
}

// WillFail reports whether the test passes by failing.
func (t *Test) WillFail() bool { return slices.ContainsFunc(t.list("WILL_FAIL"), isOn) }

func (t *Test) list(name string) (elements []string) {
	for _, property := range t.Properties {
		if property.Name == name {
			elements = append(elements, splitList(property.Value)...)
		}
	}
	return elements
}
