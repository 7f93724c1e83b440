package testkit

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Tree makes a build tree whose CTestTestfile.cmake is Expand(text), and returns its directory.
func Tree(t testing.TB, text string) string {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "CTestTestfile.cmake"), []byte(Expand(text)), 0o644); err != nil {
		t.Fatal(err)
	}
	return dir
}

// Expand turns each line of the form
//
//	test NAME [PROPERTY=VALUE ...][: SHELL COMMAND]
//
// into CMake, and leaves other lines alone. The command is `true` unless given, and its $0 is NAME.
func Expand(text string) string {
	var cmake strings.Builder
	for line := range strings.Lines(text) {
		spec, ok := strings.CutPrefix(strings.TrimSpace(line), "test ")
		if !ok {
			cmake.WriteString(line)
			continue
		}
		head, command, ok := strings.Cut(spec, ": ")
		if !ok {
			command = "true"
		}
		words := strings.Fields(head)
		name := quote(words[0])
		fmt.Fprintf(&cmake, "add_test(%s /bin/sh -c %s %s)\n", name, quote(command), name)
		for _, property := range words[1:] {
			key, value, _ := strings.Cut(property, "=")
			fmt.Fprintf(&cmake, "set_tests_properties(%s PROPERTIES %s %s)\n", name, key, quote(value))
		}
	}
	return cmake.String()
}

func quote(s string) string { return "[==[" + s + "]==]" }
