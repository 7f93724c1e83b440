// Package plan decides which tests run, and what ties them to each other. It does no I/O.
package plan

import (
	"time"

	"ctestrun/internal/command"
	"ctestrun/internal/command/check"
	"ctestrun/internal/ctest"
	"ctestrun/internal/result"
)

// Plan is all that is decided about a suite before a test runs. A test is known by its index in Tests.
type Plan struct {
	Suite string
	// Job holds what all of the suite's ctest processes have in common.
	Job   ctest.Job
	Tests []ctest.Test
	Rules []Rules // for each test
	Shard *result.Shard
	// TreeSize is how many tests the tree has.
	TreeSize int

	// Parallel is the level on each node. At 0 it is the node's number of CPUs.
	Parallel, TestsPerGPU int
	// Resources is the resource spec, which each node has to itself. It is nil without one.
	Resources ctest.Resources
	// Stacks is the choice of a tool that reads them. Without one none are taken.
	Stacks string
	// Jobserver is the address of the make jobserver that the run is to obey, if any.
	Jobserver string
}

// Rules are what ctestrun adds to the definition of a test.
type Rules struct {
	// Class tells apart tests that share a name.
	Class     string
	Estimate  time.Duration // 0 if unknown
	Memory    result.Bytes  // its peak, 0 if little or unknown
	Suspicion Suspicion
	Retries   int
	// MayFail keeps a failure from failing the run. FailOnFlaky replaces the run's policy, unless it is nil.
	MayFail     bool
	FailOnFlaky *bool
	Quotas      []Quota
	Hold        Hold
	NoGPU       bool
	// NoCache keeps the test out of the cache, and Cache is what that does with it in the first pass.
	NoCache bool
	Cache   CacheUse
	// Batch is equal for cases that can share a process.
	Batch   string
	Command *command.Spec
	Checks  *check.Rules
	// Wrap is a command under which the test's own is started.
	Wrap []string
	// Watch has the test run for the stack of its crash, and not for a verdict.
	Watch bool
	// Reports is the folder from which GoogleTest's reports are to be delivered.
	Reports string
	// Settled is the result of a test that does not run: a requirement is unmet, or a step failed.
	Settled *result.Attempt
	// Offset times the test's start. Such tests wait for all others that do not wait for them, and count from then.
	Offset *time.Duration
}

// Hold is the locks and RUN_SERIAL of a split entry, which its cases share.
type Hold struct {
	Locks  []string
	Serial bool
}

// CacheUse is what the cache does with a test.
type CacheUse uint8

// A test that is to be recalled is judged at its turn, and may run after all.
const (
	Untraced CacheUse = iota
	Traced
	Recalled
)

// Suspicion is why a test is more likely to fail than others. A greater one is graver.
type Suspicion uint8

// The reasons to start a test early.
const (
	Unsuspected Suspicion = iota
	NewProgram
	NewTest
	FailedLast
)

// String completes a sentence about the test.
func (s Suspicion) String() string {
	return [...]string{NewProgram: "has a new program", NewTest: "is new", FailedLast: "failed last time"}[s]
}

// Quota is a counted lock: of the tests that have it, only so many run at once on a node.
type Quota struct{ ID, AtOnce int }

// Runnable lists the tests that are to run.
func (p *Plan) Runnable() []int {
	runnable := make([]int, 0, len(p.Tests))
	for i := range p.Rules {
		if p.Rules[i].Settled == nil {
			runnable = append(runnable, i)
		}
	}
	return runnable
}
