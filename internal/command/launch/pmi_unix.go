//go:build unix

package launch

import (
	"os"
	"strconv"
	"syscall"
)

func newPMIRelay() (*pmiRelay, error) {
	hydra, err := strconv.Atoi(os.Getenv(pmiVariable))
	if err != nil {
		return nil, err
	}
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, err
	}
	for _, fd := range []int{hydra, pair[0]} {
		syscall.CloseOnExec(fd)
		_ = syscall.SetNonblock(fd, true) // so that Close interrupts a Read
	}
	socket := func(fd int) *os.File { return os.NewFile(uintptr(fd), pmiVariable) }
	return &pmiRelay{hydra: socket(hydra), ours: socket(pair[0]), theirs: socket(pair[1])}, nil
}
