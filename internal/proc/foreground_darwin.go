package proc

import (
	"syscall"

	"golang.org/x/sys/unix"
)

// inBackground reports whether a shell runs us as a background job.
func inBackground() bool {
	group, err := unix.IoctlGetInt(syscall.Stdin, unix.TIOCGPGRP)
	return err == nil && group != syscall.Getpgrp()
}
