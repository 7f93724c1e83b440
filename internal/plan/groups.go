package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"ctestrun/internal/ctest"
)

// needGraph says what must run on the same machine as what. Its first nodes
// are the test names in sorted order, so that nothing derived from it depends
// on the order of the listing. The others are fixtures, which need their
// setups and cleanups and are needed by them.
type needGraph struct {
	names []string
	tests [][]int // by name node
	plain []int   // the name nodes with a test that is no setup or cleanup
	needs [][]int
}

// unit is what one machine takes as a whole.
type unit struct {
	own []int // name nodes that are in no other unit
	kit *kit
}

// kit is the name nodes of the setups and cleanups that a unit needs and may
// share. Units with the same needs point at the same kit.
type kit struct{ nodes []int }

func newNeedGraph(tests []ctest.Test, among []int) *needGraph {
	sorted := slices.Clone(among)
	slices.SortFunc(sorted, func(a, b int) int { return cmp.Or(strings.Compare(tests[a].Name, tests[b].Name), a-b) })
	g := &needGraph{names: make([]string, 0, len(sorted)), tests: make([][]int, 0, len(sorted))}
	for len(sorted) > 0 {
		name, count := tests[sorted[0]].Name, 1
		for count < len(sorted) && tests[sorted[count]].Name == name {
			count++
		}
		if slices.ContainsFunc(sorted[:count], func(i int) bool { return !tests[i].IsFixture() }) {
			g.plain = append(g.plain, len(g.names))
		}
		g.names = append(g.names, name)
		g.tests = append(g.tests, sorted[:count])
		sorted = sorted[count:]
	}

	g.needs = make([][]int, len(g.names))
	fixtures := map[string]int{}
	fixtureNode := func(name string) int {
		if _, ok := fixtures[name]; !ok {
			fixtures[name] = len(g.needs)
			g.needs = append(g.needs, nil)
		}
		return fixtures[name]
	}
	link := func(from, to int) { g.needs[from] = append(g.needs[from], to) }
	// What depends on a split entry needs a node that needs all of its cases.
	entries, casesOf := map[string]int{}, map[string][]int{}
	for node, members := range g.tests {
		if c := tests[members[0]].Case; c != nil {
			if _, known := entries[c.Entry]; !known {
				entries[c.Entry], g.needs = len(g.needs), append(g.needs, nil)
			}
			casesOf[c.Entry] = append(casesOf[c.Entry], node)
		}
	}
	for node, members := range g.tests {
		for _, i := range members {
			test := &tests[i]
			for _, name := range test.Depends {
				if other, ok := slices.BinarySearch(g.names, name); ok {
					link(node, other)
				} else if entry, split := entries[name]; split {
					link(node, entry)
					g.needs[entry] = casesOf[name]
				}
			}
			for _, name := range requiredBy(test) {
				link(node, fixtureNode(name))
			}
			for _, name := range slices.Concat(test.FixturesSetup, test.FixturesCleanup) {
				link(node, fixtureNode(name))
				link(fixtureNode(name), node)
			}
		}
	}
	return g
}

// units returns the graph's units, ordered by their first name.
func (g *needGraph) units() []unit {
	shared := g.shareable()
	sets := newDisjointSets(len(g.needs))
	for node, needs := range g.needs {
		for _, other := range needs {
			if !shared[other] {
				sets.join(node, other)
			}
		}
	}

	// A set's root is its lowest node, so it is met first, and is a name if the set has any.
	units, unitOf := make([]unit, 0, len(g.names)), make([]int, len(g.names))
	wants := map[int][]int{}
	for node, needs := range g.needs {
		root := sets.root(node)
		if shared[node] || root >= len(g.names) {
			continue
		}
		if root == node {
			unitOf[root] = len(units)
			units = append(units, unit{})
		}
		at := unitOf[root]
		if node < len(g.names) {
			units[at].own = append(units[at].own, node)
		}
		for _, other := range needs {
			if shared[other] {
				wants[at] = append(wants[at], other)
			}
		}
	}

	none, kits := &kit{}, map[string]*kit{}
	for i := range units {
		units[i].kit = none
		if wanted := wants[i]; wanted != nil {
			slices.Sort(wanted)
			wanted = slices.Compact(wanted)
			key := fmt.Sprint(wanted)
			if kits[key] == nil {
				kits[key] = g.kitFor(wanted)
			}
			units[i].kit = kits[key]
		}
	}
	return units
}

// shareable marks the nodes that may run on several machines: those that a
// plain test needs, unless they need one in turn, since a plain test runs once.
func (g *needGraph) shareable() []bool {
	neededBy := make([][]int, len(g.needs))
	for node, needs := range g.needs {
		for _, other := range needs {
			neededBy[other] = append(neededBy[other], node)
		}
	}
	shared := make([]bool, len(g.needs))
	walk(g.needs, g.plain, func(node int) bool {
		first := !shared[node]
		shared[node] = true
		return first
	})
	walk(neededBy, g.plain, func(node int) bool {
		first := shared[node]
		shared[node] = false
		return first
	})
	return shared
}

func (g *needGraph) kitFor(wanted []int) *kit {
	k, seen := &kit{}, map[int]bool{}
	walk(g.needs, wanted, func(node int) bool {
		if seen[node] {
			return false
		}
		seen[node] = true
		if node < len(g.names) {
			k.nodes = append(k.nodes, node)
		}
		return true
	})
	slices.Sort(k.nodes)
	return k
}

// testsOf returns the tests of some name nodes, ascending.
func (g *needGraph) testsOf(nodes []int) []int {
	tests := make([]int, 0, len(nodes))
	for _, node := range nodes {
		tests = append(tests, g.tests[node]...)
	}
	slices.Sort(tests)
	return tests
}

// walk offers each node that it comes to, and goes on from those that enter accepts.
func walk(edges [][]int, from []int, enter func(node int) bool) {
	for _, node := range from {
		if enter(node) {
			walk(edges, edges[node], enter)
		}
	}
}

// reach marks the given nodes, and all that the edges lead to from there.
func reach(edges [][]int, from []int) []bool {
	reached := make([]bool, len(edges))
	walk(edges, from, func(node int) bool {
		first := !reached[node]
		reached[node] = true
		return first
	})
	return reached
}
