package why

import "time"

// finestShift is about as precisely as ctest can be made to start a test.
const finestShift = 10 * time.Millisecond

// place times the tests as when the victim last failed. Every two steps of looseness
// double how far a test may move from there, but keep it over the victim.
func (s *search) place(tests []int, looseness int) []Placement {
	placements := make([]Placement, len(tests))
	for i, test := range tests {
		p := s.placed[test]
		if looseness%2 == 1 {
			p.Offset += s.lag[test] // it may have failed only because the test had to wait for a slot
		}
		if looseness > 0 {
			earliest, latest := -p.Duration*9/10, s.length*9/10
			reach := max(finestShift, min(p.Duration, s.length)/4) << ((min(looseness, replays) + 1) / 2)
			centre := min(max(p.Offset, earliest), latest)
			from, to := max(earliest, centre-reach), min(latest, centre+reach)
			p.Offset = from + time.Duration(s.random.Int64N(int64(to-from)+1))
		}
		placements[i] = p
	}
	return placements
}

// noteTiming learns from the latest trial which tests met the victim, and when.
func (s *search) noteTiming(trial Trial, failed bool) {
	for _, asked := range trial.Beside {
		p, other := s.placed[asked.Test], s.latest.Others[asked.Test]
		if !other.Overlaps(s.latest.Victim) {
			continue
		}
		if other.Status.OK() {
			p.Duration = other.Duration
		}
		// Asking for the offset that was seen would add the lab's lag once more each time.
		if failed {
			p.Offset, s.lag[p.Test] = asked.Offset, other.Start.Sub(s.latest.Victim.Start)-asked.Offset
		}
		s.placed[p.Test], s.met[p.Test] = p, true
	}
}
