//go:build linux

package e2e

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"
	"github.com/google/go-cmp/cmp"
	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"ctestrun/internal/testkit"
)

// sitting is a user who debugs a test at a terminal.
type sitting struct {
	*trial
	program string
	user    *syscall.Credential
	keys    *os.File
	modes   *term.State
	shown   string // the file that holds all that the terminal showed
	read    int    // how much of it was expected
}

func newSitting(t *testing.T) *sitting {
	t.Helper()
	t.Parallel()
	testkit.Need(t, "gdb")
	s := &sitting{trial: newTrial(t), program: testkit.Binary(t)}
	s.build("subject")
	s.define(`test setup FIXTURES_SETUP=F: echo setup >> $NOTES/order
add_test(spin subject spin)
set_tests_properties(spin PROPERTIES FIXTURES_REQUIRED F)
test cleanup FIXTURES_CLEANUP=F: echo cleanup >> $NOTES/order
`)
	return s
}

func (s *sitting) build(name string) {
	s.Helper()
	path := filepath.Join(s.tree, name)
	s.must(os.MkdirAll(filepath.Dir(path), 0o755))
	if out, err := exec.Command(testkit.Need(s, "cc"), "-g", "-o", path, filepath.Join(testkit.Root(s), "testdata/debug/subject.c")).CombinedOutput(); err != nil {
		s.Fatalf("%v: %s", err, out)
	}
}

// open runs a line in a shell with job control, in which "$@" is ctestrun debug with the arguments.
func (s *sitting) open(line string, args ...string) {
	s.Helper()
	keys, tty, err := pty.Open()
	s.must(err)
	defer tty.Close()
	// In blocking mode a Close would wait for the Read.
	copied, err := unix.FcntlInt(keys.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	s.must(err)
	s.must(syscall.SetNonblock(copied, true))
	s.must(keys.Close())
	s.keys = os.NewFile(uintptr(copied), "terminal")
	s.must(pty.Setsize(tty, &pty.Winsize{Rows: 50, Cols: 200}))
	s.modes = s.currentModes()

	// Unlike bash, dash leaves the terminal as a killed job left it.
	shell := exec.Command(testkit.Need(s, "dash"), slices.Concat([]string{"-mc", line + `; echo "exit=$?."; read -r line; echo "shell got $line"`, "sh", s.program, "debug"}, args)...)
	shell.Dir, shell.Env = s.tree, s.env()
	shell.Stdin, shell.Stdout, shell.Stderr = tty, tty, tty
	shell.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true, Credential: s.user}
	s.must(shell.Start())
	shown, err := os.CreateTemp(s.dir, "shown")
	s.must(err)
	s.shown, s.read = shown.Name(), 0
	go func(keys *os.File) { _, _ = io.Copy(shown, keys); shown.Close(); _ = shell.Wait() }(s.keys)
	s.Cleanup(func() { s.keys.Close() })
}

func (s *sitting) env() []string {
	return append(s.command().Env, "TERM=dumb", "HOME="+s.notes, "PWD="+s.tree, "INHERITED=yes", "CTEST_PARALLEL_LEVEL=1")
}

func (s *sitting) currentModes() (modes *term.State) {
	conn, err := s.keys.SyscallConn()
	s.must(err)
	s.must(conn.Control(func(fd uintptr) { modes, err = term.GetState(int(fd)) }))
	s.must(err)
	return modes
}

func (s *sitting) screen() string {
	text, _ := os.ReadFile(s.shown)
	return string(text)
}

func (s *sitting) expect(texts ...string) {
	s.Helper()
	for _, text := range texts {
		if !eventually(func() bool { return strings.Contains(s.screen()[s.read:], text) }) {
			s.Fatalf("the terminal does not show %q after byte %d:\n%s", text, s.read, s.screen())
		}
		s.read += strings.Index(s.screen()[s.read:], text) + len(text)
	}
}

// press types keys, and waits for the answers.
func (s *sitting) press(keys string, answers ...string) {
	s.Helper()
	_, err := s.keys.WriteString(keys)
	s.must(err)
	s.expect(answers...)
}

func (s *sitting) spin() {
	s.Helper()
	s.open(`"$@"`, "spin")
	s.expect("PASS", "setup", "(gdb) ")
	s.press("run\r", "spinning")
}

func (s *sitting) signal(name string, sig syscall.Signal) {
	s.Helper()
	// The stand-in is called ctestrun too, but only the front is the shell's child.
	for _, p := range s.processes() {
		args, _ := os.ReadFile("/proc/" + strconv.Itoa(p.Pid) + "/cmdline")
		if p.name == name && strings.Contains(string(args), "\x00debug\x00") {
			s.must(p.Signal(sig))
			return
		}
	}
	s.Fatalf("there is no %s among %v", name, s.processes())
}

// leavesAllAsItWas checks the terminal and the processes, once the shell has its turn again.
func (s *sitting) leavesAllAsItWas() {
	s.Helper()
	if !eventually(func() bool { return len(s.processes()) == 1 }) {
		s.Errorf("running besides the shell: %v", s.processes())
	}
	if *s.currentModes() != *s.modes {
		s.Fatalf("the terminal's modes are %v, and were %v", s.currentModes(), s.modes)
	}
	s.press("keys\r", "shell got keys")
}

func (s *sitting) ran(order string) {
	s.Helper()
	if got := strings.Join(s.note("order"), " "); got != order {
		s.Errorf("the fixtures ran as %q, want %q", got, order)
	}
}

func TestDebugAtATerminal(t *testing.T) {
	t.Parallel()
	for _, user := range []string{"own user", "another user"} {
		t.Run(user, func(t *testing.T) {
			s := newSitting(t)
			if user == "another user" {
				s.program, s.user = s.share(), &syscall.Credential{Uid: someone, Gid: someone}
			}
			s.spin()
			s.press("\x03", "SIGINT", "(gdb) ")
			s.press("backtrace\r", "in spin ()", "(gdb) ")
			s.press("\x03", "Quit", "(gdb) ")
			s.press("\x1a")
			s.press("shell stty size\r", "50 200", "(gdb) ")
			conn, err := s.keys.SyscallConn()
			s.must(err)
			s.must(conn.Control(func(fd uintptr) {
				err = unix.IoctlSetWinsize(int(fd), unix.TIOCSWINSZ, &unix.Winsize{Row: 40, Col: 150})
			}))
			s.must(err)
			s.press("shell until stty size | grep ^40; do sleep 0.05; done\r", "40 150", "(gdb) ")
			s.press("run\r", "(y or n)")
			s.press("y\r", "spinning")
			s.press("\x1a", "SIGTSTP", "(gdb) ")
			s.ran("setup")
			s.press("quit 7\r", "(y or n)")
			s.press("y\r", "PASS", "cleanup", "exit=7.")
			s.ran("setup cleanup")
			s.leavesAllAsItWas()
			if left := s.files(s.temp); len(left) > 0 {
				t.Errorf("left in TMPDIR: %v", left)
			}
		})
	}
}

func TestDebugIsEnded(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]struct {
		process     string
		signal      syscall.Signal
		exit, order string
	}{
		"terminated":   {"ctestrun", syscall.SIGTERM, "exit=143.", "setup cleanup"},
		"front killed": {"ctestrun", syscall.SIGKILL, "exit=137.", "setup"},
		"inner killed": {"ctr-inner", syscall.SIGKILL, "exit=137.", "setup"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSitting(t)
			s.spin()
			s.signal(end.process, end.signal)
			s.expect(end.exit)
			s.leavesAllAsItWas()
			s.ran(end.order)
		})
	}
	t.Run("terminal closed", func(t *testing.T) {
		s := newSitting(t)
		s.spin()
		s.must(s.keys.Close())
		eventually(func() bool { return len(s.processes()) == 0 })
		s.leavesNoProcess()
		s.ran("setup cleanup")
	})
}

func TestDebugInTheBackgroundLeavesTheTerminalToTheShell(t *testing.T) {
	s := newSitting(t)
	s.open(`"$@" & read -r line; echo "first $line"; fg`, "spin")
	standsIn := func(p process) bool {
		args, _ := os.ReadFile("/proc/" + strconv.Itoa(p.Pid) + "/cmdline")
		return strings.Contains(string(args), "__stand-in")
	}
	s.expect("PASS", "setup")
	eventually(func() bool { return slices.ContainsFunc(s.processes(), standsIn) })
	s.press("the shell\r", "first the shell", "(gdb) ")
	s.press("quit\r", "exit=0.")
	s.leavesAllAsItWas()
}

func TestDebuggedProgramStartsAsUnderCtest(t *testing.T) {
	t.Parallel()
	for tool, flag := range map[string]string{"gdb": "-ex", "lldb": "-o"} {
		t.Run(tool, func(t *testing.T) {
			s := newSitting(t)
			testkit.Need(t, tool)
			s.build("arch=any/subject")
			// No debugger would start with these libraries, nor with this Python.
			for _, library := range []string{"libstdc++.so.6", "libtinfo.so.6"} {
				s.must(os.WriteFile(filepath.Join(s.notes, library), nil, 0o644))
			}
			s.must(os.WriteFile(filepath.Join(s.tree, "spec.json"), []byte(`{"version": {"major": 1, "minor": 0}, "local": [{"cards": [{"id": "3"}]}]}`), 0o644))
			s.define(`add_test(env "` + s.tree + `/arch=any/subject" "two words" "it's $HOME *")
set_tests_properties(env PROPERTIES WORKING_DIRECTORY "` + s.notes + `" RESOURCE_GROUPS cards:1
  ENVIRONMENT "LD_LIBRARY_PATH=` + s.notes + `;LD_PRELOAD=libm.so.6;PYTHONHOME=/nowhere;EMPTY=;a.b=c \"$d\";LINES2=one\ntwo;QUOTE=it's;PADDED= x "
  ENVIRONMENT_MODIFICATION "INHERITED=unset:;PATH=path_list_prepend:/first")
`)
			seen := func() []string {
				path := filepath.Join(s.notes, "seen")
				text, err := os.ReadFile(path)
				s.must(err)
				s.must(os.Remove(path))
				return slices.Sorted(strings.SplitSeq(string(text), "\x00"))
			}
			plain := exec.Command(s.ctest, "--resource-spec-file", "spec.json")
			plain.Dir, plain.Env = s.tree, s.env()
			s.must(plain.Run())
			want := seen()

			s.open(`"$@"`, "--wrap", tool+" "+flag+" run", "--resource-spec-file", "spec.json", "env")
			s.expect("exited ", "("+tool+") ")
			s.press("quit\r", "exit=0.")
			if diff := cmp.Diff(want, seen()); diff != "" {
				t.Errorf("under ctest (-) and under %s (+):\n%s", tool, diff)
			}
			s.leavesAllAsItWas()
		})
	}
}
