package sched

import (
	"container/heap"
	"slices"
	"time"

	"ctestrun/internal/plan"
)

// A ctest takes some 10 ms to start, so quick tests share one.
const (
	// JobTime is how long a job may go on starting tests. After that, more urgent ones may have become ready.
	JobTime = 2 * time.Second
	// leastJobTime is worth a ctest even where it leaves the slots uneven.
	leastJobTime = 50 * time.Millisecond
	// jobSize weighs the start of a ctest against its cost for each test, which grows with their number.
	jobSize = 300
	// batchSize bounds what has to run again if a batch ends badly.
	batchSize = 1000
	// wideBatchSize takes its place for a split entry that allows it, whose parts bound that anyway.
	wideBatchSize = 5000
	// The cases of a split entry go in at least leastParts parts while their times are unknown, and later in parts of at most partTime.
	leastParts = 8
	partTime   = 10 * time.Second
)

// filler adds to a job the tests that can run after its first, in the same slots.
type filler struct {
	*Scheduler
	job  *Job
	node *node
	like kind
	// spread is how many such jobs could start now. They share the ready tests, and all that are left.
	spread, readyShare, share int
	fromQueue                 int
	budget                    time.Duration

	// covered counts for a test how many of those that it waits for are in the job.
	// Once all are, it is a follower: it can go behind them, though it is not ready.
	covered   map[int]int
	followers ranks
	closed    bool
}

func (s *Scheduler) newFiller(job *Job, first, alike int) *filler {
	f := &filler{Scheduler: s, job: job, node: s.nodes[job.Node], like: s.kind(first), covered: map[int]int{}, fromQueue: 1}
	f.spread = max(1, s.freeSlots()/job.slots)
	// The busy slots may be free in a moment, and taking tests back for them is slow.
	fair := ceilDiv(s.unfinished-s.jobs, max(1, s.slots/job.slots))
	f.readyShare, f.share = ceilDiv(s.queue.size, f.spread), min(ceilDiv(s.unassigned, f.spread), fair, jobSize)
	f.budget = min(max(s.work*time.Duration(job.slots)/time.Duration(s.slots), leastJobTime), JobTime)
	if f.like.batch != "" && f.like.entry != "" {
		// Two parts to a slot even out what the estimates miss.
		parts := 2 * max(1, s.slots/job.slots)
		f.share = min(ceilDiv(s.plan.Tests[first].Case.Of, max(parts, leastParts)), s.mostCases(first))
		f.budget = min(max(s.work/time.Duration(parts), leastJobTime), partTime)
	} else if f.like.batch != "" {
		// Starting the program is the cost to avoid, so it is cut into as few even parts as keep the slots busy.
		size := min(ceilDiv(s.total, max(1, s.slots/job.slots)), max(2, f.readyShare), batchSize)
		if f.exclusive() {
			size = batchSize
		}
		f.share = ceilDiv(alike, ceilDiv(alike, size))
	}
	s.jobs++
	f.node.occupy(job, f.like)
	f.add(first)
	return f
}

// mostCases is how many cases of a split entry one process may get.
func (s *Scheduler) mostCases(test int) int {
	if s.plan.Tests[test].Case.Wide {
		return wideBatchSize
	}
	return batchSize
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }

// exclusive reports whether no two tests like the first can run at once, so that sharing them out gains nothing.
func (f *filler) exclusive() bool {
	return f.like.locks != "" || f.job.slots == f.node.slots && len(f.nodes) == 1
}

// offer comes for each ready test, by rank.
func (f *filler) offer(test int) choice {
	f.follow(f.queue.ranks[test])
	verdict := f.consider(test)
	if verdict == take {
		f.fromQueue++
		f.add(test)
	}
	return verdict
}

// follow adds the followers that rank before the given one.
func (f *filler) follow(rank int) {
	for len(f.followers) > 0 && f.followers[0] < rank {
		if test := f.queue.tests[heap.Pop(&f.followers).(int)]; f.consider(test) == take {
			f.add(test)
		}
	}
}

