package why

import "math"

// chance is how unlikely a difference must be by luck before it counts. Seven
// failures in seven trials, against none in seven, is the least that gets there.
const chance = 1.0 / 2000

// Tally counts runs of the victim.
type Tally struct{ Failed, Runs int }

func (t *Tally) add(failed bool) {
	t.Runs++
	if failed {
		t.Failed++
	}
}

// Passed counts the runs that did not fail.
func (t Tally) Passed() int { return t.Runs - t.Failed }

// rarer counts the runs with the less common result.
func (t Tally) rarer() int { return min(t.Failed, t.Passed()) }

// luck is the probability that a would hold this many of the failures, or more,
// if a and b were the same kind of trial. It is Fisher's exact test, one-sided.
func luck(a, b Tally) (p float64) {
	failures := a.Failed + b.Failed
	for k := a.Failed; k <= min(a.Runs, failures); k++ {
		p += math.Exp(logChoose(a.Runs, k) + logChoose(b.Runs, failures-k) - logChoose(a.Runs+b.Runs, failures))
	}
	return p
}

func logChoose(n, k int) float64 { return logFactorial(n) - logFactorial(k) - logFactorial(n-k) }

func logFactorial(n int) float64 {
	log, _ := math.Lgamma(float64(n + 1))
	return log
}

// shownBy reports whether a result is the one that the verdict predicts when its tests are there.
func (v Verdict) shownBy(failed bool) bool { return failed != (v == NeedsFirst) }

// hits counts the results that the verdict predicts.
func (v Verdict) hits(t Tally) int {
	if v == NeedsFirst {
		return t.Passed()
	}
	return t.Failed
}

// luck is the probability that the trials would support the verdict this well by chance.
func (v Verdict) luck(with, without Tally) float64 {
	if v == NeedsFirst {
		return luck(without, with)
	}
	return luck(with, without)
}
