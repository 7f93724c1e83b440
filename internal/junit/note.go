package junit

import (
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/beevik/etree"

	"ctestrun/internal/result"
)

// What JUnit has no place for is kept as JSON in processing instructions, which
// every schema allows and CI systems pass over. A report that has lost these
// notes still tells each test's result.
const (
	runTarget   = "ctestrun-run"
	caseTarget  = "ctestrun"
	noteVersion = 1
)

// Times in notes are microseconds, and instants count from 1970.
type runNote struct {
	Version    int            `json:"version"`
	Nameless   string         `json:"nameless"`
	Start      int64          `json:"at,omitempty"`
	Duration   int64          `json:"us,omitempty"`
	Host       string         `json:"host,omitempty"`
	Parallel   int            `json:"parallel,omitempty"`
	Policy     result.Policy  `json:"policy,omitzero"`
	Shards     []result.Shard `json:"shards,omitempty"`
	Origin     result.Origin  `json:"origin,omitzero"`
	Stop       result.Stop    `json:"stop,omitzero"`
	Problems   []string       `json:"problems,omitempty"`
	Empty      []string       `json:"empty,omitempty"`
	Steps      []stepNote     `json:"failedSteps,omitempty"`
	Unfinished bool           `json:"unfinished,omitempty"`
}

type stepNote struct {
	Name string `json:"name"`
	attemptNote
}

type caseNote struct {
	// Suite, and Name with Class, are set only where the attributes do not give them back.
	Suite       string        `json:"suite,omitempty"`
	Name        *string       `json:"name,omitempty"`
	Class       string        `json:"class,omitempty"`
	Entry       string        `json:"entry,omitempty"`
	Parent      string        `json:"parent,omitempty"`
	Labels      []string      `json:"labels,omitempty"`
	Fixture     bool          `json:"fixture,omitempty"`
	FailOnFlaky *bool         `json:"failOnFlaky,omitempty"`
	StandIn     bool          `json:"standIn,omitempty"`
	Attempts    []attemptNote `json:"runs,omitempty"`
	// Main is the attempt that the case describes, if that is not the usual one.
	Main int `json:"main,omitempty"`
}

type attemptNote struct {
	Status   result.Status   `json:"status,omitempty"` // empty for a pass
	Kind     string          `json:"kind,omitempty"`
	Start    int64           `json:"at,omitempty"`
	Duration int64           `json:"us,omitempty"`
	Retry    int             `json:"retry,omitempty"`
	Node     string          `json:"node,omitempty"`
	Batched  bool            `json:"batched,omitempty"`
	Cached   bool            `json:"cached,omitempty"`
	Moot     string          `json:"moot,omitempty"`
	MayFail  bool            `json:"mayFail,omitempty"`
	CPU      [2]int          `json:"cpu,omitzero"` // used and waited, in thousandths of a core
	Memory   result.Bytes    `json:"peakBytes,omitempty"`
	Metrics  []result.Metric `json:"metrics,omitempty"`
	Stacks   string          `json:"stacks,omitempty"`
	// Message and Output are set only where no element holds them.
	Message string `json:"message,omitempty"`
	Output  string `json:"output,omitempty"`
}

func instruction[Note runNote | caseNote](target string, note Note) *etree.ProcInst {
	data, _ := json.Marshal(note) // notes hold only strings and finite numbers
	// Marshal escapes ">" and all that XML forbids, but for these two.
	text := strings.ReplaceAll(string(data), "\uFFFE", `\ufffe`)
	return etree.NewProcInst(target, strings.ReplaceAll(text, "\uFFFF", `\uffff`))
}

func noteRun(run *result.Run, nameless string) runNote {
	note := runNote{
		Version: noteVersion, Nameless: nameless, Start: micros(run.Start), Duration: run.Duration.Microseconds(),
		Host: run.Host, Parallel: run.Parallel, Policy: run.Policy, Shards: run.Shards, Origin: run.Origin,
		Stop: run.Stop, Problems: run.Problems, Empty: run.Empty, Unfinished: run.Unfinished,
	}
	for _, step := range run.Steps {
		if !step.Status.OK() {
			attempt := noteAttempt(&step.Attempt)
			attempt.Message, attempt.Output = step.Message, ending(step.Output, failureBodySize)
			note.Steps = append(note.Steps, stepNote{step.Name, attempt})
		}
	}
	return note
}

