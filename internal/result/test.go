// Package result is the record of a run: its tests, their attempts, the events
// that build the record, and the verdict.
package result

import (
	"slices"
	"time"
)

// Status is how one attempt ended.
type Status string

// The ways an attempt can end.
const (
	Passed     Status = "passed"
	Skipped    Status = "skipped" // meant to skip, or disabled
	Failed     Status = "failed"
	Error      Status = "error"       // could not run: no executable, a missing file
	CutOff     Status = "cut-off"     // ended by the deadline, a signal or a lost runner
	NotStarted Status = "not-started" // its turn never came, or what it needs failed
)

// OK reports whether the status can be part of a green run.
func (s Status) OK() bool { return s == Passed || s == Skipped }

// Kinds of attempt that change how a run is judged, shown or remembered.
const (
	KindFailed       = "Failed" // also the message of a failure of which no more is known
	KindTimeout      = "Timeout"
	KindCrash        = "Crash"
	KindCommandCrash = "Crashed"
	KindOutOfMemory  = "OutOfMemory"
	KindSkipped      = "Skipped"
	KindDisabled     = "Disabled"
	KindUnmet        = "UnmetRequirement"
)

// OwnFrame marks a line of Attempt.Stacks.
const OwnFrame = "  > "

// Attempt is one execution of a test, or the reason why there was none.
type Attempt struct {
	Status   Status        `json:"status"`
	Kind     string        `json:"kind,omitempty"`    // one word for the cause, such as Timeout
	Message  string        `json:"message,omitempty"` // the cause in a line
	Output   string        `json:"output,omitempty"`  // trimmed, and any bytes at all
	Start    time.Time     `json:"start,omitzero"`
	Duration time.Duration `json:"nanoseconds,omitempty"`
	Retry    int           `json:"retry,omitempty"` // 0 in the parallel pass, N in the Nth serial one
	Node     string        `json:"node,omitempty"`  // set when a run spans machines
	Batched  bool          `json:"batched,omitempty"`
	// Cached marks a pass that an earlier run has recorded, with its output. It has no start and takes no time.
	Cached  bool     `json:"cached,omitempty"`
	Metrics []Metric `json:"metrics,omitempty"`
	CPU     CPU      `json:"cpu,omitzero"`
	// Memory is the most that a longer test's processes held together, or those of its batch. It is 0 where nothing was measured.
	Memory Bytes `json:"peakBytes,omitempty"`
	// Stacks says where a test hung or crashed, as lines of text. Those of the project's own frames begin with OwnFrame.
	Stacks string `json:"stacks,omitempty"`
	// Moot says why the attempt leaves the test's verdict as it was.
	Moot string `json:"moot,omitempty"`
	// MayFail says that a rule allows the test to fail.
	MayFail bool `json:"mayFail,omitempty"`
}

// Excused reports whether the attempt is an allowed failure. A test that did not run to its verdict never is one.
func (a Attempt) Excused() bool { return a.MayFail && a.Status == Failed }

// Acceptable reports whether the attempt can settle a test of a green run.
func (a Attempt) Acceptable() bool { return a.Status.OK() || a.Excused() }

// Tentative reports whether the attempt is a failure of the first pass that
// counts for nothing, as one under tracing does, because the test runs again.
func (a Attempt) Tentative() bool { return a.Moot != "" && a.Retry == 0 && !a.Status.OK() }

// End is when the attempt finished.
func (a Attempt) End() time.Time { return a.Start.Add(a.Duration) }

// Crashed reports whether a signal or an exception ended the attempt.
func (a Attempt) Crashed() bool { return a.Kind == KindCrash || a.Kind == KindCommandCrash }

// Overlaps reports whether both attempts ran on one machine at the same time.
func (a Attempt) Overlaps(b Attempt) bool {
	return a.Node == b.Node && !a.Start.IsZero() && !b.Start.IsZero() &&
		a.Start.Before(b.End()) && b.Start.Before(a.End())
}

// Metric is a number taken from a test's output.
type Metric struct {
	Name  string  `json:"name"`
	Value float64 `json:"value"`
}

// CPU is what the threads of a longer test asked of the processors, in cores
// averaged over the attempt. It is zero where nothing was measured.
type CPU struct {
	Used   float64 `json:"used"`   // running
	Waited float64 `json:"waited"` // ready to run, with no core free
}

// Demand is how many cores the test would have kept busy.
func (c CPU) Demand() float64 { return c.Used + c.Waited }

// Starved reports whether the test spent a good part of its time waiting for a core.
func (c CPU) Starved() bool { return c.Waited > 0.2*c.Demand() && c.Waited > 0.2 }

// Test is a planned test and all that happened to it.
type Test struct {
	Suite string `json:"suite,omitempty"`
	Name  string `json:"name"`
	// Class tells apart tests of one suite that share a name. Otherwise it is empty.
	Class  string   `json:"class,omitempty"`
	Labels []string `json:"labels,omitempty"`
	// Fixture marks a setup or cleanup test, which may run on several shards or nodes.
	Fixture bool `json:"fixture,omitempty"`
	// FailOnFlaky replaces the run's policy for this test, unless it is nil.
	FailOnFlaky *bool `json:"failOnFlaky,omitempty"`
	// Entry names the test that was split into this case and others. File and Line say where the case is defined.
	Entry string `json:"entry,omitempty"`
	File  string `json:"file,omitempty"`
	Line  int    `json:"line,omitempty"`
	// Parent names the command whose own report listed this case.
	Parent   string    `json:"parent,omitempty"`
	Attempts []Attempt `json:"attempts,omitempty"`
}

// Deciding returns the index of the attempt that settles the test, or -1 if it has none.
func (t *Test) Deciding() int {
	deciding := -1
	for i := range t.Attempts {
		a := &t.Attempts[i]
		if len(t.Attempts) > 1 && a.HasFinding() {
			return i
		}
		if deciding < 0 || a.Moot == "" && overrules(a, &t.Attempts[deciding]) {
			deciding = i
		}
	}
	return deciding
}

// overrules holds the rule that only a pass clears a failure, and only one that has just run. A failure
// in a batch is not yet ctest's verdict, so it yields to whatever ctest says of the case alone.
func overrules(later, earlier *Attempt) bool {
	if earlier.Tentative() {
		return true
	}
	if later.Cached {
		return earlier.Status == NotStarted || earlier.Status == Skipped
	}
	suspicion := earlier.Status == Failed && earlier.Batched && !later.Batched
	switch later.Status {
	case Passed, Failed:
		return true
	case Error:
		return earlier.Status != Failed || suspicion
	case CutOff:
		return earlier.Status != Failed
	case Skipped:
		return earlier.Status == NotStarted || suspicion
	default:
		return false
	}
}

// Outcome is the attempt that settles the test.
func (t *Test) Outcome() Attempt {
	if i := t.Deciding(); i >= 0 {
		return t.Attempts[i]
	}
	return Attempt{Status: NotStarted, Message: "the run ended before this test started"}
}

// Flaky reports whether the test passed only after it had failed.
func (t *Test) Flaky() bool {
	return t.Outcome().Status == Passed && slices.ContainsFunc(t.Attempts, func(a Attempt) bool {
		return a.Moot == "" && (a.Status == Failed || a.Status == Error)
	})
}
