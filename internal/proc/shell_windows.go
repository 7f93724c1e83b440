package proc

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Shell returns the argv that runs a line in the system's shell.
func Shell(line string) []string {
	return []string{cmp.Or(os.Getenv("ComSpec"), "cmd.exe"), "/d", "/s", "/c", line}
}

// commandLine spells a command for cmd.exe, which has its own rules for quotes
// and also reads the arguments of a batch file. It is empty for other programs.
func commandLine(path string, argv []string) (string, error) {
	last := len(argv) - 1
	if slices.Equal(argv, Shell(argv[last])) {
		// With /s the outer quotes are dropped and the rest is taken as it stands.
		return `"` + path + `" ` + strings.Join(argv[1:last], " ") + ` "` + argv[last] + `"`, nil
	}
	if ext := strings.ToLower(filepath.Ext(path)); ext != ".bat" && ext != ".cmd" {
		return "", nil
	}
	line := `"` + path + `"`
	for _, arg := range argv[1:] {
		if strings.ContainsAny(arg, "\"%\r\n") {
			return "", fmt.Errorf("%s: a batch file cannot safely be given the argument %q", path, arg)
		}
		if arg == "" || strings.ContainsAny(arg, " \t&|<>()^,;=") {
			arg = `"` + arg + `"`
		}
		line += " " + arg
	}
	return line, nil
}
