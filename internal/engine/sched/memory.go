package sched

import (
	"cmp"
	"math"
	"math/bits"

	"ctestrun/internal/plan"
	"ctestrun/internal/result"
)

// plenty is the memory of a node that has not told its own.
const plenty = result.Bytes(math.MaxInt64 / 2)

// memory is the account of a node.
type memory struct {
	room, held result.Bytes
	// awaited is the need of the most urgent test that waits for nothing but this memory.
	// Others may overtake it only while there are elders, which are the jobs that overtook none. So its turn comes.
	awaited result.Bytes
	waiting bool
	elders  int
}

// tight reports whether the tests could ever need more than a node has. If not, memory has no say in the pass.
func (s *Scheduler) tight(tests []int) bool {
	var most result.Bytes
	for _, test := range tests {
		most = max(most, s.plan.Rules[test].Memory)
	}
	for _, n := range s.nodes {
		if s.slots > 1 && n.slots > 0 && coarse(most) > n.memory.room/result.Bytes(n.slots) {
			return true
		}
	}
	return false
}

// need is the memory that a test holds. One that is timed is meant to meet the others.
func (s *Scheduler) need(test int) result.Bytes {
	if rules := &s.plan.Rules[test]; s.countsMemory && rules.Offset == nil && s.tasks[test].cache != plan.Recalled {
		return coarse(rules.Memory)
	}
	return 0
}

// coarse rounds up by at most an eighth, so that tests of about one size are of one kind.
func coarse(size result.Bytes) result.Bytes {
	step := result.Bytes(1) << max(0, bits.Len64(uint64(size))-4)
	return (size + step - 1) / step * step
}

// suffices reports whether a test would be no better off on another node. The nodes of a cluster differ a little.
func (s *Scheduler) suffices(n *node, k kind) bool {
	if k.memory <= n.memory.room || k.unit != nil && k.unit.claims > 0 {
		return true
	}
	for _, other := range s.nodes {
		if other.slots > 0 && other.memory.room-other.memory.room/8 > n.memory.room {
			return false
		}
	}
	return true
}

// admits reports whether a test may start now. An idle node takes one of any size, and then no other.
func (n *node) admits(need result.Bytes) bool {
	m := &n.memory
	hinders := m.waiting && m.elders == 0 && (need > 0 || m.awaited > m.room)
	return n.busy == 0 || m.held+need <= m.room && !hinders
}

func (m *memory) await(need result.Bytes) {
	if !m.waiting {
		m.waiting, m.awaited = true, need
	}
}

func (m *memory) count(job *Job, sign int) {
	m.held += result.Bytes(sign) * job.memory
	if !job.overtook {
		m.elders += sign
	}
}

func newMemory(offer Node) memory { return memory{room: cmp.Or(offer.Memory, plenty)} }

// ShortOfMemory is the memory of a node on which the last Next left a test waiting for that alone, or 0.
func (s *Scheduler) ShortOfMemory() result.Bytes {
	for _, n := range s.nodes {
		if n.memory.waiting {
			return n.memory.room
		}
	}
	return 0
}
