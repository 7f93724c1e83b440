package sched

import (
	"cmp"
	"fmt"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"ctestrun/internal/command"
	"ctestrun/internal/ctest"
	"ctestrun/internal/plan"
	"ctestrun/internal/result"
	"ctestrun/internal/testkit"
)

func planOf(tests ...ctest.Test) *plan.Plan {
	for i := range tests {
		tests[i].Name = cmp.Or(tests[i].Name, fmt.Sprint("t", i))
	}
	return &plan.Plan{Tests: tests, Rules: make([]plan.Rules, len(tests))}
}

func sometimes(t *rapid.T, label string) bool { return rapid.IntRange(0, 5).Draw(t, label) == 5 }

func somePlan(t *rapid.T) *plan.Plan {
	p := planOf(make([]ctest.Test, rapid.IntRange(1, 40).Draw(t, "tests"))...)
	few := func(label string, names ...string) []string {
		if !sometimes(t, label) {
			return nil
		}
		return slices.Compact(slices.Sorted(slices.Values(rapid.SliceOfN(rapid.SampledFrom(names), 1, 2).Draw(t, label))))
	}
	for i := range p.Tests {
		test, rules := &p.Tests[i], &p.Rules[i]
		test.Locks, test.Serial, test.Pinned = few("locks", "a", "b", "c"), sometimes(t, "serial"), sometimes(t, "pinned")
		test.Depends = few("depends", fmt.Sprint("t", i-1), fmt.Sprint("t", i/2-1), fmt.Sprint("t", i+3))
		test.FixturesSetup, test.FixturesRequired, test.FixturesCleanup = few("setup", "F", "G"), few("required", "F", "G"), few("cleanup", "F", "G")
		// Taking away what closes a cycle keeps far more plans than drawing anew.
		if plan.Cycle(p.Tests, p.Runnable()) != nil {
			test.Depends, test.FixturesSetup, test.FixturesRequired, test.FixturesCleanup = nil, nil, nil, nil
		}
		for _, kind := range few("demands", "gpus", "ports", "absent") {
			test.Demands = append(test.Demands, slices.Repeat([]ctest.Demand{{Type: kind, Slots: rapid.IntRange(1, 3).Draw(t, "slots")}}, rapid.IntRange(1, 2).Draw(t, "groups"))...)
		}
		if sometimes(t, "wide") {
			test.Processors = rapid.IntRange(2, 6).Draw(t, "processors")
		}
		if sometimes(t, "command") {
			rules.Command = &command.Spec{Ranks: 2}
		}
		for atOnce := 1; atOnce <= 2; atOnce++ {
			if rapid.IntRange(0, 2).Draw(t, "quota") == 2 {
				rules.Quotas = append(rules.Quotas, plan.Quota{ID: atOnce, AtOnce: atOnce})
			}
		}
		rules.Memory = rapid.SampledFrom([]result.Bytes{0, 0, 0, 100, 333, 700, 5000}).Draw(t, "memory")
		rules.NoGPU = sometimes(t, "no GPU")
		rules.Estimate = rapid.SampledFrom([]time.Duration{0, 0, time.Millisecond, time.Second, time.Minute}).Draw(t, "estimate")
		if len(test.Depends)+len(test.Fixtures()) == 0 && sometimes(t, "case") && !slices.ContainsFunc(p.Tests, func(other ctest.Test) bool { return slices.Contains(other.Depends, test.Name) }) {
			rules.Batch = "program"
		}
	}
	for i := range p.Tests {
		for _, name := range p.Tests[i].Depends {
			if at := slices.IndexFunc(p.Tests, func(test ctest.Test) bool { return test.Name == name }); at >= 0 {
				p.Rules[at].Batch = ""
			}
		}
	}
	p.TestsPerGPU = rapid.IntRange(1, 2).Draw(t, "per GPU")
	return p
}

// world plays the runner and the nodes. It checks each start against the tests' definitions, and knows nothing of how the scheduler counts.
type world struct {
	*rapid.T
	plan  *plan.Plan
	nodes []Node
	sched *Scheduler
	jobs  []*running
	// ended holds whether each test that has a result succeeded, and where it ran.
	ended   map[int]bool
	where   map[int]int
	dropped []int
}

type running struct {
	*Job
	left []int // the first is running
}

