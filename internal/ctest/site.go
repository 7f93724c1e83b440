package ctest

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"ctestrun/internal/proc/environ"
)

// Site is what each of our ctests has to know of the tree that it stands in for.
type Site struct {
	Dir string
	// EnvChanges are those that the project's CMake code made, as environ spells them.
	EnvChanges []string
	// Coverage holds the settings, as KEY=VALUE, under which ctest collects each test's coverage.
	Coverage []string
	// Instrumented says that the project or the user has asked CMake to time each test.
	Instrumented bool
}

// configVariable names the folder of the user's own instrumentation queries.
const configVariable = "CMAKE_CONFIG_DIR"

// privateEnv is the environment in which one of our ctests starts. It hides the user's hooks, which are due once in a run,
// and the variables that would have ctest print a test's output a second time, where it could pass for a result.
func privateEnv(env environ.List, dir string) []string {
	return env.With("CTEST_OUTPUT_ON_FAILURE", "CTEST_PROGRESS_OUTPUT", configVariable+"="+dir)
}

// restoreEnv is CMake that gives the tests their environment. A variable such as LD_PRELOAD is not meant for ctest itself.
func (s *Site) restoreEnv(env environ.List, first ...string) (code string) {
	for _, change := range slices.Concat(first, []string{asInherited(env, configVariable)}, s.EnvChanges) {
		name, value, set := strings.Cut(change, "=")
		name = "ENV{" + name + "}"
		if !set {
			code += statement("unset", name)
			continue
		}
		if value == "" {
			code += statement("set", name, "CMake empties only what is set")
		}
		code += statement("set", name, value)
	}
	return code
}

func isInstrumented(dir string, env environ.List) bool {
	system, _ := os.UserConfigDir() // without a home the user has no queries
	user := cmp.Or(env.Get(configVariable), filepath.Join(cmp.Or(env.Get("LOCALAPPDATA"), system), "cmake"))
	return firstFile(dir, ".cmake/instrumentation/v1/query") != "" || firstFile(user, "instrumentation/v1/query") != ""
}

// linkInstrumentation is CMake that sends the timings of the tests in dir to the tree.
// ctest looks for its hooks before it reads this, and for what to measure after.
func (s *Site) linkInstrumentation(dir string) string {
	if !s.Instrumented {
		return ""
	}
	return statement("file", "CREATE_LINK", filepath.ToSlash(s.Dir)+"/.cmake", filepath.ToSlash(dir)+"/.cmake", "RESULT", "ignored", "SYMBOLIC")
}

// fireHooks has a ctest without tests call the postCTest hooks of the project and the user.
func (t *Tree) fireHooks(ctx context.Context) error {
	if !t.Instrumented {
		return nil
	}
	dir, err := t.Program.privateDir()
	if err == nil {
		err = os.Symlink(filepath.Join(t.Dir, ".cmake"), filepath.Join(dir, ".cmake"))
	}
	if err == nil {
		_, err = t.Program.ctest(ctx, dir, t.Program.Env, "--no-tests=ignore")
	}
	return err
}
