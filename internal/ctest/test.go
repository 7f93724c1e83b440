// Package ctest holds what ctestrun knows about ctest: how to list a tree,
// generate a directory for it to run, and read what it prints.
package ctest

import (
	"slices"
	"time"
)

// Test is one test as ctest lists it, or one that ctestrun defines itself.
type Test struct {
	// Number is the test's place in the unfiltered tree, from 1. It is 0 for a
	// test that the tree does not hold.
	Number  int
	Name    string
	Command []string // empty if ctest did not find the executable
	Dir     string
	Labels  []string

	// Depends names the tests of the DEPENDS property, without the order that fixtures imply.
	Depends          []string
	Awaited          bool // another test depends on this one
	FixturesSetup    []string
	FixturesCleanup  []string
	FixturesRequired []string
	Locks            []string
	Processors       int // 0 unless set
	Serial           bool
	Disabled         bool
	ResourceGroups   bool
	Cost             float64
	Timeout          *time.Duration // nil unless set; 0 means no limit

	// Properties are the others that decide how the test runs and is judged.
	Properties []Property
	// Added are properties that ctestrun gives the test on top of its own.
	Added []Property
	// Complete says that the fields above are the whole definition, so that
	// the test may be written into a generated directory.
	Complete bool
	// whole says that the listing itself showed no gap in the definition.
	whole bool
}

// Property is a test property with its value as CMake spells it.
type Property struct{ Name, Value string }

// Alias is what ctest calls the test. Our own get a prefix, so that none of the tree's properties reach them.
func (t *Test) Alias() string {
	if t.Number == 0 {
		return "ctestrun: " + t.Name
	}
	return t.Name
}

// IsFixture reports whether the test sets up or cleans up a fixture.
func (t *Test) IsFixture() bool { return len(t.FixturesSetup)+len(t.FixturesCleanup) > 0 }

// Independent reports whether nothing ties the test to others.
func (t *Test) Independent() bool {
	return len(t.Depends)+len(t.FixturesRequired)+len(t.Locks) == 0 && !t.Awaited &&
		!t.IsFixture() && !t.Serial && !t.ResourceGroups
}

// Add gives the test properties on top of its own, without touching copies of it.
func (t *Test) Add(properties ...Property) { t.Added = append(slices.Clip(t.Added), properties...) }
