// Package testkit gives tests the real things that they run against: the built
// binary, the installed ctests, other tools, and small build trees.
package testkit

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"testing"

	"github.com/gofrs/flock"
)

// Root is the top directory of the checkout.
func Root(t testing.TB) string {
	t.Helper()
	root, err := findRoot()
	if err != nil {
		t.Fatal(err)
	}
	return root
}

// findRoot goes by the place of this file, since a test may change directory.
func findRoot() (string, error) {
	_, file, _, ok := runtime.Caller(0)
	if !ok || !filepath.IsAbs(file) {
		return "", errors.New("cannot find the checkout: run the tests without -trimpath")
	}
	return filepath.Join(filepath.Dir(file), "..", ".."), nil
}

// Binary is the path of ctestrun, built from this checkout once for each test process.
func Binary(t testing.TB) string {
	t.Helper()
	path, err := built()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

var built = sync.OnceValues(func() (string, error) {
	root, err := findRoot()
	if err != nil {
		return "", err
	}
	if err := dependOnSources(root); err != nil {
		return "", err
	}
	// All test processes share one place, so only the first of them pays for the link.
	dir := filepath.Join(root, ".tools", "testbin")
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	lock := flock.New(dir + ".lock")
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()

	path := filepath.Join(dir, "ctestrun")
	if runtime.GOOS == "windows" {
		path += ".exe"
	}
	build := exec.Command("go", "build", "-buildvcs=false", "-o", path, "./cmd/ctestrun")
	build.Dir = root
	if out, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building ctestrun: %w\n%s", err, out)
	}
	return path, nil
})

// dependOnSources opens each source directory. go test notes that, and so does
// not answer from its cache after a change that only the binary would show.
func dependOnSources(root string) error {
	visit := func(_ string, _ fs.DirEntry, err error) error { return err }
	return errors.Join(
		filepath.WalkDir(filepath.Join(root, "cmd"), visit),
		filepath.WalkDir(filepath.Join(root, "internal"), visit),
	)
}

// Need returns the path of a tool, given by name or by path. Without it the test ends as Missing says.
func Need(t testing.TB, tool string) string {
	t.Helper()
	path, err := exec.LookPath(tool)
	if err != nil {
		Missing(t, tool)
	}
	return path
}

// Missing skips a test for want of something. In CI it fails the test, so that no gap goes unseen.
func Missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf("this test needs %s", what)
	}
	t.Skipf("this test needs %s", what)
}
