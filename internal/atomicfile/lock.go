package atomicfile

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
)

// Lock waits until no other holder, in this process or another, has the lock
// for path. The lock is a hidden file beside path that unlock removes, and it
// is released if we are killed. On a file system without locks nobody waits.
func Lock(ctx context.Context, path string) (unlock func(), err error) {
	return await(ctx, path, func() (func(), bool, error) { return TryLock(path) })
}

// LockOn is Lock on a file that serves no other purpose, in a folder that
// exists. The file may stay, which makes it much cheaper to lock again.
func LockOn(ctx context.Context, file string) (unlock func(), err error) {
	return await(ctx, file, func() (func(), bool, error) { return tryLockOn(file) })
}

func await(ctx context.Context, path string, try func() (unlock func(), ok bool, err error)) (func(), error) {
	for pause := time.Millisecond; ; pause = min(2*pause, 50*time.Millisecond) {
		unlock, ok, err := try()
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

// Locked returns the name of the file that a lock file of this name is for.
func Locked(lockName string) (name string, isLock bool) {
	name, hidden := strings.CutPrefix(lockName, ".")
	name, isLock = strings.CutSuffix(name, ".lock")
	return name, hidden && isLock
}
