package testkit

import (
	"fmt"
	"hash/crc32"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/gofrs/flock"
)

// Cases builds testdata/batch for a framework, GTest, Catch2 or doctest, and returns the build tree.
// A prefix names an installation other than the system's. Compiling is slow, so all tests share the tree.
func Cases(t testing.TB, framework, prefix string) string {
	t.Helper()
	cmake, source := Need(t, "cmake"), filepath.Join(Root(t), "testdata", "batch")
	Need(t, "c++")
	dir, options := filepath.Join(Root(t), ".tools", "cases", framework), []string{"-DFRAMEWORK=" + framework}
	if prefix != "" { // a conda package needs the C++ library beside it
		lib := filepath.Join(prefix, "lib")
		options = append(options, "-DCMAKE_PREFIX_PATH="+prefix, "-DCMAKE_EXE_LINKER_FLAGS=-L"+lib+" -Wl,-rpath,"+lib)
		dir += fmt.Sprintf("-%x", crc32.ChecksumIEEE([]byte(prefix)))
	}
	// Reading the sources tells go test's cache of them.
	if _, err := os.ReadDir(source); err != nil {
		t.Fatal(err)
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		t.Fatal(err)
	}
	lock := flock.New(dir + ".lock")
	if err := lock.Lock(); err != nil {
		t.Fatal(err)
	}
	defer lock.Close()
	// Configuring again would rewrite the list of tests while another test reads it.
	if _, err := os.Stat(filepath.Join(dir, "CTestTestfile.cmake")); err != nil {
		if out, err := exec.Command(cmake, append(options, "-S", source, "-B", dir)...).CombinedOutput(); err != nil {
			Missing(t, framework+":\n"+string(out))
		}
	}
	if out, err := exec.Command(cmake, "--build", dir).CombinedOutput(); err != nil {
		t.Fatalf("building %s: %v\n%s", dir, err, out)
	}
	return dir
}
