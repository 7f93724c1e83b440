package runner

import (
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"ctestrun/internal/check"
	"ctestrun/internal/command"
	"ctestrun/internal/ctest"
	"ctestrun/internal/node"
	"ctestrun/internal/plan"
)

// job is what a pass knows about one ctest process. Its reports give tests by
// their position in tests; a position past the end is a lease.
type job struct {
	id    int
	host  *host
	tests []int
	batch bool
	queue *plan.Queue // where a slice came from, and its tests go back to

	closed  []bool // the test has a result, or was handed back
	running []int
	since   map[int]time.Time // when each running test started
	alone   []int             // cases for which the batch has no verdict

	created, lastStart time.Time
	started            int
	recalled, answered bool
}

func (j *job) stopRunning(position int) bool {
	before := len(j.running)
	delete(j.since, position)
	j.running = slices.DeleteFunc(j.running, func(p int) bool { return p == position })
	return len(j.running) < before
}

func (j *job) open() (tests []int) {
	for position, test := range j.tests {
		if !j.closed[position] {
			tests = append(tests, test)
		}
	}
	return tests
}

// startSlice runs the next slice of a queue, with additions to its environment.
func (p *pass) startSlice(h *host, queue *plan.Queue, env []string) *job {
	slice := queue.Next()
	work := p.work(h, slice.Tests)
	work.Job.Parallel, work.Job.Listed, work.Batch = 1, nil, slice.Batch
	for i := range work.Job.Tests {
		work.Job.Tests[i].Cost = 0 // the slice is in order already
	}
	work.Job.Env = append(slices.Clip(work.Job.Env), env...)
	j := p.send(h, slice.Tests, work)
	j.queue = queue
	return j
}

// startScheduled has one ctest schedule tests over all of a node's slots.
func (p *pass) startScheduled(h *host, tests []int) {
	work := p.work(h, tests)
	work.Job.Parallel = len(h.slots)
	if p.retry == 0 && !slices.ContainsFunc(tests, func(test int) bool { return !p.plan.Portable(test) }) {
		work.Job.Listed = nil
	}
	for i, test := range tests {
		if estimate := p.plan.Estimates[test]; estimate > 0 && p.plan.Tests[test].Cost == 0 && len(h.slots) > 1 {
			work.Job.Tests[i].Add(ctest.Property{Name: "COST", Value: ctest.Seconds(estimate)})
		}
	}
	for i, l := range h.lanes {
		work.Leases[len(work.Job.Tests)] = true
		work.Job.Tests = append(work.Job.Tests, l.lease(i+1))
	}
	lending := !p.queue.Empty()
	for i := range h.slots {
		h.slots[i] = slot{released: !lending}
		if lending {
			work.Leases[len(work.Job.Tests)] = true
			// The cost puts a lease after every test that could use the slot.
			work.Job.Tests = append(work.Job.Tests, ctest.Test{Name: "slot " + strconv.Itoa(i+1), Cost: -1e9})
		}
	}
	p.seat(h, tests, work)
	h.scheduler = p.send(h, tests, work)
}

func (p *pass) work(h *host, tests []int) *node.Work {
	work := &node.Work{
		Job: p.plan.Job, Commands: map[int]*command.Spec{}, Checks: map[int]check.Rules{}, Leases: map[int]bool{},
		ResourceSpec: p.resourceSpec(h.Node), Verbose: p.Verbose, TreeSize: len(p.plan.Job.Listed), Artifacts: p.files.Artifacts,
	}
	work.Job.Options.StopOnFailure, work.Job.Retry = p.stopsOnFailure(), p.retry > 0
	if !p.cleaning {
		work.Job.Deadline, _ = p.stop.Deadline()
	}
	work.Job.Tests = make([]ctest.Test, len(tests))
	for i, test := range tests {
		work.Job.Tests[i] = p.plan.Tests[test]
		if rules, checked := p.plan.Checks[test]; checked {
			work.Checks[i] = rules
		}
		if planned := p.plan.Commands[test]; planned != nil {
			spec := *planned
			spec.Hosts = p.hostsFrom(h)
			work.Commands[i] = &spec
		}
	}
	if !slices.ContainsFunc(work.Job.Tests, func(t ctest.Test) bool { return t.Number > 0 }) {
		work.Job.Listed = nil
	}
	return work
}

// hostsFrom names the run's machines, starting with this one. A local run has none to name.
func (p *pass) hostsFrom(first *host) (names []string) {
	if first.Name != "" {
		names = []string{first.Name}
	}
	for _, h := range p.hosts {
		if h != first {
			names = append(names, h.Name)
		}
	}
	return names
}

func (p *pass) send(h *host, tests []int, work *node.Work) *job {
	p.lastJob++
	j := &job{id: p.lastJob, host: h, tests: tests, batch: work.Batch, closed: make([]bool, len(tests)), since: map[int]time.Time{}, created: time.Now()}
	if p.files.Logs != "" {
		work.Log = filepath.Join(p.files.Logs, strconv.Itoa(j.id)+".log")
		p.logs = append(p.logs, work.Log)
	}
	p.jobs[j.id] = j
	h.Send(node.Order{Kind: node.Run, Job: j.id, Work: work})
	return j
}
