package proc

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"ctestrun/internal/testkit"
)

// guarded starts wrapper, which is to run a guarded program, which runs script.
func guarded(t *testing.T, script string, wrapper ...string) (*exec.Cmd, *witness) {
	t.Helper()
	argv := slices.Concat(wrapper, playing("ctestrun"), Shell(script))
	cmd := exec.Command(argv[0], argv[1:]...)
	return cmd, launch(t, cmd)
}

func launch(t *testing.T, cmd *exec.Cmd) *witness {
	t.Helper()
	w := newWitness(t)
	defer w.w.Close()
	cmd.Stdout = w.w
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	return w
}

func kill(t *testing.T, pid int, sig syscall.Signal) {
	t.Helper()
	if err := syscall.Kill(pid, sig); err != nil {
		t.Fatal(err)
	}
}

func expectStatus(t *testing.T, cmd *exec.Cmd, want int) {
	t.Helper()
	if exit := Await(cmd); exit.Status() != want {
		t.Errorf("got %v, want status %d", exit, want)
	}
}

func TestNothingSurvivesAKillOfEitherPart(t *testing.T) {
	for name, script := range stubborn() {
		for _, victim := range []string{"front", "inner"} {
			t.Run(victim+" with "+name, func(t *testing.T) {
				front, w := guarded(t, "echo $PPID; "+script+"\nexec sleep 60")
				pids := map[string]int{"front": front.Process.Pid, "inner": w.pid()}
				w.expect("ready")
				kill(t, pids[victim], syscall.SIGKILL)
				w.expectAllGone()
				expectStatus(t, front, 137)
			})
		}
	}
}

func TestNothingSurvivesAKillOfTheGroup(t *testing.T) {
	front, w := guarded(t, `setsid sleep 60 & echo ready; wait`, "setsid")
	w.expect("ready")
	kill(t, -front.Process.Pid, syscall.SIGKILL)
	w.expectAllGone()
}

func TestEarlierChildrenAndTheirOrphansAreLeftAlone(t *testing.T) {
	for _, victim := range []string{"front", "middle", "inner"} {
		t.Run(victim, func(t *testing.T) {
			const servers = `setsid sleep 60 >/dev/null & setsid sh -c 'sleep 60 & wait' >/dev/null & echo $!; exec "$@"`
			front, w := guarded(t, `setsid sleep 60 & echo $PPID; wait`, "sh", "-c", servers, "sh")
			parent := w.pid()
			inner, _ := inspect(w.pid())
			eventually(t, "a server has a child", func() bool { return len(takeCensus()(parent)) == 1 })
			strangers := []member{takeCensus()(front.Process.Pid)[0], takeCensus()(parent)[0]}
			kill(t, parent, syscall.SIGKILL)
			eventually(t, "that child is an orphan", func() bool { return len(takeCensus()(parent)) == 0 })

			kill(t, map[string]int{"front": front.Process.Pid, "middle": inner.parent, "inner": inner.pid}[victim], syscall.SIGKILL)
			w.expectAllGone()
			expectStatus(t, front, 137)
			for _, m := range strangers {
				if now, _ := inspect(m.pid); now.identity != m.identity || now.dead {
					t.Errorf("%s (%d) was ended", m.name, m.pid)
				}
				m.kill()
			}
		})
	}
}

func TestEchoesOfASignalDoNotHurry(t *testing.T) {
	front, w := guarded(t, `trap '' TERM; echo $PPID; exec sleep 60`)
	inner := w.pid()
	for _, pid := range []int{front.Process.Pid, inner, front.Process.Pid} {
		kill(t, pid, syscall.SIGTERM)
	}
	w.expect("stopped by signal 15")
	select {
	case <-w.lines:
		t.Fatal("the grace was skipped")
	case <-time.After(2 * echoWindow):
	}
	kill(t, front.Process.Pid, syscall.SIGTERM)
	w.expectAllGone()
	expectStatus(t, front, 137)
}

func TestAnIgnoredSignalStaysIgnored(t *testing.T) {
	front, w := guarded(t, `kill -HUP $$ $PPID; echo ready; exec sleep 60`, "nohup")
	w.expect("ready")
	kill(t, front.Process.Pid, syscall.SIGHUP)
	kill(t, front.Process.Pid, syscall.SIGTERM)
	w.expect("stopped by signal 15")
}

func TestCommandsDoNotInheritAnIgnoredSIGPIPE(t *testing.T) {
	front, _ := guarded(t, `kill -PIPE $PPID; kill -PIPE $$`)
	expectStatus(t, front, 141)
}

func TestInheritedDescriptorsKeepTheirNumbers(t *testing.T) {
	for _, fds := range []string{"3 4", "4 9", "8 9", "3 4 5 6 7 8 9"} {
		front, w := guarded(t, `for fd in `+fds+`; do echo $fd >&$fd; done`,
			"sh", "-c", `for fd in `+fds+`; do eval "exec $fd>&1"; done; exec "$@"`, "sh")
		for fd := range strings.FieldsSeq(fds) {
			w.expect(fd)
		}
		expectStatus(t, front, 0)
	}
}

