package cli

import (
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"ctestrun/internal/config"
	"ctestrun/internal/engine"
	"ctestrun/internal/engine/why"
	"ctestrun/internal/plan"
	"ctestrun/internal/result"
	"ctestrun/internal/result/fault"
)

// The default budget is for this many runs of the test, within these bounds.
const (
	budgetedRuns            = 50
	leastBudget, mostBudget = 5 * time.Minute, time.Hour
)

// inquiry is one call of `ctestrun why`.
type inquiry struct {
	class, budget string
	lastRun
}

func newWhyCommand() *cobra.Command {
	var q inquiry
	cmd := &cobra.Command{
		Use:   "why [flags] [--] TEST",
		Short: "Find out what made a test fail in the last run",
		Long: `Run a test of the last run alone, beside the tests that overlapped it and after
others, until the cause of its failure is confirmed. Print the evidence and the fix.

It exits 0 with a verdict, 1 if the failure was not reproduced, and 124 if the budget ran out.`,
		Example: `  ctestrun why --test-dir build ServerTest.Starts
  ctestrun why --test-dir build --budget 30m ServerTest.Starts`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return fault.Usage(fmt.Errorf("why takes the name of one test, but got %d", len(args)), "`ctestrun report` shows which tests failed or were flaky")
			}
			return nil
		},
		ValidArgsFunction: completeFailures,
		RunE:              withEngine(q.load, q.run),
	}
	flags := cmd.Flags()
	config.AddLocateFlags(flags)
	_ = flags.MarkHidden("history") // trials neither read nor write it
	flags.Lookup("suite").Usage = "the test is one of the suite `NAME`"
	flags.StringVar(&q.class, "class", "", "among tests of one name, the one in `FOLDER`")
	flags.StringVar(&q.budget, "budget", "", "give up after `DURATION` (default: 50 times the test's time, from 5m to 1h)")
	return cmd
}

// load finds the test in the last run, and returns that run's settings with the budget as their deadline.
func (q *inquiry) load(cmd *cobra.Command, args []string) (settings *config.Settings, err error) {
	var budget time.Duration
	if cmd.Flags().Changed("budget") {
		if budget, err = config.ParseDuration(q.budget); err != nil {
			return nil, fault.Usage(fmt.Errorf("--budget: %w", err), "")
		}
	}
	if q.lastRun, err = findInLastRun(cmd.Flags(), args[0], q.class); err != nil {
		return nil, err
	}
	if settings, err = q.settings(cmd.Flags()); err != nil {
		return nil, err
	}
	if !cmd.Flags().Changed("budget") {
		budget = min(max(budgetedRuns*max(q.incident.Duration, q.test.Outcome().Duration), leastBudget), mostBudget)
	}
	settings.Deadline, settings.Shard, settings.Slurm = budget, plan.ShardSpec{}, false
	return settings, nil
}

func (q *inquiry) run(e engine.Engine, s *config.Settings) error {
	report := &whyReport{Inquiry: engine.Inquiry{Record: q.record, Test: q.test}, lastRun: &q.lastRun, budget: s.Deadline, began: time.Now()}
	progress := &whyProgress{out: os.Stderr, opening: report.opening}
	err := e.Why(s, &report.Inquiry, progress)
	stop, stopped := errors.AsType[result.Stop](err)
	switch {
	case report.Plan != nil:
		progress.end()
	case stop.Deadline:
		return &fault.Error{Exit: result.ExitDeadline, Err: errors.New("the budget ran out before the first trial"), Hint: "--budget gives more time"}
	default:
		return err
	}
	if err != nil && !stopped {
		return err
	}
	report.stop = stop
	fmt.Print(report.text())
	switch {
	case stopped:
		return exitStatus(stop.Exit())
	case report.Verdict == why.NotReproduced:
		return exitStatus(result.ExitFailed)
	}
	return nil
}
