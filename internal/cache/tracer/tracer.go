// Package tracer learns the footprints of the tests that a serial ctest runs.
//
// A seccomp filter, which the tests inherit from ctest, stops each call that names a file or a socket until we have seen it.
// Unlike ptrace, that leaves signals and sanitizers alone.
package tracer

import "ctestrun/internal/cache/footprint"

// Command is the hidden subcommand that calls Enter.
const Command = "__trace"

// Job is what a Tracer has to know of a ctest.
type Job struct {
	Files *footprint.Files
	// Private is a folder of ours.
	Private string
	// Cue, followed by a test's position, is a file that ctest looks for just before it starts that test. We say that it is there.
	Cue string
	// Dirs are the tests' working directories.
	Dirs []string
	// LeftProcess is called between two tests, while ctest waits.
	LeftProcess func() bool
}