func TestACommandCanBeGuardedItself(t *testing.T) {
	front, w := guarded(t, `echo "[$`+roleVariable+`]"; `+strings.Join(playing("ctestrun"), " ")+` sh -c 'cat /proc/$PPID/comm; exit 9'`)
	w.expect("[]")
	w.expect(roleInner)
	expectStatus(t, front, 9)
}

func needNamespaces(t *testing.T) {
	t.Helper()
	if exec.Command("unshare", "-rpf", "--mount-proc", "true").Run() != nil {
		t.Skip("this machine allows no pid namespace")
	}
}

func TestAsInit(t *testing.T) {
	needNamespaces(t)
	unshare, w := guarded(t, `pid=$(setsid sleep 0.01 >/dev/null & echo $!); while kill -0 $pid 2>/dev/null; do sleep 0.01; done; echo reaped; exec sleep 60`,
		"unshare", "-rpf", "--kill-child", "--mount-proc")
	w.expect("reaped")
	kill(t, takeCensus()(unshare.Process.Pid)[0].pid, syscall.SIGTERM)
	w.expect("stopped by signal 15")
	expectStatus(t, unshare, 143)
}

func TestAForeignProcIsRefused(t *testing.T) {
	needNamespaces(t)
	unshare, w := guarded(t, "true", "unshare", "-rpf")
	if line, _ := w.next(); !strings.Contains(line, "/proc does not show this process") {
		t.Error(line)
	}
	expectStatus(t, unshare, 3)
}

func TestAsAnOrdinaryUser(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("every other test already runs as one")
	}
	binary, err := os.ReadFile(playing()[0])
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	program := filepath.Join(dir, "program")
	if err := errors.Join(os.WriteFile(program, binary, 0o755), os.Chmod(filepath.Dir(dir), 0o755)); err != nil {
		t.Fatal(err)
	}
	front := exec.Command(program, "play", "ctestrun", "sh", "-c", `setsid sleep 60 & id -u; wait`)
	front.Dir, front.SysProcAttr = dir, &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
	w := launch(t, front)
	w.expect("65534")
	kill(t, front.Process.Pid, syscall.SIGKILL)
	w.expectAllGone()
}

// terminal runs a script with job control on a new terminal, with a guarded program as "$@".
func terminal(t *testing.T, shellScript, script string) (keys *os.File, w *witness) {
	t.Helper()
	keys, err := os.OpenFile("/dev/ptmx", os.O_RDWR|syscall.O_NOCTTY, 0)
	if err != nil {
		t.Fatal(err)
	}
	number, err := unix.IoctlGetInt(int(keys.Fd()), unix.TIOCGPTN)
	if err := errors.Join(err, unix.IoctlSetPointerInt(int(keys.Fd()), unix.TIOCSPTLCK, 0)); err != nil {
		t.Fatal(err)
	}
	tty, err := os.OpenFile("/dev/pts/"+strconv.Itoa(number), os.O_RDWR|syscall.O_NOCTTY, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer tty.Close()
	t.Cleanup(func() { keys.Close() })
	shell := exec.Command(testkit.Need(t, "bash"), slices.Concat([]string{"-c", shellScript, "bash"}, playing("ctestrun"), Shell(script))...)
	shell.Stdin, shell.Stderr, shell.SysProcAttr = tty, tty, &syscall.SysProcAttr{Setsid: true, Setctty: true}
	return keys, launch(t, shell)
}

func press(t *testing.T, keys *os.File, text string) {
	t.Helper()
	if _, err := keys.WriteString(text); err != nil {
		t.Fatal(err)
	}
}

func TestOnATerminal(t *testing.T) {
	keys, w := terminal(t, `set -m; stty rows 11 cols 77; "$@"; echo suspended $?; read -r; fg >/dev/null; echo ended $?`,
		`stty size; read -r line; echo $line; echo $$; exec sleep 60`)
	w.expect("11 77")
	press(t, keys, "typed\n")
	w.expect("typed")
	pid := w.pid()

	press(t, keys, "\x1a")
	w.expect("suspended 148")
	awaitState(t, pid, "T")
	press(t, keys, "\n")
	awaitState(t, pid, "SR")

	press(t, keys, "\x03")
	w.expect("stopped by signal 2")
	w.expect("ended 143")
}

func TestNothingSurvivesAKillDuringCtrlZ(t *testing.T) {
	keys, w := terminal(t, `set -m; "$@"; kill -KILL %1`, `setsid sleep 60 & echo ready; wait`)
	w.expect("ready")
	press(t, keys, "\x1a")
	w.expectAllGone()
}

func TestCtrlZWithoutAShellToResumeIsHarmless(t *testing.T) {
	keys, w := terminal(t, `exec "$@"`, `echo ready; read -r line; echo $line`)
	w.expect("ready")
	press(t, keys, "\x1a")
	press(t, keys, "on\n")
	w.expect("on")
	w.expectAllGone()
}

func BenchmarkGuard(b *testing.B) {
	for name, argv := range map[string][]string{"bare": playing("exit", "0"), "guarded": playing("ctestrun", "true")} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if err := exec.Command(argv[0], argv[1:]...).Run(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
