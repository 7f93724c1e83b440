// Package plan decides which tests run, in which order and where. It does no I/O.
package plan

import (
	"cmp"
	"slices"
	"time"

	"ctestrun/internal/check"
	"ctestrun/internal/command"
	"ctestrun/internal/ctest"
	"ctestrun/internal/result"
)

const (
	// ManyTests is the size from which small generated directories win back
	// the few milliseconds that each further ctest takes to start.
	ManyTests = 100
	// testsPerSlot is the fewest that are worth a slot's own ctest and its lease.
	testsPerSlot = 4
	// longTest is long enough for its place in the order to matter, and for ctest's cost per test not to.
	longTest = 250 * time.Millisecond
)

// Plan is all that is decided about a suite before a test runs. A test is known by its index in Tests.
type Plan struct {
	Suite string
	// Job holds what all of the suite's ctest processes have in common.
	Job   ctest.Job
	Tests []ctest.Test
	// Classes tells apart tests that share a name.
	Classes   map[int]string
	Estimates []time.Duration // 0 where unknown
	Batches   map[int]string  // cases with equal keys can share a process
	Commands  map[int]*command.Spec
	Checks    map[int]check.Rules
	// Settled tests do not run: a requirement is unmet, or a step failed.
	Settled map[int]result.Attempt
	Shard   *result.Shard

	// Parallel is the level on each node. At 0 it is the node's number of CPUs.
	Parallel, Retries int
	// Paced says that one ctest must start all the tests of a node.
	Paced bool

	TestsPerGPU int
	// Resources holds the most slots that a test asks for, by type of resource.
	Resources map[string]int
}

// Runnable lists the tests that are to run.
func (p *Plan) Runnable() []int {
	runnable := make([]int, 0, len(p.Tests))
	for i := range p.Tests {
		if _, settled := p.Settled[i]; !settled {
			runnable = append(runnable, i)
		}
	}
	return runnable
}

// Portable reports whether a test may be written into a generated directory.
func (p *Plan) Portable(test int) bool {
	return p.Tests[test].Number == 0 || p.Tests[test].Complete && p.Tests[test].Independent()
}

func (p *Plan) plain(test int) bool {
	return !p.Paced && p.Tests[test].Number > 0 && p.Tests[test].Processors <= 1 && p.Portable(test)
}

// Divide splits a pass into the tests that go in slices, in the order in which
// they should start, and those that one ctest schedules itself. With spread,
// the place where a test runs is to be chosen as late as possible.
func (p *Plan) Divide(tests []int, slots int, spread bool) (sliced, scheduled []int) {
	short := func(test int) bool { return p.plain(test) && (spread || slots == 1 || p.Estimates[test] < longTest) }
	count := 0
	for _, test := range tests {
		if short(test) {
			count++
		}
	}
	// A serial run keeps ctest's order, so it is sliced whole or not at all.
	worthwhile := spread || count >= max(ManyTests, slots*testsPerSlot) && (slots > 1 || count == len(tests))
	for _, test := range tests {
		if worthwhile && short(test) || p.Batches[test] != "" && p.plain(test) {
			sliced = append(sliced, test)
		} else {
			scheduled = append(scheduled, test)
		}
	}
	slices.SortStableFunc(sliced, func(a, b int) int {
		if order := cmp.Compare(p.Tests[b].Cost, p.Tests[a].Cost); order != 0 || slots == 1 {
			return order
		}
		return cmp.Compare(p.Estimates[b], p.Estimates[a])
	})
	return sliced, scheduled
}

// Units splits tests into the sets that must share a node, longest first. Unlike
// shards, nodes share a file system, where one's cleanup could pull a fixture from under another.
func (p *Plan) Units(tests []int) [][]int {
	groups := Groups(p.Tests, tests)
	sets, holder := newDisjointSets(len(groups)), map[int]int{}
	for group, members := range groups {
		for _, test := range members {
			if other, shared := holder[test]; shared {
				sets.join(group, other)
			}
			holder[test] = group
		}
	}
	units, weights := make([][]int, len(groups)), map[int]time.Duration{}
	for _, test := range tests {
		unit := sets.root(holder[test])
		units[unit] = append(units[unit], test)
		weights[units[unit][0]] += p.Estimates[test]
	}
	units = slices.DeleteFunc(units, func(unit []int) bool { return unit == nil })
	slices.SortStableFunc(units, func(a, b []int) int { return cmp.Compare(weights[b[0]], weights[a[0]]) })
	return units
}

// Wave takes one node's next share of the units. It is about half of an even
// share, so that nodes that finish early take over the rest. It leaves some of
// the longest units to each of the other nodes that are idle too.
func Wave(units [][]int, nodes, idle, slots int) (wave []int, rest [][]int) {
	total := 0
	for _, unit := range units {
		total += len(unit)
	}
	size := ceilDiv(total, 2*nodes*slots) * slots
	for i, unit := range units {
		if nodes == 1 || i%idle == 0 && len(wave) < size {
			wave = append(wave, unit...)
		} else {
			rest = append(rest, unit)
		}
	}
	slices.Sort(wave)
	return wave, rest
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }
