//go:build unix

package atomicfile

import (
	"os"
	"syscall"
)

// lockFlags keep a link or a pipe that was planted in a shared folder from redirecting or hanging us.
const lockFlags = os.O_CREATE | os.O_RDONLY | syscall.O_NOFOLLOW | syscall.O_NONBLOCK
