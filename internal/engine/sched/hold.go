package sched

import "slices"

// A split entry holds its locks, and with RUN_SERIAL the whole node, from the
// start of its first case there until none of its cases is ready or running.

// entryOf is empty for a test that is no case of a split entry.
func (s *Scheduler) entryOf(test int) string {
	if c := s.plan.Tests[test].Case; c != nil {
		return c.Entry
	}
	return ""
}

// countOpen notes that a case has become ready, or is no longer ready or running.
func (s *Scheduler) countOpen(test, change int) {
	if entry := s.entryOf(test); entry != "" {
		s.open[entry] += change
	}
}

// heldOff reports whether an entry's hold keeps the test from a node, or the node's tests keep off the test's entry.
func (s *Scheduler) heldOff(n *node, test int) bool {
	own, hold := s.entryOf(test), &s.plan.Rules[test].Hold
	foreign := func(entry string) bool { return entry != own && s.open[entry] > 0 }
	return foreign(n.serialEntry) || hold.Serial && n.serialEntry != own && n.busy > 0 ||
		slices.ContainsFunc(s.plan.Tests[test].Locks, func(lock string) bool { return foreign(n.entryLocks[lock]) }) ||
		slices.ContainsFunc(hold.Locks, func(lock string) bool { return n.locks[lock] != nil || foreign(n.entryLocks[lock]) })
}

func (s *Scheduler) hold(n *node, test int) {
	hold := &s.plan.Rules[test].Hold
	if hold.Serial {
		n.serialEntry = s.entryOf(test)
	}
	for _, lock := range hold.Locks {
		n.entryLocks[lock] = s.entryOf(test)
	}
}
