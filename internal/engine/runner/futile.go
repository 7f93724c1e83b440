package runner

import (
	"slices"

	"ctestrun/internal/ctest"
	"ctestrun/internal/proc/environ"
)

// worthRetrying leaves out the failed tests that still lack a program, unless another that runs again may make it.
func (s *suite) worthRetrying(failed []int) []int {
	env := environ.List(s.plan.Job.Env).With(s.plan.Job.Site.EnvChanges...)
	hopeful := false
	failed = slices.DeleteFunc(failed, func(index int) bool {
		test, outcome := &s.plan.Tests[index], s.record(index).Outcome()
		missing := outcome.Kind == ctest.KindMissingConfiguration
		if outcome.Kind == ctest.KindMissingExecutable {
			_, found := test.Executable(s.plan.Job.Options.BuildConfig, env)
			missing = !found
		}
		hopeful = hopeful || !missing && outcome.Kind != kindFixtureFailed
		return missing && len(test.Depends)+len(test.FixturesRequired) == 0
	})
	if !hopeful {
		return nil
	}
	return failed
}
