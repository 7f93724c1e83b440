package node

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"ctestrun/internal/ctest"
	"ctestrun/internal/proc"
	"ctestrun/internal/proc/environ"
	"ctestrun/internal/result"
)

// wrapTests puts each test's wrapper before its command. A program that cannot be started is left bare for
// ctest to report, since the wrapper's complaint would satisfy WILL_FAIL.
func (j *job) wrapTests() {
	for i, rules := range j.Rules {
		test := &j.Job.Tests[i]
		if len(rules.Wrap) == 0 || test.Disabled {
			continue
		}
		wrap := WithValgrindDefaults(rules.Wrap)
		byExit := test.JudgedByExit() && (rules.Command == nil || !rules.Command.ExpectFailure)
		if !byExit && valgrindIn(wrap) >= 0 && strings.Contains(strings.Join(wrap, " "), " --log-") {
			wrap = append(wrap, "--log-fd=2") // nothing else would tell us of a finding
		}
		if rules.Command != nil {
			rules.Command.Wrap = wrap
		} else if program, ok := j.startable(test); ok {
			test.Command = slices.Concat(wrap, []string{program}, test.Command[1:])
		} else if i > 0 {
			j.cutBefore(i) // an earlier test may build it
			return
		}
	}
}

func (j *job) startable(test *ctest.Test) (program string, ok bool) {
	program, ok = test.Executable(j.Job.Options.BuildConfig, environ.List(j.Job.Env).With(j.Job.Site.EnvChanges...))
	if !ok {
		return "", false
	}
	_, err := exec.LookPath(program)
	return program, err == nil && !lacksInterpreter(program)
}

func lacksInterpreter(program string) bool {
	words := proc.Interpreter(program)
	if len(words) == 0 || !filepath.IsAbs(words[0]) {
		return false
	}
	_, err := exec.LookPath(words[0])
	return err != nil
}

// cutBefore hands back the job's tests from a position on.
func (j *job) cutBefore(position int) {
	var rest []int
	for test := position; test < len(j.Job.Tests); test++ {
		rest = append(rest, test)
	}
	j.Job.Tests, j.Rules = j.Job.Tests[:position], j.Rules[:position]
	j.report(Report{Kind: Returned, Tests: rest})
}

// valgrindIn is its place among a wrapper's words, as in `nice valgrind`, or -1.
func valgrindIn(wrap []string) int {
	return slices.IndexFunc(wrap, func(word string) bool { return filepath.Base(word) == "valgrind" && !strings.Contains(word, "=") })
}

// WithValgrindDefaults has valgrind look for leaks and fail on an error. The user's flags come later, and so win.
func WithValgrindDefaults(wrap []string) []string {
	at := valgrindIn(wrap) + 1
	if at == 0 {
		return wrap
	}
	return slices.Concat(wrap[:at], []string{"--memcheck:leak-check=full", "--error-exitcode=99"}, wrap[at:])
}

var valgrindLine = regexp.MustCompile(`==\d+== `)

// heedValgrind fails a test whose finding ctest let pass, as under WILL_FAIL, a pattern or in a child process.
func heedValgrind(wrap []string, finding string, verdict *result.Attempt) {
	if verdict.Status.OK() && valgrindIn(wrap) >= 0 && valgrindLine.MatchString(finding) {
		verdict.Status, verdict.Kind, verdict.Message = result.Failed, "Failed", finding
	}
}
