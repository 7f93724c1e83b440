//go:build unix

package build

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"ctestrun/internal/testkit"
)

func TestInputsLeaveOutWhatIsGenerated(t *testing.T) {
	source, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	at := func(name string) string { return filepath.Join(source, name) }
	for name, text := range map[string]string{"main.c": "", "config.h.in": "", "CMakeLists.txt": `cmake_minimum_required(VERSION 3.21)
project(p C)
configure_file(config.h.in config.h)
add_custom_command(OUTPUT made.c COMMAND false)
add_executable(a main.c made.c)
target_include_directories(a PRIVATE include ${CMAKE_BINARY_DIR})`} {
		if err := os.WriteFile(at(name), []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	check := func(want Inputs) {
		t.Helper()
		if out, err := exec.Command(testkit.Need(t, "cmake"), "-S", source, "-B", at("b")).CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		got, err := InputsOf(at("b/CMakeFiles"))
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%v\n%s", err, diff)
		}
	}
	check(Inputs{Source: source, Root: at("b")})
	if err := (&Tree{Root: at("b")}).ask(); err != nil {
		t.Fatal(err)
	}
	check(Inputs{Source: source, Root: at("b"), Files: []string{at("CMakeLists.txt"), at("config.h.in"), at("main.c")}, Folders: []string{at("include")}})
}
