package node

import (
	"time"

	"github.com/gofrs/flock"

	"ctestrun/internal/ctest"
)

// LeaseCommand is the hidden subcommand that calls AwaitRelease.
const LeaseCommand = "__lease"

// leases holds a lock for each placeholder test, whose command waits for that lock.
type leases map[int]*flock.Flock

func (l *leases) define(test *ctest.Test, position int, self, path string) error {
	if *l == nil {
		*l = leases{}
	}
	(*l)[position] = flock.New(path)
	test.Command, test.Timeout = []string{self, LeaseCommand, path}, new(time.Duration)
	return (*l)[position].Lock()
}

func (l *leases) release(position int) {
	if lock := (*l)[position]; lock != nil {
		_ = lock.Unlock() // it fails only if it is not held
	}
}

func (l *leases) releaseAll() {
	for position := range *l {
		l.release(position)
	}
}

// AwaitRelease is the whole life of a lease's process.
func AwaitRelease(path string) error { return flock.New(path).RLock() }
