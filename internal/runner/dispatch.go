package runner

import (
	"context"
	"slices"
	"time"

	"ctestrun/internal/node"
	"ctestrun/internal/plan"
)

const (
	// worthMoving is the wait that it takes for tests to start sooner under a new ctest.
	worthMoving = 60 * time.Millisecond
	// stalled is how long one test may hold up a slice while later slices get their turn.
	stalled = time.Second
)

// host is a node's part in a pass.
type host struct {
	*Node
	slots []slot
	lanes []*lane
	// scheduler is the job in which ctest schedules tests. It owns every slot that it has not lent.
	scheduler *job
}

// slot is one unit of the parallel level.
type slot struct {
	slice *job
	// lent and released describe the scheduler's lease for this slot.
	lent, released bool
}

func (h *host) idle(i int) bool {
	return h.slots[i].slice == nil && (h.scheduler == nil || h.slots[i].lent)
}

func (h *host) slicing() bool {
	return slices.ContainsFunc(h.slots, func(s slot) bool { return s.slice != nil })
}

func (h *host) unused() bool { return h.scheduler == nil && !h.slicing() }

// takeLease follows the scheduler's leases, of which those for lanes come first.
func (h *host) takeLease(lease int, kind node.ReportKind) {
	if i := lease - len(h.lanes); i >= 0 {
		h.slots[i].lent = kind == node.Started && !h.slots[i].released
	} else {
		h.lanes[lease].lent = kind == node.Started
	}
}

func (p *pass) idleSlots() (idle int) {
	for _, h := range p.hosts {
		for i := range h.slots {
			if h.idle(i) {
				idle++
			}
		}
	}
	return idle
}

// dispatch gives work to whatever is idle.
func (p *pass) dispatch(ctx context.Context) {
	if ctx.Err() != nil && (!p.queue.Empty() || len(p.units) > 0) {
		p.halted = true
	}
	if p.halted {
		return
	}
	p.startWaves()
	for _, h := range p.hosts {
		p.driveLanes(h)
	}
	// Taking the nodes in turn spreads even a short queue over all of them.
	for i := 0; i < p.level() && !p.queue.Empty(); i++ {
		for _, h := range p.hosts {
			if i < len(h.slots) && h.idle(i) && !p.queue.Empty() {
				h.slots[i].slice = p.startSlice(h, p.queue, p.gpuEnv(h, []int{i}))
			}
		}
	}
	if !p.rebalance() && p.queue.Empty() {
		p.releaseLeases()
		p.recallWave()
	}
}

// startWaves gives each unused node some of the tests that have constraints.
func (p *pass) startWaves() {
	if len(p.units) == 0 {
		return
	}
	unused := slices.DeleteFunc(slices.Clone(p.hosts), func(h *host) bool { return !h.unused() })
	for i, h := range unused {
		if len(p.units) > 0 {
			var wave []int
			wave, p.units = plan.Wave(p.units, len(p.hosts), len(unused)-i, len(h.slots))
			p.startScheduled(h, wave)
		}
	}
}

// rebalance recalls the slice whose tests are held up worst, and reports whether any test still waits in a slice.
func (p *pass) rebalance() (waiting bool) {
	var worst *job
	longest, starving := time.Duration(0), p.queue.Empty() && p.idleSlots() > 0
	for _, j := range p.jobs {
		if j.queue != p.queue || j.batch || j.answered || j.started == len(j.tests) {
			continue
		}
		waiting = true
		if j.recalled {
			return true // one at a time, since its tests may fill the idle slots
		}
		if j.started == 0 || p.slots() == 1 {
			continue
		}
		age, left := time.Since(j.lastStart), len(j.tests)-j.started
		pace := j.lastStart.Sub(j.created) / time.Duration(j.started)
		wait := age + pace*time.Duration(left-1) // for the last of its tests
		heldUp := starving && wait > worthMoving || !p.queue.Empty() && age > stalled
		if total := wait * time.Duration(left); heldUp && total > longest {
			worst, longest = j, total
		}
	}
	if worst != nil {
		worst.recalled = true
		worst.host.Send(node.Order{Kind: node.Recall, Job: worst.id})
	}
	return waiting
}

// recallWave takes back the tests that wait in one node's wave while another node has nothing to do.
func (p *pass) recallWave() {
	if p.retry > 0 || p.cleaning || p.plan.Job.Options.Repeat != "" || len(p.units) > 0 || !slices.ContainsFunc(p.hosts, (*host).unused) {
		return
	}
	tied := func(test int) bool {
		t := &p.plan.Tests[test]
		return len(t.Depends)+len(t.FixturesRequired) > 0 || t.IsFixture()
	}
	for _, h := range p.hosts {
		j := h.scheduler
		if j != nil && j.recalled && !j.answered {
			return // one at a time, since its tests may fill the idle nodes
		}
		if j == nil || j.recalled || j.started == 0 || time.Since(j.lastStart) < stalled || h.slicing() {
			continue
		}
		if open := j.open(); len(open) > len(j.running) && !slices.ContainsFunc(open, tied) {
			j.recalled = true
			h.Send(node.Order{Kind: node.Recall, Job: j.id})
			return
		}
	}
}

// releaseLeases gives the schedulers back the slots that slices no longer need.
func (p *pass) releaseLeases() {
	for _, h := range p.hosts {
		for i := range h.slots {
			if s := &h.slots[i]; h.scheduler != nil && s.slice == nil && !s.released {
				s.lent, s.released = false, true
				h.Send(node.Order{Kind: node.Release, Job: h.scheduler.id, Test: len(h.scheduler.tests) + len(h.lanes) + i})
			}
		}
	}
}

func (p *pass) remove(j *job) {
	delete(p.jobs, j.id)
	if j.host.scheduler == j {
		j.host.scheduler = nil
	}
	for i := range j.host.slots {
		if j.host.slots[i].slice == j {
			j.host.slots[i].slice = nil
		}
	}
	for _, l := range j.host.lanes {
		if l.slice == j {
			l.slice = nil
		}
	}
}
