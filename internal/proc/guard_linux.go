package proc

import (
	"fmt"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
)

// roleVariable tells a copy of the program what it is and who started it, as ROLE:PID.
const roleVariable = "_CTESTRUN_ROLE"

// The roles are also the names of the processes. Neither holds "ctestrun", so
// that `killall -9 ctestrun` leaves somebody to end the tests.
const (
	roleInner  = "ctr-inner"
	roleMiddle = "ctr-middle"
	// roleDetached tidies up outside this machine when the run is killed outright.
	roleDetached = "ctr-detached"
)

// Guard splits the program in two, so that one part can end every descendant
// if the other is killed outright. The front, which the user started, passes
// signals on, and returns the exit status of the inner copy once that is done.
// In the inner copy, which has a session of its own, Guard returns at once.
func Guard() (exit int, wasFront bool, err error) {
	if err := checkProcfs(); err != nil {
		return 0, false, err
	}
	role, parent, _ := strings.Cut(os.Getenv(roleVariable), ":")
	if role != "" {
		_ = os.Unsetenv(roleVariable)                        // cannot fail on Unix
		_ = os.WriteFile("/proc/self/comm", []byte(role), 0) // else ps calls it "exe"
		followParent(parent)
	}
	if role == roleInner {
		return 0, false, nil
	}

	// A process that has children already, or is init, inherits orphans that are
	// not ours. It leaves the sweeping to a middle process that has no such past.
	if strangers, _ := peekChildren(); strangers || os.Getpid() == 1 {
		exit, err = relay(roleMiddle)
		return exit, true, err
	}
	if err := adoptOrphans(); err != nil {
		return 0, false, err
	}
	exit, err = relay(roleInner)
	sweepAbandoned()
	return exit, true, err
}

// Outlive is called by a Detached process before it starts any other.
func Outlive() error { return os.WriteFile("/proc/self/comm", []byte(roleDetached), 0) }

// sweepAbandoned kills our descendants, but for those that are to outlive us.
func sweepAbandoned() {
	new(Keeper).sweep(0, func(m member) bool { return m.name == roleDetached })
}

// followParent ends this process and its descendants when the parent dies.
// The kernel announces that with SIGCONT, which works during a Ctrl-Z too.
func followParent(parent string) {
	continued := make(chan os.Signal, 1)
	signal.Notify(continued, syscall.SIGCONT)
	check := func() {
		if strconv.Itoa(os.Getppid()) == parent {
			return
		}
		// With this lock the run can neither start a process nor judge one that we kill.
		if keeper, err := NewKeeper(); err == nil {
			keeper.starting.Lock()
			keeper.restoreTerminal()
		}
		sweepAbandoned()
		_ = syscall.Kill(-os.Getpid(), syscall.SIGKILL) // our own group: we lead the session
	}
	check()
	go func() {
		for range continued {
			check()
		}
	}()
}

// relay runs a copy of the program, passes signals to it and returns its status.
func relay(role string) (int, error) {
	passed, suspends, deaths := make(chan os.Signal, 8), make(chan os.Signal, 1), make(chan os.Signal, 1)
	onEntry := swapAction(syscall.SIGTSTP, nil)
	signal.Notify(passed, append(stopSignals(), syscall.SIGWINCH)...)
	signal.Notify(suspends, syscall.SIGTSTP)
	signal.Notify(deaths, syscall.SIGCHLD)

	child, err := syscall.ForkExec("/proc/self/exe", os.Args, &syscall.ProcAttr{
		Env:   append([]string{roleVariable + "=" + role + ":" + strconv.Itoa(os.Getpid())}, os.Environ()...),
		Files: []uintptr{0, 1, 2},
		Sys:   &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGCONT},
	})
	if err != nil {
		return 0, fmt.Errorf("cannot start a copy of this program: %w", err)
	}
	// This loop alone reaps the child, so its pid stays good for as long as it is used.
	for {
		select {
		case sig := <-passed:
			_ = syscall.Kill(child, sig.(syscall.Signal))
		case <-suspends:
			suspend(child, onEntry)
		case <-deaths:
			if exit, done := reapUntil(child); done {
				return exit.Status(), nil
			}
		}
	}
}

// reapUntil collects dead children, as init must, and reports whether child was among them.
func reapUntil(child int) (Exit, bool) {
	for {
		var status syscall.WaitStatus
		pid, _ := syscall.Wait4(-1, &status, syscall.WNOHANG, nil)
		if pid == child {
			return exitOf(status), true
		}
		if pid <= 0 {
			return Exit{}, false
		}
	}
}
