package ctest

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// Identifier is text without what a CMake argument or a file's name cannot hold as it stands.
func Identifier(text string) string {
	return strings.Map(func(c rune) rune {
		if needsQuotes(c) || strings.ContainsRune(`/:*?<>|`, c) {
			return '_'
		}
		return c
	}, text)
}

// SettingCode is the lines for CMakeLists.txt that give tests a property, without losing a list that one of them has.
// CMake sets it only on tests of the same folder, so each folder gets its own.
func SettingCode(tests []*Test, property string, values ...string) (lines []string) {
	elements := make([]string, len(values))
	for i, value := range values {
		elements[i] = Element(value)
	}
	setting := property + " " + Quote(strings.Join(elements, ";"))
	type place struct {
		folder     string
		discovered bool
	}
	var places []place
	at := map[place][]*Test{}
	for _, test := range tests {
		p := place{test.Folder, test.discovered()}
		if at[p] = append(at[p], test); len(at[p]) == 1 {
			places = append(places, p)
		}
	}
	for _, p := range places {
		var names []string
		for _, test := range at[p] {
			names = append(names, Quote(test.Name))
		}
		subject, remark := strings.Join(names, " "), ""
		if slices.ContainsFunc(places, func(other place) bool { return other.folder != p.folder }) {
			remark = " # in the folder that adds " + names[0]
		}
		call := fmt.Sprintf("set_tests_properties(%s PROPERTIES %s)", subject, setting)
		switch {
		case p.discovered:
			// CMake does not know these tests, so the call is left to ctest, where it adds to a list.
			file := `"${CMAKE_CURRENT_BINARY_DIR}/` + Identifier(fmt.Sprintf("%s-%.40s-%.40s", property, at[p][0].Name, values[0])) + `.cmake"`
			lines = append(lines, "# after the call that discovers "+names[0],
				fmt.Sprintf("file(WRITE %s [==[%s]==])", file, call), "set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES "+file+")")
		case slices.ContainsFunc(at[p], func(test *Test) bool { return test.hasList(property) }):
			lines = append(lines, fmt.Sprintf("set_property(TEST %s APPEND PROPERTY %s)", subject, setting)+remark)
		default:
			lines = append(lines, call+remark)
		}
	}
	return lines
}

func (t *Test) hasList(property string) bool {
	lists := map[string][]string{"DEPENDS": t.Depends, "RESOURCE_LOCK": t.Locks, "FIXTURES_SETUP": t.FixturesSetup, "FIXTURES_REQUIRED": t.FixturesRequired}
	return len(lists[property]) > 0
}

// discovered reports whether the test comes from a file that its folder's includes, as with gtest_discover_tests.
// CMake leaves a backtrace on those that it adds itself.
func (t *Test) discovered() bool {
	if slices.ContainsFunc(t.notes, func(p Property) bool { return p.Name == "_BACKTRACE_TRIPLES" }) {
		return false
	}
	code, _ := os.ReadFile(filepath.Join(t.Folder, testFile)) // without it there is no sign of that
	return regexp.MustCompile(`(?m)^\s*(?:include|discover_tests)\(`).Match(code)
}
