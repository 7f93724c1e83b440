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
		unlock, ok, err = tryLock(LockOf(target))
	}
	if err != nil {
		return nil, false, fmt.Errorf("cannot lock %s: %w", path, withoutPath(err))
	}
	return unlock, ok, nil
}

// LockOf is the lock file for a path that is no link.
func LockOf(path string) string { return beside(path, "lock") }

// Locked returns the name of the file that a lock file of this name is for.
func Locked(lockName string) (name string, isLock bool) {
	name, hidden := strings.CutPrefix(lockName, ".")
	name, isLock = strings.CutSuffix(name, ".lock")
	return name, hidden && isLock
}
