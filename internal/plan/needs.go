package plan

import (
	"slices"

	"ctestrun/internal/ctest"
)

// Needs says what must run with a test for its result to mean what it meant in the whole run:
// all that it is declared to come after, and the cleanups of the fixtures that any of those use.
type Needs struct {
	tests int
	// A cleanup has two nodes: its index, and for when it only tidies up after others, that plus tests.
	// Fixtures follow, so that the edges grow with the tests and not with their pairs.
	needs, neededBy [][]int
}

// NewNeeds links the tests of among.
func NewNeeds(tests []ctest.Test, among []int) *Needs {
	n := &Needs{tests: len(tests), needs: make([][]int, 2*len(tests)), neededBy: make([][]int, 2*len(tests))}
	link := func(from, to int) {
		n.needs[from], n.neededBy[to] = append(n.needs[from], to), append(n.neededBy[to], from)
	}
	type group struct{ role, name string }
	groups := map[group]int{}
	node := func(role, name string) int {
		key := group{role, name}
		if _, known := groups[key]; !known {
			groups[key] = len(n.needs)
			n.needs, n.neededBy = append(n.needs, nil), append(n.neededBy, nil)
		}
		return groups[key]
	}
	for _, i := range among {
		test, tidying := &tests[i], len(tests)+i
		link(i, tidying)
		for _, name := range test.Depends {
			link(tidying, node("named", name))
		}
		for _, fixture := range slices.Concat(test.FixturesSetup, requiredBy(test), test.FixturesCleanup) {
			link(tidying, node("setups", fixture))
			link(tidying, node("cleanups", fixture))
		}
		for _, fixture := range test.FixturesSetup {
			link(node("setups", fixture), i)
		}
		for _, fixture := range requiredBy(test) {
			link(node("users", fixture), i)
		}
		for _, fixture := range test.FixturesCleanup {
			link(node("cleanups", fixture), tidying)
			link(i, node("users", fixture))
		}
	}
	for _, i := range among {
		if named, awaited := groups[group{"named", tests[i].Name}]; awaited {
			link(named, i)
		}
	}
	return n
}

// Of returns the wanted tests and all that they need, in ascending order.
func (n *Needs) Of(wanted ...int) (all []int) {
	reached := reach(n.needs, wanted)
	for test := range n.tests {
		if reached[n.tests+test] {
			all = append(all, test)
		}
	}
	return all
}

// Needing maps each test that needs any of the given ones to one of those.
func (n *Needs) Needing(tests []int) map[int]int {
	needed := map[int]int{}
	for _, test := range tests {
		walk(n.neededBy, []int{n.tests + test}, func(node int) bool {
			_, seen := needed[node]
			if !seen {
				needed[node] = test
			}
			return !seen
		})
	}
	return needed
}
