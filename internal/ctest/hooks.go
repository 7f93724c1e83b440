package ctest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
)

// Begin does what ctest does before it reads the test files, and returns what the pre-test commands printed.
func (t *Tree) Begin(ctx context.Context) (string, error) {
	if HasTests(t.Dir) {
		_ = os.MkdirAll(temporary(t.Dir), 0o777) // some tests write there, but the tree may be read-only
	}
	return t.runCommands(ctx, "CTEST_CUSTOM_PRE_TEST", t.preTest)
}

// HasPreTest reports whether Begin runs commands of the project's.
func (t *Tree) HasPreTest() bool { return len(t.preTest) > 0 }

// HasPostTest reports whether End runs commands of the project's.
func (t *Tree) HasPostTest() bool { return len(t.postTest) > 0 }

// End does what ctest does after the tests, and returns what the post-test commands printed.
func (t *Tree) End(ctx context.Context) (string, error) {
	printed, err := t.runCommands(ctx, "CTEST_CUSTOM_POST_TEST", t.postTest)
	return printed, cmp.Or(err, t.fireHooks(ctx))
}

func (t *Tree) runCommands(ctx context.Context, variable string, commands []string) (string, error) {
	var printed strings.Builder
	for _, command := range commands {
		out, err := output{}, errors.New("it is empty")
		if argv := splitCommand(command); len(argv) > 0 {
			out, err = t.Program.call(ctx, t.Dir, t.Env(), argv...)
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
