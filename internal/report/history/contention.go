package history

import (
	"slices"
	"sync"
	"time"

	"ctestrun/internal/result"
)

// contention is how an attempt fared for cores.
type contention int

const (
	undisturbed contention = iota
	delayed                // it waited for a core, for a reason that PROCESSORS would not remove
	contended              // it wanted several cores and waited for them beside other tests
)

// contentionIn returns what tells how each attempt of a run fared.
func contentionIn(run *result.Run) func(result.Attempt) contention {
	// Most runs never need it.
	all := sync.OnceValue(func() occupancy { return newOccupancy(run, func(result.Attempt) bool { return true }) })
	return func(a result.Attempt) contention {
		switch {
		case !a.CPU.Starved():
			return undisturbed
		case a.CPU.Demand() < manyCores:
			return delayed
		case all().crowds(a):
			return contended
		case a.CPU.Used >= 1.25:
			return undisturbed // it had more than one core, and its own threads were in its way
		default:
			return delayed
		}
	}
}

// occupancy holds, for each node, when a set of attempts began and ended.
type occupancy map[string]*intervals

type intervals struct {
	origin       time.Time
	starts, ends instants
}

func newOccupancy(run *result.Run, include func(result.Attempt) bool) occupancy {
	nodes := occupancy{}
	for i := range run.Tests {
		if run.Tests[i].Parent != "" {
			continue // a part of its command's time
		}
		for _, a := range run.Tests[i].Attempts {
			if a.Start.IsZero() || !include(a) {
				continue
			}
			node := nodes[a.Node]
			if node == nil {
				node = &intervals{origin: a.Start}
				nodes[a.Node] = node
			}
			node.starts.at = append(node.starts.at, node.seconds(a.Start))
			node.ends.at = append(node.ends.at, node.seconds(a.End()))
		}
	}
	for _, node := range nodes {
		node.starts.index()
		node.ends.index()
	}
	return nodes
}

// crowds reports whether others of the set ran during a good part of a, which
// is one of it. Asking for less would count neighbours whose clocks just touch.
func (o occupancy) crowds(a result.Attempt) bool {
	node := o[a.Node]
	if node == nil || a.Start.IsZero() {
		return false
	}
	own := a.Duration.Seconds()
	others := node.busyUntil(a.End()) - node.busyUntil(a.Start) - own
	return others > own/5
}

// busyUntil sums the seconds that all attempts had run by t.
func (iv *intervals) busyUntil(t time.Time) float64 {
	return iv.starts.elapsed(iv.seconds(t)) - iv.ends.elapsed(iv.seconds(t))
}

func (iv *intervals) seconds(t time.Time) float64 { return t.Sub(iv.origin).Seconds() }

// instants are points in time with their running sums.
type instants struct{ at, sums []float64 }

func (in *instants) index() {
	slices.Sort(in.at)
	in.sums = make([]float64, len(in.at)+1)
	for i, t := range in.at {
		in.sums[i+1] = in.sums[i] + t
	}
}

// elapsed sums the time from each earlier instant to t.
func (in *instants) elapsed(t float64) float64 {
	earlier, _ := slices.BinarySearch(in.at, t)
	return float64(earlier)*t - in.sums[earlier]
}
