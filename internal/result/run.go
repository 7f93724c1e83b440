package result

import (
	"cmp"
	"slices"
	"time"
)

// Run is everything known about one call of ctestrun.
type Run struct {
	Start    time.Time     `json:"start,omitzero"`
	Duration time.Duration `json:"nanoseconds,omitempty"`
	Deadline time.Time     `json:"deadline,omitzero"`
	Host     string        `json:"host,omitempty"`
	TestDir  string        `json:"testDir,omitempty"`
	Parallel int           `json:"parallel,omitempty"`
	// Rerun holds the arguments that find this run's tests again, without its filters.
	Rerun  []string `json:"rerun,omitempty"`
	Policy Policy   `json:"policy,omitzero"`
	Shards []Shard  `json:"shards,omitempty"`
	Origin Origin   `json:"origin,omitzero"`

	Steps []Step `json:"steps,omitempty"`
	Tests []Test `json:"tests,omitempty"`

	Stop Stop `json:"stop,omitzero"`
	// Problems are failures that no test explains. No retry clears one.
	Problems []string `json:"problems,omitempty"`
	// Empty lists the selections, such as a named model, that matched no test.
	Empty     []string   `json:"empty,omitempty"`
	Leftovers []Leftover `json:"leftovers,omitempty"`
	// Unfinished is set from the first event to the last, so it stays in the
	// record of a run that was killed outright.
	Unfinished bool `json:"unfinished,omitempty"`
}

// Policy holds the user's choices about what fails a run.
type Policy struct {
	FailOnFlaky bool `json:"failOnFlaky,omitempty"`
	FailOnSkip  bool `json:"failOnSkip,omitempty"`
	// NoTests is ctest's --no-tests: "ignore", "error" or empty.
	NoTests string `json:"noTests,omitempty"`
}

// StrictWith reports whether the test is to pass without a retry.
func (p Policy) StrictWith(t *Test) bool { return *cmp.Or(t.FailOnFlaky, &p.FailOnFlaky) }

// TooFlaky reports whether the test fails the run although it passed in the end.
func (p Policy) TooFlaky(t *Test) bool {
	return p.StrictWith(t) && t.Flaky() && slices.ContainsFunc(t.Attempts, func(a Attempt) bool { return a.Moot == "" && !a.Acceptable() })
}

// Shard says which part of a suite's plan a run covered.
type Shard struct {
	Suite string `json:"suite,omitempty"`
	Index int    `json:"index"` // from 1
	Count int    `json:"count"`
	Plan  string `json:"plan"` // a digest, equal for shards that were cut alike
}

// Stop says why a run ended early. It is zero if the run did not.
type Stop struct {
	Deadline bool `json:"deadline,omitempty"`
	Signal   int  `json:"signal,omitempty"`
	// Outdated says that an edit cancelled a round of --watch.
	Outdated bool `json:"outdated,omitempty"`
}

// Step is a preparation command. Skipped means up to date, and NotStarted
// that a step it needs failed or the run stopped.
type Step struct {
	Name string `json:"name"`
	Log  string `json:"log,omitempty"`
	Attempt
}

// Leftover is a process that outlived its test and was ended.
type Leftover struct {
	PID  int    `json:"pid"`
	Name string `json:"name"`
	Node string `json:"node,omitempty"`
}

// Counts sorts every test into exactly one of Passed, Flaky, Failed, Allowed, Errors and Skipped.
type Counts struct {
	Total, Passed, Flaky, Failed, Allowed, Errors, Skipped int
	// Disabled and Unmet are parts of Skipped.
	Disabled, Unmet int
	// Cached is a part of Passed.
	Cached int
}

// Counts tallies the tests by outcome.
func (r *Run) Counts() Counts {
	c := Counts{Total: len(r.Tests)}
	for i := range r.Tests {
		test := &r.Tests[i]
		switch outcome := test.Outcome(); {
		case test.Flaky():
			c.Flaky++
		case outcome.Status == Passed:
			c.Passed++
			if outcome.Cached {
				c.Cached++
			}
		case outcome.Excused():
			c.Allowed++
		case outcome.Status == Failed:
			c.Failed++
		case outcome.Status == Skipped:
			c.Skipped++
			switch outcome.Kind {
			case KindDisabled:
				c.Disabled++
			case KindUnmet:
				c.Unmet++
			}
		default:
			c.Errors++
		}
	}
	return c
}

// Only returns a copy of the run with the tests and shards of some of its suites.
func (r *Run) Only(keep func(suite string) bool) *Run {
	part := *r
	if slices.ContainsFunc(r.Tests, func(t Test) bool { return !keep(t.Suite) }) {
		part.Tests = slices.DeleteFunc(slices.Clone(r.Tests), func(t Test) bool { return !keep(t.Suite) })
	}
	part.Shards = slices.DeleteFunc(slices.Clone(r.Shards), func(s Shard) bool { return s.Plan != "" && !keep(s.Suite) })
	return &part
}
