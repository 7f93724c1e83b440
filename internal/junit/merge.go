package junit

import (
	"cmp"
	"hash/maphash"
	"reflect"
	"slices"
	"time"

	"ctestrun/internal/result"
)

// Merge makes one run of several, each a later attempt than those before it.
// It refuses shards that do not make up exactly one plan.
func Merge(runs []*result.Run) (*result.Run, error) {
	runs = withoutRepeats(runs)
	shards, err := completePlan(runs)
	if err != nil {
		return nil, err
	}
	cases := 0
	for _, run := range runs {
		cases = max(cases, len(run.Tests))
	}
	m := merger{tests: make([]result.Test, 0, cases), seed: maphash.MakeSeed(), byHash: make(map[uint64][]int, cases)}
	places := make([][]int, len(runs))
	for i, run := range runs {
		places[i] = m.add(run, i)
	}
	for i := range m.lanes {
		keepShardFailure(&m.tests[i], m.lanes[i])
	}

	merged := &result.Run{Tests: m.tests, Shards: shards, Policy: mergedPolicy(runs)}
	merged.Start, merged.Duration = timeSpent(runs)
	rerun := shardsRunAgain(runs)
	for i, run := range runs {
		merged.Parallel = max(merged.Parallel, run.Parallel)
		if !rerun[i] {
			addTroubles(merged, run, m.tookUp(run, i, places[i]))
		}
	}
	merged.Problems, merged.Empty = distinct(merged.Problems, asIs), distinct(merged.Empty, asIs)
	merged.Steps = distinct(merged.Steps, func(s result.Step) string { return s.Name + "\x00" + string(s.Status) })
	if len(runs) > 0 && !slices.ContainsFunc(runs, func(r *result.Run) bool { return r.Host != runs[0].Host }) {
		merged.Host = runs[0].Host
	}
	return merged, nil
}

// withoutRepeats keeps only the last mention of a report that was given more than once.
func withoutRepeats(runs []*result.Run) []*result.Run {
	type outline struct {
		start    int64
		duration time.Duration
		tests    int
		first    identity
	}
	seen := map[outline][]*result.Run{}
	var kept []*result.Run
	for _, run := range slices.Backward(runs) {
		o := outline{start: micros(run.Start), duration: run.Duration, tests: len(run.Tests)}
		if len(run.Tests) > 0 {
			o.first = identityOf(&run.Tests[0])
		}
		if !slices.ContainsFunc(seen[o], func(other *result.Run) bool { return reflect.DeepEqual(run, other) }) {
			seen[o] = append(seen[o], run)
			kept = append(kept, run)
		}
	}
	slices.Reverse(kept)
	return kept
}

// identity is what makes cases of two reports the same test.
type identity struct{ suite, parent, class, name string }

func identityOf(t *result.Test) identity { return identity{t.Suite, t.Parent, t.Class, t.Name} }

type merger struct {
	tests []result.Test
	// lanes holds, for each test, where each of its attempts ran.
	lanes [][]lane
	// lastRun holds, for each test, the index of the last run that made an attempt.
	lastRun []int
	// byHash finds tests by the hash of their identity, at an eighth of the size.
	byHash map[uint64][]int
	seed   maphash.Seed
}

// add takes in a run's tests, and returns the place of each among the merged ones.
func (m *merger) add(run *result.Run, index int) []int {
	places := m.match(run.Tests)
	lanes := lanesOf(run)
	for i := range run.Tests {
		test := &run.Tests[i]
		if places[i] < 0 {
			places[i] = len(m.tests)
			hash := maphash.Comparable(m.seed, identityOf(test))
			m.byHash[hash] = append(m.byHash[hash], places[i])
			m.tests = append(m.tests, *test)
			m.tests[places[i]].Attempts = nil
			m.lanes, m.lastRun = append(m.lanes, nil), append(m.lastRun, index)
		}
		if len(test.Attempts) > 0 {
			m.lastRun[places[i]] = index
		}
		m.addAttempts(places[i], test, lanes.of(test))
	}
	return places
}

// match finds the earlier test that each of a report's tests is an attempt of, or -1.
func (m *merger) match(tests []result.Test) []int {
	places := make([]int, len(tests))
	namesakes := map[int][]int{} // by the first earlier test of their identity
	for i := range tests {
		places[i] = -1
		id := identityOf(&tests[i])
		for _, earlier := range m.byHash[maphash.Comparable(m.seed, id)] {
			if identityOf(&m.tests[earlier]) == id {
				namesakes[earlier] = append(namesakes[earlier], i)
				break
			}
		}
	}
	for first, later := range namesakes {
		for i, earlier := range m.candidates(identityOf(&m.tests[first]), len(later)) {
			places[later[i]] = earlier
		}
	}
	return places
}

