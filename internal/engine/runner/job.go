package runner

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"ctestrun/internal/ctest"
	"ctestrun/internal/engine/sched"
	"ctestrun/internal/node"
	"ctestrun/internal/node/gpu"
	"ctestrun/internal/plan"
	"ctestrun/internal/result"
)

// mostFruitless is how many jobs in a row may end without a result, as when a test keeps emptying the temporary folder.
const mostFruitless = 200

const kindFixtureFailed = "FixtureFailed"

// job is what a pass knows about one ctest process. Its reports give tests by their position in Tests.
type job struct {
	*sched.Job
	id int
	// noted holds for a position the place of its latest failure among the test's attempts.
	noted  map[int]int
	closed []bool // the test has its result, or was handed back

	// latest is the position of the test that started last, at the time since.
	latest                     int
	running                    bool
	created, firstStart, since time.Time
	recalled, answered         bool
	fruitful                   bool
}

func (p *pass) send(next *sched.Job) {
	p.lastJob++
	j := &job{Job: next, id: p.lastJob, noted: map[int]int{}, closed: make([]bool, len(next.Tests)), latest: -1, created: time.Now()}
	p.jobs[j.id] = j
	host := p.Nodes[j.Node]
	work := &node.Work{
		Job: p.plan.Job, Rules: make([]plan.Rules, len(j.Tests)), Batch: j.Batch, CPUs: j.CPUs, Turn: sched.JobTime,
		Verbose: p.Verbose, TreeSize: p.plan.TreeSize, Artifacts: p.files.Artifacts, Stacks: p.plan.Stacks,
	}
	work.Job.Options = work.Job.Options.After(p.runs[j.Tests[0]])
	work.Job.Options.StopOnFailure, work.Job.Retry, work.Job.Resources = p.stopsOnFailure(), p.retry > 0, j.Resources
	if work.Trace = j.Cache == plan.Traced; work.Trace {
		// What fails will run again, and later tests must not overtake it.
		work.Job.Env, work.Job.Options.StopOnFailure = p.files.Cache.Env, true
	}
	work.Job.Env = append(slices.Clip(work.Job.Env), host.gpuEnv(j.Job, p.plan.Rules[j.Tests[0]].NoGPU && p.plan.Tests[j.Tests[0]].Demands == nil)...)
	work.Job.ExitCodes = !work.Trace && slices.ContainsFunc(j.Tests, func(test int) bool {
		return p.retry > 0 || p.plan.Rules[test].Retries == 0 || p.plan.Rules[test].MayFail
	})
	if !p.cleaning {
		work.Job.Deadline, _ = p.stop.Deadline()
	}
	work.Job.Tests = make([]ctest.Test, len(j.Tests))
	for i, test := range j.Tests {
		work.Job.Tests[i], work.Rules[i] = p.plan.Tests[test], p.plan.Rules[test]
		if spec := work.Rules[i].Command; spec != nil {
			work.Rules[i].Command = new(*spec)
			work.Rules[i].Command.Hosts = p.hostsFrom(host)
		}
	}
	if p.files.Logs != "" {
		work.Log = filepath.Join(p.files.Logs, strconv.Itoa(j.id)+".log")
		p.logs = append(p.logs, work.Log)
	}
	host.Send(node.Order{Kind: node.Run, Job: j.id, Work: work})
}

// gpuEnv shows a job its GPUs. One that has them through RESOURCE_GROUPS must see the list in which its ids count.
func (n *Node) gpuEnv(j *sched.Job, none bool) []string {
	var ids []string
	for _, place := range j.GPUs {
		ids = append(ids, n.GPUs.IDs[place])
	}
	switch {
	case none && len(n.GPUs.IDs) > 0:
		return n.GPUs.Env([]string{gpu.None})
	case ids != nil:
		return n.GPUs.Env(ids)
	case !slices.Equal(n.resourceIDs(), n.GPUs.IDs):
		return n.GPUs.Env(n.GPUs.IDs)
	}
	return n.GPUs.Numbering
}

// hostsFrom names the run's machines, starting with this one. A local run has none to name.
func (p *pass) hostsFrom(first *Node) (names []string) {
	if first.Name != "" {
		names = []string{first.Name}
	}
	for _, n := range p.Nodes {
		if n != first && !n.lost {
			names = append(names, n.Name)
		}
	}
	return names
}

