package junit

import (
	"hash/maphash"
	"slices"
	"time"

	"ctestrun/internal/result"
)

// identity is what makes cases of two reports the same test.
type identity struct{ suite, parent, class, name string }

func identityOf(t *result.Test) identity { return identity{t.Suite, t.Parent, t.Class, t.Name} }

// ledger gathers the attempts of each test, report by report. A test's place is its index in tests.
type ledger struct {
	tests   []result.Test
	entries []entry // by place
	// mixed holds the lane of each attempt, for the few tests that ran in more than one.
	mixed map[int][]lane

	// latest holds the last place with each hash of an identity, which takes an
	// eighth of the memory that the identity would. It covers the first indexed places.
	latest  map[uint64]int
	indexed int
	seed    maphash.Seed
}

type entry struct {
	previous int  // the place before this one with the same hash, or nowhere
	lastRun  int  // the last run that made an attempt
	lane     lane // where it first ran
}

const nowhere = -1

func newLedger() *ledger {
	return &ledger{mixed: map[int][]lane{}, latest: map[uint64]int{}, seed: maphash.MakeSeed()}
}

// add takes over the tests of the run at index, and returns the places of those that it left unfinished.
func (l *ledger) add(run *result.Run, index int) (unfinished []int) {
	places, lanes := l.match(run.Tests), lanesOf(run)
	if len(l.tests) == 0 {
		l.tests, l.entries = run.Tests[:0], make([]entry, 0, len(run.Tests))
	}
	for i, test := range run.Tests {
		run.Tests[i] = result.Test{}
		place, from, outcome := places[i], lanes.of(&test), test.Outcome()
		if len(test.Attempts) == 0 && test.Fixture && from != anyShard {
			test.Attempts = []result.Attempt{outcome} // that this shard left it out must not be lost
		}
		if place == nowhere {
			place = len(l.tests)
			l.tests = append(l.tests, test)
			l.entries = append(l.entries, entry{lastRun: index, lane: from})
		} else if len(test.Attempts) > 0 {
			l.entries[place].lastRun = index
			l.addAttempts(place, &test, from)
		}
		if outcome.Status == result.CutOff || outcome.Status == result.NotStarted {
			unfinished = append(unfinished, place)
		}
	}
	return unfinished
}

func (l *ledger) hash(t *result.Test) uint64 { return maphash.Comparable(l.seed, identityOf(t)) }

// head returns the last place that has this hash.
func (l *ledger) head(hash uint64) int {
	if place, ok := l.latest[hash]; ok {
		return place
	}
	return nowhere
}

// find returns the first place on the chain from place that holds the same test as t.
func (l *ledger) find(place int, t *result.Test) int {
	for place != nowhere && identityOf(&l.tests[place]) != identityOf(t) {
		place = l.entries[place].previous
	}
	return place
}

// match returns, for each of a report's tests, the place of the test that it is a later attempt of.
func (l *ledger) match(tests []result.Test) []int {
	for ; l.indexed < len(l.tests); l.indexed++ {
		hash := l.hash(&l.tests[l.indexed])
		l.entries[l.indexed].previous, l.latest[hash] = l.head(hash), l.indexed
	}
	places := slices.Repeat([]int{nowhere}, len(tests))
	namesakes := map[int][]int{} // by the last place of their identity
	for i := range tests {
		if last := l.find(l.head(l.hash(&tests[i])), &tests[i]); last != nowhere {
			namesakes[last] = append(namesakes[last], i)
		}
	}
	for last, later := range namesakes {
		for i, place := range l.candidates(last, len(later)) {
			places[later[i]] = place
		}
	}
	return places
}

// candidates chooses the tests, among last and its namesakes, that count later cases stand for.
// They pair up in order. Fewer cases are a rerun of the failed ones if the
// number fits, and otherwise clear a failure only where no passed test is left.
func (l *ledger) candidates(last, count int) []int {
	var all, ok, failed []int
	for place := last; place != nowhere; place = l.find(l.entries[place].previous, &l.tests[last]) {
		all = append(all, place)
	}
	slices.Reverse(all)
	if count >= len(all) {
		return all
	}
	for _, place := range all {
		if l.tests[place].Outcome().Status.OK() {
			ok = append(ok, place)
		} else {
			failed = append(failed, place)
		}
	}
	if count == len(failed) {
		return failed
	}
	return append(ok, failed...)[:count]
}

func (l *ledger) addAttempts(place int, later *result.Test, from lane) {
	test, first := &l.tests[place], l.entries[place].lane
	test.Fixture = test.Fixture || later.Fixture
	if len(test.Labels) == 0 {
		test.Labels = later.Labels
	}
	lanes, mixed := l.mixed[place]
	if !mixed {
		lanes = slices.Repeat([]lane{first}, len(test.Attempts))
	}
	// An earlier merge may be among the inputs, with the reports that it was made of.
	known := map[execution]int{}
	for i := range test.Attempts {
		if a := &test.Attempts[i]; !a.Start.IsZero() {
			known[executionOf(a)] = i
		}
	}
	for _, a := range later.Attempts {
		if i, seen := known[executionOf(&a)]; seen && !lanes[i].excludes(from) {
			lanes[i] = max(lanes[i], from) // whichever says more
		} else {
			test.Attempts = append(test.Attempts, a)
			lanes = append(lanes, from)
		}
	}
	if mixed || from != first {
		l.mixed[place] = lanes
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

// judgedSince reports whether there are tests at these places, and runs after the one at index judged them all.
func (l *ledger) judgedSince(index int, places []int) bool {
	return len(places) > 0 && !slices.ContainsFunc(places, func(place int) bool {
		status := l.tests[place].Outcome().Status
		return l.entries[place].lastRun <= index || !status.OK() && status != result.Failed
	})
}
