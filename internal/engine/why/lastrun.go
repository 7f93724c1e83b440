package why

import (
	"cmp"
	"slices"
	"time"

	"ctestrun/internal/result"
)

const (
	// blur is how far off the recorded times of a test may be on a busy machine.
	blur = 30 * time.Millisecond
	// nearest is how many helpers are tried for a victim that never passed, and so is most likely just broken.
	nearest = 8
)

// Incident is the attempt to explain: the test's first failure, or else its first run.
func Incident(test *result.Test) (attempt result.Attempt, ran bool) {
	for _, a := range test.Attempts {
		if a.Moot == "" && (a.Status == result.Failed || a.Status == result.Error) {
			return a, true
		}
		if !ran && !a.Start.IsZero() && a.Status != result.Skipped {
			attempt, ran = a, true
		}
	}
	return attempt, ran
}

// CaseOf gathers the suspects from a run. Tests are keyed by the Lab's numbers, which follow the order of the listing.
func CaseOf(victim int, tests map[int]*result.Test) Case {
	incident, _ := Incident(tests[victim])
	around := incident
	around.Start, around.Duration = incident.Start.Add(-blur), incident.Duration+2*blur

	var c Case
	ended := map[int]time.Time{}
	for number, test := range tests {
		first, ran := Incident(test)
		if number == victim || !ran {
			continue
		}
		c.Helpers = append(c.Helpers, number)
		// A serial retry has no company, however close its neighbours are.
		if i := slices.IndexFunc(test.Attempts, around.Overlaps); i >= 0 && incident.Retry+test.Attempts[i].Retry == 0 {
			c.Beside = append(c.Beside, Placement{number, test.Attempts[i].Start.Sub(incident.Start), test.Attempts[i].Duration})
		} else if first.Start.Before(incident.Start) {
			c.Earlier = append(c.Earlier, number)
			ended[number] = first.End()
		}
	}
	slices.SortFunc(c.Beside, func(a, b Placement) int { return cmp.Or(cmp.Compare(a.Offset, b.Offset), a.Test-b.Test) })
	slices.SortFunc(c.Earlier, func(a, b int) int { return cmp.Or(ended[b].Compare(ended[a]), a-b) })
	// A suite that passes in a serial run has each helper listed before the test that needs it.
	distance := func(test int) int { return max(victim-test, 4*(test-victim)) }
	slices.SortFunc(c.Helpers, func(a, b int) int { return cmp.Or(distance(a)-distance(b), a-b) })
	if tests[victim].Outcome().Status != result.Passed {
		c.Helpers = c.Helpers[:min(len(c.Helpers), nearest)]
	}
	return c
}