func (p *pass) stopsOnFailure() bool {
	return p.plan.Job.Options.StopOnFailure && p.retry == 0 && !p.cleaning
}

func (p *pass) take(ctx context.Context, report node.Report) {
	if p.files.Cache != nil {
		p.files.Cache.Outdate()
	}
	switch j := p.jobs[report.Job]; {
	case report.Kind == node.Lost:
		p.lose(p.sender(report), report.Text)
	case report.Kind == node.Gauged:
		p.sched.SetLoad(p.sender(report), report.Load)
		if limit := p.plan.Job.Options.TestLoad; report.Load >= limit {
			p.Emit(result.Event{Kind: result.Notice, Text: fmt.Sprintf("tests wait for the load to fall below %d", limit)})
		}
	case report.Kind == node.Swept:
		p.noteLeftovers(report)
	case report.Kind == node.Remarked:
		p.Emit(result.Event{Kind: result.Notice, Text: report.Text})
	case j == nil: // it was abandoned
	case report.Kind == node.Started:
		p.start(j, report.Test)
	case report.Kind == node.Printed:
		p.Emit(result.Event{Kind: result.TestOutput, Test: p.first + j.Tests[report.Test], Text: report.Text})
	case (report.Kind == node.Finished || report.Kind == node.Alone) && !p.keepTrace(j, report):
	case report.Kind == node.Finished:
		p.judge(ctx, j, report)
	case report.Kind == node.Explained:
		if attempt, ran := j.noted[report.Test]; ran {
			found := *cmp.Or(report.Attempt, &result.Attempt{})
			found.Message, found.Stacks = report.Text, report.Stacks
			p.explain(j.Tests[report.Test], attempt, found)
		}
	case report.Kind == node.Alone:
		p.isolate(j, report.Test, report.Attempt)
	case report.Kind == node.Unattributed:
		report.Attempt.Node = p.Nodes[j.Node].Name
		if p.failEntry(j.Tests[0], *report.Attempt); p.entryFailed && p.stopsOnFailure() && !p.halted {
			p.halt(node.Recall)
		}
	case report.Kind == node.Returned:
		j.answered = true
		for _, position := range report.Tests {
			if j.Batch {
				// Kept apart from those that never started, they need not run again for each crash among those.
				p.sched.Rebatch(j.Tests[position], "after job "+strconv.Itoa(j.id))
			}
			p.takeBack(j, position)
		}
	case report.Kind == node.Vacated:
		p.sched.Release(j.Job)
	case report.Kind == node.Ended:
		p.end(j, report.Text)
	}
}

func (p *pass) start(j *job, position int) {
	p.leave(j) // a batch's results come at its end, but each case is over when the next starts
	if j.latest < 0 {
		p.slowestStart, j.firstStart = max(p.slowestStart, time.Since(j.created)), time.Now()
	}
	j.latest, j.running, j.since = position, true, time.Now()
	for _, fixture := range p.plan.Tests[j.Tests[position]].Fixtures() {
		p.inUse[fixture] = j.Node
	}
	p.Emit(result.Event{Kind: result.TestStarted, Test: p.first + j.Tests[position], Text: p.Nodes[j.Node].Name})
}

// leave notes that the job's latest test is no longer running, although it has no result.
func (p *pass) leave(j *job) {
	if j.running {
		j.running = false
		p.Emit(result.Event{Kind: result.TestReturned, Test: p.first + j.Tests[j.latest]})
	}
}

// note puts an attempt on record.
func (p *pass) note(j *job, position int, attempt result.Attempt, cases []result.Test) {
	test := j.Tests[position]
	j.running, j.fruitful = j.running && position != j.latest, true
	attempt.Retry, attempt.Node, attempt.MayFail = p.retry, p.Nodes[j.Node].Name, p.plan.Rules[test].MayFail
	if p.helpers[test] {
		attempt.Moot = "ran again for another test"
	}
	// ctest goes on repeating a test that only our checks have failed.
	if p.runs[test] > 0 && attempt.Status.OK() && strings.HasPrefix(p.plan.Job.Options.Repeat, "until-fail") && !p.record(test).Outcome().Status.OK() && p.retry == 0 {
		attempt.Moot = "an earlier repetition has failed"
	}
	if !attempt.Status.OK() {
		j.noted[position] = len(p.record(test).Attempts)
	}
	p.finish(p.first+test, attempt)
	p.finishCases(test, attempt, cases)
}

