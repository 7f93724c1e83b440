// Package sched decides when and where each test of a pass starts. It is passive and has no clock:
// Next hands out what may start, and Done, Return and Release take it back.
package sched

import (
	"slices"
	"time"

	"ctestrun/internal/ctest"
	"ctestrun/internal/plan"
	"ctestrun/internal/result"
)

// Node is what a machine offers.
type Node struct {
	Slots, CPUs int
	Memory      result.Bytes // 0 if unknown
	// GPUs are the ids under which a resource spec would name them.
	GPUs []string
	// Resources is its resource spec, or nil.
	Resources ctest.Resources
}

// Pass is some tests of a plan, to be run once.
type Pass struct {
	Plan  *plan.Plan
	Tests []int
	Nodes []Node
	// Batch lets cases share a process, and Cache lets the cache have its way with tests.
	Batch, Cache bool
	// LoadLimit starts no test that would take a node's load above it, unless it is 0.
	LoadLimit int
	// Places ties tests to nodes.
	Places map[int]int
}

// Job is the work of one serial ctest: tests that hold the same slots one after the other.
type Job struct {
	Node  int
	Tests []int
	// Batch says that the tests are cases of one process.
	Batch bool
	Cache plan.CacheUse
	// GPUs and CPUs are those that the tests get, by their place among the node's.
	GPUs, CPUs []int
	// Resources is what they may use of the resource spec. It is nil without one.
	Resources ctest.Resources

	slots  int
	held   ctest.Resources
	locks  map[string]int // how many of its tests still need each
	quotas []plan.Quota
	memory result.Bytes
	// overtook says that it started while a more urgent test waited for memory.
	overtook bool
	released bool
}

// Blocked is a test that cannot run because setups of its fixtures have failed.
type Blocked struct {
	Test   int
	Setups []int
}

type state uint8

const (
	absent  state = iota // no part of the pass
	waiting              // for other tests
	ready                // in the queue
	assigned
	finished
)

// task is a test or a milestone of the order.
type task struct {
	state   state
	pending int // how many of the nodes that it waits for are unfinished
	job     *Job
	batch   string
	cache   plan.CacheUse
	single  bool
	// failed holds the failed setups of a milestone.
	failed []int
}

// unit is tests that are tied together, and so share a node.
type unit struct{ node, claims int }

// Scheduler holds the state of one pass.
type Scheduler struct {
	plan  *plan.Plan
	order *plan.Order
	tasks []task
	queue queue
	nodes []*node
	// units is nil with a single node.
	units  map[int]*unit
	unitOf []int
	// early holds the suspect for each test that was moved forward.
	early map[int]int
	// open counts for each split entry the cases that are ready or running.
	open map[string]int

	slots, total    int
	unassigned      int
	unfinished      int
	work            time.Duration // of the unfinished tests
	lockWork        map[string]time.Duration
	jobs, jobsLimit int
	countsMemory    bool

	// Timed tests wait for the milestone prepared, and count from origin.
	prepared int
	origin   *time.Duration
}

// New returns the scheduler of a pass.
func New(pass Pass) *Scheduler {
	s := unranked(pass)
	s.enqueue(s.rank(pass))
	return s
}

func unranked(pass Pass) *Scheduler {
	p := pass.Plan
	s := &Scheduler{plan: p, order: plan.NewOrder(p.Tests, pass.Tests), lockWork: map[string]time.Duration{}, open: map[string]int{}, jobsLimit: -1}
	s.total, s.unassigned, s.unfinished = len(pass.Tests), len(pass.Tests), len(pass.Tests)
	for _, offer := range pass.Nodes {
		s.nodes = append(s.nodes, newNode(offer, p, pass.LoadLimit))
		s.slots += s.nodes[len(s.nodes)-1].slots
	}
	s.countsMemory = s.tight(pass.Tests)
	s.tie(pass)
	s.holdBackTimed(pass.Tests)
	s.tasks = make([]task, len(s.order.WaitsFor))
	for _, test := range pass.Tests {
		s.tasks[test].state = waiting
		if pass.Batch {
			s.tasks[test].batch = p.Rules[test].Batch
		}
		if pass.Cache {
			s.tasks[test].cache = p.Rules[test].Cache
		}
		s.work += s.weight(test)
		for _, lock := range p.Tests[test].Locks {
			s.lockWork[lock] += s.weight(test)
		}
	}
	return s
}

