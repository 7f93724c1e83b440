package build

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// discovery is what decides, beyond the generated test files, which tests a folder has.
type discovery struct {
	// listers are the programs that are asked for their cases.
	listers []*target
	// script is an included file that may add tests in any way.
	script string
}

// discover looks through the test files of dir and below, without running them.
func (m *model) discover(dir string, d *discovery) {
	text, _ := os.ReadFile(filepath.Join(dir, "CTestTestfile.cmake")) // a folder need not have tests
	for line := range strings.Lines(string(text)) {
		command, rest, _ := strings.Cut(strings.TrimSpace(line), "(")
		if command != "subdirs" && command != "include" && command != "discover_tests" {
			continue
		}
		_, rest, _ = strings.Cut(rest, `"`)
		argument, _, _ := strings.Cut(rest, `"`)
		var lister *target
		switch path := absolute(dir, argument); command {
		case "subdirs":
			if path != dir {
				m.discover(path, d)
			}
			continue
		case "include":
			lister = m.listerOf(path)
		default:
			lister = m.productAt(path).target
		}
		if lister == nil {
			d.script = filepath.Base(argument)
		} else if lister.config == m.config {
			d.listers = append(d.listers, lister)
		}
	}
}

// These find the test that GoogleTest, Catch2 and doctest define for a program that is not built, and the file for one configuration.
var (
	placeholder = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`add_test\(\s*"?([^\s"]+)_NOT_BUILT`) })
	perConfig   = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`include\("([^"]*\$\{CTEST_CONFIGURATION_TYPE}[^"]*)"`)
	})
)

// listerOf is the target whose cases an included file adds.
func (m *model) listerOf(path string) *target {
	text, _ := os.ReadFile(path) // then it is a script that the build may make
	if inner := perConfig().FindSubmatch(text); inner != nil && !placeholder().Match(text) {
		text, _ = os.ReadFile(strings.ReplaceAll(string(inner[1]), "${CTEST_CONFIGURATION_TYPE}", m.config))
	}
	if name := placeholder().FindSubmatch(text); name != nil {
		return m.byKey[key{m.config, string(name[1])}]
	}
	return nil
}

// Stamp changes whenever building may have changed the tests of dir.
func (t *Tree) Stamp(dir string) string {
	if t.model == nil {
		return ""
	}
	var d discovery
	t.model.discover(dir, &d)
	var stamp strings.Builder
	stamp.WriteString(t.index())
	// The configurations of a program may share one list, which the last to be linked has written.
	for _, key := range slices.SortedFunc(maps.Keys(t.model.byKey), key.compare) {
		target := t.model.byKey[key]
		if d.script == "" && !slices.Contains(d.listers, t.model.byKey[target.in(t.Config)]) {
			continue
		}
		for _, path := range target.artifacts {
			if info, err := os.Stat(path); err == nil {
				fmt.Fprintln(&stamp, path, info.ModTime().UnixNano())
			}
		}
	}
	return stamp.String()
}
