// Package why finds out what makes a test fail, by running it alone, beside
// other tests and after them. It decides which trials to run and what they
// prove; a Lab runs them. Other tests are known by a number of the Lab's choosing.
package why

import (
	"time"

	"ctestrun/internal/result"
)

// Case is what the last run says about the victim: the test under investigation.
type Case struct {
	// Beside are the tests that ran at the same time, in the order of their start.
	Beside []Placement
	// Earlier may have left something that breaks the victim, and Helpers
	// something that it needs. Both have the likeliest first.
	Earlier, Helpers []int
	// Seed decides the order of trials and the changes to their timing.
	Seed uint64
}

// Placement is when a test runs, counted from the victim's start.
type Placement struct {
	Test             int
	Offset, Duration time.Duration
}

// Trial is one run of the victim. With no other test in it, the victim runs alone.
type Trial struct {
	Before []int // these end before the victim starts
	Beside []Placement
}

// Outcome is what happened in a trial, which need not be what was asked for.
type Outcome struct {
	Victim result.Attempt
	Others map[int]result.Attempt
}

// Lab runs trials.
type Lab interface {
	// Begin says what the next trials are for, and how many other tests they concern.
	Begin(stage Stage, tests int)
	// Run's error ends the search.
	Run(Trial) (Outcome, error)
}

// Stage is a part of the search.
type Stage int

// The stages, in no fixed order.
const (
	RunningAlone Stage = iota
	Replaying
	RunningAfter
	Narrowing
	Confirming
)

// Verdict is the kind of cause.
type Verdict int

// The last three are about Finding.Tests.
const (
	NotReproduced Verdict = iota
	FailsAlone
	FailsAtRandom
	FailsBeside
	FailsAfter
	NeedsFirst
)

// Proof is how well a verdict about other tests is founded.
type Proof int

// Only Proven blames a test.
const (
	// Lead is where the search stood when it was cut short.
	Lead Proof = iota
	// Once says that the victim changed for good when Tests ran, so that the trial cannot be repeated.
	Once
	// Crowd says that Tests together have the effect, and that none could be singled out.
	Crowd
	// Proven says that each of Tests is needed for the effect.
	Proven
)

// Finding is the result of a search.
type Finding struct {
	Verdict Verdict
	Tests   []int
	Proof   Proof
	// With and Without are the trials that compared having Tests with not having them.
	With, Without Tally
	// Alone counts every run of the victim alone, and Trials every run.
	Alone  Tally
	Trials int
	// Failure is the latest failure that the verdict explains.
	Failure Outcome
	// Starved says that the tests compete for the CPU.
	Starved bool
	// Untested are the tests of Case.Beside that no trial got to overlap the victim.
	Untested []int
}
