package plan

import (
	"slices"

	"ctestrun/internal/ctest"
	"ctestrun/internal/ctest/pattern"
)

// Filter holds ctest's flags for selecting tests. A nil or empty pattern is
// one that was not given, so the zero Filter selects everything.
type Filter struct {
	Include, Exclude *pattern.Pattern // -R, -E
	// Labels and ExcludeLabels apply to a test when each of their patterns matches one of its labels.
	Labels, ExcludeLabels []*pattern.Pattern // -L, -LE
	Positions             *Positions         // -I
	Union                 bool               // -U
	// These match the fixtures whose setups or cleanups are not added to the selection.
	ExcludeFixtures, ExcludeSetups, ExcludeCleanups *pattern.Pattern // -FA, -FS, -FC
	// Names is nil unless given. Given and empty, it selects nothing.
	Names, ExcludeNames map[string]bool // --tests-from-file, --exclude-from-file
	// Within, if set, is a suite's own filter. The fields above choose among the tests that it selects.
	Within *Filter
}

// Selection is the part of a listing that a run covers.
type Selection struct {
	Tests  []int        // indexes into the listing, ascending, fixtures included
	Pulled map[int]bool // those that are there only because another test needs their fixture
}

// Select picks the tests that ctest 4.4 would. keep may be nil; otherwise it
// narrows the choice as -R does.
func Select(tests []ctest.Test, f Filter, keep func(*ctest.Test) bool) Selection {
	all := make([]int, len(tests))
	for i := range all {
		all[i] = i
	}
	listed, chosen := f.choose(tests, all, keep)
	return f.pullFixtures(tests, listed, chosen)
}

// choose returns the tests that may still serve as fixtures, and those that the filter picks.
func (f *Filter) choose(tests []ctest.Test, all []int, keep func(*ctest.Test) bool) (listed, chosen []int) {
	listed, candidates := all, all
	if f.Within != nil {
		listed, candidates = f.Within.choose(tests, all, nil)
	}
	// -E on its own takes tests off the list, so that they have no position and
	// cannot come back as fixtures. Beside -R it only fails to match them.
	excluded := func(i int) bool { return matches(f.Exclude, tests[i].Name) }
	if given(f.Exclude) && !given(f.Include) && keep == nil {
		listed, candidates = slices.DeleteFunc(slices.Clone(listed), excluded), slices.DeleteFunc(slices.Clone(candidates), excluded)
	}
	matched := make([]bool, len(candidates))
	for at, i := range candidates {
		matched[at] = !excluded(i) && f.includes(&tests[i]) && (keep == nil || keep(&tests[i]))
	}
	for at, in := range f.byPosition(matched) {
		name := tests[candidates[at]].Name
		if in && (f.Names == nil || f.Names[name]) && !f.ExcludeNames[name] {
			chosen = append(chosen, candidates[at])
		}
	}
	return listed, chosen
}

// includes applies -R, -L and -LE.
func (f *Filter) includes(test *ctest.Test) bool {
	return (!given(f.Include) || f.Include.Match(test.Name)) &&
		labelled(test, f.Labels) &&
		(!slices.ContainsFunc(f.ExcludeLabels, given) || !labelled(test, f.ExcludeLabels))
}

func labelled(test *ctest.Test, patterns []*pattern.Pattern) bool {
	for _, p := range patterns {
		if given(p) && !slices.ContainsFunc(test.Labels, p.Match) {
			return false
		}
	}
	return true
}

// byPosition applies -I and -U to the listed tests. Positions count the tests
// that matched, or with -U all of them.
func (f *Filter) byPosition(matched []bool) []bool {
	if f.Positions == nil && !f.Union {
		return matched
	}
	var counted []int
	for at, in := range matched {
		if in || f.Union {
			counted = append(counted, at)
		}
	}
	chosen := make([]bool, len(matched))
	for position, named := range f.Positions.among(len(counted)) {
		at := counted[position]
		chosen[at] = named || f.Union && matched[at]
	}
	return chosen
}

func (f *Filter) pullFixtures(tests []ctest.Test, listed, chosen []int) Selection {
	sel := Selection{Tests: chosen, Pulled: map[int]bool{}}
	fixtures := fixturesOf(tests, listed)
	if len(fixtures) == 0 {
		return sel
	}
	for ; f != nil; f = f.Within {
		noSetup, noCleanup := either(f.ExcludeFixtures, f.ExcludeSetups), either(f.ExcludeFixtures, f.ExcludeCleanups)
		for name, fixture := range fixtures {
			if matches(noSetup, name) {
				fixture.setups = nil
			}
			if matches(noCleanup, name) {
				fixture.cleanups = nil
			}
		}
	}
	// ctest adds no test whose name is already selected.
	sel.Tests = pull(tests, fixtures, chosen, func(i int) string { return tests[i].Name })
	for _, i := range sel.Tests[len(chosen):] {
		sel.Pulled[i] = true
	}
	slices.Sort(sel.Tests)
	return sel
}

// either joins -FA with -FS or -FC into the expression that ctest builds from
// them. That repeats the first, so beside -FS, -FA seldom holds back a setup.
func either(general, specific *pattern.Pattern) *pattern.Pattern {
	if !given(specific) {
		return general
	}
	if !given(general) {
		return specific
	}
	joined, err := pattern.Compile(general.String() + "(" + general.String() + ")|(" + specific.String() + ")")
	if err != nil {
		return nil // too large for ctest as well, where it then matches nothing
	}
	return joined
}

func given(p *pattern.Pattern) bool { return p.String() != "" }

func matches(p *pattern.Pattern, name string) bool { return given(p) && p.Match(name) }
