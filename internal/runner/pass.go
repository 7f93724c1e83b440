package runner

import (
	"cmp"
	"context"
	"slices"
	"time"

	"ctestrun/internal/node"
	"ctestrun/internal/plan"
	"ctestrun/internal/result"
)

const (
	// rebalanceEvery is how often a pass looks for a slice that holds up its tests.
	rebalanceEvery = 25 * time.Millisecond
	// unresponsive is how long a node may take to obey an order that needs no time.
	unresponsive = 3 * time.Second
)

// pass runs a set of tests once. On each node one ctest schedules the tests
// that have constraints, and serial ctests take slices of the others.
type pass struct {
	*suite
	retry    int
	cleaning bool

	hosts []*host
	queue *plan.Queue
	units [][]int // waiting for a node's scheduling ctest
	jobs  map[int]*job

	// begun holds the node of each test that started and has to do with a fixture, and cleaned the cleanups that ended.
	begun   map[int]string
	cleaned map[int]bool
	// halted starts no more tests, and sawFailure is for --stop-on-failure.
	halted, sawFailure bool
}

func (s *suite) newPass(retry int) *pass {
	p := &pass{suite: s, retry: retry, queue: &plan.Queue{}, jobs: map[int]*job{}, begun: map[int]string{}, cleaned: map[int]bool{}}
	for _, n := range s.Nodes {
		slots := cmp.Or(s.plan.Parallel, n.CPUs, 1)
		if seats := s.seats(n); seats > 0 {
			slots = min(slots, seats)
		}
		if retry > 0 {
			slots = 1
		}
		if !n.lost {
			p.hosts = append(p.hosts, &host{Node: n, slots: make([]slot, slots)})
		}
	}
	return p
}

// level is the parallel level, which is that of one node.
func (p *pass) level() (level int) {
	for _, h := range p.hosts {
		level = max(level, len(h.slots))
	}
	return level
}

func (p *pass) slots() (total int) {
	for _, h := range p.hosts {
		total += len(h.slots)
	}
	return total
}

func (p *pass) divide(tests []int) {
	if len(p.hosts) == 0 {
		p.problem("no node is left to run the tests")
		return
	}
	if p.retry == 0 {
		var sliced []int
		spread := len(p.hosts) > 1 || p.seats(p.hosts[0].Node) > 0
		sliced, tests = p.plan.Divide(tests, p.slots(), spread)
		p.queue = p.plan.Queue(sliced, p.slots())
		if !spread {
			tests = p.openLanes(tests)
		}
	}
	p.schedule(tests)
}

// schedule queues tests for a scheduling ctest. A retry is serial across nodes too.
func (p *pass) schedule(tests []int) {
	if len(p.hosts) > 1 && p.retry == 0 {
		p.units = append(p.units, p.plan.Units(tests)...)
	} else if len(tests) > 0 {
		p.units = append(p.units, tests)
	}
}

func (p *pass) run(ctx context.Context) {
	ticker := time.NewTicker(rebalanceEvery)
	defer ticker.Stop()
	stop := ctx.Done()
	var kill <-chan struct{}
	var giveUp <-chan time.Time
	for p.dispatch(ctx); len(p.jobs) > 0; p.dispatch(ctx) {
		select {
		case report := <-p.Reports:
			p.take(report)
		case <-ticker.C:
		case <-stop:
			p.stopped()
			p.halt(node.Terminate)
			// Most of the grace is for the fixtures' cleanups.
			patience := min(p.Grace/4, 2*time.Second)
			if p.cleaning {
				patience = 0
			}
			killTime, release := context.WithTimeout(p.Hurry, patience)
			defer release()
			stop, kill = nil, killTime.Done()
		case <-kill:
			p.halt(node.Kill)
			kill, giveUp = nil, time.After(unresponsive)
		case <-giveUp:
			for _, j := range p.jobs {
				p.abandon(j, p.Record.Stop.String())
			}
		}
	}
	if p.halted && ctx.Err() != nil {
		p.stopped()
	}
}

// halt starts no more tests, and gives every job the order.
func (p *pass) halt(order node.OrderKind) {
	p.halted = true
	for id, j := range p.jobs {
		j.recalled = true
		j.host.Send(node.Order{Kind: order, Job: id, Why: p.Record.Stop.String()})
	}
}

func (p *pass) take(report node.Report) {
	if report.Kind == node.Lost {
		p.lose(report.Node, report.Text)
		return
	}
	j := p.jobs[report.Job]
	if j == nil {
		return // it was abandoned
	}
	switch {
	case report.Kind == node.Ended:
		p.end(j, report.Text)
	case report.Kind == node.Remarked:
		p.Emit(result.Event{Kind: result.Notice, Text: report.Text})
	case report.Kind == node.Returned:
		if j.recalled || j.batch {
			p.takeBack(j, report.Tests)
		}
	case report.Test >= len(j.tests):
		j.host.takeLease(report.Test-len(j.tests), report.Kind)
	case report.Kind == node.Started:
		p.start(j, report.Test)
	case report.Kind == node.Printed:
		p.Emit(result.Event{Kind: result.TestOutput, Test: p.first + j.tests[report.Test], Text: report.Text})
	case report.Kind == node.Finished:
		p.judge(j, report.Test, *report.Attempt, report.Cases)
	case report.Kind == node.Alone:
		p.isolate(j, report.Test, report.Attempt)
	}
}

