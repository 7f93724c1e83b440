package proc

import (
	"os"
	"runtime"
	"syscall"
	"unsafe"
)

// action has room for the kernel's struct sigaction, which we only save and restore.
type action [8]uint64

// swapAction sets what a signal does, unless next is nil, and returns what it
// did before. os/signal cannot give SIGTSTP back once it has handled it.
func swapAction(sig syscall.Signal, next *action) *action {
	const maskBytes = 8
	var previous action
	_, _, _ = syscall.RawSyscall6(syscall.SYS_RT_SIGACTION, uintptr(sig),
		uintptr(unsafe.Pointer(next)), uintptr(unsafe.Pointer(&previous)), maskBytes, 0, 0)
	return &previous
}

// suspend carries out a Ctrl-Z for a tree that the terminal cannot reach, and
// returns after fg or bg. We stop by SIGTSTP and not by SIGSTOP, because the
// kernel drops the former where no shell could ever continue us.
func suspend(root int, onEntry *action) {
	stopped := freeze(root)

	runtime.LockOSThread()
	handler := swapAction(syscall.SIGTSTP, onEntry)
	_ = syscall.Tgkill(os.Getpid(), syscall.Gettid(), syscall.SIGTSTP) // takes effect before it returns
	swapAction(syscall.SIGTSTP, handler)
	runtime.UnlockOSThread()

	for id := range stopped {
		id.send(syscall.SIGCONT)
	}
}

// freeze stops a tree. It looks again for children that were forked meanwhile.
func freeze(root int) map[identity]bool {
	const maxLooks = 10 // a process that we may not signal could fork for ever
	stopped := map[identity]bool{}
	top, ok := inspect(root)
	for look := 0; ok && look < maxLooks; look++ {
		before := len(stopped)
		for _, m := range takeCensus().trees([]member{top}) {
			if !stopped[m.identity] {
				stopped[m.identity] = true
				m.send(syscall.SIGSTOP)
			}
		}
		ok = len(stopped) > before
	}
	return stopped
}
