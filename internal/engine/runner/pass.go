package runner

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"ctestrun/internal/engine/sched"
	"ctestrun/internal/node"
	"ctestrun/internal/node/gpu"
	"ctestrun/internal/plan"
	"ctestrun/internal/result"
)

const (
	// tickEvery is how often a pass looks for a job that holds up its tests, and for a jobserver's tokens.
	tickEvery = 25 * time.Millisecond
	// gaugeEvery is how often it asks for the load, under a limit on that.
	gaugeEvery = time.Second
	// worthMoving is how much sooner tests must start under a new ctest for them to move.
	worthMoving = 40 * time.Millisecond
	// unresponsive is how long a node may take to obey an order that needs no time.
	unresponsive = 3 * time.Second
	// stacksAtDeadline is the most that the stacks take of the grace. It ends before a killed job counts as unresponsive.
	stacksAtDeadline = 4 * time.Second

	noNodeLeft = "no node is left to run the tests"
)

// pass runs a set of tests once. The scheduler decides, the nodes do the work, and the pass carries word between them.
type pass struct {
	*suite
	retry    int
	cleaning bool

	sched  *sched.Scheduler
	tokens *jobserver
	jobs   map[int]*job
	began  time.Time
	gauged time.Time
	// slowestStart is the longest that a job took to reach its first test. A busy machine makes it long.
	slowestStart time.Duration

	// helpers are the tests of a retry that run again only for the sake of others.
	helpers map[int]bool
	// runs counts the repetitions of tests that are to have more.
	runs map[int]int
	// inUse holds the node of each fixture of which a test has started, and cleaned the cleanups that ended.
	inUse   map[string]int
	cleaned map[int]bool
	// spared holds the fixtures for whose setup the cache has answered.
	spared map[string]bool
	// dropped are the tests that were tied to a lost node, or need a spared fixture after all.
	dropped []int
	// fruitless counts the jobs in a row that ended without a result.
	fruitless int
	halted    bool
}

func (s *suite) newPass(what sched.Pass, retry int, cleaning bool) *pass {
	what.Plan, what.Nodes = s.plan, s.offers(retry)
	if !cleaning { // the grace is too short to wait for the load
		what.LoadLimit = s.plan.Job.Options.TestLoad
	}
	p := &pass{
		suite: s, retry: retry, cleaning: cleaning, sched: sched.New(what), jobs: map[int]*job{}, began: time.Now(),
		helpers: map[int]bool{}, runs: map[int]int{}, inUse: map[string]int{}, cleaned: map[int]bool{}, spared: map[string]bool{},
	}
	for _, test := range what.Tests {
		// A failure that has had its retries stands, though others may need the test to run again.
		outcome := s.record(test).Outcome()
		spent := s.plan.Rules[test].Retries < retry && outcome.Status != result.NotStarted && !outcome.Excused()
		// So does the verdict of one that runs again for a test that the cache had to give up.
		forDropped := s.files.Cache != nil && retry == 0 && !cleaning && s.tried(test) && outcome.Status != result.CutOff
		if retry > 0 && (outcome.Status.OK() || spent) || forDropped {
			p.helpers[test] = true
		}
	}
	return p
}

// offers are the nodes as the scheduler sees them. A retry has one slot in all.
func (s *suite) offers(retry int) (offers []sched.Node) {
	first := slices.IndexFunc(s.Nodes, func(n *Node) bool { return !n.lost })
	large := slices.ContainsFunc(s.plan.Rules, func(rules plan.Rules) bool { return rules.Memory > 0 })
	for i, n := range s.Nodes {
		offer := sched.Node{Slots: cmp.Or(s.plan.Parallel, n.CPUs, 1), CPUs: n.CPUs, GPUs: n.resourceIDs(), Resources: s.plan.Resources}
		offer.Slots = min(offer.Slots, cmp.Or(n.MostJobs, offer.Slots))
		if n.lost || retry > 0 && i != first {
			offer.Slots = 0
		} else if retry > 0 {
			offer.Slots = 1
		}
		if large && !n.lost {
			offer.Memory = n.Memory()
		}
		if generated := s.generated[n]; generated != nil {
			offer.Resources = generated
		}
		offers = append(offers, offer)
	}
	return offers
}

// resourceIDs are the GPUs as a resource spec names them. ctest takes no UUID for an id, so then it is a GPU's place in the list.
func (n *Node) resourceIDs() []string {
	if slices.ContainsFunc(n.GPUs.IDs, func(id string) bool { return !gpu.IsNumber(id) }) {
		return gpu.Numbers(len(n.GPUs.IDs))
	}
	return n.GPUs.IDs
}

