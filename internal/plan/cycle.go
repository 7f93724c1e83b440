package plan

import (
	"slices"

	"ctestrun/internal/ctest"
)

// Cycle finds tests in among that wait for each other through DEPENDS or
// fixtures. It returns their names, each waiting for the next and the first
// repeated at the end, or nil if there are none.
func Cycle(tests []ctest.Test, among []int) []string {
	if !slices.ContainsFunc(among, func(i int) bool { return len(tests[i].Depends) > 0 || tests[i].IsFixture() }) {
		return nil
	}
	var names []string
	for _, node := range findCycle(waitsFor(tests, among)) {
		if node < len(among) {
			names = append(names, tests[among[node]].Name)
		}
	}
	if names == nil {
		return nil
	}
	return append(names, names[0])
}

// waitsFor builds the order that ctest keeps. The first nodes are the tests of
// among. Each fixture adds two milestones, "set up" and "no longer used", so
// that the edges grow with the tests and not with their pairs.
func waitsFor(tests []ctest.Test, among []int) [][]int {
	type milestone struct {
		fixture  string
		finished bool
	}
	edges := make([][]int, len(among))
	milestones := map[milestone]int{}
	reach := func(fixture string, finished bool) int {
		key := milestone{fixture, finished}
		if _, ok := milestones[key]; !ok {
			milestones[key] = len(edges)
			edges = append(edges, nil)
		}
		return milestones[key]
	}
	link := func(from, to int) { edges[from] = append(edges[from], to) }

	// ctest waits by name, and only for the first test of that name.
	first := make(map[string]int, len(among))
	for node, i := range slices.Backward(among) {
		first[tests[i].Name] = node
	}
	for node, i := range among {
		test := &tests[i]
		for _, name := range test.Depends {
			if other, ok := first[name]; ok {
				link(node, other)
			}
		}
		for _, fixture := range requiredBy(test) {
			link(node, reach(fixture, false))
			link(reach(fixture, true), first[test.Name])
		}
		for _, fixture := range test.FixturesSetup {
			link(reach(fixture, false), first[test.Name])
			if !test.Disabled {
				link(reach(fixture, true), first[test.Name])
			}
		}
		for _, fixture := range test.FixturesCleanup {
			link(node, reach(fixture, true))
		}
	}
	return edges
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