// candidates chooses which earlier tests of one identity count later cases stand for.
// They pair up in order. Fewer cases are a rerun of the failed ones if the
// number fits, and otherwise clear a failure only where no passed test is left.
func (m *merger) candidates(id identity, count int) []int {
	var all, ok, failed []int
	for _, i := range m.byHash[maphash.Comparable(m.seed, id)] {
		switch {
		case identityOf(&m.tests[i]) != id:
			continue
		case m.tests[i].Outcome().Status.OK():
			ok = append(ok, i)
		default:
			failed = append(failed, i)
		}
		all = append(all, i)
	}
	switch {
	case count >= len(all):
		return all
	case count == len(failed):
		return failed
	default:
		return append(ok, failed...)[:count]
	}
}

func (m *merger) addAttempts(place int, later *result.Test, from lane) {
	test := &m.tests[place]
	test.Fixture = test.Fixture || later.Fixture
	if len(test.Labels) == 0 {
		test.Labels = later.Labels
	}
	attempts := later.Attempts
	if len(attempts) == 0 && later.Fixture && from != anyShard {
		attempts = []result.Attempt{later.Outcome()} // that this shard left it out must not be lost
	}
	if len(test.Attempts) == 0 {
		test.Attempts = slices.Clip(attempts) // shared with the input until it grows
		m.lanes[place] = slices.Repeat([]lane{from}, len(attempts))
		return
	}
	// An earlier merge may be among the inputs, with the reports that it was made of.
	known := map[execution]int{}
	for i := range test.Attempts {
		if a := &test.Attempts[i]; !a.Start.IsZero() {
			known[executionOf(a)] = i
		}
	}
	for _, a := range attempts {
		if i, seen := known[executionOf(&a)]; seen && !m.lanes[place][i].excludes(from) {
			m.lanes[place][i] = max(m.lanes[place][i], from)
			continue
		}
		test.Attempts = append(test.Attempts, a)
		m.lanes[place] = append(m.lanes[place], from)
	}
}

// execution is what tells one timed attempt of a test from another.
type execution struct {
	start    int64
	duration time.Duration
	status   result.Status
	retry    int
}

func executionOf(a *result.Attempt) execution {
	return execution{micros(a.Start), a.Duration, a.Status, a.Retry}
}

// tookUp reports whether the run at index left tests unfinished, and later runs judged them all.
func (m *merger) tookUp(run *result.Run, index int, places []int) bool {
	found := false
	for i := range run.Tests {
		if status := run.Tests[i].Outcome().Status; status != result.CutOff && status != result.NotStarted {
			continue
		}
		status := m.tests[places[i]].Outcome().Status
		if m.lastRun[places[i]] <= index || !status.OK() && status != result.Failed {
			return false
		}
		found = true
	}
	return found
}

// addTroubles carries over what failed a run apart from its tests.
func addTroubles(merged, run *result.Run, takenUp bool) {
	if !takenUp {
		merged.Stop.Deadline = merged.Stop.Deadline || run.Stop.Deadline
		merged.Stop.Signal = cmp.Or(merged.Stop.Signal, run.Stop.Signal)
	}
	merged.Unfinished = merged.Unfinished || run.Unfinished
	merged.Problems = append(merged.Problems, run.Problems...)
	merged.Steps = append(merged.Steps, run.Steps...)
	if run.Policy.NoTests != "ignore" {
		merged.Empty = append(merged.Empty, run.Empty...)
	}
}

// distinct keeps the first of the items that share a key.
func distinct[T any](items []T, key func(T) string) []T {
	seen := map[string]bool{}
	return slices.DeleteFunc(items, func(item T) bool {
		repeated := seen[key(item)]
		seen[key(item)] = true
		return repeated
	})
}

func asIs(s string) string { return s }

// mergedPolicy is the strictest of the runs' policies.
func mergedPolicy(runs []*result.Run) result.Policy {
	var p result.Policy
	ignoring := 0
	for _, run := range runs {
		p.FailOnFlaky = p.FailOnFlaky || run.Policy.FailOnFlaky
		p.FailOnSkip = p.FailOnSkip || run.Policy.FailOnSkip
		switch run.Policy.NoTests {
		case "error":
			p.NoTests = "error"
		case "ignore":
			if ignoring++; ignoring == len(runs) {
				p.NoTests = "ignore"
			}
		}
	}
	return p
}

// timeSpent is when the first run began, and for how long at least one was running.
func timeSpent(runs []*result.Run) (start time.Time, spent time.Duration) {
	var reached time.Time
	for _, run := range slices.SortedFunc(slices.Values(runs), func(a, b *result.Run) int { return a.Start.Compare(b.Start) }) {
		if start.IsZero() {
			start = run.Start
		}
		switch end := run.Start.Add(run.Duration); {
		case run.Start.IsZero():
			spent += run.Duration
		case end.After(reached):
			spent += min(run.Duration, end.Sub(reached))
			reached = end
		}
	}
	return start, spent
}
