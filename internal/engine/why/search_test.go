package why

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"ctestrun/internal/result"
)

const (
	ms        = time.Millisecond
	innocents = 200
	seeds     = 100
)

// world is a simulated lab. Its victim takes two seconds, and each test starts a little late.
type world struct {
	*rand.Rand
	Case
	// fails judges a trial in which the victim starts at time zero.
	fails  func(trial Trial, o Outcome) bool
	never  int // a test that a lock always holds up
	budget int
	lag    time.Duration
}

var errBudget = errors.New("out of trials")

func zero() time.Time { return time.Unix(1e9, 0) }

func newWorld(seed uint64) *world {
	w := &world{Rand: rand.New(rand.NewPCG(seed, 1)), never: -1, budget: 5000}
	w.Seed = seed
	for test := range innocents {
		w.Beside = append(w.Beside, Placement{test, time.Duration(test-3) * 10 * ms, time.Duration(40+w.IntN(40)) * ms})
		w.Earlier, w.Helpers = append(w.Earlier, innocents+test), append(w.Helpers, test)
	}
	return w
}

func (w *world) Begin(Stage, int) {}

func (w *world) Run(trial Trial) (Outcome, error) {
	w.budget--
	if w.budget < 0 {
		return Outcome{}, errBudget
	}
	o := Outcome{Victim: result.Attempt{Status: result.Passed, Start: zero(), Duration: 2 * time.Second}, Others: map[int]result.Attempt{}}
	for _, test := range trial.Before {
		o.Others[test] = result.Attempt{Status: result.Passed, Start: zero().Add(-time.Minute), Duration: 50 * ms}
	}
	for _, p := range trial.Beside {
		start := zero().Add(p.Offset + w.lag + time.Duration(w.IntN(20)-10)*ms)
		if p.Test == w.never {
			start = zero().Add(time.Minute)
		}
		o.Others[p.Test] = result.Attempt{Status: result.Passed, Start: start, Duration: p.Duration, CPU: result.CPU{Used: 0.01}}
	}
	if w.fails(trial, o) {
		o.Victim.Status = result.Failed
	}
	return o, nil
}

func (w *world) chance(p float64) bool { return w.Float64() < p }

func runsAt(o Outcome, test int, moment time.Duration) bool {
	return o.Others[test].Overlaps(result.Attempt{Start: zero().Add(moment), Duration: ms})
}

// clash picks a culprit, and a rule that holds if it runs at the moment that hurts. That lies drift after its recorded middle.
func (w *world) clash(drift time.Duration) (culprit int, met func(Outcome) bool) {
	p := w.Beside[20+w.IntN(140)]
	return p.Test, func(o Outcome) bool { return runsAt(o, p.Test, p.Offset+p.Duration/2+drift) }
}

func ran(o Outcome, test int) bool { _, there := o.Others[test]; return there }

type want struct {
	verdict Verdict
	proof   Proof
	tests   []int
}

func TestFindsWhatWasPlanted(t *testing.T) {
	for name, scenario := range map[string]struct {
		atLeast float64
		plant   func(w *world) want
	}{
		"a short test at one moment": {1, func(w *world) want {
			culprit, met := w.clash(0)
			w.fails = func(_ Trial, o Outcome) bool { return met(o) }
			return want{FailsBeside, Proven, []int{culprit}}
		}},
		"a moment that has moved since the run": {0.7, func(w *world) want {
			culprit, met := w.clash(50 * ms)
			w.fails = func(_ Trial, o Outcome) bool { return met(o) }
			return want{FailsBeside, Proven, []int{culprit}}
		}},
		"a culprit that must start first": {1, func(w *world) want {
			w.fails = func(_ Trial, o Outcome) bool { return runsAt(o, 0, 0) }
			return want{FailsBeside, Proven, []int{0}}
		}},
		"a clash that strikes two times in three": {0.8, func(w *world) want {
			culprit, met := w.clash(0)
			w.fails = func(_ Trial, o Outcome) bool { return met(o) && w.chance(0.67) }
			return want{FailsBeside, Proven, []int{culprit}}
		}},
		"a clash in a test that also fails at random": {0.7, func(w *world) want {
			culprit, met := w.clash(0)
			w.fails = func(_ Trial, o Outcome) bool { return met(o) || w.chance(0.03) }
			return want{FailsBeside, Proven, []int{culprit}}
		}},
		"two tests that are both needed": {0.95, func(w *world) want {
			pair := []int{10 + w.IntN(80), 100 + w.IntN(80)}
			w.fails = func(_ Trial, o Outcome) bool {
				return o.Victim.Overlaps(o.Others[pair[0]]) && o.Victim.Overlaps(o.Others[pair[1]])
			}
			return want{FailsBeside, Proven, pair}
		}},
		"the load of many tests": {1, func(w *world) want {
			w.fails = func(trial Trial, _ Outcome) bool { return len(trial.Beside) >= 30 }
			return want{verdict: FailsBeside, proof: Crowd}
		}},
		"a file that an earlier test leaves": {1, func(w *world) want {
			culprit := w.Earlier[w.IntN(innocents)]
			w.fails = func(_ Trial, o Outcome) bool { return ran(o, culprit) }
			return want{FailsAfter, Proven, []int{culprit}}
		}},
		"a file that a neighbour leaves, which the victim reads and removes at its start": {1, func(w *world) want {
			culprit, left := w.IntN(innocents), false
			w.fails = func(_ Trial, o Outcome) bool {
				early := ran(o, culprit) && o.Others[culprit].Start.Before(zero())
				fails := left || early
				left = ran(o, culprit) && !early
				return fails
			}
			return want{FailsAfter, Proven, []int{culprit}}
		}},
		"a file that the victim needs and uses up": {1, func(w *world) want {
			helper := w.IntN(innocents)
			w.fails = func(_ Trial, o Outcome) bool { return !ran(o, helper) }
			return want{NeedsFirst, Proven, []int{helper}}
		}},
		"a file that the victim needs, and that stays": {1, func(w *world) want {
			helper, made := w.IntN(32), false
			w.fails = func(_ Trial, o Outcome) bool { made = made || ran(o, helper); return !made }
			return want{NeedsFirst, Once, []int{helper}}
		}},
		"a file that an earlier test leaves for good": {1, func(w *world) want {
			w.Beside = nil
			left := false
			w.fails = func(_ Trial, o Outcome) bool { left = left || ran(o, w.Earlier[1]); return left }
			return want{FailsAfter, Once, []int{w.Earlier[1]}}
		}},
		"a broken test": {1, func(w *world) want {
			w.fails = func(Trial, Outcome) bool { return true }
			return want{verdict: FailsAlone}
		}},
		"a test that fails every other time": {1, func(w *world) want {
			w.fails = func(Trial, Outcome) bool { return w.budget%2 == 0 }
			return want{verdict: FailsAtRandom}
		}},
		"a test that fails at random, at any rate": {0.95, func(w *world) want {
			rate := 0.15 + 0.7*w.Float64()
			w.fails = func(Trial, Outcome) bool { return w.chance(rate) }
			return want{verdict: FailsAtRandom}
		}},
		"a test that passes": {1, func(w *world) want {
			w.fails = func(Trial, Outcome) bool { return false }
			return want{verdict: NotReproduced}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			right, trials := 0, 0
			for seed := range uint64(seeds) {
				w := newWorld(seed)
				want := scenario.plant(w)
				got, err := Search(w.Case, w)
				if err != nil {
					t.Fatalf("seed %d: %v", seed, err)
				}
				trials += got.Trials
				named := got.Tests
				if got.Proof == Crowd {
					named = nil
				}
				if got.Verdict == want.verdict && got.Proof == want.proof && slices.Equal(named, want.tests) {
					right++
				} else if slices.ContainsFunc(named, func(test int) bool { return !slices.Contains(want.tests, test) }) {
					t.Errorf("seed %d: it blames %v with proof %d, and the cause is %v", seed, named, got.Proof, want.tests)
				}
			}
			t.Logf("right in %d of %d, with %d trials on average", right, seeds, trials/seeds)
			if float64(right) < scenario.atLeast*seeds {
				t.Errorf("want a share of at least %v", scenario.atLeast)
			}
		})
	}
}

