//go:build unix

package e2e

import (
	"crypto/sha256"
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"ctestrun/internal/testkit"
)

const stamp = "1.2.3-test"

func TestInstallFromArchive(t *testing.T) {
	t.Parallel()
	dist, prefix := t.TempDir(), t.TempDir()
	run(t, testkit.Root(t), "make", "dist", "VERSION="+stamp, "DIST="+dist, "TARGETS="+runtime.GOOS+"/"+runtime.GOARCH)

	archive := fmt.Sprintf("ctestrun-%s-%s-%s.tar.gz", stamp, runtime.GOOS, runtime.GOARCH)
	want := fmt.Sprintf("%x  %s\n", sha256.Sum256([]byte(read(t, dist, archive))), archive)
	if got := read(t, dist, "SHA256SUMS"); got != want {
		t.Errorf("SHA256SUMS holds %q, want %q", got, want)
	}
	run(t, dist, "tar", "-xzf", archive, "--strip-components=1", "-C", prefix)
	checkInstallation(t, prefix)
}

// The clone holds what was last committed, so this also finds a file that was never added.
func TestInstallFromGitURL(t *testing.T) {
	t.Parallel()
	root, clone, prefix := testkit.Root(t), t.TempDir(), filepath.Join(t.TempDir(), "my tools")
	if _, err := os.Stat(filepath.Join(root, ".git")); err != nil {
		testkit.Missing(t, "a git checkout")
	}
	run(t, clone, "git", "clone", "--quiet", "file://"+root, ".")
	run(t, clone, "make", "install", "VERSION="+stamp, "PREFIX="+prefix)
	if err := os.RemoveAll(clone); err != nil {
		t.Fatal(err)
	}
	checkInstallation(t, prefix)
}

func checkInstallation(t *testing.T, prefix string) {
	t.Helper()
	binary := filepath.Join(prefix, "bin", "ctestrun")
	if got := run(t, prefix, binary, "version"); !strings.Contains(got, stamp) {
		t.Errorf("the version is %q, want %s", got, stamp)
	}
	if runtime.GOOS == "linux" {
		checkStatic(t, binary)
	}
	for file, want := range map[string]string{
		"share/man/man1/ctestrun.1":                     "deadline",
		"share/man/man1/ctestrun-merge.1":               stamp,
		"share/bash-completion/completions/ctestrun":    "__start_ctestrun",
		"share/zsh/site-functions/_ctestrun":            "#compdef ctestrun",
		"share/fish/vendor_completions.d/ctestrun.fish": "complete -c ctestrun",
		"share/doc/ctestrun/docs/install.md":            "make install",
	} {
		if !strings.Contains(read(t, prefix, file), want) {
			t.Errorf("%s lacks %q", file, want)
		}
	}

	tree := testkit.Tree(t, "test steady\ntest shaky: test -e ran || ! touch ran\n")
	run(t, t.TempDir(), binary, "--ctest", testkit.Ctests(t)[0].Path, "--test-dir", tree,
		"-j", "2", "--deadline", "5m", "--output-junit", "report.xml")
	if report := read(t, tree, "report.xml"); !strings.Contains(report, `tests="2"`) || !strings.Contains(report, "<flakyFailure") {
		t.Errorf("want two tests, one of them flaky, in:\n%s", report)
	}
}

func checkStatic(t *testing.T, binary string) {
	t.Helper()
	file, err := elf.Open(binary)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if libraries, err := file.ImportedLibraries(); err != nil || len(libraries) > 0 {
		t.Errorf("the binary needs %q (%v)", libraries, err)
	}
}

// run leaves out GitHub's variables, or ctestrun would add this test's runs to the job's summary.
func run(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	cmd := exec.Command(testkit.Need(t, program), args...)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), "GITHUB_ACTIONS=", "GITHUB_STEP_SUMMARY=")
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
	return string(out)
}

func read(t *testing.T, dir, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(dir, name))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}
