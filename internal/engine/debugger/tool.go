// Package debugger takes a test's launch over from ctest, and turns it into the launch of a debugger.
package debugger

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"ctestrun/internal/proc"
	"ctestrun/internal/proc/environ"
	"ctestrun/internal/result/fault"
	"ctestrun/internal/result/phrase"
)

// Tool is the command to which a test's own is appended.
type Tool []string

// Find returns the named tool, or with no words the debugger that is installed.
func Find(words []string) (Tool, error) {
	if runtime.GOOS == "windows" {
		return nil, fault.Usage(errors.New("debug does not work on Windows"), "`ctestrun -N -V -R TEST` shows the test's command, folder and variables")
	}
	if len(words) > 0 {
		path, err := proc.LookPath(words[0], "", nil)
		if err != nil {
			return nil, fault.Usage(fmt.Errorf("--wrap: %w", err), "")
		}
		return append(Tool{path}, words[1:]...), nil
	}
	usual := []string{"gdb", "lldb"}
	if runtime.GOOS == "darwin" {
		slices.Reverse(usual)
	}
	for _, name := range usual {
		if path, err := proc.LookPath(name, "", nil); err == nil {
			return Tool{path}, nil
		}
	}
	return nil, fault.Broken(errors.New("neither gdb nor lldb is on PATH"), "install one, or name another tool with --wrap")
}

// dialect is how to talk to a debugger that can give its program another environment than its own.
type dialect struct {
	// names matches its relatives too, such as cuda-gdb and lldb-18.
	names *regexp.Regexp
	// lastOption is the one after which the program comes.
	lastOption string
	// source returns the options that run a file of commands.
	source func(path string) []string
	// setEnv returns the commands that unset variables and set others.
	setEnv func(unset, set []string) string
}

func dialects() []dialect {
	return []dialect{{
		names: regexp.MustCompile(`^(.*-|roc|c)?gdb(-.*)?$`), lastOption: "--args",
		source: func(path string) []string { return []string{"-ix", path} },
		// `set environment` would also reach the shell through which gdb starts the program.
		setEnv: func(unset, set []string) string {
			return "set exec-wrapper /usr/bin/env" + quoteEach(" -u ", unset) + quoteEach(" ", set) + "\n"
		},
	}, {
		names: regexp.MustCompile(`^(.*-)?lldb(-[0-9.]+)?$`), lastOption: "--",
		source: func(path string) []string {
			return []string{"-O", "command source -s true " + phrase.ShellWord(path)}
		},
		setEnv: func(unset, set []string) string {
			return quoteEach("\nsettings append target.unset-env-vars ", unset) + quoteEach("\nsettings append target.env-vars ", set) + "\n"
		},
	}}
}

func quoteEach(before string, words []string) string {
	var text strings.Builder
	for _, word := range words {
		text.WriteString(before + "'" + word + "'")
	}
	return text.String()
}

// Around returns the process that runs a launch under the tool, and may leave files in the private folder for it.
// gdb and lldb keep our environment, since the test's libraries or Python could break them. Another tool gets the test's.
func (t Tool) Around(launch Launch, private string) (spec proc.Spec, err error) {
	known := dialects()
	at := slices.IndexFunc(known, func(d dialect) bool { return d.names.MatchString(filepath.Base(t[0])) })
	if at < 0 {
		return proc.Spec{Argv: slices.Concat(t, launch.Argv), Dir: launch.Dir, Env: launch.Env}, nil
	}
	d, options := known[at], slices.Clone(t[1:])
	if !slices.Contains(options, d.lastOption) {
		options = append(options, d.lastOption)
	}
	argv, err := launch.binary(private)
	if err != nil {
		return spec, err
	}
	own, unset, set := divide(os.Environ(), launch.Env)
	commands := filepath.Join(private, "environment")
	spec = proc.Spec{Argv: slices.Concat(t[:1], d.source(commands), options, argv), Dir: launch.Dir, Env: own}
	return spec, os.WriteFile(commands, []byte(d.setEnv(unset, set)), 0o600)
}

// divide returns the debugger's environment, and the changes that make the test's of it.
func divide(ours, wanted environ.List) (own environ.List, unset, set []string) {
	// A debugger or its shell sets these on the way.
	changes := []string{"LINES", "COLUMNS", "SHLVL", "PWD", "OLDPWD", "_", "PATH"}
	changes = append(changes, ours.ChangesTo(wanted)...)
	for i, change := range changes {
		changes[i], _, _ = strings.Cut(change, "=")
	}
	own = ours
	for _, name := range slices.Compact(slices.Sorted(slices.Values(changes))) {
		change, list := name, &unset
		if value, isSet := wanted.Lookup(name); isSet {
			change, list = name+"="+value, &set
		}
		// What a command cannot spell, the program inherits from the debugger.
		if strings.ContainsAny(change, "\r\n'`\\!") || strings.TrimSpace(change) != change || strings.Contains(change, "= ") {
			own = own.With(change)
		} else {
			*list = append(*list, change)
		}
	}
	return own, unset, set
}

// binary is the launch's command in a form that a debugger can load: a script is an argument of its interpreter.
func (l Launch) binary(private string) ([]string, error) {
	program, err := proc.LookPath(l.Argv[0], l.Dir, l.Env)
	if err != nil {
		return nil, err
	}
	argv := slices.Concat(proc.Interpreter(program), []string{program}, l.Argv[1:])
	if !strings.Contains(argv[0], "=") {
		return argv, nil
	}
	// env would take this path for a variable.
	link := filepath.Join(private, strings.ReplaceAll(filepath.Base(argv[0]), "=", "_"))
	return append([]string{link}, argv[1:]...), os.Symlink(argv[0], link)
}
