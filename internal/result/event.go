package result

import (
	"cmp"
	"time"
)

// EventKind names what happened.
type EventKind string

// Each kind is listed with the fields of Event that it sets.
const (
	Began         EventKind = "began"          // Run: the facts known at the start
	Planned       EventKind = "planned"        // Tests, which join Run.Tests; Shard; Parallel; Deadline
	PassBegan     EventKind = "pass-began"     // Text: the suite; Retry; Count; Parallel
	TestStarted   EventKind = "test-started"   // Test; Text: the node, if the run spans machines
	TestOutput    EventKind = "test-output"    // Test; Text: a line. Sent only with --verbose
	TestReturned  EventKind = "test-returned"  // Test: it is no longer running and waits for another turn
	TestFinished  EventKind = "test-finished"  // Test; Attempt. It need not have started
	TestExplained EventKind = "test-explained" // Test; Count: an attempt's place, from 0; Attempt: its new Message and Stacks, and Kind and Memory if any
	TestMooted    EventKind = "test-mooted"    // Test; Retry; Text: why its passes in that retry do not count
	StepStarted   EventKind = "step-started"   // Text: its name
	StepOutput    EventKind = "step-output"    // Step, with only its name; Text: a line
	StepFinished  EventKind = "step-finished"  // Step
	Notice        EventKind = "notice"         // Text: a remark that does not change the verdict
	Problem       EventKind = "problem"        // Text: a failure that no test explains
	NoneSelected  EventKind = "none-selected"  // Text: the selection that matched no test
	Stopping      EventKind = "stopping"       // Stop
	Swept         EventKind = "swept"          // Leftovers
	Ended         EventKind = "ended"
)

// Event is one thing that happened in a run. The console and the journal see
// nothing else, and a Run is its events folded together.
type Event struct {
	Kind      EventKind  `json:"kind"`
	Time      time.Time  `json:"time"`
	Test      int        `json:"test,omitempty"` // an index into Run.Tests
	Text      string     `json:"text,omitempty"`
	Retry     int        `json:"retry,omitempty"`
	Count     int        `json:"count,omitempty"`
	Parallel  int        `json:"parallel,omitempty"`
	Deadline  time.Time  `json:"deadline,omitzero"` // the suite's, which may come before the run's
	Stop      Stop       `json:"stop,omitzero"`
	Run       *Run       `json:"run,omitempty"`
	Tests     []Test     `json:"tests,omitempty"`
	Shard     *Shard     `json:"shard,omitempty"`
	Attempt   *Attempt   `json:"attempt,omitempty"`
	Step      *Step      `json:"step,omitempty"`
	Leftovers []Leftover `json:"leftovers,omitempty"`
	// Launch comes with a test's failure, and under --verbose with its start.
	Launch *Launch `json:"-"`
}

// Apply folds an event into the run.
func (r *Run) Apply(e Event) {
	switch e.Kind {
	case Began:
		*r = *e.Run
		r.Unfinished = true
	case Planned:
		r.Tests = append(r.Tests, e.Tests...)
		r.Parallel = max(r.Parallel, e.Parallel)
		if !e.Deadline.IsZero() {
			r.Deadline = e.Deadline
		}
		if e.Shard != nil {
			r.Shards = append(r.Shards, *e.Shard)
		}
	case TestFinished:
		test := &r.Tests[e.Test]
		test.Attempts = append(test.Attempts, *e.Attempt)
	case TestExplained:
		a := &r.Tests[e.Test].Attempts[e.Count]
		a.Message, a.Stacks = e.Attempt.Message, e.Attempt.Stacks
		a.Kind, a.Memory = cmp.Or(e.Attempt.Kind, a.Kind), max(e.Attempt.Memory, a.Memory)
	case TestMooted:
		for i := range r.Tests[e.Test].Attempts {
			if a := &r.Tests[e.Test].Attempts[i]; a.Retry == e.Retry && a.Status == Passed {
				a.Moot = e.Text
			}
		}
	case StepFinished:
		r.Steps = append(r.Steps, *e.Step)
	case Problem:
		r.Problems = append(r.Problems, e.Text)
	case NoneSelected:
		r.Empty = append(r.Empty, e.Text)
	case Stopping:
		r.Stop = e.Stop
	case Swept:
		r.Leftovers = append(r.Leftovers, e.Leftovers...)
	case Ended:
		r.Unfinished = false
	default:
	}
	r.Duration = max(r.Duration, e.Time.Sub(r.Start))
}