func (w *world) earlier(test int) (tests, setups []int) {
	t := &w.plan.Tests[test]
	shares := func(a, b []string) bool {
		return slices.ContainsFunc(a, func(s string) bool { return slices.Contains(b, s) })
	}
	for i := range w.plan.Tests {
		other := &w.plan.Tests[i]
		if shares(t.FixturesRequired, other.FixturesSetup) {
			tests, setups = append(tests, i), append(setups, i)
		} else if slices.Contains(t.Depends, other.Name) || shares(t.FixturesCleanup, slices.Concat(other.FixturesSetup, other.FixturesRequired)) {
			tests = append(tests, i)
		}
	}
	return tests, setups
}

func (w *world) checkStart(job *running) {
	test, node := job.left[0], w.nodes[job.Node]
	earlier, setups := w.earlier(test)
	for _, other := range earlier {
		ok, ended := w.ended[other]
		if where, ran := w.where[other]; !ended || ran && where != job.Node || !ok && slices.Contains(setups, other) {
			w.Fatalf("test %d starts on node %d, though it needs %d", test, job.Node, other)
		}
	}
	busy, locks, used, gpus, cpus := 0, map[string]bool{}, ctest.Resources{}, map[int]int{}, map[int]bool{}
	beside := slices.DeleteFunc(slices.Clone(w.jobs), func(j *running) bool { return j.Node != job.Node || len(j.left) == 0 })
	holders := map[plan.Quota]int{}
	var memory result.Bytes
	for _, j := range beside {
		t, rules := &w.plan.Tests[j.left[0]], &w.plan.Rules[j.left[0]]
		if memory += rules.Memory; node.Memory > 0 && memory > node.Memory && len(beside) > 1 {
			w.Fatalf("%d tests need %d bytes of %d", len(beside), memory, node.Memory)
		}
		for _, q := range rules.Quotas {
			if holders[q]++; holders[q] > q.AtOnce {
				w.Fatalf("%d tests hold the quota %v", holders[q], q)
			}
		}
		if rules.NoGPU && len(j.GPUs) > 0 {
			w.Fatalf("test %d takes a GPU seat", j.left[0])
		}
		busy += min(max(1, t.Processors), w.sched.Level(), node.Slots)
		if t.Serial && len(beside) > 1 {
			w.Fatalf("serial test %d is not alone", j.left[0])
		}
		for _, lock := range t.Locks {
			if locks[lock] {
				w.Fatalf("lock %s is held twice", lock)
			}
			locks[lock] = true
		}
		for _, gpu := range j.GPUs {
			if gpus[gpu]++; gpus[gpu] > w.plan.TestsPerGPU {
				w.Fatalf("GPU %d is overfull", gpu)
			}
		}
		for _, cpu := range j.CPUs {
			if cpus[cpu] {
				w.Fatalf("CPU %d is pinned twice", cpu)
			}
			cpus[cpu] = true
		}
		if node.Resources == nil || !pack(t.Demands, node.Resources, ctest.Resources{}, ctest.Resources{}) {
			continue // ctest will not launch a test that can never be served
		}
		if !pack(t.Demands, j.Resources, ctest.Resources{}, ctest.Resources{}) {
			w.Fatalf("test %d gets only %v", j.left[0], j.Resources)
		}
		if len(node.GPUs) > 0 && !rules.NoGPU && len(j.GPUs) == 0 && j.Resources["gpus"] == nil || t.Pinned && len(j.CPUs) == 0 {
			w.Fatalf("test %d gets no GPU or CPU", j.left[0])
		}
		addAll(used, j.Resources, 1)
	}
	for kind, ids := range used {
		for id, slots := range ids {
			seated := 0
			if gpu := slices.Index(node.GPUs, id); kind == "gpus" && gpu >= 0 {
				seated = gpus[gpu] * node.Resources[kind][id] / w.plan.TestsPerGPU
			}
			if slots+seated > node.Resources[kind][id] {
				w.Fatalf("%s %s is overfull", kind, id)
			}
		}
	}
	if busy > node.Slots {
		w.Fatalf("%d slots of %d are in use", busy, node.Slots)
	}
}

func (w *world) note(test int, ok bool) {
	if _, twice := w.ended[test]; twice {
		w.Fatalf("test %d has two results", test)
	}
	w.ended[test] = ok
}

func (w *world) giveBack(job *running, keep int) {
	for _, test := range job.left[keep:] {
		if w.sched.Holds(test) {
			w.sched.Return(test)
		}
	}
	job.left = job.left[:keep]
}