func (p *pass) start(j *job, position int) {
	// A batch's results come at its end, but each case is over when the next starts.
	if j.batch {
		for _, earlier := range slices.Clone(j.running) {
			p.leave(j, earlier)
		}
	}
	test := j.tests[position]
	j.running = append(j.running, position)
	j.lastStart = time.Now()
	j.started++
	j.since[position] = j.lastStart
	if t := &p.plan.Tests[test]; t.IsFixture() || len(t.FixturesRequired) > 0 {
		p.begun[test] = j.host.Name
	}
	p.Emit(result.Event{Kind: result.TestStarted, Test: p.first + test, Text: j.host.Name})
}

// leave notes that a test is no longer running, although it has no result.
func (p *pass) leave(j *job, position int) {
	if j.stopRunning(position) {
		p.Emit(result.Event{Kind: result.TestReturned, Test: p.first + j.tests[position]})
	}
}

func (p *pass) judge(j *job, position int, attempt result.Attempt, cases []result.Test) {
	test := j.tests[position]
	j.stopRunning(position)
	j.closed[position] = true
	attempt.Retry, attempt.Node = p.retry, j.host.Name
	if p.helping[test] && p.retry > 0 {
		attempt.Moot = "ran again for another test"
	}
	if len(p.plan.Tests[test].FixturesCleanup) > 0 {
		p.cleaned[test] = attempt.Status != result.CutOff
	}
	p.finish(p.first+test, attempt)
	p.finishCases(test, attempt, cases)
	if !attempt.Status.OK() && p.stopsOnFailure() && !p.halted {
		p.sawFailure = true
		// With --repeat only ctest knows whether this was the test's last word.
		if p.plan.Job.Options.Repeat == "" {
			p.halt(node.Recall)
		}
	}
}

func (p *pass) stopsOnFailure() bool {
	return p.plan.Job.Options.StopOnFailure && p.retry == 0 && !p.cleaning
}

// isolate queues a case that its batch could not pass, to run in a process of its own.
func (p *pass) isolate(j *job, position int, attempt *result.Attempt) {
	if attempt != nil {
		j.stopRunning(position)
		attempt.Node = j.host.Name
		p.finish(p.first+j.tests[position], *attempt)
	}
	p.leave(j, position)
	j.closed[position] = true
	j.alone = append(j.alone, j.tests[position])
}

func (p *pass) takeBack(j *job, positions []int) {
	returned := plan.Slice{Batch: j.batch}
	for _, position := range positions {
		if position < len(j.tests) && !j.closed[position] {
			p.leave(j, position)
			j.closed[position] = true
			returned.Tests = append(returned.Tests, j.tests[position])
		}
	}
	j.answered = true
	if j.host.scheduler != j {
		p.requeue(j, returned, p.idleSlots()+1)
	} else if !p.halted {
		p.schedule(returned.Tests)
	}
}

// requeue puts a slice's tests back, cut for so many slots. A lane has only one.
func (p *pass) requeue(j *job, returned plan.Slice, slots int) {
	if j.queue != p.queue {
		slots = 1
	}
	j.queue.Return(returned, slots)
}

func (p *pass) end(j *job, problem string) {
	p.remove(j)
	if j.batch {
		p.requeue(j, plan.Slice{Tests: j.alone}, p.slots())
	}
	open := j.open()
	if problem != "" {
		p.problem(problem)
	}
	if problem != "" || len(open) == 0 || p.halted {
		return
	}
	if p.sawFailure || !p.cleaning && p.stopped() {
		p.halt(node.Recall)
		return
	}
	for _, test := range open {
		p.finish(p.first+test, result.Attempt{
			Status: result.Error, Kind: "Missing", Retry: p.retry,
			Message: "ctest did not run it: the build tree has changed since it was listed",
		})
	}
}

// abandon gives up on a job that will never end.
func (p *pass) abandon(j *job, why string) {
	p.remove(j)
	for _, position := range j.running {
		p.finish(p.first+j.tests[position], result.Attempt{
			Status: result.CutOff, Kind: "CutOff", Message: why, Retry: p.retry, Node: j.host.Name,
			Start: j.since[position], Duration: time.Since(j.since[position]),
		})
	}
}

// lose moves a dead node's unfinished tests to the others.
func (p *pass) lose(name, why string) {
	i := slices.IndexFunc(p.hosts, func(h *host) bool { return h.Name == name })
	if i < 0 {
		return
	}
	gone := p.hosts[i]
	p.hosts = slices.Delete(p.hosts, i, i+1)
	message := "its node was lost"
	if p.stopped() {
		message = p.Record.Stop.String() // as when the whole job was cancelled
	}
	p.giveUp(gone.Node, why)
	for _, j := range p.jobs {
		if j.host != gone {
			continue
		}
		scheduled := gone.scheduler == j
		p.abandon(j, message)
		if scheduled {
			p.schedule(plan.WithFixtures(p.plan.Tests, j.tests, j.open()))
		} else {
			p.queue.Return(plan.Slice{Tests: append(j.open(), j.alone...)}, max(1, p.slots()))
		}
	}
	if len(p.hosts) == 0 && (!p.queue.Empty() || len(p.units) > 0) && !p.stopped() {
		p.problem("no node is left to run the tests")
	}
}

// cleanupsOwed lists the cleanups that did not end although their fixture was in use on the node.
func (p *pass) cleanupsOwed(tests []int, node string) (owed []int) {
	used := map[string]bool{}
	for test, where := range p.begun {
		t := &p.plan.Tests[test]
		for _, fixture := range slices.Concat(t.FixturesSetup, t.FixturesRequired, t.FixturesCleanup) {
			used[fixture] = used[fixture] || where == node
		}
	}
	for _, test := range tests {
		if !p.cleaned[test] && slices.ContainsFunc(p.plan.Tests[test].FixturesCleanup, func(fixture string) bool { return used[fixture] }) {
			owed = append(owed, test)
		}
	}
	return owed
}
