package why

import (
	"math/rand/v2"
	"slices"
	"time"
)

const (
	// Runs in a row after which the victim is taken to pass alone, or to fail alone.
	steadyPasses, steadyFailures = 3, 5
	// sample is how many runs alone measure a rate of failure.
	sample = 20
	// replays is how often the tests that ran beside the victim are tried, with ever looser timing.
	replays = 16
	// largestTrial bounds the tests in a trial, since ctest is slow to schedule thousands.
	largestTrial = 1000
)

type search struct {
	Finding
	lab    Lab
	random *rand.Rand
	// err ends the search: from then on no trial runs, and none counts.
	err error

	placed    map[int]Placement     // the timing that last made the victim fail
	lag       map[int]time.Duration // how much later than that each test really started
	met       map[int]bool          // tests that have overlapped the victim
	length    time.Duration         // of the victim, when it passes
	latest    Outcome
	hadOthers bool // the latest trial held other tests
	// quiet counts the runs alone that followed another, which no other test can have affected.
	quiet Tally
	// usual counts the runs alone since the victim became steady.
	usual Tally
}

// Search runs trials until it knows the cause. If the lab ends it early, it
// returns the lab's error with what is known so far.
func Search(c Case, lab Lab) (Finding, error) {
	s := &search{
		lab: lab, random: rand.New(rand.NewPCG(c.Seed, 0)), hadOthers: true,
		placed: map[int]Placement{}, lag: map[int]time.Duration{}, met: map[int]bool{},
	}
	beside := make([]int, len(c.Beside))
	for i, p := range c.Beside {
		beside[i], s.placed[p.Test] = p.Test, p
	}
	switch s.baseline() {
	case FailsAlone:
		s.scan(NeedsFirst, c.Helpers)
	case NotReproduced:
		if !s.replay(beside) && !s.isRandom() {
			s.scan(FailsAfter, slices.Concat(beside, c.Earlier))
		}
	default:
		s.isRandom()
	}
	if len(s.Tests) == 0 {
		s.Verdict = s.verdictAlone()
		s.Untested = slices.DeleteFunc(beside, func(test int) bool { return s.met[test] })
	}
	return s.Finding, s.err
}

// run runs a trial and reports whether the victim failed.
func (s *search) run(trial Trial) (failed bool) {
	if s.err != nil {
		return false
	}
	if s.latest, s.err = s.lab.Run(trial); s.err != nil {
		return false
	}
	s.Trials++
	failed = !s.latest.Victim.Status.OK()
	alone := len(trial.Before)+len(trial.Beside) == 0
	if alone {
		s.Alone.add(failed)
		s.usual.add(failed)
		if !s.hadOthers {
			s.quiet.add(failed)
		}
	}
	s.hadOthers = !alone
	if failed {
		s.Failure = s.latest
	} else {
		s.length = s.latest.Victim.Duration
	}
	s.noteTiming(trial, failed)
	return failed
}

// shows runs the victim with tests, arranged as the verdict says, and reports whether it did as the verdict predicts.
func (s *search) shows(v Verdict, tests []int, looseness int) bool {
	trial := Trial{Before: tests}
	if v == FailsBeside {
		trial = Trial{Beside: s.place(tests, looseness)}
	}
	return v.shownBy(s.run(trial)) && s.err == nil
}

func (s *search) begin(stage Stage, tests int) {
	if s.err == nil {
		s.lab.Begin(stage, tests)
	}
}

// baseline runs the victim alone until it is clear what it usually does.
func (s *search) baseline() Verdict {
	s.begin(RunningAlone, 0)
	for passes, failures := 0, 0; s.err == nil && s.quiet.rarer() < 2; {
		if s.run(Trial{}) {
			passes, failures = 0, failures+1
		} else {
			passes, failures = passes+1, 0
		}
		switch {
		case passes == steadyPasses:
			s.usual = Tally{Runs: passes}
			return NotReproduced
		case failures == steadyFailures:
			s.usual = Tally{Failed: failures, Runs: failures}
			return FailsAlone
		}
	}
	return FailsAtRandom
}

// isRandom measures the victim alone, and reports whether chance explains enough to end the search.
func (s *search) isRandom() bool {
	if s.quiet.Runs < sample {
		s.begin(RunningAlone, 0)
	}
	for s.err == nil && s.quiet.Runs < sample {
		s.run(Trial{})
	}
	return s.err != nil || s.quiet.rarer() >= 2
}

func (s *search) verdictAlone() Verdict {
	switch {
	case s.quiet.rarer() > 0:
		return FailsAtRandom
	case s.quiet.Failed > 0:
		return FailsAlone
	}
	return NotReproduced
}

// replay runs the victim beside the tests that overlapped it, and reports whether that ended the search.
func (s *search) replay(tests []int) (done bool) {
	for looseness := range replays {
		for group := range slices.Chunk(tests, largestTrial) {
			if s.replayOnce(group, looseness) {
				return true
			}
		}
	}
	// A pass says nothing about a test that did not overlap the victim, as when a lock held it up.
	for _, test := range tests {
		for try := 0; try < 3 && !s.met[test]; try++ {
			if s.replayOnce([]int{test}, replays) {
				return true
			}
		}
	}
	return false
}

func (s *search) replayOnce(tests []int, looseness int) (done bool) {
	s.begin(Replaying, len(s.placed))
	before := s.usual
	failed := s.shows(FailsBeside, tests, looseness)
	involved := s.involved(tests)
	// What the tests leave behind would be held against whichever came in the next trial.
	if s.shows(FailsAfter, nil, 0) {
		return s.lasts(FailsAfter, tests, before) || s.isRandom() || s.scan(FailsAfter, tests)
	}
	return s.err != nil || failed && (s.followUp(FailsBeside, involved) || s.isRandom())
}

// scan runs ever larger groups of tests before the victim, and reports whether that ended the search.
func (s *search) scan(v Verdict, tests []int) (done bool) {
	// What a helper makes tends to stay. Then there is no second try, so helpers go in small groups.
	growth := 1
	if v == NeedsFirst {
		growth = 16
	}
	for tried := 0; tried < len(tests) && s.err == nil; {
		s.begin(RunningAfter, len(tests))
		group := tests[tried:][:min(max(1, tried/growth), largestTrial, len(tests)-tried)]
		tried += len(group)
		before := s.usual
		if !s.shows(v, group, 0) {
			continue
		}
		if s.shows(v, nil, 0) && s.lasts(v, group, before) || s.followUp(v, group) || s.isRandom() {
			return true
		}
	}
	return s.err != nil
}

// lasts reports whether the victim, alone, keeps doing what it began to do when tests ran.
func (s *search) lasts(v Verdict, tests []int, before Tally) bool {
	s.begin(RunningAlone, 0)
	var since Tally
	for v.hits(before) == 0 && s.shows(v, nil, 0) {
		since.add(v != NeedsFirst)
		if v.luck(since, before) < chance {
			s.Verdict, s.Tests, s.Proof, s.With, s.Without = v, tests, Once, since, before
			return true
		}
	}
	return false
}