func (f *filler) finish() *Job {
	f.follow(len(f.queue.tests))
	f.job.Batch = f.like.batch != "" && len(f.job.Tests) > 1
	f.job.Cache = f.like.cache
	return f.job
}

func (f *filler) consider(test int) choice {
	k := f.kind(test)
	switch {
	case f.closed:
	case f.like.batch != "" && k != f.like:
		return stepOver
	case !f.suits(test, k) && f.slots > 1:
		return stepOver
	case f.suits(test, k) && f.wants(test, k):
		return take
	}
	f.closed = true
	return stop
}

// suits reports whether the test can run in the job.
func (f *filler) suits(test int, k kind) bool {
	if k.shape != f.like.shape || k.single != 0 || !k.allows(f.job.Node) || f.heldOff(f.node, test) {
		return false
	}
	if k.entry != "" && f.tasks[test].state == waiting {
		return false // an entry's hold counts on its cases being ready first
	}
	return !slices.ContainsFunc(f.plan.Tests[test].Locks, func(lock string) bool {
		// A lock that much work needs must not be held before its time.
		scarce := f.slots > 1 && f.lockWork[lock]*time.Duration(10*f.slots) > f.work
		return f.node.locks[lock] != f.job && (f.node.locks[lock] != nil || scarce)
	})
}

// wants reports whether the run gains if it does.
func (f *filler) wants(test int, k kind) bool {
	size, follower := len(f.job.Tests), f.tasks[test].state == waiting
	switch {
	case f.like.batch != "" && k.entry != "" && f.plan.Rules[test].Estimate > 0:
		return size < f.mostCases(test) && f.weight(test) <= f.budget
	case f.like.batch != "":
		return size < f.share
	case size == jobSize || f.weight(test) > f.budget:
		return false
	case f.slots == 1:
		// A test that waits for a milestone may be next in the order.
		return f.queue.ranks[test] == f.queue.ranks[f.job.Tests[size-1]]+1
	case f.spread > 1 && f.plan.Tests[test].Cost != f.plan.Tests[f.job.Tests[0]].Cost && f.plan.Rules[test].Estimate == 0:
		return false // the project has said which to start first, and they may be long
	case len(f.covered) > 0 && !follower && !f.awaited(test):
		return false // the slot will soon be needed for what waits for this job
	case k == f.like && f.exclusive():
		return true
	}
	return size < f.share && (follower || f.fromQueue < f.readyShare)
}

func (f *filler) awaited(test int) bool {
	return slices.ContainsFunc(f.order.AwaitedBy[test], f.isTest)
}

func (f *filler) add(test int) {
	t, rules := &f.plan.Tests[test], &f.plan.Rules[test]
	f.job.Tests = append(f.job.Tests, test)
	f.tasks[test].state, f.tasks[test].job = assigned, f.job
	f.unassigned--
	f.hold(f.node, test)
	f.budget -= f.weight(test)
	delete(f.covered, test)
	for _, lock := range t.Locks {
		f.job.locks[lock]++
		f.node.locks[lock] = f.job
	}
	if u := f.unit(test); u != nil {
		u.node, u.claims = f.job.Node, u.claims+1
	}
	// Whether a setup succeeds decides what comes next, and what we check after a test must be as it left it.
	// What waits for a case never joins its batch.
	waitedFor := len(f.order.AwaitedBy[test]) > 0 && f.like.batch == ""
	// A traced test may have to run again.
	if f.like.single != 0 || len(t.FixturesSetup) > 0 || waitedFor && (rules.Checks != nil || rules.Reports != "" || f.like.cache == plan.Traced) {
		f.closed = true
	}
	for _, later := range f.order.AwaitedBy[test] {
		if !f.isTest(later) {
			continue
		}
		f.covered[later]++
		if f.covered[later] == f.tasks[later].pending && f.tasks[later].state == waiting && f.failedSetups(later) == nil {
			heap.Push(&f.followers, f.queue.ranks[later])
		}
	}
}
