package cache

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"ctestrun/internal/proc/environ"
)

type digest [sha256.Size]byte

func digestOf(text string) digest { return sha256.Sum256([]byte(text)) }

// setting is what all tests of a suite have in common.
type setting struct {
	Sum, Machine, Options digest
	// Variables holds two bytes of a digest for each: enough to name one that differs, and too few to tell its value.
	Variables map[string][2]byte
}

func newSetting(options string, env environ.List) setting {
	s := setting{Machine: digestOf(machine()), Options: digestOf(options), Variables: map[string][2]byte{}}
	values := map[string]string{}
	for _, pair := range env {
		name, value, _ := strings.Cut(pair, "=")
		sum := digestOf(pair)
		values[name], s.Variables[name] = value, [2]byte(sum[:])
	}
	s.Sum = digestOf(fmt.Sprintf("%x %x %q", s.Machine, s.Options, values))
	return s
}

// difference says how the setting has changed since an earlier one.
func (s setting) difference(then setting) string {
	switch {
	case s.Machine != then.Machine:
		return "it ran on another kind of machine, or as another user"
	case s.Options != then.Options:
		return "it ran with another ctest, or other options"
	}
	for _, name := range slices.Sorted(maps.Keys(s.Variables)) {
		if before, was := then.Variables[name]; !was {
			return "the variable " + name + " is new"
		} else if before != s.Variables[name] {
			return "the variable " + name + " has changed"
		}
	}
	for _, name := range slices.Sorted(maps.Keys(then.Variables)) {
		if _, is := s.Variables[name]; !is {
			return "the variable " + name + " is no longer set"
		}
	}
	return "a variable has changed"
}

// machine stands for what tests learn from /proc, /sys and calls that name no file.
func machine() string {
	pick := func(file, fields string) []string {
		text, _ := os.ReadFile(file) // what cannot be read, no test can read
		lines := regexp.MustCompile(`(?m)^(`+fields+`).*`).FindAllString(string(text), -1)
		return slices.Compact(slices.Sorted(slices.Values(lines)))
	}
	return fmt.Sprint(runtime.GOARCH, runtime.NumCPU(), os.Getpagesize(),
		pick("/proc/cpuinfo", "model name|flags|Features|CPU implementer|CPU part"),
		pick("/proc/sys/kernel/osrelease", ""),
		pick("/proc/self/status", "Umask|Uid|Gid|Groups|CapEff"),
		pick("/proc/self/limits", "Max (stack|data|file) size|Max address space|Max open files|Max locked memory"))
}

// withheld are the variables that differ from one shell or CI job to the next. docs/cache.md lists them too.
const withheld = `_ PWD OLDPWD SHLVL PS1 HOSTNAME COLUMNS LINES LS_COLORS TERM TERM_* COLORTERM WINDOWID TMUX* STY SSH_* GPG_TTY
XDG_SESSION_* DBUS_SESSION_BUS_ADDRESS INVOCATION_ID JOURNAL_STREAM SYSTEMD_EXEC_PID WSL_INTEROP WT_* VSCODE_* KITTY_* KONSOLE_* GNOME_TERMINAL_*
MAKEFLAGS MFLAGS MAKELEVEL MAKE_TERM*
GITHUB_* RUNNER_* ACTIONS_* CI_* GITLAB_* BUILDKITE_* CIRCLE_*
BUILD_ID BUILD_NUMBER BUILD_TAG BUILD_URL BUILD_DISPLAY_NAME RUN_*_URL JOB_* JENKINS_* HUDSON_* EXECUTOR_NUMBER NODE_NAME NODE_LABELS STAGE_NAME
BRANCH_NAME CHANGE_* GIT_COMMIT GIT_PREVIOUS_* GIT_BRANCH`

// withhold drops the listed variables, unless the config, a preset or a step has set them.
func withhold(env environ.List, more, keep []string) environ.List {
	listed := func(patterns []string, name string) bool {
		return slices.ContainsFunc(patterns, func(pattern string) bool {
			matches, _ := path.Match(pattern, name) // one that is malformed matches nothing
			return matches
		})
	}
	usual := strings.Fields(withheld)
	return env.Without(func(name string) bool {
		inherited, set := os.LookupEnv(name)
		return !listed(keep, name) && (listed(more, name) || listed(usual, name)) && set && inherited == env.Get(name)
	})
}
