package ctest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"ctestrun/internal/proc/environ"
	"ctestrun/internal/result/fault"
)

const testFile = "CTestTestfile.cmake"

// Tree is a build tree. Its CMake code runs once, in Open and List, and no later ctest sees any of it.
type Tree struct {
	Site
	Program Program
	// Options are the user's, with the gaps filled from the tree's own settings.
	Options Options

	// These are known after List.
	Version Version
	Tests   []Test

	configuration     map[string]string
	preTest, postTest []string
	ignored           map[string]bool
}

// HasTests reports whether a folder holds the file from which ctest starts.
func HasTests(dir string) bool { return firstFile(dir, testFile, "DartTestfile.txt") != "" }

func firstFile(dir string, names ...string) string {
	for _, name := range names {
		path := filepath.Join(dir, name)
		if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
			return path
		}
	}
	return ""
}

// Open reads a tree's own settings.
func Open(ctx context.Context, program Program, dir string, options Options) (*Tree, error) {
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		if err == nil {
			err = fmt.Errorf("%s is not a folder", dir)
		}
		return nil, fault.Broken(fmt.Errorf("cannot read the test directory: %w", err),
			"configure and build the project first, and name its build folder with --test-dir")
	}
	t := &Tree{Site: Site{Dir: dir}, Program: program, Options: options}
	if err := t.readConfiguration(); err != nil {
		return nil, err
	}
	return t, t.readCustom(ctx)
}

func (t *Tree) readConfiguration() (err error) {
	var text []byte
	if path := firstFile(t.Dir, "CTestConfiguration.ini", "DartConfiguration.tcl"); path != "" {
		text, err = os.ReadFile(path)
	}
	t.configuration = map[string]string{}
	for line := range strings.Lines(string(text)) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), ":")
		t.configuration[key] = strings.TrimSpace(value)
	}
	for _, setting := range t.Options.Overwrites {
		key, value, _ := strings.Cut(setting, "=")
		t.configuration[key] = value
	}
	for _, key := range []string{"CTestTestCoverageTool", "CTestTestCoverageMergeExecutable"} {
		if value := t.configuration[key]; value != "" {
			t.Coverage = append(t.Coverage, key+"="+value)
		}
	}
	t.Options.TestLoad = cmp.Or(t.Options.TestLoad, int(number(t.configuration["TestLoad"])))
	return err
}

func (t *Tree) defaultTimeout() time.Duration {
	return cmp.Or(t.Options.Timeout, max(0, seconds(t.configuration["TimeOut"]).Truncate(time.Second)))
}

func (t *Tree) readCustom(ctx context.Context) error {
	const (
		pre, post, ignore = "CTEST_CUSTOM_PRE_TEST", "CTEST_CUSTOM_POST_TEST", "CTEST_CUSTOM_TESTS_IGNORE"
		passed, failed    = "CTEST_CUSTOM_MAXIMUM_PASSED_TEST_OUTPUT_SIZE", "CTEST_CUSTOM_MAXIMUM_FAILED_TEST_OUTPUT_SIZE"
		truncation        = "CTEST_CUSTOM_TEST_OUTPUT_TRUNCATION"
	)
	path := firstFile(t.Dir, "CTestCustom.cmake", "CTestCustom.ctest")
	if path == "" {
		return nil
	}
	// Only a script can run in the tree without ctest going on to the test files and the logs there.
	code := `set(CTEST_RUN_CURRENT_SCRIPT OFF)
foreach(ctestrun_name CTEST_CONFIGURATION_TYPE CTEST_SCRIPT_NAME CTEST_SCRIPT_DIRECTORY CMAKE_SCRIPT_MODE_FILE CMAKE_SYSTEM_NAME)
  unset(${ctestrun_name}) # as they would be if it were no script
endforeach()
`
	if t.Options.DebugMode == "" {
		code += "set(ENV{CTEST_INTERACTIVE_DEBUG_MODE} 1)\n"
	}
	code += statement("include", filepath.ToSlash(path))
	said, err := t.read(ctx, true, code, pre, post, ignore, passed, failed, truncation)
	if err != nil {
		return err
	}
	t.preTest, t.postTest, t.ignored = splitList(said.variables[pre]), splitList(said.variables[post]), map[string]bool{}
	for _, name := range splitList(said.variables[ignore]) {
		t.ignored[name] = true
	}
	for name, size := range map[string]**int{passed: &t.Options.PassedOutputSize, failed: &t.Options.FailedOutputSize} {
		if bytes, err := strconv.Atoi(said.variables[name]); err == nil && *size == nil {
			*size = &bytes
		}
	}
	t.Options.Truncation = cmp.Or(t.Options.Truncation, said.variables[truncation])
	return nil
}

// List reads every test of the tree, once.
func (t *Tree) List(ctx context.Context) error {
	if t.Tests != nil {
		return nil
	}
	const resourceSpec = "CTEST_RESOURCE_SPEC_FILE"
	said, err := t.read(ctx, false, statement("_subdirs", filepath.ToSlash(t.Dir)), resourceSpec)
	if err == nil {
		t.Version, err = t.Program.supported(said.variables["CMAKE_VERSION"])
	}
	if err != nil {
		return err
	}
	if len(t.Options.TestArgs) > 0 && !t.Version.AtLeast(4, 4) {
		return fault.Usage(fmt.Errorf("arguments for the tests need ctest 4.4, and this is %s", t.Version), "")
	}
	if spec := said.variables[resourceSpec]; spec != "" && t.Options.ResourceSpecFile == "" {
		t.Options.ResourceSpecFile = t.resolve(spec)
	}
	t.Instrumented = t.Version.AtLeast(4, 3) && isInstrumented(t.Dir, t.Program.Env)
	if t.Instrumented {
		t.Instrumented = os.MkdirAll(filepath.Join(t.Dir, ".cmake"), 0o777) == nil
	}
	return t.define(said.calls)
}

// Env is the environment from which the tests start.
func (t *Tree) Env() environ.List { return environ.List(t.Program.Env).With(t.EnvChanges...) }

func (t *Tree) resolve(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(t.Dir, path)
}

// Jobserver is the address of the make jobserver that this ctest would join, if any.
func (t *Tree) Jobserver() (address string) {
	for flag := range strings.FieldsSeq(t.Env().Get("MAKEFLAGS")) {
		if name, value, _ := strings.Cut(flag, "="); t.Version.AtLeast(3, 29) && (name == "--jobserver-auth" || name == "--jobserver-fds") {
			address = value
		}
	}
	return address
}
