package plan

import (
	"slices"

	"ctestrun/internal/ctest"
)

// Order is who waits for whom, through DEPENDS and fixtures, as ctest has it. Its first nodes are the tests, by index.
// Each fixture adds two milestones, "set up" and "no longer used", so that the edges grow with the tests and not with their pairs.
type Order struct {
	WaitsFor, AwaitedBy [][]int
	// SetUp marks the milestones that are of no use unless all that they wait for has succeeded.
	SetUp map[int]bool
}

// NewOrder links the tests of among.
func NewOrder(tests []ctest.Test, among []int) *Order {
	o := &Order{WaitsFor: make([][]int, len(tests)), AwaitedBy: make([][]int, len(tests)), SetUp: map[int]bool{}}
	type milestone struct {
		fixture  string
		finished bool
	}
	milestones := map[milestone]int{}
	at := func(fixture string, finished bool) int {
		key := milestone{fixture, finished}
		if _, ok := milestones[key]; !ok {
			milestones[key] = o.AddMilestone()
			o.SetUp[milestones[key]] = !finished
		}
		return milestones[key]
	}
	// ctest waits by name, and only for the first test of that name.
	first := make(map[string]int, len(among))
	for _, i := range slices.Backward(among) {
		first[tests[i].Name] = i
		if c := tests[i].Case; c != nil { // a milestone stands for the entry
			if _, known := first[c.Entry]; !known {
				first[c.Entry] = o.AddMilestone()
			}
			o.Link(first[c.Entry], i)
		}
	}
	for _, i := range among {
		test := &tests[i]
		for _, name := range test.Depends {
			if other, ok := first[name]; ok {
				o.Link(i, other)
			}
		}
		for _, fixture := range requiredBy(test) {
			o.Link(i, at(fixture, false))
			o.Link(at(fixture, true), first[test.Name])
		}
		for _, fixture := range test.FixturesSetup {
			o.Link(at(fixture, false), first[test.Name])
			if !test.Disabled {
				o.Link(at(fixture, true), first[test.Name])
			}
		}
		for _, fixture := range test.FixturesCleanup {
			o.Link(i, at(fixture, true))
		}
	}
	return o
}

// AddMilestone adds a node that is no test.
func (o *Order) AddMilestone() int {
	o.WaitsFor, o.AwaitedBy = append(o.WaitsFor, nil), append(o.AwaitedBy, nil)
	return len(o.WaitsFor) - 1
}

// Link makes one node wait for another.
func (o *Order) Link(later, earlier int) {
	o.WaitsFor[later], o.AwaitedBy[earlier] = append(o.WaitsFor[later], earlier), append(o.AwaitedBy[earlier], later)
}

// From marks the given tests, and all that wait for any of them.
func (o *Order) From(tests []int) []bool { return reach(o.AwaitedBy, tests) }

// Units gives each node a number, which is the same for those that are tied together in any way.
func (o *Order) Units() []int {
	sets := newDisjointSets(len(o.WaitsFor))
	for node, others := range o.WaitsFor {
		for _, other := range others {
			sets.join(node, other)
		}
	}
	for node := range sets {
		sets[node] = sets.root(node)
	}
	return sets
}

// Cycle finds tests in among that wait for each other. It returns their names,
// each waiting for the next and the first repeated at the end, or nil if there are none.
func Cycle(tests []ctest.Test, among []int) (names []string) {
	if !slices.ContainsFunc(among, func(i int) bool { return len(tests[i].Depends) > 0 || tests[i].IsFixture() }) {
		return nil
	}
	for _, node := range findCycle(NewOrder(tests, among).WaitsFor) {
		if node < len(tests) {
			names = append(names, tests[node].Name)
		}
	}
	if names == nil {
		return nil
	}
	return append(names, names[0])
}

func findCycle(edges [][]int) []int {
	var path []int
	onPath, cleared := make([]bool, len(edges)), make([]bool, len(edges))
	var visit func(node int) []int
	visit = func(node int) []int {
		if cleared[node] {
			return nil
		}
		if onPath[node] {
			return path[slices.Index(path, node):]
		}
		path = append(path, node)
		onPath[node] = true
		for _, next := range edges[node] {
			if cycle := visit(next); cycle != nil {
				return cycle
			}
		}
		path, cleared[node] = path[:len(path)-1], true
		return nil
	}
	for node := range edges {
		if cycle := visit(node); cycle != nil {
			return cycle
		}
	}
	return nil
}
