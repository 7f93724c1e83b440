package runner

import (
	"strconv"

	"ctestrun/internal/ctest"
	"ctestrun/internal/node"
	"ctestrun/internal/plan"
)

// lane runs batches of cases that have locks, RUN_SERIAL or PROCESSORS, one slice
// at a time. A lease in the scheduling ctest holds those on their behalf.
type lane struct {
	like  *ctest.Test // any of its cases
	queue *plan.Queue
	slice *job
	lent  bool
}

// openLanes takes the cases that can go in lanes, and returns the other tests.
func (p *pass) openLanes(tests []int) []int {
	h := p.hosts[0]
	lanes, rest := p.plan.Lanes(tests, len(h.slots))
	for _, cases := range lanes {
		h.lanes = append(h.lanes, &lane{like: &p.plan.Tests[cases[0]], queue: p.plan.Queue(cases, 1)})
	}
	if len(lanes) > 0 && len(rest) == 0 {
		p.units = [][]int{nil} // a ctest must still schedule the leases
	}
	return rest
}

func (l *lane) lease(number int) ctest.Test {
	lease := ctest.Test{Name: "lane " + strconv.Itoa(number), Processors: l.like.Processors}
	for _, lock := range l.like.Locks {
		lease.Add(ctest.Element("RESOURCE_LOCK", lock))
	}
	if l.like.Serial {
		lease.Add(ctest.Property{Name: "RUN_SERIAL", Value: "ON"})
	}
	return lease
}

// driveLanes starts the next slice of each lane that has its turn, and ends the lease of one that is done.
func (p *pass) driveLanes(h *host) {
	for i, l := range h.lanes {
		switch {
		case h.scheduler == nil || !l.lent || l.slice != nil:
		case l.queue.Empty():
			l.lent = false
			h.Send(node.Order{Kind: node.Release, Job: h.scheduler.id, Test: len(h.scheduler.tests) + i})
		default:
			l.slice = p.startSlice(h, l.queue, p.gpuEnv(h, nil))
		}
	}
}
