//go:build unix

package e2e

import (
	"bytes"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"ctestrun/internal/testkit"
)

var transcript = flag.Bool("transcript", false, "with -v, show every command and its output for scripts that pass too")

const (
	// scriptLimit ends a script that hangs. It is shorter than the sleep in bin/hang.
	scriptLimit = 3 * time.Minute

	// A line that says only "padding" stands for nothing, and in one more run of
	// its script for so many plain tests that those of the script share their ctests.
	paddingLine   = "\npadding\n"
	paddingTests  = 210
	paddingPrefix = "zz-padding-"

	// A script with this line runs once for each MPI.
	eachMPILine = "\nmpi $MPI\n"
	// One with this line runs once for each of CMake's generators that --build knows.
	eachGeneratorLine = "\nenv CMAKE_GENERATOR=$GENERATOR\n"
)

// dependsOnVersion reports whether an area runs on every ctest, and not on the first alone.
func dependsOnVersion(area string) bool {
	return slices.Contains([]string{
		"cache", "batch", "build", "deadline", "dropin", "gpus", "junit", "listing", "processes", "reading", "retry", "rules", "schedule", "select", "split", "verdicts",
	}, area)
}

func TestScript(t *testing.T) {
	t.Parallel()
	root, binary, ctests := testkit.Root(t), testkit.Binary(t), testkit.Ctests(t)
	files, err := filepath.Glob(filepath.Join(root, "testdata", "script", "*", "*.txtar"))
	if err != nil || len(files) == 0 {
		t.Fatalf("found no scripts: %v", err)
	}
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		area := filepath.Base(filepath.Dir(file))
		for i, ctest := range ctests {
			if i > 0 && !dependsOnVersion(area) {
				break
			}
			s := session{root: root, binary: binary, file: file, ctest: ctest}
			name := area + "/" + strings.TrimSuffix(filepath.Base(file), ".txtar") + "/" + ctest.String()
			if bytes.Contains(text, []byte(eachMPILine)) {
				for _, s.mpi = range []string{"openmpi", "mpich", "openmpi5", "mpich5"} {
					t.Run(name+"-"+s.mpi, s.run)
				}
				continue
			}
			if bytes.Contains(text, []byte(eachGeneratorLine)) {
				for _, s.generator = range []string{"Ninja", "Ninja Multi-Config", "Unix Makefiles"} {
					t.Run(name+"-"+s.generator, s.run)
				}
				continue
			}
			t.Run(name, s.run)
			if (i == len(ctests)-1 || !dependsOnVersion(area)) && bytes.Contains(text, []byte(paddingLine)) {
				s.padded = true
				t.Run(name+"-padded", s.run)
			}
		}
	}
}

// session is one run of one script.
type session struct {
	root, binary, file string
	ctest              testkit.Ctest
	padded             bool
	mpi, generator     string
}

func (s session) run(t *testing.T) {
	t.Parallel()
	testscript.RunT(inline{t}, testscript.Params{
		Files:              []string{s.file},
		Setup:              s.setup,
		Condition:          s.condition,
		Cmds:               commands(t),
		Deadline:           time.Now().Add(scriptLimit),
		RequireUniqueNames: true,
	})
}

// setup adds to an environment that testscript starts empty, so no CI or CTEST variable gets in.
func (s session) setup(env *testscript.Env) error {
	env.Setenv("ROOT", s.root)
	env.Setenv("MPI", s.mpi)
	env.Setenv("GENERATOR", s.generator)
	env.Setenv("GOTRACEBACK", "single")
	env.Setenv("HOME", filepath.Join(env.WorkDir, ".home"))
	env.Setenv("PATH", strings.Join([]string{
		filepath.Dir(s.binary),
		filepath.Join(s.root, "e2e", "bin"),
		filepath.Join(s.root, "scripts"),
		filepath.Dir(s.ctest.Path),
		env.Getenv("PATH"),
	}, ":"))
	if err := os.Mkdir(env.Getenv("HOME"), 0o755); err != nil {
		return err
	}
	return filepath.WalkDir(env.WorkDir, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".cmake" {
			return err
		}
		text, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		return os.WriteFile(path, []byte(s.expand(string(text))), 0o644)
	})
}

func (s session) expand(text string) string {
	replacement := "\n"
	if s.padded {
		replacement += padding()
	}
	return testkit.Expand(strings.Replace("\n"+text, paddingLine, replacement, 1)[1:])
}

func padding() string {
	var tests strings.Builder
	for i := range paddingTests {
		fmt.Fprintf(&tests, "add_test(%s%d true)\n", paddingPrefix, i)
	}
	return tests.String()
}

func (s session) condition(name string) (bool, error) {
	var major, minor int
	if _, err := fmt.Sscanf(name, "ctest:%d.%d", &major, &minor); err == nil {
		return s.ctest.AtLeast(major, minor), nil
	}
	switch name {
	case "padded":
		return s.padded, nil
	case "root":
		return os.Geteuid() == 0, nil
	}
	return false, fmt.Errorf("unknown condition %q", name)
}

// inline runs a script in the current subtest, so that its time limit starts when it does.
type inline struct{ *testing.T }

func (t inline) Run(_ string, script func(testscript.T)) { script(t) }
func (inline) Parallel()                                 {}
func (inline) Verbose() bool                             { return *transcript }

func (t inline) Log(args ...any) {
	if t.Failed() || *transcript {
		t.T.Log(args...)
	}
}
