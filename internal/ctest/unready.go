package ctest

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// The kinds of attempt for a test whose program ctest cannot find, and for one that needs another -C.
const (
	KindMissingExecutable    = "MissingExecutable"
	KindMissingConfiguration = "MissingConfiguration"
)

// StandsForUnbuilt reports whether a test of this name is what GoogleTest's, Catch2's and doctest's
// discovery add in place of the cases of a program that is not built.
func StandsForUnbuilt(name string) bool { return strings.Contains(name, "_NOT_BUILT") }

// Builds reports whether building the tree should make the test's program.
func (t *Tree) Builds(test *Test) bool {
	resolved, _ := filepath.EvalSymlinks(t.Dir)
	inside := func(dir string) bool {
		return strings.HasPrefix(filepath.ToSlash(test.Command[0]), filepath.ToSlash(dir)+"/")
	}
	return isFile(filepath.Join(t.Dir, "CMakeCache.txt")) && (StandsForUnbuilt(test.Name) || inside(t.Dir) || inside(resolved))
}

// Configs lists the configurations of a multi-config tree. It leads with the first that the test's folder has built a program for, if any.
func (t *Tree) Configs(test *Test) (configs []string, built bool) {
	cache, _ := os.ReadFile(filepath.Join(t.Dir, "CMakeCache.txt")) // without these files there is nothing to suggest
	code, _ := os.ReadFile(filepath.Join(test.Folder, testFile))
	if match := regexp.MustCompile(`(?m)^CMAKE_CONFIGURATION_TYPES:\w+=([^\r\n]*)`).FindSubmatch(cache); match != nil {
		configs = splitList(string(match[1]))
	}
	words := strings.Split(string(code), `"`)
	holds := func(config string) func(string) bool {
		return func(word string) bool { return strings.Contains(word, "/"+config+"/") }
	}
	for i, config := range configs {
		if slices.ContainsFunc(words, func(word string) bool { return holds(config)(word) && isFile(word) }) {
			return slices.Concat(configs[i:i+1], configs[:i], configs[i+1:]), true
		}
	}
	return configs, len(configs) == 0 || !slices.ContainsFunc(words, holds(configs[0]))
}
