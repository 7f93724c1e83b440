package htmlreport

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"ctestrun/internal/report/timeline"
	"ctestrun/internal/result"
)

// messageLimit is in bytes. A message is meant to be one line, but other tools' reports hold whole traces there.
const messageLimit = 500

// page is what the scripts know of a run. Times are in microseconds, and moments count from the timeline's origin.
type page struct {
	Verdict   result.Verdict    `json:"verdict"`
	Start     time.Time         `json:"start,omitzero"`
	Duration  int64             `json:"duration"`
	Host      string            `json:"host,omitempty"`
	TestDir   string            `json:"testDir,omitempty"`
	Parallel  int               `json:"parallel,omitempty"`
	Shards    []result.Shard    `json:"shards,omitempty"`
	Problems  []string          `json:"problems,omitempty"`
	Leftovers []result.Leftover `json:"leftovers,omitempty"`
	Length    int64             `json:"length"`
	Deadline  *int64            `json:"deadline,omitempty"` // if the run got that far
	Budget    int64             `json:"budget,omitempty"`   // from the start to the deadline
	Lanes     []lane            `json:"lanes"`
	Steps     []item            `json:"steps"`
	Tests     []item            `json:"tests"`
}

type lane struct {
	Steps bool   `json:"steps,omitempty"`
	Node  string `json:"node,omitempty"`
	Slot  int    `json:"slot"`
}

// item is a test or a step.
type item struct {
	Name     string    `json:"name"`
	Suite    string    `json:"suite,omitempty"`
	Class    string    `json:"class,omitempty"`
	Labels   []string  `json:"labels,omitempty"`
	Fixture  bool      `json:"fixture,omitempty"`
	Parent   string    `json:"parent,omitempty"`
	Log      string    `json:"log,omitempty"`
	Flaky    bool      `json:"flaky,omitempty"`
	Deciding int       `json:"deciding,omitempty"`
	Attempts []attempt `json:"attempts"` // at least one
}

type attempt struct {
	Status   result.Status   `json:"status"`
	Message  string          `json:"message,omitempty"`
	Duration int64           `json:"duration"`
	Retry    int             `json:"retry,omitempty"`
	Node     string          `json:"node,omitempty"`
	Batched  bool            `json:"batched,omitempty"`
	Cached   bool            `json:"cached,omitempty"`
	Moot     string          `json:"moot,omitempty"`
	Metrics  []result.Metric `json:"metrics,omitempty"`
	CPU      result.CPU      `json:"cpu,omitzero"`
	Starved  bool            `json:"starved,omitempty"`
	Start    int64           `json:"start,omitempty"`
	Lane     int             `json:"lane,omitempty"`   // from 1; 0 if it is not on the timeline
	Output   int             `json:"output,omitempty"` // from 1; 0 if it printed nothing
	Stacks   int             `json:"stacks,omitempty"` // likewise
}

func newPage(run *result.Run) (page, *outputs) {
	p := page{
		Verdict: run.Verdict(), Start: run.Start, Duration: run.Duration.Microseconds(),
		Host: run.Host, TestDir: run.TestDir, Parallel: run.Parallel, Shards: run.Shards,
		Problems: run.Problems, Leftovers: run.Leftovers,
		Steps: make([]item, len(run.Steps)), Tests: make([]item, len(run.Tests)),
	}
	if !run.Deadline.IsZero() && !run.Start.IsZero() {
		p.Budget = run.Deadline.Sub(run.Start).Microseconds()
	}
	if run.Policy.NoTests != "ignore" {
		p.Problems = slices.Concat(run.Problems, run.Empty)
	}
	printed := &outputs{}
	for i := range run.Steps {
		step := &run.Steps[i]
		p.Steps[i] = item{Name: step.Name, Log: step.Log, Attempts: []attempt{newAttempt(&step.Attempt, printed)}}
	}
	for i := range run.Tests {
		p.Tests[i] = newTest(&run.Tests[i], printed)
	}
	p.place(timeline.Of(run), run.Deadline)
	return p, printed
}

func newTest(test *result.Test, printed *outputs) item {
	attempts := test.Attempts
	if len(attempts) == 0 {
		attempts = []result.Attempt{test.Outcome()}
	}
	t := item{
		Name: test.Name, Suite: test.Suite, Class: test.Class, Labels: test.Labels,
		Fixture: test.Fixture, Parent: test.Parent, Flaky: test.Flaky(), Deciding: max(test.Deciding(), 0),
		Attempts: make([]attempt, len(attempts)),
	}
	for k := range attempts {
		t.Attempts[k] = newAttempt(&attempts[k], printed)
	}
	return t
}

func newAttempt(a *result.Attempt, printed *outputs) attempt {
	message := cmp.Or(a.Message, a.Kind)
	if strings.EqualFold(message, string(a.Status)) { // ctest's "Failed" adds nothing
		message = ""
	}
	output, stacks := printed.add(a)
	status := a.Status
	if a.Excused() {
		status = "allowed"
	}
	return attempt{
		Status: status, Message: excerpt(message, messageLimit), Duration: a.Duration.Microseconds(),
		Retry: a.Retry, Node: a.Node, Batched: a.Batched, Cached: a.Cached, Moot: a.Moot, Metrics: a.Metrics,
		CPU: a.CPU, Starved: a.CPU.Starved(), Output: output, Stacks: stacks,
	}
}

func (p *page) place(layout timeline.Timeline, deadline time.Time) {
	p.Length = layout.Length.Microseconds()
	if at, reached := layout.Offset(deadline); reached {
		p.Deadline = new(at.Microseconds())
	}
	p.Lanes = make([]lane, len(layout.Lanes))
	for i, l := range layout.Lanes {
		p.Lanes[i] = lane{l.Steps, l.Node, l.Slot}
		items := p.Tests
		if l.Steps {
			items = p.Steps
		}
		for _, span := range l.Spans {
			a := &items[span.Index].Attempts[span.Attempt]
			a.Lane, a.Start = i+1, span.Start.Microseconds()
		}
	}
}
