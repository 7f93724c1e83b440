package junit

import "ctestrun/internal/result"

// Pass returns the run with only its first pass, or only its retries. Merging
// the two gives the run back.
func Pass(run *result.Run, retries bool) *result.Run {
	pass := *run
	pass.Tests = nil
	if retries {
		pass.Parallel = 1
	}
	for _, test := range run.Tests {
		all := test.Attempts
		test.Attempts = nil
		for _, a := range all {
			if (a.Retry > 0) == retries {
				test.Attempts = append(test.Attempts, a)
			}
		}
		if !retries || len(test.Attempts) > 0 {
			pass.Tests = append(pass.Tests, test)
		}
	}
	return &pass
}
