package ctest

import (
	"strconv"
	"strings"
	"time"

	"ctestrun/internal/result"
)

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
	// Seed makes the random order repeatable, unless it is nil.
	Seed *uint64
	// Overwrites replace settings of DartConfiguration.tcl, as KEY=VALUE.
	Overwrites []string
	DebugMode  string // --interactive-debug-mode
	// TestArgs are appended to each test's command line, which needs ctest 4.4.
	TestArgs []string
}

// commonArgs are the flags that every ctest of a run gets.
func (o Options) commonArgs() (args []string) {
	if o.BuildConfig != "" {
		args = append(args, "-C", o.BuildConfig)
	}
	if o.DebugMode != "" {
		args = append(args, "--interactive-debug-mode", o.DebugMode)
	}
	return args
}

// Repeats reports whether --repeat has ctest run a test again, after so many runs of which the last ended so.
func (o Options) Repeats(runs int, last *result.Attempt) bool {
	mode, count := o.repetition()
	return runs < count && (mode == "until-fail" && last.Status == result.Passed ||
		mode == "until-pass" && last.Status == result.Failed || mode == "after-timeout" && last.Kind == result.KindTimeout)
}

// After returns the options for a test that has had so many of its repetitions.
func (o Options) After(runs int) Options {
	if mode, count := o.repetition(); mode != "" {
		o.Repeat = mode + ":" + strconv.Itoa(count-runs)
	}
	return o
}

func (o Options) repetition() (mode string, count int) {
	mode, digits, _ := strings.Cut(o.Repeat, ":")
	count, _ = strconv.Atoi(digits) // without --repeat there is none
	return mode, count
}
