package history

import (
	"maps"
	"math"
	"slices"
	"time"

	"ctestrun/internal/result"
)

const (
	// manyCores is the demand from which a test counts as using several cores.
	manyCores = 1.75
	// harmFactor is how much more CPU time a starved test must burn before
	// sharing counts as harmful. Hyperthreads alone can add nearly as much, while
	// threads that spin for each other burn tens of times more.
	harmFactor = 2
	// unmeasured is about the time below which a test ends before its CPU use is sampled.
	unmeasured = 300 * time.Millisecond
	// worthNaming keeps the summary from advising on tests that cost next to nothing.
	worthNaming = 500 * time.Millisecond
)

// cpuUsage is kept for tests that use several cores. A test gets a hint from
// the run that starved it until one on free cores shows that this cost nothing.
type cpuUsage struct {
	// Alone is the CPU time of its last pass on free cores, if there was one.
	Alone micros `json:"alone,omitempty"`
	// The rest describe its worst starvation, and are zero unless it has a hint.
	Starved  micros  `json:"starved,omitempty"` // CPU time
	Demand   float64 `json:"demand,omitempty"`
	TimedOut bool    `json:"timedOut,omitempty"`
}

func (u *cpuUsage) hinted() bool { return u != nil && u.Starved > 0 }

func (u *cpuUsage) processors(cores int) int {
	if !u.hinted() || cores < 2 {
		return 0
	}
	return int(min(math.Round(u.Demand), float64(cores)))
}

// after returns the usage once an attempt is taken into account. It leaves u, which may be nil, as it is.
func (u *cpuUsage) after(a result.Attempt, fared contention) *cpuUsage {
	if a.Batched || u == nil && a.CPU.Demand() < manyCores {
		return u
	}
	var next cpuUsage
	if u != nil {
		next = *u
	}
	burned := toMicros(time.Duration(a.CPU.Used * float64(a.Duration)))
	measured := a.CPU != result.CPU{}
	switch {
	case fared == contended:
		next.Starved = max(next.Starved, burned)
		next.Demand = math.Round(a.CPU.Demand()*100) / 100
		next.TimedOut = next.TimedOut || a.Kind == result.KindTimeout
	case fared != undisturbed:
		return u
	case a.Status == result.Passed && measured:
		next.Alone = burned
	case a.Status == result.Passed && next.hinted() && a.Duration < unmeasured:
		next.Alone = toMicros(time.Duration(next.Demand * float64(a.Duration)))
	case a.Kind == result.KindTimeout && next.hinted():
		next.TimedOut = false // it does so on free cores too
	default:
		return u
	}
	if !next.TimedOut && next.Starved <= harmFactor*next.Alone {
		return &cpuUsage{Alone: next.Alone}
	}
	return &next
}

// Starvation names tests that should declare the same PROCESSORS.
type Starvation struct {
	Tests      []string
	Processors int
	// Fix is the CMake code that declares them. Starved leaves it to the caller.
	Fix []string
}

// Starved returns the tests of a run that declaring PROCESSORS is likely to
// speed up: those that starved each other, unless that is known to be
// harmless, and any that starving is known to harm. h is the history from
// before the run.
func (h *History) Starved(run *result.Run, cores int) []Starvation {
	if run.Parallel >= 2*cores {
		return nil // at this level ctest would still start two such tests together
	}
	contentionOf := contentionIn(run)
	rivals := newOccupancy(run, func(a result.Attempt) bool { return contentionOf(a) == contended })
	if len(rivals) == 0 {
		return nil
	}
	names := map[int][]string{}
	for i := range run.Tests {
		test := &run.Tests[i]
		var usage *cpuUsage
		if e := h.find(keyOf(test)); e != nil {
			usage = e.CPU
		}
		if usage.hinted() {
			continue // it had the fix, so something else starved it
		}
		var long, mutual bool
		for _, a := range test.Attempts {
			fared := contentionOf(a)
			usage = usage.after(a, fared)
			if fared == contended && a.Duration >= worthNaming {
				long, mutual = true, mutual || rivals.crowds(a)
			}
		}
		if n := usage.processors(cores); n > 0 && long && (mutual || usage.Alone > 0 || usage.TimedOut) {
			names[n] = append(names[n], test.Name)
		}
	}
	var starved []Starvation
	for _, n := range slices.Sorted(maps.Keys(names)) {
		slices.Sort(names[n])
		starved = append(starved, Starvation{Tests: slices.Compact(names[n]), Processors: n})
	}
	return starved
}
