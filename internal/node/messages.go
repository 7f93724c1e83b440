// Package node runs ctest processes on one machine. It is driven by orders and
// answers with reports. Both are plain data, so the machine may be another one.
package node

import (
	"time"

	"ctestrun/internal/cache/footprint"
	"ctestrun/internal/ctest"
	"ctestrun/internal/plan"
	"ctestrun/internal/result"
)

// OrderKind names what a node is to do.
type OrderKind int

// Each kind is listed with the fields of Order that it uses.
const (
	Run       OrderKind = iota + 1 // Job, Work
	Recall                         // Job: start no more of its tests
	Terminate                      // Job, Why, Grace: recall it, and ask its running test to end
	Kill                           // Job, Why, Grace: end it now
	Sweep                          // Grace: end what finished tests left behind
	Gauge                          // tell the load
)

// Order is one instruction to a node.
type Order struct {
	Kind OrderKind
	Job  int
	Work *Work
	// Grace is for a sweep the time from TERM to KILL, and for a job the time that is left for stacks.
	Grace time.Duration
	// Why is the message for tests that Terminate or Kill cut off.
	Why string
}

// Work is one ctest process and what goes with it. Tests are given by their position in Job.Tests.
type Work struct {
	Job   ctest.Job
	Rules []plan.Rules
	// Batch runs the tests as cases of one process.
	Batch bool
	// Trace asks for each test's footprint.
	Trace bool
	// CPUs pins the tests.
	CPUs []int
	// Turn is the time after which the job starts no more tests.
	Turn time.Duration
	// Stacks is as in the plan.
	Stacks string
	// Verbose asks for a report of each line of output.
	Verbose bool
	// Log is the file for this job's part of LastTest.log, and TreeSize the total that it shows.
	Log       string
	TreeSize  int
	Artifacts string // the folder for what commands leave
}

// ReportKind names what happened on a node.
type ReportKind int

// Each kind is listed with the fields of Report that it sets, besides Job.
const (
	Started      ReportKind = iota + 1 // Test
	Printed                            // Test, Text
	Finished                           // Test, Attempt, Cases, Again, Footprint
	Explained                          // Test, Text, Stacks, and of Attempt the Kind and Memory: more about its latest failure
	Returned                           // Tests: this job will not run them
	Alone                              // Test, and Attempt and Footprint if it ran: a batch cannot judge it
	Unattributed                       // Attempt: a process of a split entry failed, though none of its cases did
	Remarked                           // Text: something that the user should know
	Vacated                            // its ctest has ended, though some of its reports are still to come
	Gauged                             // Load
	Ended                              // Text: what broke, if anything did
	Swept                              // Leftovers
	Lost                               // Text: the node is gone, and none of its jobs will end
)

// Report is one thing that happened on a node.
type Report struct {
	Kind         ReportKind
	Node         string
	Job, Test    int
	Tests        []int
	Text, Stacks string
	Attempt      *result.Attempt
	Cases        []result.Test
	Footprint    *footprint.Footprint
	Leftovers    []result.Leftover
	// Again says that --repeat asks for another run of the test.
	Again bool
	Load  int // rounded up
}