// enqueue fixes the order of the tests, and admits those that wait for none.
func (s *Scheduler) enqueue(order []int) {
	s.queue = newQueue(order, len(s.plan.Tests))
	var free []int
	for i := range s.tasks {
		s.tasks[i].pending = len(s.order.WaitsFor[i])
		if s.tasks[i].pending == 0 && (s.tasks[i].state == waiting || !s.isTest(i)) {
			free = append(free, i)
		}
	}
	for _, i := range free {
		s.admit(i)
	}
}

func (s *Scheduler) isTest(node int) bool { return node < len(s.plan.Tests) }

// tie keeps tests that wait for each other on one node, since they may share more than files.
func (s *Scheduler) tie(pass Pass) {
	if len(s.nodes) == 1 || s.slots == 1 {
		return
	}
	s.units, s.unitOf = map[int]*unit{}, s.order.Units()
	for _, test := range pass.Tests {
		if node, placed := pass.Places[test]; placed {
			s.units[s.unitOf[test]] = &unit{node: node, claims: 1}
		} else if s.units[s.unitOf[test]] == nil && len(s.order.WaitsFor[test]) > 0 {
			s.units[s.unitOf[test]] = &unit{}
		}
	}
}

// unit is nil for a test that may run anywhere.
func (s *Scheduler) unit(test int) *unit {
	if s.units == nil {
		return nil
	}
	return s.units[s.unitOf[test]]
}

func (s *Scheduler) holdBackTimed(tests []int) {
	timed := slices.DeleteFunc(slices.Clone(tests), func(test int) bool { return s.plan.Rules[test].Offset == nil })
	later := s.order.From(timed)
	s.prepared = s.order.AddMilestone()
	for _, test := range timed {
		s.order.Link(test, s.prepared)
	}
	for _, test := range tests {
		if len(timed) > 0 && !later[test] {
			s.order.Link(s.prepared, test)
		}
	}
}

// admit moves on a node that no longer waits for any other.
func (s *Scheduler) admit(node int) []Blocked {
	t := &s.tasks[node]
	switch setups := s.failedSetups(node); {
	case !s.isTest(node):
		return s.finish(node, true)
	case t.state != waiting:
		return nil
	case setups != nil:
		s.unassigned--
		return append([]Blocked{{node, setups}}, s.finish(node, false)...)
	}
	t.state = ready
	s.countOpen(node, 1)
	s.queue.add(node, s.kind(node))
	return nil
}

func (s *Scheduler) failedSetups(test int) (setups []int) {
	for _, earlier := range s.order.WaitsFor[test] {
		setups = append(setups, s.tasks[earlier].failed...)
	}
	slices.Sort(setups)
	return slices.Compact(setups)
}

func (s *Scheduler) finish(node int, ok bool) (blocked []Blocked) {
	s.tasks[node].state = finished
	if s.isTest(node) {
		s.unfinished--
		s.work -= s.weight(node)
	}
	for _, later := range s.order.AwaitedBy[node] {
		if !ok && s.order.SetUp[later] {
			s.tasks[later].failed = append(s.tasks[later].failed, node)
		}
		if s.tasks[later].pending--; s.tasks[later].pending == 0 {
			blocked = append(blocked, s.admit(later)...)
		}
	}
	return blocked
}

// Done takes the result of an assigned test, and returns the tests that its failure keeps from running.
func (s *Scheduler) Done(test int, ok bool) []Blocked {
	s.unassign(test)
	return s.finish(test, ok)
}

