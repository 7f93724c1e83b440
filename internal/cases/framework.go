// Package cases joins the cases of a GoogleTest, Catch2 or doctest program into
// batches, and splits a test that runs such a program whole into its cases. It
// starts nothing: the caller has ctest run the tests that it defines.
package cases

import (
	"time"

	"ctestrun/internal/ctest"
)

// framework is all that differs between GoogleTest, Catch2 and doctest.
type framework interface {
	// oneCase recognises a test that runs exactly one case.
	oneCase(t *ctest.Test) (definition, bool)
	// skipProperty is what the framework's CMake module gives each test. It is zero if cases cannot skip.
	skipProperty() ctest.Property
	// follower returns the reader of one batch.
	follower(skips bool) follower

	// unselected takes the choice of cases out of a whole program's arguments, or names one that rules out a split.
	unselected(args []string) (rest []string, obstacle string)
	// selector is the argument that picks a case, and none of those that its name would fit as a pattern.
	selector(name string, alike []string) (arg string, ok bool)
	// listFlags has the program list its cases, and listed reads them. They may use the file.
	listFlags(file string) []string
	listed(answer ctest.Answer, file string) (cases []listedCase, ok bool)
}

// follower selects the cases of one batch, and reads what becomes of them.
type follower interface {
	// prepare writes the selection into dir and returns the arguments that run it.
	prepare(dir string, selectors []string) ([]string, error)
	// read follows one line of output.
	read(line []byte, t *transcript)
	// report is the framework's own account of the cases, by name. It is nil if the program did not get that far.
	report() map[string]reported
}

// reported is a case in a framework's report.
type reported struct {
	ending   ending
	duration time.Duration
}

// listedCase is a case in a program's listing.
type listedCase struct {
	name, file string
	line       int
	disabled   bool
}
