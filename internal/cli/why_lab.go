package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"ctestrun/internal/fault"
	"ctestrun/internal/history"
	"ctestrun/internal/node"
	"ctestrun/internal/plan"
	"ctestrun/internal/result"
	"ctestrun/internal/runner"
	"ctestrun/internal/why"
)

// lab runs the trials of why. A test's number is its index in the suite's plan.
type lab struct {
	*session
	runner   *runner.Runner
	progress whyProgress

	suite  *plan.Plan
	victim int
	stager *why.Stager

	// These belong to the trial that is running.
	staged  why.Staged
	signals []*flock.Flock // one for each cue, which waits for it to be unlocked
	timers  []*time.Timer
}

func newLab(s *session) *lab {
	l := &lab{session: s, progress: whyProgress{out: os.Stderr}}
	l.runner = &runner.Runner{Emit: l.event, Record: &result.Run{}, Grace: s.Grace, Hurry: s.hurry}
	return l
}

// takeCase finds the last run's tests in the tree as it is now. apart are those
// that overlapped the victim then, and that ctest would now keep away from it.
func (l *lab) takeCase(last *lastRun) (c why.Case, apart []int, err error) {
	numbers := make(map[history.Key]int, len(l.suite.Tests))
	for _, i := range l.suite.Runnable() {
		numbers[history.Key{Suite: l.suite.Suite, Name: l.suite.Tests[i].Name, Class: l.suite.Classes[i]}] = i
	}
	tests := map[int]*result.Test{}
	l.victim = -1
	for i := range last.record.Tests {
		test := &last.record.Tests[i]
		if number, listed := numbers[history.Key{Suite: test.Suite, Name: test.Name, Class: test.Class}]; listed && test.Parent == "" {
			tests[number] = test
			if test == last.test {
				l.victim = number
			}
		}
	}
	if l.victim < 0 {
		return c, nil, fault.Broken(fmt.Errorf("%q is no longer among the tests that can run here", last.test.Name), "run the tests again")
	}
	l.suite.Parallel = last.record.Parallel
	l.stager = why.NewStager(l.suite, l.victim, func(test int) bool { return tests[test] != nil })
	// A cue would take a GPU's seat from a test.
	l.stager.Together = len(l.runner.Nodes[0].GPUs) > 0
	c, apart = l.stager.Restrict(why.CaseOf(l.victim, tests))
	c.Seed = uint64(l.start.UnixNano())
	return c, apart, nil
}

// Begin implements why.Lab.
func (l *lab) Begin(stage why.Stage, tests int) { l.progress.begin(stage, tests) }

// Run implements why.Lab.
func (l *lab) Run(trial why.Trial) (why.Outcome, error) {
	l.staged = l.stager.Stage(trial)
	defer l.releaseCues()
	for i, cue := range l.staged.Cues {
		signal := flock.New(filepath.Join(l.scratch.Path, fmt.Sprint("cue", i)))
		if err := signal.Lock(); err != nil {
			return why.Outcome{}, err
		}
		l.signals = append(l.signals, signal)
		l.staged.Plan.Tests[cue.Index].Command = []string{l.self, node.LeaseCommand, signal.Path()}
	}
	record := l.runner.Record
	*record = result.Run{}
	l.runner.Run(l.stop, l.staged.Plan, runner.Files{Artifacts: filepath.Join(l.scratch.Path, "artifacts")})
	l.runner.Sweep()
	if l.runner.NoteStop(l.stop) {
		return why.Outcome{}, context.Cause(l.stop)
	}
	if len(record.Problems) > 0 {
		return why.Outcome{}, fault.Broken(fmt.Errorf("a trial broke: %s", record.Problems[0]), "")
	}
	outcome := why.Outcome{Others: map[int]result.Attempt{}}
	for i, number := range l.staged.Numbers {
		outcome.Others[number] = record.Tests[i].Outcome()
	}
	outcome.Victim = outcome.Others[l.victim]
	delete(outcome.Others, l.victim)
	if victim := outcome.Victim; victim.Status == result.Skipped {
		return outcome, fault.Broken(fmt.Errorf("%q skipped itself, so a trial says nothing: %s", l.suite.Tests[l.victim].Name, cmp.Or(victim.Message, victim.Kind)), "")
	}
	l.progress.trial(outcome.Victim.Status.OK())
	return outcome, nil
}

// event keeps the trial's record, and starts the clock of the cues when the first one starts.
func (l *lab) event(e result.Event) {
	l.runner.Record.Apply(e)
	if cues := l.staged.Cues; e.Kind == result.TestStarted && len(cues) > 0 && e.Test == cues[0].Index {
		for i, signal := range l.signals {
			l.timers = append(l.timers, time.AfterFunc(cues[i].At, func() { _ = signal.Unlock() }))
		}
	}
}

func (l *lab) releaseCues() {
	for _, timer := range l.timers {
		timer.Stop()
	}
	for _, signal := range l.signals {
		_ = signal.Unlock() // it fails only if it is not held
	}
	l.signals, l.timers = nil, nil
}
