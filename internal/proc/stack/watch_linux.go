package stack

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// mostCrashes is how many of a program's children are shown.
const mostCrashes = 8

// Watch runs a program and all that it starts under our eyes. The picture holds the thread that crashed it,
// or if it only exited, those that crashed its children. What it leaves running dies with us.
func Watch(argv []string) (crashed Picture, err error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	// The shell is for a script without #!, which ctest also runs.
	root, err := syscall.ForkExec("/bin/sh", append([]string{"sh", "-c", `exec "$@"`, "sh"}, argv...),
		&syscall.ProcAttr{Env: os.Environ(), Files: []uintptr{0, 1, 2}, Sys: &syscall.SysProcAttr{Ptrace: true}})
	if err != nil {
		return nil, fmt.Errorf("the system does not let it be traced: %w", err)
	}
	const follow = unix.PTRACE_O_TRACEFORK | unix.PTRACE_O_TRACEVFORK | unix.PTRACE_O_TRACECLONE | unix.PTRACE_O_TRACEEXEC | unix.PTRACE_O_EXITKILL
	struck := map[int]*process{} // a signal may yet be handled
	for following := false; ; following = true {
		var status unix.WaitStatus
		id, err := unix.Wait4(-1, &status, unix.WALL, nil)
		if err != nil {
			return nil, os.NewSyscallError("wait4", err)
		}
		if !status.Stopped() {
			if p := struck[id]; p != nil && status.Signaled() && isCrash(status.Signal()) {
				if id == root {
					return Picture{p}, nil
				}
				crashed = append(crashed[max(0, len(crashed)+1-mostCrashes):], p)
			}
			if delete(struck, id); id == root {
				return crashed, nil
			}
			continue
		}
		signal := status.StopSignal()
		if !following || status>>16 != 0 || signal == unix.SIGSTOP {
			_ = unix.PtraceSetOptions(id, follow) // the next wait tells of one that has died
			signal = 0                            // these stops are our own doing
		} else if isCrash(signal) {
			noteStrike(struck, id)
		}
		_ = unix.PtraceCont(id, int(signal))
	}
}

func isCrash(signal unix.Signal) bool {
	return slices.Contains([]unix.Signal{unix.SIGSEGV, unix.SIGABRT, unix.SIGBUS, unix.SIGFPE, unix.SIGILL, unix.SIGTRAP, unix.SIGSYS}, signal)
}

// signalInfo is siginfo_t for a fault.
type signalInfo struct {
	signal, _, code, _ int32
	address            uint64
	_                  [104]byte
}

// noteStrike copies a thread that a signal is about to reach. A handler that raises it anew does not hide the fault.
func noteStrike(struck map[int]*process, id int) {
	var info signalInfo
	_, _, _ = unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_GETSIGINFO, uintptr(id), 0, uintptr(unsafe.Pointer(&info)), 0, 0) // the dump fails too
	pid, _ := strconv.Atoi(statusField(id, "Tgid"))
	signal, isFault := unix.Signal(info.signal), info.code > 0
	if earlier := struck[pid]; earlier != nil && earlier.threads[0].id == id && !isFault {
		return
	}
	p := inspect(pid, id)
	p.threads, p.fate = []*thread{{id: id, name: nameOf(id), state: "running"}}, unix.SignalName(signal)
	p.core, p.trouble = p.dump([]int{id})
	const nearNull, nearStack = 4096, 64 << 10
	switch sp := stackPointer(id); {
	case !isFault, signal != unix.SIGSEGV && signal != unix.SIGBUS, info.code >= 0x80: // these name no address
	case info.address < nearNull:
		p.fate += fmt.Sprintf(" at address %#x, a null pointer", info.address)
	case max(sp, info.address)-min(sp, info.address) < nearStack:
		p.fate += ", a stack overflow"
	default:
		p.fate += fmt.Sprintf(" at address %#x", info.address)
	}
	struck[pid] = p
}