func (w *world) step() {
	i := rapid.IntRange(0, len(w.jobs)-1).Draw(w.T, "job")
	job := w.jobs[i]
	switch luck := rapid.IntRange(0, 40).Draw(w.T, "luck"); {
	case len(job.left) == 0:
		w.sched.Release(job.Job)
		w.jobs = slices.Delete(w.jobs, i, i+1)
	case luck == 40 && len(w.nodes) > 1 && w.dropped == nil:
		w.dropped = append([]int{}, w.sched.Lose(job.Node)...)
		for _, j := range w.jobs {
			if j.Node == job.Node {
				w.giveBack(j, 0)
			}
		}
	case luck > 32:
		w.giveBack(job, 1)
	default:
		test, ok := job.left[0], luck < 24
		job.left, w.where[test] = job.left[1:], job.Node
		w.note(test, ok)
		for _, blocked := range w.sched.Done(test, ok) {
			w.note(blocked.Test, false)
			_, setups := w.earlier(blocked.Test)
			if failed := slices.DeleteFunc(setups, func(setup int) bool { return w.ended[setup] }); !slices.Equal(failed, blocked.Setups) || len(failed) == 0 {
				w.Fatalf("test %d is blocked by %v, and %v have failed", blocked.Test, blocked.Setups, failed)
			}
		}
		if len(job.left) > 0 {
			w.checkStart(job)
		}
	}
}

func TestNoConstraintIsBrokenAndEveryTestIsAccountedFor(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		w := &world{T: t, plan: somePlan(t), ended: map[int]bool{}, where: map[int]int{}}
		gpus := rapid.SampledFrom([][]string{nil, {"0"}, {"0", "1"}}).Draw(t, "gpus")
		spec := rapid.SampledFrom([]ctest.Resources{nil, {"gpus": {"0": 4, "1": 2}, "ports": {"p": 3}}}).Draw(t, "spec")
		for range rapid.IntRange(1, 3).Draw(t, "nodes") {
			memory := rapid.SampledFrom([]result.Bytes{0, 1, 800, 1000, 3000}).Draw(t, "room")
			w.nodes = append(w.nodes, Node{Slots: rapid.IntRange(1, 5).Draw(t, "slots"), CPUs: 3, Memory: memory, GPUs: gpus, Resources: spec})
		}
		w.sched = New(Pass{Plan: w.plan, Tests: w.plan.Runnable(), Nodes: w.nodes, Batch: true})
		limit := rapid.SampledFrom([]int{-1, -1, 1, 2}).Draw(t, "tokens")
		w.sched.LimitJobs(limit)
		for !w.sched.Finished() {
			for job := w.sched.Next(0); job != nil; job = w.sched.Next(0) {
				w.jobs = append(w.jobs, &running{job, slices.Clone(job.Tests)})
				w.checkStart(w.jobs[len(w.jobs)-1])
			}
			if len(w.jobs) == 0 || limit > 0 && len(w.jobs) > limit {
				t.Fatalf("%d jobs run, and %d tests of %d have a result", len(w.jobs), len(w.ended), len(w.plan.Tests))
			}
			w.step()
		}
		if len(w.ended)+len(w.dropped) != len(w.plan.Tests) {
			t.Fatalf("%d tests have a result and %d were dropped, of %d", len(w.ended), len(w.dropped), len(w.plan.Tests))
		}
	})
}

func on(slots int, p *plan.Plan) *Scheduler {
	return New(Pass{Plan: p, Tests: p.Runnable(), Nodes: []Node{{Slots: slots}}, Batch: true})
}

// starts lists the tests of each job that may start.
func starts(s *Scheduler, elapsed time.Duration) (jobs []*Job, tests string) {
	for job := s.Next(elapsed); job != nil; job = s.Next(elapsed) {
		jobs, tests = append(jobs, job), tests+fmt.Sprint(job.Tests)
	}
	return jobs, tests
}

func finish(s *Scheduler, jobs []*Job) {
	for _, job := range jobs {
		for _, test := range job.Tests {
			s.Done(test, true)
		}
		s.Release(job)
	}
}

