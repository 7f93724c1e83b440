package ctest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"ctestrun/internal/environ"
	"ctestrun/internal/fault"
)

// Tree is a build tree, and what ctest says about it. Asking never changes the tree's own Testing folder.
type Tree struct {
	Site
	Program Program
	// Options are the user's, with the gaps filled from the tree's own settings.
	Options Options

	preTest, postTest []string

	// These are known after List.
	Version Version
	Tests   []Test
	// Resources holds, for each type that RESOURCE_GROUPS names, the most slots that one group asks for.
	Resources map[string]int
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
	site, err := readSite(dir)
	if err != nil {
		return nil, err
	}
	tree := &Tree{Site: site, Program: program, Options: options}
	if site.Custom != "" {
		err = tree.readCustom(ctx)
	}
	return tree, err
}

// answer is what one query of ctest yields.
type answer struct {
	output
	dir string
}

// lines reads a file that the query's CMake code wrote.
func (a answer) lines(name string) []string {
	text, _ := os.ReadFile(filepath.Join(a.dir, name)) // a missing file is an unset variable
	return strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' })
}

func (a answer) line(name string) string { return strings.Join(a.lines(name), " ") }

// save is CMake code that writes each variable's elements to a file of its name.
func save(variables ...string) string {
	return fmt.Sprintf(`foreach(ctestrun_name %s)
  foreach(ctestrun_value IN LISTS ${ctestrun_name})
    file(APPEND "${ctestrun_dir}/${ctestrun_name}" "${ctestrun_value}\n")
  endforeach()
endforeach()
`, strings.Join(variables, " "))
}

// query runs ctest on a private directory that holds the given code, and that the code knows as ctestrun_dir.
func (t *Tree) query(ctx context.Context, testfile, custom string, args ...string) (answer, error) {
	dir, err := os.MkdirTemp(t.Program.Scratch, "query")
	if err == nil {
		here := "set(ctestrun_dir " + quotePath(dir) + ")\n"
		if custom != "" {
			custom = here + custom
		}
		err = t.write(dir, here+testfile, custom)
	}
	if err != nil {
		return answer{}, err
	}
	if t.Options.BuildConfig != "" {
		args = append(args, "-C", t.Options.BuildConfig)
	}
	out, err := t.Program.call(ctx, dir, append([]string{t.Program.Path, "--no-tests=ignore"}, args...)...)
	if err != nil {
		err = t.Program.explain(ctx, t.Dir, err)
	}
	return answer{out, dir}, err
}

func (t *Tree) readCustom(ctx context.Context) error {
	const (
		pre, post      = "CTEST_CUSTOM_PRE_TEST", "CTEST_CUSTOM_POST_TEST"
		passed, failed = "CTEST_CUSTOM_MAXIMUM_PASSED_TEST_OUTPUT_SIZE", "CTEST_CUSTOM_MAXIMUM_FAILED_TEST_OUTPUT_SIZE"
		truncation     = "CTEST_CUSTOM_TEST_OUTPUT_TRUNCATION"
	)
	said, err := t.query(ctx, "", save(pre, post, passed, failed, truncation), "-N")
	if err != nil {
		return err
	}
	t.preTest, t.postTest = said.lines(pre), said.lines(post)
	for name, size := range map[string]**int{passed: &t.Options.PassedOutputSize, failed: &t.Options.FailedOutputSize} {
		if bytes, err := strconv.Atoi(said.line(name)); err == nil && *size == nil {
			*size = &bytes
		}
	}
	if t.Options.Truncation == "" {
		t.Options.Truncation = said.line(truncation)
	}
	return nil
}

// PreTest runs the tree's CTEST_CUSTOM_PRE_TEST commands, and returns what they printed.
func (t *Tree) PreTest(ctx context.Context) (string, error) {
	return t.runCommands(ctx, "CTEST_CUSTOM_PRE_TEST", t.preTest)
}

// PostTest runs the tree's CTEST_CUSTOM_POST_TEST commands, and returns what they printed.
func (t *Tree) PostTest(ctx context.Context) (string, error) {
	return t.runCommands(ctx, "CTEST_CUSTOM_POST_TEST", t.postTest)
}

func (t *Tree) runCommands(ctx context.Context, variable string, commands []string) (string, error) {
	var printed strings.Builder
	program := t.Program
	if t.Options.BuildConfig != "" {
		program.Env = append(slices.Clip(program.Env), "CMAKE_CONFIG_TYPE="+t.Options.BuildConfig)
	}
	for _, command := range commands {
		out, err := output{}, errors.New("it is empty")
		if argv := splitCommand(command); len(argv) > 0 {
			out, err = program.call(ctx, t.Dir, argv...)
		}
		if err != nil {
			return printed.String(), fmt.Errorf("the %s command `%s` failed: %w", variable, command, err)
		}
		printed.Write(out.stdout)
		printed.Write(out.stderr)
	}
	return printed.String(), nil
}

// splitCommand cuts a command into words as ctest does, which uses no shell.
func splitCommand(command string) []string {
	bare, escape := `(?:\\.|[^ \t])+`, regexp.MustCompile(`\\(.?)`)
	windowsPath := regexp.MustCompile(`^(["']?[^/]:\\|\\\\)`).MatchString(command)
	if windowsPath {
		bare = `[^ \t]+`
	}
	var words []string
	for _, m := range regexp.MustCompile(`"([^"]*)"?|'([^']*)'?|(`+bare+`)`).FindAllStringSubmatch(command, -1) {
		if !windowsPath {
			m[3] = escape.ReplaceAllString(m[3], "$1")
		}
		words = append(words, m[1]+m[2]+m[3])
	}
	return words
}

// Paced reports whether ctest would start tests by a rule that only it can
// apply, so that a single ctest has to be given them all.
func (t *Tree) Paced() bool {
	jobserver := strings.Contains(environ.List(t.Program.Env).Get("MAKEFLAGS"), "--jobserver-")
	o := t.Options
	return jobserver && t.Version.AtLeast(3, 29) || t.WaitsForLoad() || o.ScheduleRandom || o.Repeat != ""
}

// WaitsForLoad reports whether ctest holds a test back until the load leaves room for its PROCESSORS.
func (t *Tree) WaitsForLoad() bool { return t.Options.TestLoad > 0 || t.number("TestLoad") > 0 }
