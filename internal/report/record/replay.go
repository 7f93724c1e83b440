package record

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"ctestrun/internal/result"
)

// replay folds a journal's events, and follows what was running in case the journal breaks off.
type replay struct {
	run     result.Run
	began   bool
	retries map[string]int // the current pass of each suite
	tests   map[int]result.Attempt
	steps   map[string]result.Attempt
}

func replayJournal(decoder *json.Decoder) (*result.Run, error) {
	r := replay{
		run:     result.Run{Unfinished: true},
		retries: map[string]int{},
		tests:   map[int]result.Attempt{},
		steps:   map[string]result.Attempt{},
	}
	for line := 2; ; line++ {
		var e entry
		err := decoder.Decode(&e)
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) { // a kill may tear the last line
			r.cutOffRunning()
			return &r.run, nil
		}
		if err != nil {
			return nil, fmt.Errorf("line %d is damaged: %w", line, err)
		}
		if !r.fits(&e) {
			return nil, fmt.Errorf("line %d is damaged: its %q event is incomplete or out of place", line, e.Kind)
		}
		r.apply(&e)
	}
}

// fits reports whether the event has all that Run.Apply takes for granted.
func (r *replay) fits(e *entry) bool {
	if !r.began {
		return e.Kind == result.Began && e.Run != nil
	}
	planned := e.Test >= 0 && e.Test < len(r.run.Tests)
	switch e.Kind {
	case result.Began:
		return false
	case result.TestStarted, result.TestMooted:
		return planned
	case result.TestFinished:
		return planned && e.Attempt != nil
	case result.TestExplained:
		return planned && e.Attempt != nil && e.Count >= 0 && e.Count < len(r.run.Tests[e.Test].Attempts)
	case result.StepFinished:
		return e.Step != nil
	default:
		return true
	}
}

func (r *replay) apply(e *entry) {
	switch e.Kind {
	case result.Began:
		r.began = true
	case result.Planned:
		for i := range e.Tests {
			if raw, ok := e.RawNames[i]; ok {
				e.Tests[i].Name = string(raw)
			}
		}
	case result.PassBegan:
		r.retries[e.Text] = e.Retry
	case result.TestStarted:
		r.tests[e.Test] = result.Attempt{Start: e.Time, Node: e.Text, Retry: r.retries[r.run.Tests[e.Test].Suite]}
	case result.TestReturned, result.TestFinished:
		delete(r.tests, e.Test)
	case result.StepStarted:
		r.steps[e.Text] = result.Attempt{Start: e.Time}
	case result.StepFinished:
		delete(r.steps, e.Step.Name)
	default:
	}
	r.run.Apply(e.Event)
}

func (r *replay) cutOffRunning() {
	if !r.run.Unfinished {
		return
	}
	end := r.run.Start.Add(r.run.Duration)
	for i, running := range r.tests {
		r.run.Tests[i].Attempts = append(r.run.Tests[i].Attempts, cutOff(running, end))
	}
	for _, name := range slices.Sorted(maps.Keys(r.steps)) {
		r.run.Steps = append(r.run.Steps, result.Step{Name: name, Attempt: cutOff(r.steps[name], end)})
	}
}

func cutOff(a result.Attempt, end time.Time) result.Attempt {
	a.Status = result.CutOff
	a.Message = "still running when the run's journal ends"
	a.Duration = end.Sub(a.Start)
	return a
}
