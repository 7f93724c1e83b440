package runner

import (
	"fmt"
	"time"

	"ctestrun/internal/result"
)

// failEntry records a failure under the name of a case's split entry. No pass of a case clears it.
func (s *suite) failEntry(test int, attempt result.Attempt) {
	key := caseKey{parent: -1, name: s.plan.Tests[test].Entry()}
	if _, known := s.cases[key]; !known {
		s.cases[key] = len(s.Record.Tests)
		s.Emit(result.Event{Kind: result.Planned, Tests: []result.Test{{Suite: s.plan.Suite, Name: key.name, Labels: s.plan.Tests[test].Labels}}})
	}
	attempt.MayFail = s.plan.Rules[test].MayFail
	s.entryFailed = s.entryFailed || !attempt.Acceptable()
	s.finish(s.cases[key], attempt)
}

// failSlowEntries holds the cases of each split entry together to its time limit.
func (s *suite) failSlowEntries(runnable []int) {
	took := map[string]time.Duration{}
	for _, test := range runnable {
		// A case that hangs costs only itself.
		if c, outcome := s.plan.Tests[test].Case, s.record(test).Outcome(); c != nil && outcome.Kind != result.KindTimeout {
			took[c.Entry] += outcome.Duration
		}
	}
	for _, test := range runnable {
		if t := &s.plan.Tests[test]; t.Case != nil && t.Timeout > 0 && took[t.Entry()] > t.Timeout {
			message := fmt.Sprintf("Timeout: its cases took %s together, and its limit is %s", took[t.Entry()].Round(time.Millisecond), t.Timeout)
			s.failEntry(test, result.Attempt{Status: result.Failed, Kind: result.KindTimeout, Message: message})
			delete(took, t.Entry())
		}
	}
}
