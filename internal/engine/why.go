package engine

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"

	"ctestrun/internal/config"
	"ctestrun/internal/engine/runner"
	"ctestrun/internal/engine/why"
	"ctestrun/internal/plan"
	"ctestrun/internal/report/history"
	"ctestrun/internal/result"
	"ctestrun/internal/result/fault"
)

// Inquiry is a failure to explain, and what is known of it so far. A test's number is its index in Plan.
type Inquiry struct {
	// Record is the run in which Test failed.
	Record *result.Run
	Test   *result.Test

	Plan   *plan.Plan
	Victim int
	Stager *why.Stager
	// Beside counts the tests that overlapped the victim then. Apart are those of them that would now be kept away from it.
	Beside int
	Apart  []int
	why.Finding
}

// Progress follows an inquiry.
type Progress interface {
	// Open comes before the first trial.
	Open()
	Begin(stage why.Stage, tests int)
	Trial(passed bool)
}

// Why runs trials in the first suite of the settings until it has a finding. A stop is an error, and leaves what was found so far.
func (e Engine) Why(settings *config.Settings, q *Inquiry, progress Progress) (err error) {
	c := e.begin(settings)
	defer c.end()
	if c.MissingWrapper != nil {
		return c.MissingWrapper
	}
	r, only := c.newRun(func(result.Event) {}), chooser{suite: &c.Suites[0]}
	graph, options, err := c.stepGraph([]chooser{only})
	if err != nil {
		return err
	}
	options.StateDir = stepsDir(q.Record.TestDir)
	done := graph.Recall(options)
	tree, err := c.open(c.Stop, only.suite, stepEnv(only.suite, done))
	if err != nil {
		return err
	}
	if _, err := tree.Begin(c.Stop); err != nil {
		return err
	}
	defer func() {
		if _, failure := tree.End(r.wrapUp); failure != nil && c.Stop.Err() == nil {
			err = failure
		}
	}()
	if err := r.findNodes(); err != nil {
		return err
	}
	// The history's PROCESSORS would keep apart the very tests that are to meet.
	sel, err := c.plan(c.Stop, only, tree, done, func() *history.History { return &history.History{} })
	if err != nil {
		return err
	}
	c.Keeper.Spare()
	skipUnmet(sel, r.have(tree.Env()))
	suspects, err := q.take(sel.Plan)
	if err != nil {
		return err
	}
	suspects.Seed = uint64(c.start.UnixNano())
	progress.Open()
	q.Finding, err = why.Search(suspects, lab{r, q, progress})
	return err
}

// take finds the record's tests in the tree as it is now.
func (q *Inquiry) take(p *plan.Plan) (suspects why.Case, err error) {
	numbers := make(map[history.Key]int, len(p.Tests))
	for _, i := range p.Runnable() {
		numbers[history.Key{Suite: p.Suite, Name: p.Tests[i].Name, Class: p.Rules[i].Class}] = i
	}
	tests := map[int]*result.Test{}
	q.Victim = -1
	for i := range q.Record.Tests {
		test := &q.Record.Tests[i]
		if number, listed := numbers[history.Key{Suite: test.Suite, Name: test.Name, Class: test.Class}]; listed && test.Parent == "" {
			tests[number] = test
			if test == q.Test {
				q.Victim = number
			}
		}
	}
	if q.Victim < 0 {
		return suspects, fault.Broken(fmt.Errorf("%q is no longer among the tests that can run here", q.Test.Name), "run the tests again")
	}
	p.Parallel, p.Stacks = q.Record.Parallel, ""
	q.Plan, q.Stager = p, why.NewStager(p, q.Victim, func(test int) bool { return tests[test] != nil })
	suspects, q.Apart = q.Stager.Restrict(why.CaseOf(q.Victim, tests))
	q.Beside = len(suspects.Beside) + len(q.Apart)
	return suspects, nil
}

// lab implements why.Lab.
type lab struct {
	run     *run
	inquiry *Inquiry
	Progress
}

func (l lab) Run(trial why.Trial) (why.Outcome, error) {
	r, q := l.run, l.inquiry
	staged, numbers := q.Stager.Stage(trial)
	r.record = result.Run{}
	r.runner.Run(r.Stop, staged, runner.Files{Artifacts: filepath.Join(r.scratch.Path, "artifacts")})
	r.runner.Sweep()
	if r.runner.NoteStop(r.Stop) {
		return why.Outcome{}, context.Cause(r.Stop)
	}
	if len(r.record.Problems) > 0 {
		return why.Outcome{}, fault.Broken(fmt.Errorf("a trial broke: %s", r.record.Problems[0]), "")
	}
	outcome := why.Outcome{Others: map[int]result.Attempt{}}
	for i, number := range numbers {
		outcome.Others[number] = r.record.Tests[i].Outcome()
	}
	outcome.Victim = outcome.Others[q.Victim]
	delete(outcome.Others, q.Victim)
	if victim := outcome.Victim; victim.Status == result.Skipped {
		return outcome, fault.Broken(fmt.Errorf("%q skipped itself, so a trial says nothing: %s", q.Test.Name, cmp.Or(victim.Message, victim.Kind)), "")
	}
	l.Trial(outcome.Victim.Status.OK())
	return outcome, nil
}
