package sched

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"ctestrun/internal/plan"
	"ctestrun/internal/result"
)

// kind is what a test needs in order to start.
type kind struct {
	shape
	locks string
	unit  *unit
	// single sets apart a test that shares its job with no other.
	single int
}

// shape is the part of a kind that all tests of a job have in common.
type shape struct {
	cache                  plan.CacheUse
	processors, gpus       int
	memory                 result.Bytes
	serial, pinned         bool
	demands, quotas, batch string
	entry                  string
}

func (s *Scheduler) kind(test int) kind {
	t, rules := &s.plan.Tests[test], &s.plan.Rules[test]
	k := kind{shape: shape{processors: max(1, t.Processors), gpus: 1, serial: t.Serial, pinned: t.Pinned, batch: s.tasks[test].batch}}
	k.locks, k.unit, k.memory = strings.Join(t.Locks, "\x00"), s.unit(test), s.need(test)
	k.entry = s.entryOf(test)
	if k.cache = s.tasks[test].cache; k.cache == plan.Recalled {
		k.batch = ""
	}
	if s.slots == 1 {
		k.processors, k.serial = 1, false
	}
	if rules.Command != nil {
		k.gpus = max(1, rules.Command.GPUs())
	}
	if rules.NoGPU {
		k.gpus = 0
	}
	if rules.Quotas != nil {
		k.quotas = fmt.Sprint(rules.Quotas)
	}
	if t.Demands != nil {
		k.demands = fmt.Sprint(t.Demands)
	}
	// A test that times out too soon to be seen at work must be the only one that can have left a process.
	limit, limited := t.SoonestTimeout()
	if rules.Offset != nil || t.SpecFile != "" || limited && limit < time.Second || s.tasks[test].single {
		k.single = test + 1
	}
	return k
}

// Next returns a job that may start, or nil. elapsed is the time since any fixed moment.
func (s *Scheduler) Next(elapsed time.Duration) *Job {
	if s.origin == nil && s.tasks[s.prepared].state == finished {
		s.origin = &elapsed
	}
	for _, n := range s.nodes {
		n.memory.waiting = false
	}
	if !s.mayStart() {
		return nil
	}
	var f *filler
	s.queue.search(func(test, alike int) choice {
		switch offset := s.plan.Rules[test].Offset; {
		case s.tasks[test].state == absent:
			return take // it was dropped, and only leaves the queue
		case f != nil:
			return f.offer(test)
		case offset != nil && elapsed < *s.origin+*offset:
			return stepOver
		}
		job := s.place(test, nil)
		if job == nil {
			return stepOver
		}
		f = s.newFiller(job, test, alike)
		return take
	})
	if f == nil {
		return nil
	}
	return f.finish()
}

func (s *Scheduler) mayStart() bool {
	return (s.jobsLimit < 0 || s.jobs < s.jobsLimit) && s.freeSlots() > 0
}

func (s *Scheduler) freeSlots() (free int) {
	for _, n := range s.nodes {
		free += max(0, n.slots-n.busy)
	}
	return free
}

// place finds the emptiest node on which a test can start now. The locks of leaving, if given, count as free.
func (s *Scheduler) place(test int, leaving func(lock string, holder *Job) bool) (best *Job) {
	k, t, quotas, room := s.kind(test), &s.plan.Tests[test], s.plan.Rules[test].Quotas, 0
	for i, n := range s.nodes {
		locked := func(lock string) bool {
			return n.locks[lock] != nil && (leaving == nil || !leaving(lock, n.locks[lock]))
		}
		if n.slots-n.busy <= room || !n.hasRoom(k) || !k.allows(i) || slices.ContainsFunc(t.Locks, locked) || slices.ContainsFunc(quotas, n.isSpent) {
			continue
		}
		if s.heldOff(n, test) {
			continue
		}
		switch job, free := n.allot(t, k); {
		case !free || !s.suffices(n, k):
		case n.admits(k.memory):
			job.Node, job.quotas, best, room = i, quotas, job, n.slots-n.busy
		case leaving == nil:
			n.memory.await(k.memory)
		}
	}
	return best
}

func (k kind) allows(node int) bool {
	return k.unit == nil || k.unit.claims == 0 || k.unit.node == node
}

// Crowded reports whether any of a job's later tests could start now if the job gave them back.
// The job's tests up to the position current have started.
func (s *Scheduler) Crowded(job *Job, current int) bool {
	running := job.Tests[current]
	leaving := func(lock string, holder *Job) bool {
		return holder == job && (!s.Holds(running) || !slices.Contains(s.plan.Tests[running].Locks, lock))
	}
	return !job.Batch && s.mayStart() && slices.ContainsFunc(job.Tests[current+1:], func(test int) bool {
		return s.tasks[test].job == job && s.tasks[test].pending == 0 && s.place(test, leaving) != nil
	})
}

// Wake is the elapsed time, after the given one, at which a timed test becomes due. It is 0 if none will.
func (s *Scheduler) Wake(elapsed time.Duration) (due time.Duration) {
	for _, test := range s.order.AwaitedBy[s.prepared] {
		if s.origin == nil {
			break
		}
		if at := *s.origin + *s.plan.Rules[test].Offset; at > elapsed && (due == 0 || at < due) {
			due = at
		}
	}
	return due
}
