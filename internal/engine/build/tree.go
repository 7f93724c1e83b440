// Package build brings up to date what some tests of a CMake tree need.
package build

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"ctestrun/internal/result/fault"
)

// Tree is a build tree in one configuration. It remembers what it has built, so it serves one run.
type Tree struct {
	Root string
	// Config is empty unless the generator has several.
	Config string

	source, cmake, generator string

	model *model
	// built holds the keys of the targets that are up to date.
	built    map[key]bool
	builtAll bool
	// current says that CMake has had the chance to regenerate the tree.
	current bool
	// needed is what the tests have needed, and expected what they needed in an earlier run.
	needed, expected *memo
}

// Find returns the tree that holds dir. Of several configurations it takes config, or else the one that CMake builds by default.
func Find(dir, config string) (*Tree, error) {
	root, cache := findCache(dir)
	if cache["CMAKE_COMMAND"] == "" {
		return nil, fault.Broken(fmt.Errorf("cannot build %s: it is in no folder that CMake has configured", dir),
			"run `cmake -B DIR` first, and name DIR with --test-dir")
	}
	// cmake would build, and ctest would test, the tree at the old place.
	if home := cache["CMAKE_CACHEFILE_DIR"]; !sameFile(home, root) {
		return nil, fault.Broken(fmt.Errorf("cannot build %s: it was configured as %s", root, home), "configure it anew")
	}
	t := &Tree{
		Root: filepath.Clean(cache["CMAKE_CACHEFILE_DIR"]), source: filepath.Clean(cache["CMAKE_HOME_DIRECTORY"]),
		cmake: cache["CMAKE_COMMAND"], generator: cache["CMAKE_GENERATOR"], built: map[key]bool{},
	}
	// A project may set the list of configurations under any generator.
	if t.generator == "Ninja" || strings.HasSuffix(t.generator, "Makefiles") {
		return t, nil
	}
	configs := strings.Split(cache["CMAKE_CONFIGURATION_TYPES"], ";")
	t.Config = cmp.Or(config, cache["CMAKE_DEFAULT_BUILD_TYPE"], configs[0])
	if i := slices.IndexFunc(configs, func(c string) bool { return strings.EqualFold(c, t.Config) }); i >= 0 {
		t.Config = configs[i]
	}
	return t, nil
}

// findCache reads the nearest CMakeCache.txt at or above dir.
func findCache(dir string) (root string, entries map[string]string) {
	for root = dir; ; root = filepath.Dir(root) {
		if text, err := os.ReadFile(filepath.Join(root, "CMakeCache.txt")); err == nil {
			entries = map[string]string{}
			for line := range strings.Lines(string(text)) {
				typed, value, _ := strings.Cut(strings.TrimRight(line, "\r\n"), "=")
				name, _, _ := strings.Cut(typed, ":")
				entries[name] = value
			}
			return root, entries
		}
		if root == filepath.Dir(root) {
			return "", nil
		}
	}
}

func sameFile(a, b string) bool {
	infoA, _ := os.Stat(a) // SameFile is false for a file that is not there
	infoB, _ := os.Stat(b)
	return os.SameFile(infoA, infoB)
}

// absolute resolves a path of CMake's, which may start at base.
func absolute(base, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(base, path)
}
