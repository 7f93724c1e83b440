package junit

import (
	"slices"
	"time"
	"unique"

	"ctestrun/internal/result"
)

// identity is what makes cases of two reports the same test.
type identity struct {
	scope unique.Handle[[3]string] // shared, so that the index of a large report stays small
	name  string
}

func identityOf(t *result.Test) identity {
	return identity{unique.Make([3]string{t.Suite, t.Parent, t.Class}), t.Name}
}

// ledger gathers the attempts of each test, input by input. A test's place is its index in tests.
type ledger struct {
	tests  []result.Test
	listed []*input // by place: the first input that has the test
	// shared holds the provenance of the tests that several inputs have.
	shared map[int]*provenance
	// first holds the first place of each identity, and twins the others, by that place. They
	// cover the first indexed tests, since those of the last input are never looked up.
	first   map[identity]int
	twins   map[int][]int
	indexed int
}

// provenance says which inputs have a test.
type provenance struct {
	sources []*input // of each attempt
	idle    []*input // those in which it has no attempt
}

func newLedger() *ledger {
	return &ledger{shared: map[int]*provenance{}, first: map[identity]int{}, twins: map[int][]int{}}
}

// add takes over the tests of an input, and notes in it how they fared.
func (l *ledger) add(in *input) {
	tests := in.Run.Tests
	places := l.match(tests)
	if len(l.tests) == 0 {
		l.tests, l.listed = tests[:0], make([]*input, 0, len(tests))
	}
	in.ran, in.passed = make([]int, 0, len(tests)), make([]int, 0, len(tests))
	for i, test := range tests {
		tests[i] = result.Test{}
		place, fresh := places[i], test.Attempts
		if place == nowhere {
			place = len(l.tests)
			l.tests, l.listed = append(l.tests, test), append(l.listed, in)
		} else {
			fresh = l.addAttempts(place, &test, in)
		}
		in.record(place, &test, fresh)
	}
	in.Run.Tests = nil
	slices.Sort(in.ran)
}

const nowhere = -1

// match returns, for each of a report's tests, the place of the test that it is a later attempt of.
func (l *ledger) match(tests []result.Test) []int {
	for ; l.indexed < len(l.tests); l.indexed++ {
		id := identityOf(&l.tests[l.indexed])
		if first, known := l.first[id]; known {
			l.twins[first] = append(l.twins[first], l.indexed)
		} else {
			l.first[id] = l.indexed
		}
	}
	places := slices.Repeat([]int{nowhere}, len(tests))
	namesakes := map[int][]int{} // by the first place of their identity
	for i := range tests {
		if first, known := l.first[identityOf(&tests[i])]; known {
			namesakes[first] = append(namesakes[first], i)
		}
	}
	for first, later := range namesakes {
		for i, place := range l.candidates(append([]int{first}, l.twins[first]...), len(later)) {
			places[later[i]] = place
		}
	}
	return places
}

// candidates chooses the tests, among all of one identity, that count later cases stand for.
// They pair up in order. Fewer cases are a rerun of the failed ones if the
// number fits, and otherwise clear a failure only where no passed test is left.
func (l *ledger) candidates(all []int, count int) []int {
	if count >= len(all) {
		return all
	}
	var ok, failed []int
	for _, place := range all {
		if l.tests[place].Outcome().Acceptable() {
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

// addAttempts returns the attempts that now count as the input's.
func (l *ledger) addAttempts(place int, later *result.Test, in *input) (fresh []result.Attempt) {
	test, t := &l.tests[place], l.shared[place]
	if t == nil {
		t = &provenance{sources: slices.Repeat(l.listed[place:place+1], len(test.Attempts))}
		if len(test.Attempts) == 0 {
			t.idle = []*input{l.listed[place]}
		}
		l.shared[place] = t
	}
	if len(later.Attempts) == 0 {
		t.idle = append(t.idle, in)
	}
	test.Fixture = test.Fixture || later.Fixture
	if test.FailOnFlaky != nil || later.FailOnFlaky != nil {
		test.FailOnFlaky = new(l.listed[place].Run.Policy.StrictWith(test) || in.Run.Policy.StrictWith(later))
	}
	if len(test.Labels) == 0 {
		test.Labels = later.Labels
	}
	// An earlier merge may be among the inputs, with the reports that it was made of.
	known := map[execution]int{}
	for i := range test.Attempts {
		if a := &test.Attempts[i]; !a.Start.IsZero() {
			known[executionOf(a)] = i
		}
	}
	for _, a := range later.Attempts {
		switch i, seen := known[executionOf(&a)]; {
		case !seen:
			test.Attempts, t.sources = append(test.Attempts, a), append(t.sources, in)
		case t.sources[i].Run.Origin.Mixed || t.sources[i].hasSeveralShards():
			t.sources[i] = in // which says more of where it ran
		default:
			continue
		}
		fresh = append(fresh, a)
	}
	return fresh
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

// takenUp reports whether an input left tests unfinished, and later ones judged them all.
func (l *ledger) takenUp(in *input) bool {
	return len(in.unfinished) > 0 && !slices.ContainsFunc(in.unfinished, func(place int) bool {
		t, status := l.shared[place], l.tests[place].Outcome().Status
		ranLater := t != nil && slices.ContainsFunc(t.sources, func(source *input) bool { return source.index > in.index })
		return !ranLater || !status.OK() && status != result.Failed
	})
}

// split parts a test's attempts into those of some inputs and the rest.
func (t *provenance) split(attempts []result.Attempt, chosen func(*input) bool) (part result.Test, rest []result.Attempt) {
	for i, a := range attempts {
		if chosen(t.sources[i]) {
			part.Attempts = append(part.Attempts, a)
		} else {
			rest = append(rest, a)
		}
	}
	return part, rest
}
