package proc

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// orphanage needs no records on Linux, where the kernel makes each orphan our child.
type orphanage struct{}

func (orphanage) started(int) {}

// survey returns the processes from which all of ours descend. A child in our
// own process group did not come from Start, and is its starter's business.
func (orphanage) survey() (roots []member, children census) {
	if some, _ := peekChildren(); !some {
		return nil, censusOf(nil)
	}
	children = takeCensus()
	own := syscall.Getpgrp()
	return slices.DeleteFunc(children(os.Getpid()), func(m member) bool { return m.group == own }), children
}

// childAttributes ends a child with us even if nobody is left to sweep.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

func adoptOrphans() error {
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("cannot adopt orphaned processes: %w", err)
	}
	return nil
}

// watchOrphans reaps orphans as they die, so that a script that waits for a
// server's pid to go away is not kept waiting by a zombie.
func (k *Keeper) watchOrphans() error {
	if err := checkProcfs(); err != nil {
		return err
	}
	deaths := make(chan os.Signal, 1)
	signal.Notify(deaths, syscall.SIGCHLD)
	go func() {
		for range deaths {
			// Most deaths are of started processes, whose waiters get there first.
			time.Sleep(5 * time.Millisecond)
			if _, dead := peekChildren(); dead {
				k.starting.Lock()
				roots, _ := k.orphans.survey()
				k.reap(roots)
				k.starting.Unlock()
			}
		}
	}()
	return adoptOrphans()
}

// reap collects the dead among our children, but for those that have a waiter.
func (k *Keeper) reap(children []member) {
	for _, m := range children {
		if m.dead && !k.running[m.pid] {
			_, _ = syscall.Wait4(m.pid, nil, syscall.WNOHANG, nil) // the next look tries again
		}
	}
}

// peekChildren reports whether we have any child, and any that has exited. It reaps none.
func peekChildren() (some, dead bool) {
	var info unix.Siginfo
	err := unix.Waitid(unix.P_ALL, 0, &info, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil)
	return !errors.Is(err, unix.ECHILD), info.Signo != 0
}
