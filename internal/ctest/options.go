package ctest

import "time"

// Options are the flags of ctest that change how tests run. Those that select
// tests or shape the console are carried out by ctestrun and never reach ctest.
type Options struct {
	BuildConfig      string        // -C
	Timeout          time.Duration // --timeout; 0 leaves the tree's default
	Repeat           string        // --repeat, as MODE:N
	StopOnFailure    bool
	TestLoad         int
	ScheduleRandom   bool
	ResourceSpecFile string // absolute
	// Passed and Failed output sizes are in bytes: nil leaves the tree's or
	// ctest's default, and 0 asks for everything.
	PassedOutputSize, FailedOutputSize *int
	// Truncation names the part of long output to drop: tail, middle or head.
	Truncation string
	// Forwarded flags go to ctest as they are: --overwrite,
	// --interactive-debug-mode, --schedule-random-seed.
	Forwarded []string
	// TestArgs are appended to each test's command line, which needs ctest 4.4.
	TestArgs []string
}
