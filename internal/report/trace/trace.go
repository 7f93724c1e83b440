// Package trace writes a run in Chrome's Trace Event Format, which Perfetto opens.
// A machine is a process there, a slot a thread, and an attempt a slice.
package trace

import (
	"bufio"
	"cmp"
	"encoding/json"
	"io"
	"strconv"
	"time"

	"ctestrun/internal/report/timeline"
	"ctestrun/internal/result"
)

// Phases of the format.
const (
	complete = "X"
	instant  = "i"
	metadata = "M"
)

type event struct {
	Name     string `json:"name"`
	Category string `json:"cat,omitempty"`
	Phase    string `json:"ph"`
	Scope    string `json:"s,omitempty"`
	Time     int64  `json:"ts"` // in microseconds, as is Duration
	Duration *int64 `json:"dur,omitempty"`
	Process  int    `json:"pid"`
	Thread   int    `json:"tid"`
	Args     args   `json:"args,omitzero"`
}

type args struct {
	Name    string             `json:"name,omitempty"`
	Status  result.Status      `json:"status,omitempty"`
	Message string             `json:"message,omitempty"`
	Suite   string             `json:"suite,omitempty"`
	Class   string             `json:"class,omitempty"`
	Labels  []string           `json:"labels,omitempty"`
	Retry   int                `json:"retry,omitempty"`
	Metrics map[string]float64 `json:"metrics,omitempty"`
	CPU     result.CPU         `json:"cpu,omitzero"`
}

// Write writes the trace, an event to a line.
func Write(w io.Writer, run *result.Run) error {
	out := bufio.NewWriter(w)
	_, _ = out.WriteString(`{"otherData":{"format":"ctestrun-trace","version":1},"traceEvents":[`)
	separator := "\n"
	var failure error
	visitEvents(run, func(e event) {
		line, err := json.Marshal(&e)
		failure = cmp.Or(failure, err)
		_, _ = out.WriteString(separator)
		_, _ = out.Write(line)
		separator = ",\n"
	})
	_, _ = out.WriteString("\n]}\n")
	return cmp.Or(failure, out.Flush()) // which reports the first write that failed
}

func visitEvents(run *result.Run, visit func(event)) {
	layout := timeline.Of(run)
	for _, e := range wholeRun(run, layout) {
		visit(e)
	}
	process := 1
	for i, lane := range layout.Lanes {
		// Viewers take thread ids to be unique across processes, as on Linux.
		thread := i + 2
		if lane.Slot == 1 {
			process = thread
			visit(naming("process_name", process, thread, machine(run, lane)))
		}
		visit(naming("thread_name", process, thread, "slot "+strconv.Itoa(lane.Slot)))
		for _, span := range lane.Spans {
			e := describe(run, lane, span)
			e.Process, e.Thread = process, thread
			visit(e)
		}
	}
}

// wholeRun is process 1: a slice for the run, and a mark at the deadline if the run got that far.
func wholeRun(run *result.Run, layout timeline.Timeline) []event {
	whole := slice("run", "run", 0, layout.Length)
	whole.Process, whole.Thread, whole.Args.Message = 1, 1, run.Verdict().Reason
	events := []event{naming("process_name", 1, 1, "ctestrun"), naming("thread_name", 1, 1, "run"), whole}
	if at, reached := layout.Offset(run.Deadline); reached {
		events = append(events, event{Name: "deadline", Phase: instant, Scope: "g", Time: at.Microseconds(), Process: 1, Thread: 1})
	}
	return events
}

func machine(run *result.Run, lane timeline.Lane) string {
	if lane.Steps {
		return "steps"
	}
	return cmp.Or(lane.Node, run.Host, "tests")
}

func naming(what string, process, thread int, name string) event {
	return event{Name: what, Phase: metadata, Process: process, Thread: thread, Args: args{Name: name}}
}

// slice rounds both ends alike, so that neighbours in a lane cannot come to overlap.
func slice(name, category string, start, end time.Duration) event {
	return event{
		Name: name, Category: category, Phase: complete,
		Time: start.Microseconds(), Duration: new(end.Microseconds() - start.Microseconds()),
	}
}

func describe(run *result.Run, lane timeline.Lane, span timeline.Span) event {
	if lane.Steps {
		step := &run.Steps[span.Index]
		e := slice(step.Name, "step", span.Start, span.End)
		e.Args = argsOf(&step.Attempt)
		return e
	}
	test := &run.Tests[span.Index]
	e := slice(test.Name, "test", span.Start, span.End)
	e.Args = argsOf(&test.Attempts[span.Attempt])
	e.Args.Suite, e.Args.Class, e.Args.Labels = test.Suite, test.Class, test.Labels
	return e
}

func argsOf(a *result.Attempt) args {
	described := args{Status: a.Status, Message: a.Message, Retry: a.Retry, CPU: a.CPU}
	if len(a.Metrics) > 0 {
		described.Metrics = make(map[string]float64, len(a.Metrics))
		for _, m := range a.Metrics {
			described.Metrics[m.Name] = m.Value
		}
	}
	return described
}
