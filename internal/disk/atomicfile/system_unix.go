//go:build unix

package atomicfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"

	"github.com/gofrs/flock"
	"golang.org/x/sys/unix"
)

// lockFlags keep a link or a pipe that was planted in a shared folder from redirecting or hanging us.
const lockFlags = os.O_CREATE | os.O_RDONLY | syscall.O_NOFOLLOW | syscall.O_NONBLOCK

// tryLock locks a file, which unlock removes.
func tryLock(name string) (unlock func(), ok bool, err error) {
	for {
		lock := flock.New(name, flock.SetFlag(lockFlags), flock.SetPermissions(0o666))
		ok, err := lock.TryLock()
		if errors.Is(err, syscall.ENOLCK) || errors.Is(err, errors.ErrUnsupported) {
			_ = os.Remove(name)
			return nil, false, errors.ErrUnsupported
		}
		if !ok {
			return nil, false, err
		}
		// The last holder may have removed the file between our open and our lock.
		held, heldErr := lock.Stat()
		named, namedErr := os.Lstat(name)
		if os.SameFile(held, named) {
			return sync.OnceFunc(func() {
				_ = os.Remove(name)
				_ = lock.Unlock()
			}), true, nil
		}
		_ = lock.Unlock()
		for _, err := range []error{heldErr, namedErr} {
			if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ESTALE) {
				return nil, false, err
			}
		}
	}
}

func openStream(path string) (*os.File, error) {
	fd, err := strconv.Atoi(filepath.Base(path))
	if err == nil && isDescriptor(path) {
		// A copy shares the position with others who write there, and works for a socket too.
		fd, err = unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0)
	} else {
		// Only the open is not to block: a pipe without a reader is an error, not a hang.
		fd, err = unix.Open(path, unix.O_WRONLY|unix.O_NONBLOCK|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
		if err == nil {
			_ = unix.SetNonblock(fd, false)
		}
	}
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), path), nil
}

func replace(from, to string) error { return os.Rename(from, to) }