func (p *pass) run(ctx context.Context) {
	p.tokens = openJobserver(p.plan.Jobserver)
	defer p.tokens.close()
	timer := time.NewTimer(tickEvery)
	defer timer.Stop()
	stop := ctx.Done()
	var kill <-chan struct{}
	var giveUp <-chan time.Time
	for p.dispatch(ctx); len(p.jobs) > 0 || !p.halted && !p.sched.Finished(); p.dispatch(ctx) {
		if due := p.sched.Wake(time.Since(p.began)); due > 0 {
			timer.Reset(min(tickEvery, due-time.Since(p.began)))
		}
		select {
		case report := <-p.Reports:
			p.take(ctx, report)
		case <-timer.C:
			timer.Reset(tickEvery)
			p.relieve()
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

// dispatch starts all that the scheduler hands out.
func (p *pass) dispatch(ctx context.Context) {
	defer func() { p.tokens.keep(p.sched.Jobs() - 1) }()
	if p.halted = p.halted || ctx.Err() != nil && !p.sched.Finished(); p.halted {
		return
	}
	if p.sched.Stuck() {
		p.halted = true
		if !p.stopped() {
			p.problem(noNodeLeft)
		}
		return
	}
	if p.plan.Job.Options.TestLoad > 0 && time.Since(p.gauged) > gaugeEvery {
		p.gauged = time.Now()
		for _, n := range p.Nodes {
			n.Send(node.Order{Kind: node.Gauge})
		}
	}
	for {
		p.askForToken()
		next := p.sched.Next(time.Since(p.began))
		if next == nil {
			p.tellOfMemory()
			return
		}
		if next.Cache == plan.Recalled {
			p.recall(ctx, next)
		} else {
			p.send(next)
		}
	}
}

func (p *pass) tellOfMemory() {
	if room := p.sched.ShortOfMemory(); room > 0 && !p.toldOfMemory {
		p.toldOfMemory = true
		p.Emit(result.Event{Kind: result.Notice, Text: "tests wait for memory: by their earlier peaks, more at once would not fit in " + room.String()})
	}
}

// askForToken tries to hold one for a further job. The first job needs none.
func (p *pass) askForToken() {
	if p.tokens != nil {
		p.sched.LimitJobs(1 + p.tokens.take(p.sched.Jobs()))
	}
}

// relieve recalls the job whose tests are held up worst, if a slot is free for them.
func (p *pass) relieve() {
	p.askForToken()
	var worst *job
	var longest time.Duration
	for _, j := range p.jobs {
		if j.recalled && !j.answered {
			return // one at a time, since its tests may fill the free slots
		}
		left := len(j.Tests) - 1 - j.latest
		if j.answered || j.latest < 0 || left == 0 {
			continue
		}
		pace := j.since.Sub(j.firstStart) / time.Duration(max(1, j.latest))
		wait := time.Since(j.since) + pace*time.Duration(left-1) // for the last of its tests
		if total := wait * time.Duration(left); wait > p.slowestStart+worthMoving && total > longest && p.sched.Crowded(j.Job, j.latest) {
			worst, longest = j, total
		}
	}
	if worst != nil {
		p.order(worst, node.Recall)
	}
}

// halt starts no more tests, and gives every job the order.
func (p *pass) halt(kind node.OrderKind) {
	p.halted = true
	for _, j := range p.jobs {
		p.order(j, kind)
	}
}

func (p *pass) order(j *job, kind node.OrderKind) {
	j.recalled = true
	order := node.Order{Kind: kind, Job: j.id, Why: p.Record.Stop.String()}
	// At a signal somebody wants the run over, and at the deadline to know what held it up.
	if p.Record.Stop.Deadline && !p.cleaning && p.Hurry.Err() == nil {
		order.Grace = min(p.Grace*2/5, stacksAtDeadline)
	}
	p.Nodes[j.Node].Send(order)
}

// lose moves a dead node's unfinished tests to the others.
func (p *pass) lose(lost int, why string) {
	message := "its node was lost"
	if p.stopped() {
		message = p.Record.Stop.String() // as when the whole job was cancelled
	}
	p.giveUp(p.Nodes[lost], why)
	p.dropped = append(p.dropped, p.sched.Lose(lost)...)
	maps.DeleteFunc(p.inUse, func(_ string, node int) bool { return node == lost })
	for _, j := range p.jobs {
		if j.Node == lost {
			p.abandon(j, message)
		}
	}
}

// cleanupsOwed are the cleanups that did not end although their fixture was in use.
func (p *pass) cleanupsOwed(tests []int) sched.Pass {
	owed := sched.Pass{Places: map[int]int{}}
	for _, test := range tests {
		for _, fixture := range p.plan.Tests[test].FixturesCleanup {
			if node, used := p.inUse[fixture]; used && !p.cleaned[test] {
				owed.Places[test] = node
			}
		}
	}
	owed.Tests = slices.Sorted(maps.Keys(owed.Places))
	return owed
}
