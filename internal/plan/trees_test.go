package plan

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"ctestrun/internal/ctest"
)

// sketchTests reads tests written as "name key=a,b ...".
func sketchTests(lines ...string) []ctest.Test {
	tests := make([]ctest.Test, len(lines))
	for i, line := range lines {
		words := strings.Fields(line)
		test := &tests[i]
		test.Number, test.Name = i+1, words[0]
		lists := map[string]*[]string{
			"depends": &test.Depends, "labels": &test.Labels,
			"setup": &test.FixturesSetup, "cleanup": &test.FixturesCleanup, "requires": &test.FixturesRequired,
		}
		for _, word := range words[1:] {
			if key, values, ok := strings.Cut(word, "="); ok {
				*lists[key] = strings.Split(values, ",")
			} else {
				test.Disabled = word == "disabled"
			}
		}
	}
	return tests
}

func everyIndex(tests []ctest.Test) []int {
	all := make([]int, len(tests))
	for i := range all {
		all[i] = i
	}
	return all
}

func joinNames(tests []ctest.Test, indexes []int) string {
	names := make([]string, len(indexes))
	for at, i := range indexes {
		names[at] = tests[i].Name
	}
	return strings.Join(names, " ")
}

// randomTree returns a CTestTestfile.cmake with labels, fixtures, DEPENDS and
// repeated names, and the tests that ctest makes of it.
func randomTree(random *rand.Rand, size int) (string, []ctest.Test) {
	var cmake strings.Builder
	var tests []ctest.Test
	randomName := func() string { return fmt.Sprintf("%c%d", 'a'+random.IntN(3), random.IntN(size)) }
	for number := 1; number <= size; number++ {
		name := randomName()
		tests = append(tests, ctest.Test{Number: number, Name: name})
		fmt.Fprintf(&cmake, "add_test(%s true)\n", name)
		// A property reaches every test of that name so far.
		set := func(percent int, property, value string, list func(*ctest.Test) *[]string) {
			if random.IntN(100) >= percent {
				return
			}
			fmt.Fprintf(&cmake, "set_tests_properties(%s PROPERTIES %s %s)\n", name, property, value)
			for i := range tests {
				switch test := &tests[i]; {
				case test.Name != name:
				case list == nil:
					test.Disabled = true
				default:
					*list(test) = slices.Compact(slices.Sorted(slices.Values(append(*list(test), value))))
				}
			}
		}
		fixture := func() string { return fmt.Sprint("F", random.IntN(4)) }
		for _, label := range []string{"gpu", "slow"} {
			set(40, "LABELS", label, func(t *ctest.Test) *[]string { return &t.Labels })
		}
		set(20, "FIXTURES_SETUP", fixture(), func(t *ctest.Test) *[]string { return &t.FixturesSetup })
		set(15, "FIXTURES_CLEANUP", fixture(), func(t *ctest.Test) *[]string { return &t.FixturesCleanup })
		for range 2 {
			set(25, "FIXTURES_REQUIRED", fixture(), func(t *ctest.Test) *[]string { return &t.FixturesRequired })
		}
		set(25, "DEPENDS", randomName(), func(t *ctest.Test) *[]string { return &t.Depends })
		set(10, "DISABLED", "ON", nil)
	}
	return cmake.String(), tests
}
