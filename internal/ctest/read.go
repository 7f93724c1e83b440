package ctest

import (
	"context"
	_ "embed"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"ctestrun/internal/proc/environ"
	"ctestrun/internal/result/fault"
)

//go:embed read.cmake
var readScript string

// The marks that read.cmake writes, which no text holds.
const (
	recordMark, fieldMark = "\x1e\x1c", "\x1f\x1c"
	groupMark, matchMark  = "\x1d", "\x1c"
)

// EnvironCommand is the hidden subcommand that calls PrintEnviron. CMake cannot list its own environment.
const EnvironCommand = "__environ"

// PrintEnviron writes this process's variables with a NUL after each, and then a mark that shows them whole.
func PrintEnviron(w io.Writer) error {
	_, err := io.WriteString(w, strings.Join(append(os.Environ(), recordMark), "\x00"))
	return err
}

// reading is what came of running a project's CMake code.
type reading struct {
	calls     [][]string // each is a command and its arguments
	variables map[string]string
}

// read has ctest run the project's code, and takes over the changes that it makes to the environment.
// With asScript it runs in the tree itself. Otherwise it is a test file, and must go there by subdirs.
func (t *Tree) read(ctx context.Context, asScript bool, code string, variables ...string) (reading, error) {
	dir, err := t.Program.privateDir()
	if err != nil {
		return reading{}, err
	}
	defer os.RemoveAll(dir)
	marks := strings.NewReplacer("%R", recordMark, "%F", fieldMark, "%G", groupMark, "%E", matchMark)
	path := filepath.Join(dir, testFile)
	err = os.WriteFile(path, []byte(statement("set", "ctestrun_dir", filepath.ToSlash(dir))+statement("set", "ctestrun_self", t.Program.Self)+
		marks.Replace(readScript)+t.restoreEnv(t.Program.Env)+code+statement("ctestrun_finish", variables...)), 0o600)
	if err != nil {
		return reading{}, err
	}
	cwd, args := dir, []string{"-N", "--no-tests=ignore"}
	if asScript && strings.Contains(path, ",") {
		return reading{}, fault.Broken(fmt.Errorf("ctest cannot run a script in %s, which has a comma", dir), "set TMPDIR to another folder")
	} else if asScript {
		cwd, args = t.Dir, []string{"-S", path}
	}
	said, err := t.Program.ctest(ctx, cwd, privateEnv(t.Program.Env, dir), append(args, t.Options.commonArgs()...)...)
	calls, unwritten := os.ReadFile(filepath.Join(dir, "calls"))
	if err == nil && unwritten != nil {
		err = fmt.Errorf("it did not read the tree\n%s", said.tail())
	}
	if err != nil {
		return reading{}, t.Program.explain(ctx, t.Dir, err)
	}
	env, _ := os.ReadFile(filepath.Join(dir, "environment")) // a missing one is not whole either
	records, whole := strings.CutSuffix(string(calls), recordMark)
	pairs, wholeToo := strings.CutSuffix(string(env), recordMark)
	if !whole || !wholeToo {
		return reading{}, fault.Broken(fmt.Errorf("ctest could not write what it read to %s", dir), "is that disk full?")
	}
	t.EnvChanges = environ.List(t.Program.Env).ChangesTo(strings.FieldsFunc(pairs, func(r rune) bool { return r == 0 }))
	return parseReading(records)
}

func parseReading(records string) (reading, error) {
	r := reading{variables: map[string]string{}}
	for record := range strings.SplitSeq(strings.TrimPrefix(records, recordMark), recordMark) {
		fields := strings.Split(record, fieldMark)
		count, err := strconv.Atoi(fields[min(1, len(fields)-1)])
		if err != nil || count > len(fields)-2 {
			return r, fmt.Errorf("a test's definition holds control characters that cannot be read: %.80q", record)
		}
		fields[1] = fields[0]
		call := fields[1 : 2+count]
		if call[0] == "ctestrun_note" {
			call = call[1:]
		}
		if call[0] == "variable" {
			r.variables[call[1]] = call[2]
		} else {
			r.calls = append(r.calls, call)
		}
	}
	return r, nil
}
