package why

import (
	"slices"

	"ctestrun/internal/result"
)

const (
	// fewTests is the largest group of which each member is put to the test.
	fewTests = 4
	// narrowingRounds is how many ways to split a group may fail in a row.
	narrowingRounds = 6
	// A comparison is given up after mostRounds, or after hopelessRounds if it shows next to nothing.
	hopelessRounds, mostRounds = 10, 40
)

// followUp looks into one trial that went as the verdict predicts, and reports whether that ended the search.
func (s *search) followUp(v Verdict, tests []int) (done bool) {
	if len(tests) == 0 {
		return false
	}
	tests = s.narrow(v, tests)
	// If the harm outlasts the tests, a lock would not help.
	if v == FailsBeside && s.shows(FailsAfter, tests, 0) && s.confirm(FailsAfter, tests) {
		return true
	}
	if s.confirm(v, tests) || s.err != nil {
		return true
	}
	s.Tests = nil
	return false
}

// narrow drops tests for as long as the effect stays. Only a trial that shows
// the effect drops any, since one that does not may have missed the moment.
func (s *search) narrow(v Verdict, tests []int) []int {
	for round := 0; ; round++ {
		s.Verdict, s.Tests, s.Proof, s.With, s.Without = v, tests, Lead, Tally{}, Tally{}
		if len(tests) == 1 || round == narrowingRounds || s.err != nil {
			return tests
		}
		s.begin(Narrowing, len(tests))
		// Halves find one culprit fastest. Smaller cuts keep together several that are all needed.
		parts := min(len(tests), [...]int{2, 2, 4, 2, 8, 8}[round])
		for part := range parts {
			rest := slices.Concat(tests[:part*len(tests)/parts], tests[(part+1)*len(tests)/parts:])
			if s.shows(v, rest, round/2) && len(s.involved(rest)) > 0 {
				tests, round = s.involved(rest), -1
				break
			}
		}
	}
}

// involved leaves out the tests that the latest trial did not start in time to matter.
func (s *search) involved(tests []int) []int {
	return slices.DeleteFunc(slices.Clone(tests), func(test int) bool {
		other, ran := s.latest.Others[test]
		return !ran || other.Start.After(s.latest.Victim.End())
	})
}

// confirm compares fresh trials with and without each of the tests, and reports whether they made a finding.
func (s *search) confirm(v Verdict, tests []int) bool {
	if len(tests) > 1 && len(tests) <= fewTests {
		controls := make([][]int, len(tests))
		for i := range tests {
			controls[i] = slices.Delete(slices.Clone(tests), i, i+1)
		}
		if proven, enough := s.compare(v, tests, controls, Proven); proven {
			return true
		} else if enough != nil {
			return s.confirm(v, enough)
		}
	}
	proof := Proven
	if len(tests) > 1 {
		proof = Crowd
	}
	proven, _ := s.compare(v, tests, [][]int{nil}, proof)
	return proven
}

// compare runs rounds of one trial with all the tests and one with each control.
// It returns early with a control that holds tests and is enough for the effect.
//
// Every trial counts, also one whose tests missed each other: whether they
// overlap can depend on whether the victim fails, so picking trials would bias the count.
func (s *search) compare(v Verdict, tests []int, controls [][]int, proof Proof) (proven bool, enough []int) {
	s.begin(Confirming, len(tests))
	if s.err != nil {
		return false, nil
	}
	arms := append([][]int{tests}, controls...)
	tallies := make([]Tally, len(arms))
	var failure Outcome
	misses, starved := 0, 0
	for round := 1; round <= mostRounds; round++ {
		// A fixed order could fall in step with a test that fails every other time.
		looseness := misses
		for _, arm := range s.random.Perm(len(arms)) {
			hit := s.shows(v, arms[arm], looseness)
			if s.err != nil {
				return false, nil
			}
			failed := !s.latest.Victim.Status.OK()
			tallies[arm].add(failed)
			switch {
			case arm > 0 && hit && len(arms[arm]) > 0:
				return false, arms[arm]
			case arm == 0 && hit:
				misses, failure = 0, s.latest
				if competeForCPU(s.latest) {
					starved++
				}
			case arm == 0:
				misses++
			}
		}
		// Several controls have equal tallies, since a hit in any of them ends the comparison.
		s.Verdict, s.Tests, s.With, s.Without = v, tests, tallies[0], tallies[1]
		switch p := v.luck(s.With, s.Without); {
		case p < chance:
			s.Proof, s.Starved = proof, v == FailsBeside && 2*starved > s.With.Failed
			if v != NeedsFirst {
				s.Failure = failure
			}
			return true, nil
		case round >= hopelessRounds && p > 0.3:
			return false, nil
		}
	}
	return false, nil
}

// competeForCPU reports whether the victim was short of a core while the others kept about one or more busy.
func competeForCPU(o Outcome) bool {
	demand := 0.0
	for _, other := range o.Others {
		if other.Overlaps(o.Victim) {
			demand += other.CPU.Demand()
		}
	}
	return demand > 0.75 && (o.Victim.CPU.Starved() || o.Victim.Kind == result.KindTimeout)
}
