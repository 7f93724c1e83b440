//go:build linux

package e2e

import (
	"bytes"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"ctestrun/internal/testkit"
)

// trial is a place to run ctestrun under conditions that a script cannot set up.
type trial struct {
	*testing.T
	// dir holds the others. Tests write in notes, which no fault touches.
	dir, tree, temp, reports, notes string
	// secret is a value in the environment. It also tells the trial's processes from all others.
	secret string
	ctest  string
}

func newTrial(t *testing.T) *trial {
	t.Helper()
	dir := t.TempDir()
	tr := &trial{T: t, dir: dir, secret: rand.Text(), ctest: testkit.Need(t, "ctest")}
	for name, path := range map[string]*string{"tree": &tr.tree, "temp": &tr.temp, "reports": &tr.reports, "notes": &tr.notes} {
		*path = filepath.Join(dir, name)
		tr.must(os.Mkdir(*path, 0o755))
	}
	t.Cleanup(func() {
		for _, p := range tr.processes() {
			_ = p.Kill() // it may have exited
		}
	})
	return tr
}

func (t *trial) must(err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (t *trial) define(tests string) {
	t.must(os.WriteFile(filepath.Join(t.tree, "CTestTestfile.cmake"), []byte(testkit.Expand(tests)), 0o644))
}

func (t *trial) report(name string) string { return filepath.Join(t.reports, name) }

// command is ctestrun on the trial's tree, as the leader of a process group.
func (t *trial) command(args ...string) *exec.Cmd {
	cmd := exec.Command(testkit.Binary(t), append([]string{"--ctest", t.ctest, "--test-dir", t.tree, "--output-junit", t.report("results.xml")}, args...)...)
	cmd.Dir, cmd.SysProcAttr = t.dir, &syscall.SysProcAttr{Setpgid: true}
	cmd.Env = []string{
		"PATH=" + filepath.Join(testkit.Root(t), "e2e", "bin") + ":" + os.Getenv("PATH"),
		"TMPDIR=" + t.temp, "NOTES=" + t.notes, "TOKEN=" + t.secret,
	}
	return cmd
}

// started is a command in the background.
type started struct {
	*exec.Cmd
	done   chan struct{}
	output *os.File
}

// start sends what the command prints to a file, unless it has a stdout already.
func (t *trial) start(cmd *exec.Cmd) *started {
	t.Helper()
	output, err := os.CreateTemp(t.dir, "output")
	t.must(err)
	t.Cleanup(func() { _ = output.Close() })
	cmd.Stderr = output
	if cmd.Stdout == nil {
		cmd.Stdout = output
	}
	t.must(cmd.Start())
	s := &started{cmd, make(chan struct{}), output}
	go func() {
		_ = cmd.Wait() // ProcessState says how it ended
		close(s.done)
	}()
	return s
}

func (s *started) ended() bool {
	select {
	case <-s.done:
		return true
	default:
		return false
	}
}

func (s *started) printed() string {
	text, _ := os.ReadFile(s.output.Name())
	return string(text[max(0, len(text)-6000):])
}

// wait returns the exit status as a shell gives it.
func (t *trial) wait(s *started) int {
	t.Helper()
	select {
	case <-s.done:
	case <-time.After(scriptLimit / 2):
		t.Fatalf("ctestrun hangs with %v running:\n%s", t.processes(), s.printed())
	}
	if status := s.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
		return 128 + int(status.Signal())
	}
	return s.ProcessState.ExitCode()
}

func (t *trial) exits(want int, s *started) {
	t.Helper()
	if got := t.wait(s); got != want {
		t.Fatalf("exit code %d, want %d:\n%s", got, want, s.printed())
	}
}

// note is what tests wrote to a file in notes, as words.
func (t *trial) note(name string) []string {
	text, _ := os.ReadFile(filepath.Join(t.notes, name)) // none may have yet
	return strings.Fields(string(text))
}

func (t *trial) awaitNote(name string) {
	t.Helper()
	if !eventually(func() bool { return len(t.note(name)) > 0 }) {
		t.Fatalf("no test wrote %s", name)
	}
}

// process is a live process that the trial started, or one that descends from it.
type process struct {
	*os.Process
	name string
}

func (p process) String() string { return p.name + "[" + strconv.Itoa(p.Pid) + "]" }

func (t *trial) processes() (found []process) {
	entries, err := os.ReadDir("/proc")
	t.must(err)
	for _, entry := range entries {
		ours := func() bool {
			env, _ := os.ReadFile("/proc/" + entry.Name() + "/environ") // empty for a zombie
			return bytes.Contains(env, []byte(t.secret))
		}
		if pid, err := strconv.Atoi(entry.Name()); err == nil && ours() {
			// The handle pins the process, so a second look rules out a reused id.
			handle, err := os.FindProcess(pid)
			if name, _ := os.ReadFile("/proc/" + entry.Name() + "/comm"); err == nil && ours() {
				found = append(found, process{handle, strings.TrimSpace(string(name))})
			}
		}
	}
	return found
}

func (t *trial) leavesNoProcess() {
	t.Helper()
	if left := t.processes(); len(left) > 0 {
		t.Errorf("left running: %v", left)
	}
}

// files lists all that is below dir, relative to it.
func (t *trial) files(dir string) (names []string) {
	t.must(fs.WalkDir(os.DirFS(dir), ".", func(name string, _ fs.DirEntry, err error) error {
		if name != "." {
			names = append(names, name)
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil // a run is at work there
		}
		return err
	}))
	return names
}

func (t *trial) needRoot() {
	t.Helper()
	if os.Geteuid() != 0 {
		testkit.Missing(t, "root")
	}
}

// ownMounts gives the calling goroutine, and the commands that it starts, a mount namespace that ends with it.
func (t *trial) ownMounts() {
	t.Helper()
	testkit.Binary(t) // built where every test sees it
	runtime.LockOSThread()
	if err := syscall.Unshare(syscall.CLONE_NEWNS); err != nil {
		testkit.Missing(t, "a mount namespace: "+err.Error())
	}
	t.must(syscall.Mount("", "/", "", syscall.MS_REC|syscall.MS_PRIVATE, ""))
}

// mountDisk puts a small, empty file system on dir. It comes after ownMounts.
func (t *trial) mountDisk(dir string) {
	t.Helper()
	t.must(syscall.Mount("tmpfs", dir, "tmpfs", 0, "size=4m"))
	t.Cleanup(func() { t.must(syscall.Unmount(dir, syscall.MNT_DETACH)) })
}
