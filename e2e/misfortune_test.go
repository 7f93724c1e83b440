//go:build linux

package e2e

import (
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"ctestrun/internal/result"
)

// filler is the file that fills a disk.
const filler = "filler"

// misfortune is something that happens to a run in the soak test.
type misfortune struct {
	name string
	// ends says that it ends the run, and harmless that it must not change the verdict.
	ends, harmless bool
	// causes holds the exit codes that it may cause.
	causes []int

	prepare func(*soak)
	attach  func(*soak, *exec.Cmd)
	strike  func(*soak)
	mend    func(*soak)
}

func misfortunes() []misfortune {
	broken := []int{result.ExitBroken}
	return []misfortune{
		{name: "signal", ends: true, strike: func(s *soak) { s.signalRun(s.stopSignal()) }},
		{name: "two-signals", ends: true, strike: func(s *soak) {
			s.signalRun(s.stopSignal())
			time.Sleep(pick(s.random, 0, 100*time.Millisecond, 300*time.Millisecond))
			s.signalRun(pick(s.random, s.stopSignal(), syscall.SIGKILL))
		}},
		{name: "kill", ends: true, strike: func(s *soak) { s.signalRun(syscall.SIGKILL) }},
		{name: "kill-ctest", causes: broken, strike: func(s *soak) {
			s.signalOne("ctest", pick(s.random, syscall.SIGKILL, syscall.SIGTERM))
		}},
		fullDisk(),
		closedStdout(),
		{
			name: "deleted-tree", causes: append(broken, result.ExitNoTests),
			strike: func(s *soak) { _ = os.RemoveAll(s.tree) }, // the run may be adding files
			mend: func(s *soak) {
				s.must(os.MkdirAll(s.tree, 0o755))
				s.define("test first")
			},
		},
		{name: "deleted-scratch", causes: broken, strike: func(s *soak) {
			_ = os.RemoveAll(s.temp) // the run may be adding files
			s.must(os.MkdirAll(s.temp, 0o755))
		}},
	}
}

// stopSignal avoids those that this test was started to ignore, which ctestrun would ignore too.
func (s *soak) stopSignal() syscall.Signal {
	if sig := pick(s.random, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP); !signal.Ignored(sig) {
		return sig
	}
	return syscall.SIGTERM
}

// signalRun signals the front, the inner process or the front's process group.
func (s *soak) signalRun(sig syscall.Signal) {
	s.stops, s.killed = append(s.stops, result.ExitSignal+int(sig)), s.killed || sig == syscall.SIGKILL
	switch pick(s.random, "front", "inner", "group") {
	case "front":
		_ = s.running.Process.Signal(sig) // it may have exited
	case "inner":
		s.signalOne("ctr-inner", sig)
	case "group":
		if !s.running.ended() {
			_ = syscall.Kill(-s.running.Process.Pid, sig)
		}
	}
}

// signalOne waits for the run to have a process of that name.
func (s *soak) signalOne(name string, sig syscall.Signal) {
	eventually(func() bool {
		named := slices.DeleteFunc(s.processes(), func(p process) bool { return p.name != name })
		return len(named) > 0 && pick(s.random, named...).Signal(sig) == nil || s.running.ended()
	})
}

// fullDisk fills the disks of some of the tree, TMPDIR and the reports.
func fullDisk() misfortune {
	var disks []string
	return misfortune{
		name: "full-disk", causes: []int{result.ExitBroken},
		prepare: func(s *soak) {
			s.ownMounts()
			disks = pick(s.random, []string{s.tree}, []string{s.temp}, []string{s.reports}, []string{s.tree, s.temp, s.reports})
			for _, dir := range disks {
				s.mountDisk(dir)
			}
			s.homeless = slices.Contains(disks, s.reports)
		},
		attach: func(s *soak, _ *exec.Cmd) {
			if s.oneIn(5) {
				s.fill(pick(s.random, disks...))
			}
		},
		strike: func(s *soak) {
			// Another program takes whatever space comes free, for a while.
			for until := time.Now().Add(pick(s.random, time.Millisecond, 3*time.Second)); time.Now().Before(until) && !s.running.ended(); {
				for _, dir := range disks {
					s.fill(dir)
				}
				time.Sleep(2 * time.Millisecond)
			}
		},
		mend: func(s *soak) {
			for _, dir := range disks {
				s.must(os.RemoveAll(filepath.Join(dir, filler)))
			}
		},
	}
}

func (t *trial) fill(dir string) {
	file, err := os.OpenFile(filepath.Join(dir, filler), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	t.must(err)
	defer file.Close()
	for block := make([]byte, 64<<10); err == nil; {
		_, err = file.Write(block)
	}
}

// closedStdout has the reader of the output go away.
func closedStdout() misfortune {
	var reader *os.File
	return misfortune{
		name: "closed-stdout", harmless: true,
		attach: func(s *soak, cmd *exec.Cmd) {
			r, w, err := os.Pipe()
			s.must(err)
			s.Cleanup(func() { _ = w.Close() })
			reader, cmd.Stdout = r, w
			go func() { _, _ = io.Copy(io.Discard, r) }()
		},
		strike: func(s *soak) { s.must(reader.Close()) },
	}
}
