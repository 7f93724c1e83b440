package junit

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"ctestrun/internal/result"
)

// unnamedBuild is what ctest calls a build that has no BuildName.
const unnamedBuild = "(empty)"

// buildDifference names what sets apart the builds that two inputs tested. It is empty if nothing is known to.
func buildDifference(earlier, later *input, compareTrees bool) string {
	for _, b := range later.Run.Origin.Builds {
		var differences []string // a merge of shards has a build for each tree
		for _, a := range earlier.Run.Origin.Builds {
			if a.Suite == b.Suite {
				differences = append(differences, difference(a, b, compareTrees))
			}
		}
		if len(differences) > 0 && !slices.Contains(differences, "") {
			return differences[0]
		}
	}
	return ""
}

func difference(a, b result.Build, compareTrees bool) string {
	differ := func(x, y string) bool { return x != "" && y != "" && x != y }
	switch {
	case differ(strings.ToLower(a.Config), strings.ToLower(b.Config)):
		return b.Config + ", not " + a.Config
	case differ(a.Name, b.Name) && a.Name != unnamedBuild && b.Name != unnamedBuild:
		return b.Name + ", not " + a.Name
	case compareTrees && differ(a.Tree, b.Tree) && !sameFile(a.Tree, b.Tree):
		return b.Tree + ", not " + a.Tree
	}
	return ""
}

func sameFile(a, b string) bool {
	first, _ := os.Stat(a) // nil is the same as nothing
	second, _ := os.Stat(b)
	return os.SameFile(first, second)
}

// ctest's own report names neither its tree nor its fixtures. But it is
// written into the tree, where it often still lies.
const testFile = "CTestTestfile.cmake"

// ctestBuild returns the build of a report that ctest wrote, and nil for any other.
func ctestBuild(run *result.Run) *result.Build {
	if builds := run.Origin.Builds; len(builds) == 1 && builds[0].Name != "" {
		return &builds[0]
	}
	return nil
}

// findTree gives ctest's report the tree that it lies in, if any.
func findTree(report Report) {
	dir, err := filepath.Abs(filepath.Dir(report.Path))
	if build := ctestBuild(report.Run); build != nil && build.Tree == "" && err == nil {
		if _, err := os.Stat(filepath.Join(dir, testFile)); err == nil {
			build.Tree = dir
		}
	}
}

// fixturesOf returns what tells, by name, the tests that `ctest --rerun-failed` may have
// added to a report: those that its tree declares as fixtures, and those named like one.
func fixturesOf(report Report) func(name string) bool {
	build := ctestBuild(report.Run)
	if build == nil {
		return func(string) bool { return false }
	}
	declared := declaredFixtures(build.Tree)
	usual := regexp.MustCompile(`(?i)set_?up|clean|tear_?down|fixture|prepare|(^|[^a-z])(up|down|init|start|stop)($|[^a-z])`)
	return func(name string) bool { return declared[name] || usual.MatchString(name) }
}

// declaredFixtures reads the test files as text, since running them may have side effects.
func declaredFixtures(tree string) map[string]bool {
	declaration := regexp.MustCompile(`set_tests_properties\(\s*(?:\[=*\[|")?(.+?)(?:\]=*\]|")?\s+PROPERTIES\s.*FIXTURES_(?:SETUP|CLEANUP)`)
	names := map[string]bool{}
	// A tree that cannot be read declares nothing. The separator leads through a link.
	_ = filepath.WalkDir(filepath.Clean(tree)+string(filepath.Separator), func(dir string, entry fs.DirEntry, err error) error {
		if tree == "" || err != nil {
			return fs.SkipDir
		}
		if !entry.IsDir() {
			return nil
		}
		text, err := os.ReadFile(filepath.Join(dir, testFile))
		if err != nil {
			return fs.SkipDir
		}
		for _, match := range declaration.FindAllSubmatch(text, -1) {
			names[string(match[1])] = true
		}
		return nil
	})
	return names
}
