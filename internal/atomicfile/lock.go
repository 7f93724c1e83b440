package atomicfile

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"syscall"
	"time"

	"github.com/gofrs/flock"
)

// Lock waits until no other holder, in this process or another, has the lock
// for path. The lock is a hidden file beside path that unlock removes, and it
// is released if we are killed. On a file system without locks nobody waits.
func Lock(ctx context.Context, path string) (unlock func(), err error) {
	for pause := time.Millisecond; ; pause = min(2*pause, 50*time.Millisecond) {
		unlock, ok, err := TryLock(path)
		if errors.Is(err, errors.ErrUnsupported) {
			return func() {}, nil
		}
		if ok || err != nil {
			return unlock, err
		}
		select {
		case <-ctx.Done():
			return nil, fmt.Errorf("another process holds the lock for %s: %w", path, context.Cause(ctx))
		case <-time.After(pause):
		}
	}
}

// TryLock is Lock without the wait. On a file system without locks its error is an errors.ErrUnsupported.
func TryLock(path string) (unlock func(), ok bool, err error) {
	target, err := resolve(path)
	if err == nil {
		unlock, ok, err = tryLock(beside(target, "lock"))
	}
	if err != nil {
		return nil, false, fmt.Errorf("cannot lock %s: %w", path, withoutPath(err))
	}
	return unlock, ok, nil
}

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
		if heldErr == nil && namedErr == nil && os.SameFile(held, named) {
			return func() { release(lock) }, true, nil
		}
		_ = lock.Unlock()
		for _, err := range []error{heldErr, namedErr} {
			if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ESTALE) {
				return nil, false, err
			}
		}
	}
}

// release removes the file while nobody else can hold it: on Unix that is before
// the unlock, and on Windows, which refuses to remove an open file, after it.
func release(lock *flock.Flock) {
	if !lock.Locked() {
		return
	}
	if runtime.GOOS == "windows" {
		_ = lock.Unlock()
	}
	_ = os.Remove(lock.Path())
	_ = lock.Unlock()
}
