package junit

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"time"

	"ctestrun/internal/result"
)

// MergeOptions are the user's choices for a merge.
type MergeOptions struct {
	// Attempts takes each report for a retry of those before it, whatever it looks like.
	Attempts                bool
	FailOnFlaky, FailOnSkip bool
}

// Merge makes one run of several, in which only a retry clears a failure. The
// remarks say why a pass cleared none. It refuses shards that do not make up
// exactly one plan. The runs give up their tests to the result, so that a large
// merge holds each only once.
func Merge(reports []Report, o MergeOptions) (merged *result.Run, remarks []string, err error) {
	var runs []*result.Run
	var inputs []*input
	for i, report := range withoutRepeats(reports) {
		runs, inputs = append(runs, report.Run), append(inputs, &input{Report: report, index: i})
	}
	shards, err := completePlan(runs)
	if err != nil {
		return nil, nil, err
	}
	l := newLedger()
	for _, in := range inputs {
		findTree(in.Report)
		l.add(in)
	}
	r := newRetries(l, inputs, o)
	for _, place := range slices.Sorted(maps.Keys(l.shared)) {
		r.keepFailure(&l.tests[place], l.shared[place])
		revokeExcuse(&l.tests[place])
	}
	for i := 0; i < len(l.tests) && o.FailOnFlaky; i++ {
		l.tests[i].FailOnFlaky = nil // a flag beats a rule
	}

	merged = &result.Run{Tests: l.tests, Shards: shards, Policy: mergedPolicy(runs, o), Origin: result.Origin{Mixed: r.mixed}}
	merged.Start, merged.Duration = timeSpent(runs)
	for _, in := range inputs {
		merged.Parallel = max(merged.Parallel, in.Run.Parallel)
		merged.Origin.Builds = append(merged.Origin.Builds, in.Run.Origin.Builds...)
		if !r.shardRanAgain(in) {
			addTroubles(merged, in.Run, l.takenUp(in))
		}
	}
	merged.Origin.Builds = distinct(merged.Origin.Builds, asIs)
	merged.Problems, merged.Empty = distinct(merged.Problems, asIs), distinct(merged.Empty, asIs)
	merged.Steps = distinct(merged.Steps, func(s result.Step) string { return s.Name + "\x00" + string(s.Status) })
	if len(runs) > 0 && !slices.ContainsFunc(runs, func(r *result.Run) bool { return r.Host != runs[0].Host }) {
		merged.Host = runs[0].Host
	}
	return merged, r.remarks(), nil
}

// withoutRepeats keeps only the last mention of a report that was given more than once.
func withoutRepeats(reports []Report) []Report {
	var kept []Report
	for i, report := range reports {
		if !slices.ContainsFunc(reports[i+1:], func(later Report) bool { return reflect.DeepEqual(report.Run, later.Run) }) {
			kept = append(kept, report)
		}
	}
	return kept
}

// addTroubles carries over what failed a run apart from its tests. A stop no
// longer counts once later runs have taken up the tests that it left.
func addTroubles(merged, run *result.Run, takenUp bool) {
	if !takenUp {
		merged.Stop.Deadline = merged.Stop.Deadline || run.Stop.Deadline
		merged.Stop.Outdated = merged.Stop.Outdated || run.Stop.Outdated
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
func distinct[T any, K comparable](items []T, key func(T) K) []T {
	seen := map[K]bool{}
	return slices.DeleteFunc(items, func(item T) bool {
		repeated := seen[key(item)]
		seen[key(item)] = true
		return repeated
	})
}

func asIs[T any](item T) T { return item }

// mergedPolicy is the strictest of the runs' policies.
func mergedPolicy(runs []*result.Run, o MergeOptions) result.Policy {
	p := result.Policy{FailOnFlaky: o.FailOnFlaky, FailOnSkip: o.FailOnSkip}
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