func parseRunNote(data []byte) (*runNote, error) {
	var note runNote
	err := json.Unmarshal(data, &note)
	switch {
	case note.Version > noteVersion:
		return nil, fmt.Errorf("it takes a newer ctestrun to read format %d", note.Version)
	case err != nil:
		return nil, fmt.Errorf("its record of the run is damaged: %w", err)
	case note.Stop.Signal < 0 || note.Stop.Signal >= result.ExitSignal:
		return nil, fmt.Errorf("its record of the run is damaged: there is no signal %d", note.Stop.Signal)
	}
	for _, shard := range note.Shards {
		if shard.Index < 1 || shard.Index > shard.Count {
			return nil, fmt.Errorf("its record of the run is damaged: there is no shard %d/%d", shard.Index, shard.Count)
		}
	}
	return &note, nil
}

func (n *runNote) run() result.Run {
	run := result.Run{
		Start: instant(n.Start), Duration: time.Duration(n.Duration) * time.Microsecond,
		Host: n.Host, Parallel: n.Parallel, Policy: n.Policy, Shards: n.Shards, Origin: n.Origin,
		Stop: n.Stop, Problems: n.Problems, Empty: n.Empty, Unfinished: n.Unfinished,
	}
	for _, step := range n.Steps {
		run.Steps = append(run.Steps, result.Step{Name: step.Name, Attempt: step.attempt()})
	}
	return run
}

func noteCase(test *result.Test, l layout, keep allowance) caseNote {
	note := caseNote{Entry: test.Entry, Parent: test.Parent, Labels: test.Labels, Fixture: test.Fixture, FailOnFlaky: test.FailOnFlaky}
	if l.explained {
		note.Main = l.main
	}
	for i := range test.Attempts {
		a := &test.Attempts[i]
		attempt := noteAttempt(a)
		attempt.Stacks = keep.stacks(a)
		if l.tag(i) == "" {
			attempt.Message = keep.message(a)
			if i != l.main {
				attempt.Output = keep.output(a)
			}
		}
		note.Attempts = append(note.Attempts, attempt)
	}
	return note
}

func noteAttempt(a *result.Attempt) attemptNote {
	note := attemptNote{
		Kind: a.Kind, Start: micros(a.Start), Duration: a.Duration.Microseconds(), Retry: a.Retry, Node: a.Node,
		Batched: a.Batched, Cached: a.Cached, Moot: a.Moot, MayFail: a.MayFail, Memory: a.Memory,
		CPU: [2]int{int(math.Round(a.CPU.Used * 1000)), int(math.Round(a.CPU.Waited * 1000))},
	}
	if a.Status != result.Passed {
		note.Status = a.Status
	}
	for _, metric := range a.Metrics {
		if !math.IsNaN(metric.Value) && !math.IsInf(metric.Value, 0) {
			note.Metrics = append(note.Metrics, metric)
		}
	}
	return note
}

func (n *attemptNote) attempt() result.Attempt {
	a := result.Attempt{
		Status: n.Status, Kind: n.Kind, Message: n.Message, Output: n.Output, Stacks: n.Stacks,
		Start: instant(n.Start), Duration: time.Duration(n.Duration) * time.Microsecond,
		Retry: n.Retry, Node: n.Node, Batched: n.Batched, Cached: n.Cached, Moot: n.Moot, MayFail: n.MayFail, Metrics: n.Metrics,
		CPU: result.CPU{Used: float64(n.CPU[0]) / 1000, Waited: float64(n.CPU[1]) / 1000}, Memory: n.Memory,
	}
	if n.Status == "" {
		a.Status = result.Passed
	}
	return a
}

func micros(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixMicro()
}

func instant(micros int64) time.Time {
	if micros == 0 {
		return time.Time{}
	}
	return time.UnixMicro(micros).UTC()
}
