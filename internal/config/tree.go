package config

import (
	"os"
	"path/filepath"
	"slices"

	"ctestrun/internal/ctest"
)

// A test directory is the top of a build tree, or a folder in it. A call that means another
// tree than the config moves the config's test directories to the same folders of that tree.

// testDir is where a part runs, and whether that is only some of the folder that the config gives it.
func (l *loader) testDir(p part) (dir string, partial bool) {
	configured := l.configuredDir(p.section)
	switch {
	case configured == "" && l.treeGiven():
		return l.meantDir, false
	case configured == "" && p.ctestTests:
		return l.cwd, false
	case configured == "":
		return l.file.root, false
	case l.meantDir == "", !l.treeGiven() && !p.anyTree && !l.follows(configured):
		return configured, false
	}
	moved := l.moved(configured)
	switch {
	case moved == l.meantDir:
		return moved, false
	case holds(moved, l.meantDir) && (p.ctestTests || l.treeGiven()):
		return l.meantDir, true
	case configured == l.configuredDir(&l.file.top) && (l.treeGiven() || holds(l.meantDir, moved) && ctest.HasTests(l.meantDir)):
		return l.meantDir, false
	case !l.treeGiven(), holds(l.meantDir, moved) && (moved == configured || ctest.HasTests(moved)):
		return moved, false
	}
	return l.meantDir, false
}

// findMeantDir returns the test directory that the call names, or else the one that it stands in, or "".
func (l *loader) findMeantDir() string {
	if l.treeGiven() {
		return l.top.suite.TestDir
	}
	tree, found := l.topOfTree(l.cwd, "")
	switch {
	case !found:
		return ""
	case ctest.HasTests(l.cwd):
		return l.cwd
	}
	return tree
}

// configuredDir is the test directory that the file gives a section, or "".
func (l *loader) configuredDir(s *section) string {
	for _, flat := range []layer{s.flat, l.file.top.flat} {
		if flat.has("test-dir") {
			return resolve(l.file.root, flat.last("test-dir").text)
		}
		if flat.has("preset") {
			p, _ := l.loadPreset(s, flat.last("preset")) // reported if the section is run
			return p.TestDir
		}
	}
	return ""
}

// follows reports whether a configured directory gives way to the tree that the call stands in.
// A suite that is about a tree of its own, as debug is beside release, keeps it.
func (l *loader) follows(configured string) bool {
	inTree := func(dir string) bool { return sameDir(l.treeOf(dir), l.treeOf(configured)) }
	if inTree(l.meantDir) {
		return true
	}
	if main := l.configuredDir(&l.file.top); main != "" {
		return inTree(main)
	}
	return !slices.ContainsFunc(l.file.suites, func(s *section) bool {
		dir := l.configuredDir(s)
		return dir != "" && !inTree(dir)
	})
}

// moved is the folder of the meant tree that corresponds to a configured one.
func (l *loader) moved(configured string) string {
	inside, _ := filepath.Rel(l.treeOf(configured), configured) // one lies in the other
	return filepath.Join(l.treeOf(l.meantDir), inside)
}

// treeOf is the top of the tree that holds dir. The file's own test directory counts even before it is built.
func (l *loader) treeOf(dir string) string {
	tree, _ := l.topOfTree(dir, l.configuredDir(&l.file.top))
	return tree
}

// topOfTree looks upward for CMake's cache, or else for the outermost folder that has tests.
// It stops below the project's root, where the config says what to test even after a build in the source.
func (l *loader) topOfTree(dir, unbuilt string) (top string, found bool) {
	top = dir
	for folder := range upward(dir) {
		switch {
		case holds(folder, l.file.root):
			return top, found
		case exists(filepath.Join(folder, "CMakeCache.txt")):
			return folder, true
		case folder == unbuilt, ctest.HasTests(folder):
			top, found = folder, true
		}
	}
	return top, found
}

// holds reports whether inner is the folder outer or lies below it.
func holds(outer, inner string) bool {
	relative, err := filepath.Rel(outer, inner)
	return err == nil && filepath.IsLocal(relative)
}

func sameDir(a, b string) bool {
	infoA, _ := os.Stat(a) // SameFile is false for a folder that is not there
	infoB, _ := os.Stat(b)
	return a == b || os.SameFile(infoA, infoB)
}