func TestATestThatNeverOverlappedIsNotCleared(t *testing.T) {
	w := newWorld(1)
	w.never, w.fails = 7, func(Trial, Outcome) bool { return false }
	if got, err := Search(w.Case, w); err != nil || got.Verdict != NotReproduced || !slices.Equal(got.Untested, []int{7}) {
		t.Errorf("got verdict %d with %v untested, and error %v", got.Verdict, got.Untested, err)
	}
}

func TestTheLagOfALabDoesNotAddUp(t *testing.T) {
	w := newWorld(1)
	w.lag, w.fails = 100*ms, func(_ Trial, o Outcome) bool { return o.Victim.Overlaps(o.Others[50]) }
	got, err := Search(w.Case, w)
	if late := got.Failure.Others[50].Start.Sub(zero()) - w.Beside[50].Offset; err != nil || (late-w.lag).Abs() > 10*ms {
		t.Errorf("the last trial was %v late, with error %v", late, err)
	}
}

func TestASearchThatIsCutShortProvesNothing(t *testing.T) {
	for budget := 0; ; budget++ {
		w := newWorld(1)
		culprit, met := w.clash(0)
		w.budget, w.fails = budget, func(_ Trial, o Outcome) bool { return met(o) }
		got, err := Search(w.Case, w)
		if err == nil {
			return
		}
		if got.Proof != Lead || got.Trials != budget || len(got.Tests) > 0 && !slices.Contains(got.Tests, culprit) {
			t.Fatalf("with %d trials allowed: proof %d against %v after %d trials", budget, got.Proof, got.Tests, got.Trials)
		}
	}
}

func TestCompeteForCPU(t *testing.T) {
	attempt := func(used, waited float64) result.Attempt {
		return result.Attempt{Start: zero(), Duration: time.Second, CPU: result.CPU{Used: used, Waited: waited}}
	}
	for _, c := range []struct {
		victim, other result.Attempt
		want          bool
	}{
		{attempt(0.2, 0.8), attempt(1.8, 6), true},
		{attempt(0.2, 0.8), attempt(0.01, 0), false}, // something else loads the machine
		{attempt(0.01, 0), attempt(1.8, 6), false},
	} {
		if got := competeForCPU(Outcome{c.victim, map[int]result.Attempt{1: c.other}}); got != c.want {
			t.Errorf("%+v beside %+v: got %v", c.victim.CPU, c.other.CPU, got)
		}
	}
}

func TestLuckIsFishersExactTest(t *testing.T) {
	for _, c := range []struct {
		a, b Tally
		want float64
	}{
		{Tally{7, 7}, Tally{0, 7}, 1.0 / 3432},
		{Tally{3, 4}, Tally{1, 4}, 17.0 / 70},
		{Tally{0, 5}, Tally{2, 5}, 1},
	} {
		if got := luck(c.a, c.b); math.Abs(got-c.want) > 1e-9 {
			t.Errorf("luck(%v, %v) = %v, want %v", c.a, c.b, got, c.want)
		}
	}
}