// Return takes back an assigned test that has no result, to be handed out again.
func (s *Scheduler) Return(test int) {
	s.unassign(test)
	if u := s.unit(test); u != nil {
		u.claims--
	}
	s.tasks[test].state = waiting
	s.unassigned++
	if s.tasks[test].pending == 0 {
		s.admit(test) // it was not blocked before
	}
}

// Rebatch changes the cases with which an assigned test may share a process once it is returned. With "" it runs alone.
func (s *Scheduler) Rebatch(test int, batch string) { s.tasks[test].batch = batch }

// UseCache changes what the cache does with an assigned test once it is returned.
func (s *Scheduler) UseCache(test int, use plan.CacheUse) { s.tasks[test].cache = use }

// Isolate gives an assigned test a job of its own once it is returned.
func (s *Scheduler) Isolate(test int) { s.tasks[test].single = true }

func (s *Scheduler) unassign(test int) {
	job := s.tasks[test].job
	s.tasks[test].job = nil
	s.countOpen(test, -1)
	for _, lock := range s.plan.Tests[test].Locks {
		if job.locks[lock]--; job.locks[lock] == 0 && !job.released {
			delete(s.nodes[job.Node].locks, lock)
		}
	}
}

// Release frees all that a job holds, once its process has ended. A second call does nothing.
func (s *Scheduler) Release(job *Job) {
	if !job.released {
		job.released = true
		s.jobs--
		s.nodes[job.Node].release(job)
	}
}

// Lose gives up a node, before its jobs are taken back. It returns the unfinished tests that were tied
// to it, or all if no slot is left. They leave the pass, since they can go on elsewhere only after all that they need has run there.
func (s *Scheduler) Lose(node int) (dropped []int) {
	s.slots -= s.nodes[node].slots
	s.nodes[node].slots = 0
	return s.drop(func(test int) bool {
		u := s.unit(test)
		return s.slots == 0 || u != nil && u.claims > 0 && u.node == node
	})
}

// Drop takes out of the pass a test that no job holds, and all that waits for it.
func (s *Scheduler) Drop(test int) (dropped []int) {
	later := s.order.From([]int{test})
	return s.drop(func(test int) bool { return later[test] })
}

func (s *Scheduler) drop(chosen func(test int) bool) (dropped []int) {
	for test := range s.plan.Tests {
		t := &s.tasks[test]
		if t.state == absent || t.state == finished || !chosen(test) {
			continue
		}
		if t.state != assigned {
			s.unassigned--
		}
		if t.state != waiting {
			s.countOpen(test, -1)
		}
		t.state = absent
		s.unfinished--
		dropped = append(dropped, test)
	}
	return dropped
}

// Ranking lists the tests from the most urgent to the least.
func (s *Scheduler) Ranking() []int { return s.queue.tests }

// Holds reports whether a test is out with a job.
func (s *Scheduler) Holds(test int) bool { return s.tasks[test].state == assigned }

// Finished reports whether every test is done, blocked or dropped.
func (s *Scheduler) Finished() bool { return s.unfinished == 0 }

// Stuck reports whether tests are left of which none can ever start.
func (s *Scheduler) Stuck() bool {
	return s.unfinished > 0 && s.unfinished == s.unassigned && (s.slots == 0 || s.queue.size == 0)
}

// Level is the parallel level, which is that of one node.
func (s *Scheduler) Level() (level int) {
	for _, n := range s.nodes {
		level = max(level, n.slots)
	}
	return level
}

// Jobs is how many have not been released.
func (s *Scheduler) Jobs() int { return s.jobs }

// LimitJobs lets no job start while so many are running, as a jobserver's tokens do.
func (s *Scheduler) LimitJobs(limit int) { s.jobsLimit = limit }

// SetLoad gives a node's load average, rounded up. Under a limit on the load, a node starts nothing before its first.
func (s *Scheduler) SetLoad(node, load int) { s.nodes[node].setLoad(load) }

// SetResources gives a node the resource spec that a test has generated.
func (s *Scheduler) SetResources(node int, resources ctest.Resources) {
	s.nodes[node].offer(resources, false)
}
