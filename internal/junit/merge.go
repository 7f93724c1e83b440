package junit

import (
	"cmp"
	"reflect"
	"slices"
	"time"

	"ctestrun/internal/result"
)

// Merge makes one run of several, each a later attempt than those before it.
// It refuses shards that do not make up exactly one plan. The runs give up
// their tests to the result, so that a large merge holds each only once.
func Merge(runs []*result.Run) (*result.Run, error) {
	runs = withoutRepeats(runs)
	shards, err := completePlan(runs)
	if err != nil {
		return nil, err
	}
	l := newLedger()
	unfinished := make([][]int, len(runs))
	for i, run := range runs {
		unfinished[i] = l.add(run, i)
		run.Tests = nil
	}
	for place, lanes := range l.mixed {
		keepShardFailure(&l.tests[place], lanes)
	}

	merged := &result.Run{Tests: l.tests, Shards: shards, Policy: mergedPolicy(runs)}
	merged.Start, merged.Duration = timeSpent(runs)
	rerun := shardsRunAgain(runs)
	for i, run := range runs {
		merged.Parallel = max(merged.Parallel, run.Parallel)
		if !rerun[i] {
			addTroubles(merged, run, l.judgedSince(i, unfinished[i]))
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

// addTroubles carries over what failed a run apart from its tests. A stop no
// longer counts once later runs have taken up the tests that it left.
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
			ignoring++
			if ignoring == len(runs) {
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
