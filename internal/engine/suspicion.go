package engine

import (
	"os"
	"path/filepath"
	"time"

	"ctestrun/internal/ctest"
	"ctestrun/internal/plan"
	"ctestrun/internal/report/history"
)

// suspect marks the tests that are more likely to fail than the others.
func suspect(p *plan.Plan, past *history.History, env []string) {
	if p.Parallel == 1 || p.Job.Options.ScheduleRandom || past.Empty() {
		return
	}
	programs := programTimes{p.Job.Options.BuildConfig, env, map[[2]string]time.Time{}}
	for i := range p.Tests {
		test, rules := &p.Tests[i], &p.Rules[i]
		switch last, known := past.Last(history.Key{Suite: p.Suite, Name: test.Name, Class: rules.Class}); {
		case test.Disabled:
		case !known:
			rules.Suspicion = plan.NewTest
		case last.Failed:
			rules.Suspicion = plan.FailedLast
		case !last.Ran.IsZero() && programs.changed(test, rules).After(last.Ran):
			rules.Suspicion = plan.NewProgram
		}
	}
}

// programTimes looks each program up once, however many tests it has.
type programTimes struct {
	config string
	env    []string
	known  map[[2]string]time.Time // by name, and the folder from which that starts
}

// changed is when a test's program was last written. It is zero if there is none.
func (p programTimes) changed(test *ctest.Test, rules *plan.Rules) time.Time {
	if rules.Command != nil {
		test = &ctest.Test{Command: rules.Command.Argv, Dir: test.Dir}
	}
	if len(test.Command) == 0 {
		return time.Time{}
	}
	key := [2]string{test.Command[0], test.Dir}
	if filepath.IsAbs(key[0]) {
		key[1] = ""
	}
	changed, known := p.known[key]
	if !known {
		path, _ := test.Executable(p.config, p.env)
		if info, err := os.Stat(path); err == nil {
			changed = info.ModTime()
		}
		p.known[key] = changed
	}
	return changed
}