func TestWhichTestsShareAJob(t *testing.T) {
	type T = ctest.Test
	lock, uses := T{Locks: []string{"l"}}, T{FixturesRequired: []string{"F"}}
	for _, c := range []struct {
		what      string
		slots     int
		plan      *plan.Plan
		estimates []time.Duration
		rounds    []string
	}{
		{"quick tests are shared out evenly", 2, planOf(T{}, T{}, T{}, T{}, T{}), nil, []string{"[0 1 2][3 4]"}},
		{"the longest start first, and alone", 2, planOf(T{}, T{}, T{}, T{}), []time.Duration{0, time.Minute, 0, time.Hour}, []string{"[3][1]", "[0][2]"}},
		{"those of a lock are not split", 2, planOf(T{}, lock, lock, lock, T{}), nil, []string{"[1 2 3][0 4]"}},
		{"a chain stays together", 2, planOf(T{}, T{Depends: []string{"t0"}}, T{}, T{}), nil, []string{"[0 1][2 3]"}},
		{"a fixture costs nothing", 2, planOf(uses, uses, uses, uses, T{FixturesSetup: []string{"F"}}), nil, []string{"[4]", "[0 1][2 3]"}},
		{"one slot keeps ctest's order", 1, planOf(T{Depends: []string{"t2"}}, lock, T{Serial: true}, T{Cost: 1}), nil, []string{"[3 2 0 1]"}},
	} {
		for i, estimate := range c.estimates {
			c.plan.Rules[i].Estimate = estimate
		}
		s := on(c.slots, c.plan)
		for _, want := range c.rounds {
			jobs, got := starts(s, 0)
			if got != want {
				t.Errorf("%s: got %s, want %s", c.what, got, want)
			}
			finish(s, jobs)
		}
	}
}

func TestAJobIsCrowdedOnlyIfItsTestsCouldStartElsewhere(t *testing.T) {
	lock := ctest.Test{Locks: []string{"l"}}
	s := on(3, planOf(lock, lock, ctest.Test{}, ctest.Test{}, ctest.Test{}, ctest.Test{}))
	jobs, got := starts(s, 0)
	if got != "[0 1][2 3][4 5]" || s.Crowded(jobs[1], 0) {
		t.Fatalf("%s are crowded with no slot free", got)
	}
	finish(s, jobs[2:])
	if s.Crowded(jobs[0], 0) || !s.Crowded(jobs[1], 0) || s.Crowded(jobs[1], 1) {
		t.Error("the wrong jobs are crowded")
	}
}

func TestTheLoadHoldsTestsBack(t *testing.T) {
	p := planOf(ctest.Test{Processors: 3}, ctest.Test{Processors: 2}, ctest.Test{})
	s := New(Pass{Plan: p, Tests: p.Runnable(), Nodes: []Node{{Slots: 8}}, LoadLimit: 4})
	for _, round := range []struct {
		load int
		want string
	}{{4, ""}, {3, "[2]"}, {3, ""}, {1, "[0]"}, {0, "[1]"}} {
		s.SetLoad(0, round.load)
		if _, got := starts(s, 0); got != round.want {
			t.Errorf("at load %d: got %q, want %q", round.load, got, round.want)
		}
	}
}

func TestOffsetsCountFromTheEndOfThePreparations(t *testing.T) {
	p := planOf(ctest.Test{}, ctest.Test{}, ctest.Test{}, ctest.Test{Depends: []string{"t0"}})
	p.Rules[0].Offset, p.Rules[1].Offset = new(time.Second), new(time.Duration)
	s := on(4, p)
	jobs, got := starts(s, 0)
	finish(s, jobs)
	for _, at := range []time.Duration{5 * time.Second, 5500 * time.Millisecond, 6 * time.Second} {
		_, more := starts(s, at)
		got += fmt.Sprintf(" %s%s", more, s.Wake(at))
	}
	if want := "[2] [1]6s 6s [0]0s"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestPackingUndoesADeadEnd(t *testing.T) {
	demands := []ctest.Demand{{Type: "g", Slots: 3}, {Type: "g", Slots: 2}, {Type: "g", Slots: 2}}
	if held := (ctest.Resources{}); !pack(demands, ctest.Resources{"g": {"a": 4, "b": 3}}, nil, held) || held["g"]["a"] != 4 || held["g"]["b"] != 3 {
		t.Errorf("got %v", held)
	}
	if pack(demands, ctest.Resources{"g": {"a": 6, "b": 1}}, nil, ctest.Resources{}) {
		t.Error("a demand was split")
	}
}

func BenchmarkAHundredThousandTests(b *testing.B) {
	p := planOf(make([]ctest.Test, 100_000)...)
	for i := range p.Tests {
		p.Tests[i].Locks = []string{fmt.Sprint(i / 2)}
	}
	for b.Loop() {
		for s := on(16, p); !s.Finished(); {
			jobs, _ := starts(s, 0)
			finish(s, jobs)
		}
	}
}
