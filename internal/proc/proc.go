// Package proc starts, stops and reaps trees of processes, so that nothing
// that a run started outlives it and nothing else is touched.
package proc

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"ctestrun/internal/result"
)

// ErrNotFound is in the error of a program that is not on the PATH.
var ErrNotFound = exec.ErrNotFound

// killPatience bounds the wait for processes that were killed. One that is
// stuck in a driver, or runs as another user, must not hang the run.
const killPatience = 3 * time.Second

// Adopting orphans is a property of the whole process, and two keepers would
// take each other's children for orphans.
var onlyKeeper = sync.OnceValues(newKeeper)

// NewKeeper returns the keeper of this process, which the first call makes.
func NewKeeper() (*Keeper, error) { return onlyKeeper() }

// Spec describes a process to start.
type Spec struct {
	Argv []string
	Dir  string
	// Env is the whole environment, in which the last of a name counts. Nil inherits ours.
	Env []string
	// A nil file stands for the null device.
	Stdin, Stdout, Stderr *os.File
	// CPUs pins the process on Linux. They count from 0 among those that we may use.
	CPUs []int

	// ownsTerminal gives the process a session in which Stdin is the controlling terminal.
	ownsTerminal bool
}

// Exit is how a process ended: with a code, or by a signal.
type Exit struct{ Code, Signal int }

// Success reports whether the process exited with code 0.
func (e Exit) Success() bool { return e == Exit{} }

// Status is the exit as a shell would report it.
func (e Exit) Status() int {
	if e.Signal != 0 {
		return result.ExitSignal + e.Signal
	}
	return e.Code
}

func (e Exit) String() string {
	switch {
	case e.Signal != 0:
		return fmt.Sprintf("signal %d (%v)", e.Signal, syscall.Signal(e.Signal))
	case e.Code > 0xffff: // a Windows status, which people know in hexadecimal
		return fmt.Sprintf("exit code %#x", e.Code)
	default:
		return fmt.Sprintf("exit code %d", e.Code)
	}
}

func exitOf(status syscall.WaitStatus) Exit {
	if status.Signaled() {
		return Exit{Signal: int(status.Signal())}
	}
	return Exit{Code: status.ExitStatus()}
}

// Await waits for a command. One whose status was lost did not succeed.
func Await(cmd *exec.Cmd) Exit {
	_ = cmd.Wait() // ProcessState says the same, as numbers
	if cmd.ProcessState == nil {
		return Exit{Code: result.ExitBroken}
	}
	return exitOf(cmd.ProcessState.Sys().(syscall.WaitStatus))
}

// Child is a direct child of a process.
type Child struct {
	PID     int
	Started time.Time
}

// Done is closed once the process has exited.
func (p *Process) Done() <-chan struct{} { return p.done }

// Wait blocks until the process has exited. Any goroutine may call it, any number of times.
func (p *Process) Wait() Exit {
	<-p.done
	return p.exit
}

// End terminates the process and its tree, kills what is left of it once the
// grace has passed or hurry has ended, and returns how the process exited.
func (p *Process) End(hurry context.Context, grace time.Duration) Exit {
	p.Terminate()
	patience, cancel := context.WithTimeout(hurry, grace)
	defer cancel()
	p.awaitTree(patience)
	p.Kill()
	// A killed process takes a moment to die, and until then it would pass for a leftover.
	dying, cancel := context.WithTimeout(context.WithoutCancel(hurry), killPatience)
	defer cancel()
	p.awaitTree(dying)
	select {
	case <-p.done:
		return p.exit
	case <-dying.Done():
		return Exit{Signal: int(syscall.SIGKILL)}
	}
}

// awaitTree waits until none of the tree is alive, or ctx ends.
func (p *Process) awaitTree(ctx context.Context) {
	// One look can miss a child at the moment when it passes from its dying parent to us.
	alive := func() bool { return p.treeAlive() || p.treeAlive() } //nolint:staticcheck // the looks differ in time
	for pause := time.Millisecond; ctx.Err() == nil && alive(); pause = min(2*pause, 20*time.Millisecond) {
		time.Sleep(pause)
	}
}

// command prepares all of a start that is the same on every system.
func (s Spec) command() (*exec.Cmd, error) {
	if len(s.Argv) == 0 {
		return nil, fmt.Errorf("empty command: %w", ErrNotFound)
	}
	// A failed chdir in the child would be blamed on the program.
	if s.Dir != "" {
		if _, err := os.Stat(s.Dir + string(filepath.Separator)); err != nil {
			return nil, fmt.Errorf("working directory: %w", err)
		}
	}
	path, err := LookPath(s.Argv[0], s.Dir, s.Env)
	if err != nil {
		return nil, err
	}
	cmd := &exec.Cmd{Path: path, Args: s.Argv, Dir: s.Dir, Env: s.Env}
	if s.Stdin != nil {
		cmd.Stdin = s.Stdin
	}
	if s.Stdout != nil {
		cmd.Stdout = s.Stdout
	}
	if s.Stderr != nil {
		cmd.Stderr = s.Stderr
	}
	return cmd, nil
}
