//go:build unix

package e2e

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/sys/unix"

	"ctestrun/internal/testkit"
)

type command = func(ts *testscript.TestScript, negated bool, args []string)

// commands returns what one script can call besides testscript's own commands.
func commands(t *testing.T) map[string]command {
	var job background
	var watched rounds
	return map[string]command{
		"need": positive("TOOL...", 1, func(_ *testscript.TestScript, tools []string) {
			for _, tool := range tools {
				testkit.Need(t, tool)
			}
		}),
		"framework": positive("GTest|Catch2|Catch2-3|doctest", 1, func(ts *testscript.TestScript, args []string) {
			name, further := strings.CutSuffix(args[0], "-3")
			var prefix string
			if further {
				if prefix, _, _ = strings.Cut(os.Getenv("CTESTRUN_TEST_CATCH2"), ":"); prefix == "" {
					testkit.Missing(t, "Catch2 3, in CTESTRUN_TEST_CATCH2")
				}
			}
			ts.Setenv("CASES", testkit.Cases(t, name, prefix))
		}),
		"mpi": positive("NAME...", 1, func(ts *testscript.TestScript, names []string) {
			for _, name := range names {
				useMPI(t, ts, name)
			}
		}),
		"agrees":   positive("REPORT CTEST-REPORT", 2, checkAgreement),
		"cmpjson":  positive("FILE FILE", 2, compareJSON),
		"exits":    positive("CODE COMMAND...", 2, exits),
		"await":    positive("FILE [PATTERN]", 1, await),
		"round":    positive("PATTERN...", 1, watched.next),
		"signal":   positive("NAME", 1, job.signal),
		"exited":   positive("CODE", 1, job.exited),
		"gone":     positive("[-soon] PIDFILE...", 1, gone),
		"alive":    positive("PIDFILE...", 1, alive),
		"cases":    positive("REPORT NAME=OUTCOME...", 1, checkCases),
		"counters": positive("REPORT ATTRIBUTE=VALUE...", 2, checkCounters),
		"case":     checkCase,
	}
}

// positive makes a command that cannot be negated and takes at least so many arguments.
func positive(usage string, least int, run func(*testscript.TestScript, []string)) command {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		if negated || len(args) < least {
			ts.Fatalf("this command takes %s, and no !", usage)
		}
		run(ts, args)
	}
}

func exits(ts *testscript.TestScript, args []string) {
	err := ts.Exec(args[1], args[2:]...)
	code := 0
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	checkExit(ts, code, args[0])
}

func checkExit(ts *testscript.TestScript, code int, want string) {
	// A panic exits 2, as a wrong flag does.
	if strings.Contains(ts.ReadFile("stderr"), "\ngoroutine ") {
		ts.Fatalf("the command crashed")
	}
	if !oneOf(want, strconv.Itoa(code)) {
		ts.Fatalf("exit code %d, want %s", code, want)
	}
}

func compareJSON(ts *testscript.TestScript, files []string) {
	var values [2]any
	for i := range values {
		ts.Check(json.Unmarshal([]byte(ts.ReadFile(files[i])), &values[i]))
	}
	if diff := cmp.Diff(values[0], values[1]); diff != "" {
		ts.Fatalf("the values differ (-%s +%s):\n%s", files[0], files[1], diff)
	}
}

// background remembers the command that was signalled, which testscript forgets at `wait`.
type background struct{ cmd *exec.Cmd }

func (b *background) signal(ts *testscript.TestScript, args []string) {
	running, signal := ts.BackgroundCmds(), unix.SignalNum("SIG"+args[0])
	if len(running) == 0 || signal == 0 {
		ts.Fatalf("signal needs a background command and a name such as TERM")
	}
	b.cmd = running[len(running)-1]
	ts.Check(b.cmd.Process.Signal(signal))
}

func (b *background) exited(ts *testscript.TestScript, args []string) {
	if b.cmd == nil || len(ts.BackgroundCmds()) > 0 {
		ts.Fatalf("exited comes after signal and wait")
	}
	checkExit(ts, b.cmd.ProcessState.ExitCode(), args[0])
}

func await(ts *testscript.TestScript, args []string) {
	pattern, err := regexp.Compile("(?m)" + strings.Join(args[1:], " "))
	ts.Check(err)
	if !eventually(func() bool {
		text, err := os.ReadFile(ts.MkAbs(args[0]))
		return err == nil && pattern.Match(text)
	}) {
		ts.Fatalf("gave up waiting for %s", strings.Join(args, " to match "))
	}
}

// rounds is how much of watch.out has been checked.
type rounds struct{ checked int }

// next waits until --watch waits, and checks what it has printed since it last did.
func (r *rounds) next(ts *testscript.TestScript, patterns []string) {
	waiting := regexp.MustCompile(`(?s)^.*?Waiting for an edit [^\n]*\n`)
	var all, text []byte
	if !eventually(func() bool {
		all, _ = os.ReadFile(ts.MkAbs("watch.out")) // it may not be there yet
		text = waiting.Find(all[r.checked:])
		return text != nil
	}) {
		ts.Fatalf("gave up waiting for the end of a round:\n%s", all[r.checked:])
	}
	r.checked += len(text)
	ts.Logf("%s", text)
	for _, pattern := range patterns {
		if wanted, unwanted := strings.CutPrefix(pattern, "!"); regexp.MustCompile(wanted).Match(text) == unwanted {
			ts.Fatalf("the round does not fit %q", pattern)
		}
	}
}

func eventually(done func() bool) bool {
	for giveUp := time.Now().Add(scriptLimit / 3); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(giveUp) {
			return false
		}
	}
	return true
}

func gone(ts *testscript.TestScript, files []string) {
	soon := files[0] == "-soon"
	if soon {
		files = files[1:]
	}
	for _, file := range files {
		for _, pid := range pids(ts, file) {
			ended := func() bool { return !running(ts, pid) }
			if soon {
				eventually(ended)
			}
			if !ended() {
				ts.Fatalf("process %s of %s is still running", pid, file)
			}
		}
	}
}

func alive(ts *testscript.TestScript, files []string) {
	for _, file := range files {
		for _, pid := range pids(ts, file) {
			if !running(ts, pid) {
				ts.Fatalf("process %s of %s has ended", pid, file)
			}
		}
	}
}

func pids(ts *testscript.TestScript, file string) []string {
	pids := strings.Fields(ts.ReadFile(file))
	if len(pids) == 0 {
		ts.Fatalf("%s names no process", file)
	}
	return pids
}

// running asks ps, because a signal cannot tell a process from a zombie that a container's init never reaps.
func running(ts *testscript.TestScript, pid string) bool {
	state, err := exec.Command("ps", "-o", "stat=", "-p", pid).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && len(exit.Stderr) == 0 {
		return false
	}
	ts.Check(err)
	return !strings.Contains(string(state), "Z")
}
