package plan

import (
	"slices"

	"ctestrun/internal/ctest"
)

// fixture holds the indexes of the tests that provide one fixture.
type fixture struct{ setups, cleanups []int }

func fixturesOf(tests []ctest.Test, among []int) map[string]*fixture {
	fixtures := map[string]*fixture{}
	named := func(name string) *fixture {
		if fixtures[name] == nil {
			fixtures[name] = &fixture{}
		}
		return fixtures[name]
	}
	for _, i := range among {
		for _, name := range tests[i].FixturesSetup {
			f := named(name)
			f.setups = append(f.setups, i)
		}
		for _, name := range tests[i].FixturesCleanup {
			f := named(name)
			f.cleanups = append(f.cleanups, i)
		}
	}
	return fixtures
}

// requiredBy returns the fixtures that a test needs. A disabled test needs none.
func requiredBy(test *ctest.Test) []string {
	if test.Disabled {
		return nil
	}
	return test.FixturesRequired
}

// WithFixtures returns wanted and the setups and cleanups in among that they
// need, directly or through each other, in ascending order.
func WithFixtures(tests []ctest.Test, among, wanted []int) []int {
	all := pull(tests, fixturesOf(tests, among), wanted, func(i int) int { return i })
	slices.Sort(all)
	return all
}

// pull returns wanted followed by the tests that their fixtures add, leaving
// out any whose identity is already there. It uses up fixtures.
func pull[ID comparable](tests []ctest.Test, fixtures map[string]*fixture, wanted []int, identity func(int) ID) []int {
	all := slices.Clone(wanted)
	present := make(map[ID]bool, len(all))
	for _, i := range all {
		present[identity(i)] = true
	}
	for next := 0; next < len(all); next++ {
		for _, name := range requiredBy(&tests[all[next]]) {
			f := fixtures[name]
			if f == nil {
				continue
			}
			delete(fixtures, name)
			for _, i := range slices.Concat(f.setups, f.cleanups) {
				if !present[identity(i)] {
					present[identity(i)] = true
					all = append(all, i)
				}
			}
		}
	}
	return all
}
