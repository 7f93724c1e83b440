package config

import (
	"fmt"
	"slices"
	"strings"

	"ctestrun/internal/result/fault"
)

// Normalize rewrites a command line from ctest's spellings to those that pflag
// reads. Words, and long flags that it does not know, pass through. What
// follows `--` must be flags of run, and what follows a second `--` is for the tests.
func Normalize(args []string) ([]string, error) {
	n := normalizer{rest: args, out: make([]string, 0, len(args))}
	for len(n.rest) > 0 {
		if err := n.step(); err != nil {
			return nil, err
		}
	}
	return n.out, nil
}

type normalizer struct {
	rest, out   []string
	afterDashes bool
}

const testArgsHint = "arguments for the tests go after a second `--`: ctestrun -- -- ARGS"

func (n *normalizer) take() string {
	arg := n.rest[0]
	n.rest = n.rest[1:]
	return arg
}

func (n *normalizer) emit(name, value string) { n.out = append(n.out, "--"+name+"="+value) }

// step consumes one argument, and its value if it has one.
func (n *normalizer) step() error {
	arg := n.take()
	if arg == "--" {
		for n.afterDashes && len(n.rest) > 0 {
			n.emit("test-arg", n.take())
		}
		n.afterDashes = true
		return nil
	}
	spelling, value, joined := splitFlag(arg)
	if s := allSettings().spelled(spelling); s != nil {
		if !joined {
			return n.flag(s, spelling)
		}
		n.emit(s.name, meaning(spelling, value))
		return nil
	}
	if hint := refusal(spelling); hint != "" {
		return fault.Usage(fmt.Errorf("ctest's %s cannot be honoured", spelling), hint)
	}
	switch {
	case slices.Contains([]string{"-h", "-H", "-help", "-usage", "--help"}, arg):
		n.out = append(n.out, "--help")
	case n.afterDashes && !strings.HasPrefix(arg, "-"):
		return fault.Usage(fmt.Errorf("%q after `--` is no flag of ctest", arg), testArgsHint)
	case n.afterDashes:
		return unknownFlag(spelling, allSpellings(), testArgsHint)
	case strings.HasPrefix(arg, "-") && !strings.HasPrefix(arg, "--"):
		// pflag would read -LEslow as -L Eslow.
		return unknownFlag(spelling, allSpellings(), helpHint)
	default:
		n.out = append(n.out, arg)
	}
	return nil
}

// flag handles a flag whose value, if any, is the next argument.
func (n *normalizer) flag(s *setting, spelling string) error {
	switch {
	case s.takesNext != nil && len(n.rest) > 0 && s.takesNext(n.rest[0]):
		if value := n.take(); s.isSwitch() {
			n.emit(s.name, "true") // ctest's -U wants a value and ignores it
		} else {
			n.emit(s.name, value)
		}
	case s.isSwitch() || s.bare != "":
		n.out = append(n.out, "--"+s.name)
	case len(n.rest) > 0 && (s.has(verbatim) || !isFlag(n.rest[0])):
		n.out = append(n.out, "--"+s.name, meaning(spelling, n.take()))
	case s.name == "json":
		// For list it is a switch. For run, Load refuses a flag as its value.
		n.out = append(n.out, "--"+s.name)
	default:
		// An unset shell variable, as in `-E $SKIP -j8`, must not swallow the next flag.
		return fault.Usage(fmt.Errorf("%s needs a value", spelling), "write "+spelling+" "+s.arg)
	}
	return nil
}

func isFlag(arg string) bool {
	spelling, _, _ := splitFlag(arg)
	return arg == "--" || allSettings().spelled(spelling) != nil || refusal(spelling) != ""
}

func allSpellings() (all []string) {
	for _, s := range allSettings() {
		all = append(all, s.spellings()...)
	}
	return all
}

// splitFlag parts -R=x, --flag=x, -j8 and -DX=1 into the flag and its value.
func splitFlag(arg string) (spelling, value string, joined bool) {
	if len(arg) > 2 && (arg[:2] == "-D" || arg[:2] == "-j" && isDigits(arg[2:])) {
		return arg[:2], arg[2:], true
	}
	return strings.Cut(arg, "=")
}

// meaning gives the value of a spelling in the terms of its setting.
func meaning(spelling, value string) string {
	if spelling == "--repeat-until-fail" {
		return "until-fail:" + value
	}
	return value
}

// refusal says what to do in place of a flag that ctestrun cannot honour, or "" for any other.
func refusal(spelling string) string {
	switch spelling {
	case "-D", "--dashboard", "-M", "--test-model", "-T", "--test-action", "-A", "--add-notes", "--group", "--track",
		"--extra-submit", "--http-header", "--http1.0", "--submit-index", "--tomorrow-tag", "--source-dir",
		"--collect-instrumentation":
		return "it belongs to a CDash dashboard: run ctest itself for that, or drop the flag and read the JUnit report"
	case "-S", "--script", "-SP", "--script-new-process", "-SR", "--script-run":
		return "run the script with ctest itself"
	case "--build-and-test", "--build-target", "--build-nocmake", "--build-run-dir", "--build-two-config",
		"--build-exe-dir", "--build-generator", "--build-generator-platform", "--build-generator-toolset",
		"--build-project", "--build-makeprogram", "--build-noclean", "--build-config-sample", "--build-options",
		"--test-command":
		return "it belongs to --build-and-test: use --build, or make the build a step in ctestrun.yaml"
	case "--test-timeout":
		return "it belongs to --build-and-test: --timeout limits each test, and --deadline the run"
	case "-F":
		return "a resumed ctest forgets earlier failures: --rerun-failed takes up the failed and the unfinished tests"
	case "--out-of-date":
		return "select the tests with -R, -L or --tests-from-file, or run ctest itself"
	}
	return ""
}
