package testkit

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Ctest is one installed ctest.
type Ctest struct {
	Path         string
	Major, Minor int
}

// String is the version, such as 3.25.
func (c Ctest) String() string { return fmt.Sprintf("%d.%d", c.Major, c.Minor) }

// AtLeast reports whether this ctest is of the given version or later.
func (c Ctest) AtLeast(major, minor int) bool {
	return c.Major > major || c.Major == major && c.Minor >= minor
}

// Ctests returns the ctests under test, at least one: those in the path list
// CTESTRUN_TEST_CTESTS, or else the one on PATH.
func Ctests(t testing.TB) []Ctest {
	t.Helper()
	paths := filepath.SplitList(os.Getenv("CTESTRUN_TEST_CTESTS"))
	if len(paths) == 0 {
		paths = []string{Need(t, "ctest")}
	}
	ctests := make([]Ctest, len(paths))
	for i, path := range paths {
		c := &ctests[i]
		c.Path = path
		out, err := exec.Command(path, "--version").Output()
		if err == nil {
			_, err = fmt.Sscanf(string(out), "ctest version %d.%d", &c.Major, &c.Minor)
		}
		if err != nil {
			t.Fatalf("%s --version: %v", path, err)
		}
	}
	return ctests
}

// EachCtest runs a subtest for each of the ctests under test.
func EachCtest(t *testing.T, test func(*testing.T, Ctest)) {
	t.Helper()
	for _, c := range Ctests(t) {
		t.Run(c.String(), func(t *testing.T) { test(t, c) })
	}
}
