package runner

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"ctestrun/internal/ctest"
	"ctestrun/internal/node"
	"ctestrun/internal/plan"
	"ctestrun/internal/result"
)

// stage runs a plan on nodes that misbehave as real ones cannot be made to at will.
type stage struct {
	reports chan node.Report
	record  result.Run
	runner  Runner
	retries int
}

// newStage gives each job to play, with a way to report on it.
func newStage(names []string, play func(on string, work *node.Work, report func(node.Report))) *stage {
	s := &stage{reports: make(chan node.Report, 1000)}
	s.runner = Runner{Reports: s.reports, Emit: s.record.Apply, Record: &s.record, Grace: time.Second, Hurry: context.Background()}
	for _, name := range names {
		s.runner.Nodes = append(s.runner.Nodes, &Node{Name: name, CPUs: 1, Send: func(order node.Order) {
			report := func(r node.Report) {
				r.Node, r.Job = name, order.Job
				s.reports <- r
			}
			switch order.Kind {
			case node.Run:
				play(name, order.Work, report)
			case node.Sweep:
				report(node.Report{Kind: node.Swept})
			default:
			}
		}})
	}
	return s
}

// run returns each test's attempts, as "name: status@node ...".
func (s *stage) run(ctx context.Context, options ctest.Options, tests ...ctest.Test) string {
	s.runner.Run(ctx, &plan.Plan{Job: ctest.Job{Options: options}, Tests: tests, Rules: slices.Repeat([]plan.Rules{{Retries: s.retries}}, len(tests))}, Files{})
	var words []string
	for _, test := range s.record.Tests {
		words = append(words, test.Name+":")
		for _, a := range test.Attempts {
			words = append(words, fmt.Sprintf("%s@%s", a.Status, a.Node))
		}
	}
	return strings.Join(words, " ")
}

func passes(position int, again bool, report func(node.Report)) {
	report(node.Report{Kind: node.Started, Test: position})
	report(node.Report{Kind: node.Finished, Test: position, Attempt: &result.Attempt{Status: result.Passed}, Again: again})
}

func TestTestsOfALostNodeMoveWithTheirFixture(t *testing.T) {
	s := newStage([]string{"a", "b"}, func(on string, work *node.Work, report func(node.Report)) {
		for i := range work.Job.Tests {
			if on == "a" && work.Job.Tests[i].Name == "user" {
				report(node.Report{Kind: node.Started, Test: i})
				report(node.Report{Kind: node.Lost})
				return
			}
			passes(i, false, report)
		}
		report(node.Report{Kind: node.Ended})
	})
	f := []string{"F"}
	got := s.run(t.Context(), ctest.Options{},
		ctest.Test{Name: "up", FixturesSetup: f}, ctest.Test{Name: "user", FixturesRequired: f}, ctest.Test{Name: "down", FixturesCleanup: f})
	if want := "up: passed@a passed@b user: cut-off@a passed@b down: passed@b"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestRepetitionsThatWereCutShortGoOn(t *testing.T) {
	var asked []string
	s := newStage([]string{""}, func(_ string, work *node.Work, report func(node.Report)) {
		asked = append(asked, fmt.Sprint(len(work.Job.Tests), " ", work.Job.Options.Repeat))
		passes(0, work.Job.Options.Repeat != "until-fail:1", report)
		report(node.Report{Kind: node.Ended})
	})
	got := s.run(t.Context(), ctest.Options{Repeat: "until-fail:2"}, ctest.Test{Name: "x"}, ctest.Test{Name: "y"})
	if want := []string{"2 until-fail:2", "1 until-fail:1", "1 until-fail:2", "1 until-fail:1"}; !slices.Equal(asked, want) || strings.Count(got, "passed") != 4 {
		t.Errorf("the jobs were %q, with %s", asked, got)
	}
}

func TestJobsThatNeverRunATestEndTheRun(t *testing.T) {
	s := newStage([]string{""}, func(_ string, _ *node.Work, report func(node.Report)) { report(node.Report{Kind: node.Ended}) })
	if got := s.run(t.Context(), ctest.Options{}, ctest.Test{Name: "x"}); got != "x: not-started@" || s.record.Verdict().Exit != result.ExitBroken {
		t.Errorf("got %s and %v", got, s.record.Verdict())
	}
}

func TestASilentNodeKeepsNobodyPastTheDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newStage([]string{""}, func(_ string, _ *node.Work, report func(node.Report)) { report(node.Report{Kind: node.Started}) })
		ctx, release := context.WithTimeoutCause(t.Context(), time.Minute, result.Stop{Deadline: true})
		defer release()
		start := time.Now()
		got := s.run(ctx, ctest.Options{}, ctest.Test{Name: "x"}, ctest.Test{Name: "y"})
		if got != "x: cut-off@ y: not-started@" || time.Since(start) > time.Minute+s.runner.Grace+unresponsive {
			t.Errorf("got %s after %s", got, time.Since(start))
		}
	})
}

func TestARetryGoesOnWhenItsNodeIsLost(t *testing.T) {
	s := newStage([]string{"a", "b"}, func(on string, work *node.Work, report func(node.Report)) {
		switch {
		case !work.Job.Retry:
			report(node.Report{Kind: node.Finished, Attempt: &result.Attempt{Status: result.Failed}})
		case on == "a":
			report(node.Report{Kind: node.Lost})
		default:
			passes(0, false, report)
		}
		report(node.Report{Kind: node.Ended})
	})
	s.retries = 1
	if got, want := s.run(t.Context(), ctest.Options{}, ctest.Test{Name: "x"}), "x: failed@a passed@b"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
