//go:build unix

package node

import (
	"os"
	"syscall"
)

// quietPipe is os.Pipe outside Go's poller, which would wake a thread at each
// of ctest's many small writes even while we are not reading.
func quietPipe() (r, w *os.File, err error) {
	var ends [2]int
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	if err := syscall.Pipe(ends[:]); err != nil {
		return nil, nil, os.NewSyscallError("pipe", err)
	}
	syscall.CloseOnExec(ends[0])
	syscall.CloseOnExec(ends[1])
	return os.NewFile(uintptr(ends[0]), "ctest's output"), os.NewFile(uintptr(ends[1]), "ctest's output"), nil
}
