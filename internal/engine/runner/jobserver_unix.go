//go:build unix

package runner

import (
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// jobserver holds tokens of make's, each the right to one more job. A nil one has none, and needs none.
type jobserver struct {
	read, write int
	held        []byte
}

// openJobserver takes "fifo:PATH" or "READ,WRITE". make closes those two for a recipe that is not marked with +.
func openJobserver(address string) *jobserver {
	if path, named := strings.CutPrefix(address, "fifo:"); named {
		if fd, err := unix.Open(path, unix.O_RDWR|unix.O_NONBLOCK|unix.O_CLOEXEC, 0); err == nil {
			return &jobserver{read: fd, write: fd}
		}
		return nil
	}
	read, write, _ := strings.Cut(address, ",")
	if inheritedPipe(read) < 0 || inheritedPipe(write) < 0 {
		return nil
	}
	// Opened anew it can be read without waiting, and make's own descriptor stays as it is.
	fd, err := unix.Open("/dev/fd/"+read, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	return &jobserver{read: fd, write: inheritedPipe(write)}
}

// inheritedPipe is the descriptor of that number, or -1 if it is closed or by now one of our own.
func inheritedPipe(number string) int {
	var info unix.Stat_t
	fd, err := strconv.Atoi(number)
	if err != nil || unix.Fstat(fd, &info) != nil || info.Mode&unix.S_IFMT != unix.S_IFIFO {
		return -1
	}
	if flags, _ := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); flags&unix.FD_CLOEXEC != 0 {
		return -1
	}
	return fd
}

// take tries to have so many tokens without waiting, and returns how many it has.
func (j *jobserver) take(wanted int) int {
	if missing := wanted - len(j.held); missing > 0 {
		// macOS ignores how /dev/fd is opened, so we look first.
		if ready, _ := unix.Poll([]unix.PollFd{{Fd: int32(j.read), Events: unix.POLLIN}}, 0); ready > 0 {
			tokens := make([]byte, missing)
			n, _ := unix.Read(j.read, tokens)
			j.held = append(j.held, tokens[:max(0, n)]...)
		}
	}
	return len(j.held)
}

// keep gives back all tokens but so many.
func (j *jobserver) keep(count int) {
	if count = max(0, count); j != nil && len(j.held) > count {
		_, _ = unix.Write(j.write, j.held[count:]) // it fails only if make has gone
		j.held = j.held[:count]
	}
}

func (j *jobserver) close() {
	if j.keep(0); j != nil {
		_ = unix.Close(j.read)
	}
}
