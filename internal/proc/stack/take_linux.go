package stack

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

// Supported says that this system lets us copy stacks.
const Supported = true

const (
	maxProcesses = 512
	maxThreads   = 1024
	// After takeTime or maxBytes the remaining processes are only listed.
	takeTime = 400 * time.Millisecond
	maxBytes = 64 << 20
	// stopTime is how long a thread gets to stop. One that waits for a device never will.
	stopTime = 150 * time.Millisecond
)

// Take copies the stacks of our descendants, which then go on. None may be a child that we wait for. ctestrun's own processes are left out.
func Take(pids []int) (picture Picture) {
	self, _ := os.Executable() // without it they are merely shown too
	began, size := time.Now(), 0
	for _, pid := range slices.Backward(pids[:min(len(pids), maxProcesses)]) { // the youngest say most
		inTime, threads := time.Since(began) < takeTime, threadsOf(pid)
		if len(threads) == 0 {
			continue
		}
		p := inspect(pid, threads[0].id)
		if p.program == self {
			continue
		}
		p.threads, p.trouble, picture = threads, errNoTime, append(picture, p)
		if len(threads) == maxThreads {
			all, _ := strconv.Atoi(statusField(pid, "Threads"))
			p.unseen = all - maxThreads
		}
		if inTime && size < maxBytes {
			copied := make(chan error)
			go p.interrupt(copied)
			p.trouble = <-copied
			size += len(p.core)
		}
	}
	slices.Reverse(picture)
	return picture
}

// interrupt stops the threads for as long as it takes to copy them.
func (p *process) interrupt(copied chan<- error) {
	runtime.LockOSThread() // a tracer is a thread
	defer runtime.UnlockOSThread()
	var seized, stopped []int
	refusal := errors.New("no thread would stop")
	for _, t := range p.threads {
		if err := unix.PtraceSeize(t.id); err != nil {
			refusal = fmt.Errorf("the system does not let its stacks be read: %w", os.NewSyscallError("ptrace", err))
		} else {
			_ = unix.PtraceInterrupt(t.id) // the wait tells of one that has died
			seized = append(seized, t.id)
		}
	}
	pending := map[int]unix.Signal{}
	// A thread can be let go only once it has stopped, and its parent hears of its death only after we have.
	collect := func() {
		seized = slices.DeleteFunc(seized, func(id int) bool {
			var status unix.WaitStatus
			changed, err := unix.Wait4(id, &status, unix.WALL|unix.WNOHANG, nil)
			if changed == id && status.Stopped() {
				if stopped = append(stopped, id); status>>16 == 0 {
					pending[id] = status.StopSignal()
				}
			}
			return changed == id || err != nil
		})
	}
	release := func() {
		for _, id := range stopped {
			if ptrace(unix.PTRACE_DETACH, id, 0, uintptr(pending[id])) != nil {
				seized = append(seized, id) // it was killed meanwhile
			}
		}
		stopped = nil
	}
	for began := time.Now(); len(seized) > 0 && time.Since(began) < stopTime; time.Sleep(time.Millisecond) {
		collect()
	}
	if len(stopped) > 0 {
		p.core, refusal = p.dump(stopped)
	}
	release()
	copied <- refusal
	for len(seized) > 0 {
		time.Sleep(10 * time.Millisecond)
		collect()
		release()
	}
}

func ptrace(request, id int, address, data uintptr) error {
	if _, _, errno := unix.Syscall6(unix.SYS_PTRACE, uintptr(request), uintptr(id), address, data, 0, 0); errno != 0 {
		return errno
	}
	return nil
}
