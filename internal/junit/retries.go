package junit

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"ctestrun/internal/result"
	"ctestrun/internal/result/phrase"
)

// nearlyAll is the share of what had passed from which a report is a run of its own.
const nearlyAll = 0.8

// retries knows which inputs are attempts at the same run, and lets only those clear each other's failures.
type retries struct {
	*ledger
	MergeOptions
	inputs []*input
	// planTwice says that the shards are those of two builds, not of one with some shards run again.
	planTwice  bool
	objections map[pair]string
	// standing holds the first test whose failure in one of a pair was not cleared by its pass in the other.
	standing map[pair]string
	mixed    bool
}

type pair struct{ earlier, later *input }

func pairOf(a, b *input) pair {
	if a.index > b.index {
		return pair{b, a}
	}
	return pair{a, b}
}

func newRetries(l *ledger, inputs []*input, o MergeOptions) *retries {
	return &retries{
		ledger: l, MergeOptions: o, inputs: inputs, planTwice: planRanTwice(inputs),
		objections: map[pair]string{}, standing: map[pair]string{},
	}
}

// objection says why the later of two inputs is no retry of the earlier. It is empty if it is one.
func (r *retries) objection(p pair) string {
	why, known := r.objections[p]
	if !known && !r.Attempts && p.earlier != p.later {
		why = r.findObjection(p.earlier, p.later)
		r.objections[p] = why
	}
	return why
}

func (r *retries) findObjection(earlier, later *input) string {
	if earlier.Run.Origin.Mixed || later.Run.Origin.Mixed {
		return "one of them is a merge of separate runs, and no longer says where a test failed"
	}
	// A shard that is run again may land in any tree, on any machine.
	shardAgain := later.shard() > 0 && (len(earlier.Run.Shards) > 0 || earlier.Run.Origin.RerunFailed) ||
		earlier.shard() > 0 && later.hasSeveralShards()
	switch difference := buildDifference(earlier, later, !shardAgain || r.planTwice); {
	case difference != "":
		return "it comes from another build (" + difference + ")"
	case shardAgain && r.planTwice && otherHost(earlier, later):
		return "every shard ran twice, even those that had passed"
	case shardAgain:
		return ""
	case later.shard() > 0:
		return "it is a shard of another run"
	case r.repeats(earlier, later):
		return "it repeats nearly all of the tests that had passed"
	}
	for _, between := range r.inputs[earlier.index+1 : later.index] {
		if later.takesUp(between) && r.objection(pair{earlier, between}) != "" &&
			r.repeats(earlier, between) && r.objection(pair{between, later}) == "" {
			return "it is a retry of " + between.Path
		}
	}
	return ""
}

// repeats reports whether the later input ran nearly all of what had passed, fixtures aside.
func (r *retries) repeats(earlier, later *input) bool {
	if later.Run.Origin.RerunFailed || !later.hasFirstPass {
		return false // it says that it is a retry, which may need any test that passed
	}
	passed := r.passedUpTo(earlier)
	mostRan := func() bool {
		ran := 0
		for _, place := range passed {
			if later.hasRun(place) {
				ran++
			}
		}
		return ran > 0 && float64(ran) >= nearlyAll*float64(len(passed))
	}
	if !mostRan() {
		return false
	}
	isFixture := fixturesOf(later.Report)
	passed = slices.DeleteFunc(passed, func(place int) bool { return r.tests[place].Fixture || isFixture(r.tests[place].Name) })
	return mostRan()
}

// passedUpTo lists what passed in an input, and in those that it is a retry of.
func (r *retries) passedUpTo(in *input) []int {
	passed := slices.Clone(in.passed)
	for _, before := range r.inputs[:in.index] {
		if in.takesUp(before) && r.objection(pair{before, in}) == "" {
			passed = append(passed, before.passed...)
		}
	}
	slices.Sort(passed)
	return slices.Compact(passed)
}

// keepFailure sees to it that a test passes only if each of its failures was cleared by a retry.
// The attempts of a run in which it still fails are moved to the end, where they decide.
func (r *retries) keepFailure(test *result.Test, t *provenance) {
	for _, in := range distinct(slices.Concat(t.sources, t.idle), func(in *input) int { return in.index }) {
		if own, _ := t.split(test.Attempts, func(source *input) bool { return source == in }); !r.fails(&own, in) {
			continue
		}
		here, elsewhere := t.split(test.Attempts, func(source *input) bool {
			return !shardsApart(in, source, test) && r.objection(pairOf(in, source)) == ""
		})
		if len(elsewhere) == 0 || !r.fails(&here, in) {
			continue
		}
		r.noteStanding(test, t, in)
		if !test.Outcome().Acceptable() {
			return
		}
		if len(here.Attempts) == 0 {
			here.Attempts = []result.Attempt{here.Outcome()}
		}
		// None of these would overrule a pass.
		deciding := &here.Attempts[here.Deciding()]
		if deciding.Tentative() {
			deciding.Moot = ""
		}
		if deciding.Status == result.NotStarted || deciding.Status == result.Skipped {
			if deciding.Status == result.Skipped {
				deciding.Message = "skipped (--fail-on-skip): " + cmp.Or(deciding.Message, deciding.Kind)
			}
			deciding.Status = result.Error
		}
		test.Attempts = slices.Concat(elsewhere, here.Attempts)
		return
	}
}

// fails reports whether the test, by itself, would fail the run of an input.
func (r *retries) fails(test *result.Test, in *input) bool {
	outcome := test.Outcome()
	if outcome.Status == result.Skipped {
		return outcome.Kind != result.KindDisabled && (r.FailOnSkip || in.Run.Policy.FailOnSkip)
	}
	return !outcome.Acceptable()
}

// revokeExcuse lets a failure be allowed only if no other report holds the test against the run.
func revokeExcuse(test *result.Test) {
	if !test.Outcome().Excused() {
		return
	}
	unallowed := slices.ContainsFunc(test.Attempts, func(a result.Attempt) bool { return a.Moot == "" && a.Status == result.Failed && !a.MayFail })
	if unallowed || slices.ContainsFunc(test.Attempts[test.Deciding():], func(a result.Attempt) bool { return a.Moot == "" && !a.Acceptable() }) {
		for i := range test.Attempts {
			test.Attempts[i].MayFail = false
		}
	}
}

func (r *retries) noteStanding(test *result.Test, t *provenance, failed *input) {
	for i, source := range t.sources {
		if p := pairOf(failed, source); !shardsApart(failed, source, test) && r.objection(p) != "" {
			r.mixed = true
			if test.Attempts[i].Status == result.Passed {
				r.standing[p] = cmp.Or(r.standing[p], test.Name)
			}
		}
	}
}

// remarks says why failures stand although the tests passed in other reports.
func (r *retries) remarks() []string {
	const shown = 5
	pairs := slices.SortedFunc(maps.Keys(r.standing), func(a, b pair) int {
		return cmp.Or(a.earlier.index-b.earlier.index, a.later.index-b.later.index)
	})
	var remarks []string
	for _, p := range pairs[:min(len(pairs), shown)] {
		remarks = append(remarks, fmt.Sprintf("%s is no retry of %s: %s. A failure in either stands, as that of %s does",
			p.later.Path, p.earlier.Path, r.objection(p), r.standing[p]))
	}
	if len(pairs) > shown {
		remarks = append(remarks, "so it is with "+phrase.Count(len(pairs)-shown, "more pair")+" of reports")
	}
	return remarks
}