func (p *pass) judge(ctx context.Context, j *job, report node.Report) {
	test, attempt := j.Tests[report.Test], *report.Attempt
	p.note(j, report.Test, attempt, report.Cases)
	attempt.MayFail = p.plan.Rules[test].MayFail
	if report.Again {
		p.runs[test]++
		return
	}
	delete(p.runs, test)
	j.closed[report.Test] = true
	if len(p.plan.Tests[test].FixturesCleanup) > 0 {
		p.cleaned[test] = attempt.Status != result.CutOff
	}
	if spec := p.plan.Tests[test].SpecFile; spec != "" && attempt.Status == result.Passed {
		p.takeResources(j.Node, spec)
	}
	if !attempt.Acceptable() && p.stopsOnFailure() && !p.halted {
		p.halt(node.Recall)
	}
	p.done(ctx, test, attempt.Status.OK())
}

func (p *pass) done(ctx context.Context, test int, ok bool) {
	for _, blocked := range p.sched.Done(test, ok) {
		// After a stop, that is the reason why they never started.
		if ctx.Err() == nil && !p.halted {
			p.block(blocked)
		}
	}
}

func (p *pass) takeResources(node int, spec string) {
	resources, err := ctest.ReadResources(spec)
	if err != nil {
		p.problem(err.Error())
		p.halted = true
		return
	}
	p.generated[p.Nodes[node]] = resources
	p.sched.SetResources(node, resources)
}

// block gives a test the result that ctest would, when its fixture has failed.
func (p *pass) block(blocked sched.Blocked) {
	attempt := result.Attempt{Status: result.NotStarted, Kind: kindFixtureFailed, Message: "Failed test dependencies:", Retry: p.retry}
	for _, setup := range blocked.Setups {
		attempt.Message += " " + p.plan.Tests[setup].Name
	}
	if p.helpers[blocked.Test] {
		attempt.Moot = "was to run again for another test"
	}
	if len(p.plan.Tests[blocked.Test].FixturesCleanup) > 0 {
		p.cleaned[blocked.Test] = true
	}
	p.finish(p.first+blocked.Test, attempt)
}

// isolate hands back a case that its batch could not pass, to run in a process of its own.
func (p *pass) isolate(j *job, position int, attempt *result.Attempt) {
	if j.fruitful = true; attempt != nil {
		p.note(j, position, *attempt, nil)
	}
	p.sched.Rebatch(j.Tests[position], "")
	p.takeBack(j, position)
}

func (p *pass) takeBack(j *job, position int) {
	test := j.Tests[position]
	if position == j.latest {
		p.leave(j)
	}
	if !j.closed[position] && p.sched.Holds(test) {
		// The count for --repeat holds for a whole ctest, and this test has had some of its runs.
		if p.runs[test] > 0 {
			p.sched.Isolate(test)
		}
		p.sched.Return(test)
	}
	j.closed[position] = true
}

func (p *pass) end(j *job, problem string) {
	delete(p.jobs, j.id)
	for position := range j.Tests {
		p.takeBack(j, position)
	}
	p.sched.Release(j.Job)
	if p.fruitless++; j.fruitful || j.recalled {
		p.fruitless = 0
	}
	if problem == "" && p.fruitless == mostFruitless {
		problem = fmt.Sprintf("ctest has ended %d times without running a test; does one keep emptying the temporary folder?", mostFruitless)
	}
	if problem != "" && (j.fruitful || !p.halted) && !p.stoppedJustNow() {
		p.problem(problem)
		p.halted = p.halted || !j.fruitful
	}
}

// stoppedJustNow allows for a signal to every process of the run, which may reach a ctest before us.
func (p *pass) stoppedJustNow() bool {
	const spread = 150 * time.Millisecond
	if !p.broken {
		select {
		case <-p.stop.Done():
		case <-time.After(spread):
		}
	}
	return p.stopped()
}

// abandon gives up on a job that will never end.
func (p *pass) abandon(j *job, why string) {
	if j.running {
		p.note(j, j.latest, result.Attempt{Status: result.CutOff, Kind: "CutOff", Message: why, Start: j.since, Duration: time.Since(j.since)}, nil)
	}
	p.end(j, "")
}
