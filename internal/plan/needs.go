package plan

import (
	"slices"

	"ctestrun/internal/ctest"
)

// Needs says what must run with a test for its result to mean what it meant in the whole run:
// all that it is declared to come after, and the cleanups of the fixtures that any of those use.
type Needs struct {
	tests int
	// Each test has three nodes, in three ranges: see the constants. Names and
	// fixtures follow, so that the edges grow with the tests and not with their pairs.
	needs, neededBy [][]int
}

// Each role needs the one before it.
const (
	tidying = iota // a cleanup that only tidies up after others can do without the other tests of its fixture
	whole
	retried // what came after a failure passed only beside that failure, and must run again too
	roles
)

func (n *Needs) node(role, test int) int { return role*n.tests + test }

// NewNeeds links the tests of among.
func NewNeeds(tests []ctest.Test, among []int) *Needs {
	n := &Needs{tests: len(tests), needs: make([][]int, roles*len(tests)), neededBy: make([][]int, roles*len(tests))}
	link := func(from, to int) {
		n.needs[from], n.neededBy[to] = append(n.needs[from], to), append(n.neededBy[to], from)
	}
	type key struct{ kind, name string }
	groups := map[key]int{}
	group := func(kind, name string) int {
		if _, known := groups[key{kind, name}]; !known {
			groups[key{kind, name}] = len(n.needs)
			n.needs, n.neededBy = append(n.needs, nil), append(n.neededBy, nil)
		}
		return groups[key{kind, name}]
	}
	for _, i := range among {
		test := &tests[i]
		link(n.node(retried, i), n.node(whole, i))
		link(n.node(whole, i), n.node(tidying, i))
		for _, name := range test.Depends {
			link(n.node(tidying, i), group("named", name))
			link(group("following", name), n.node(retried, i))
		}
		for _, fixture := range slices.Concat(test.FixturesSetup, requiredBy(test), test.FixturesCleanup) {
			link(n.node(tidying, i), group("setups", fixture))
			link(n.node(tidying, i), group("cleanups", fixture))
		}
		for _, fixture := range test.FixturesSetup {
			link(group("setups", fixture), n.node(whole, i))
		}
		for _, fixture := range requiredBy(test) {
			link(group("users", fixture), n.node(whole, i))
		}
		for _, fixture := range test.FixturesCleanup {
			link(group("cleanups", fixture), n.node(tidying, i))
			link(n.node(whole, i), group("users", fixture))
		}
	}
	for _, i := range among {
		if named, awaited := groups[key{"named", tests[i].Entry()}]; awaited {
			link(named, n.node(whole, i))
			link(n.node(retried, i), group("following", tests[i].Entry()))
		}
	}
	return n
}

// Of returns the wanted tests and all that they need, in ascending order. A retry also needs the tests that depend on them.
func (n *Needs) Of(wanted []int, retry bool) (all []int) {
	role := whole
	if retry {
		role = retried
	}
	from := make([]int, len(wanted))
	for i, test := range wanted {
		from[i] = n.node(role, test)
	}
	reached := reach(n.needs, from)
	for test := range n.tests {
		if reached[n.node(tidying, test)] {
			all = append(all, test)
		}
	}
	return all
}

// Needing maps each test whose retry needs any of the given ones to one of those.
func (n *Needs) Needing(tests []int) map[int]int {
	needed, seen := map[int]int{}, make([]bool, len(n.needs))
	for _, test := range tests {
		walk(n.neededBy, []int{n.node(tidying, test)}, func(node int) bool {
			first := !seen[node]
			if seen[node] = true; first && node/n.tests == retried {
				needed[node%n.tests] = test
			}
			return first
		})
	}
	return needed
}
