package command

import (
	"ctestrun/internal/check"
	"ctestrun/internal/result"
)

// noCase watches output for GoogleTest's or doctest's summary of a run without a case, which exits 0.
type noCase []*check.Checker

func watchForNoCase() noCase {
	ranSome := []string{` from [1-9]\d* test (suite|case)s? ran\.`, `test cases: +[1-9]`}
	return noCase{
		check.Rules{Must: []string{`0 tests from 0 test (suite|case)s ran\.`}, MustNot: ranSome}.Start(),
		check.Rules{Must: []string{`test cases: +0 \|`}, MustNot: ranSome}.Start(),
	}
}

func (n noCase) Write(p []byte) (int, error) {
	for _, framework := range n {
		_, _ = framework.Write(p) // it never fails
	}
	return len(p), nil
}

// finish turns a pass in which no case ran into a skip.
func (n noCase) finish(a *result.Attempt) {
	for _, framework := range n {
		seen := result.Attempt{Status: a.Status}
		if framework.Finish(&seen, ""); seen.Status == result.Passed {
			a.Status, a.Kind, a.Message = result.Skipped, result.KindSkipped, "the command ran no case: check its filter"
		}
	}
}
