package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/debug"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"ctestrun/internal/junit"
	"ctestrun/internal/report"
	"ctestrun/internal/report/console"
	"ctestrun/internal/report/history"
	"ctestrun/internal/result"
	"ctestrun/internal/result/fault"
)

type mergeOptions struct {
	output, history string
	junit           junit.Options
	merge           junit.MergeOptions
}

const attemptsUsage = "take the files for successive attempts, whatever they look like"

func newMergeCommand() *cobra.Command {
	var o mergeOptions
	cmd := &cobra.Command{
		Use:   "merge -o OUT FILE...",
		Short: "Make one JUnit report of attempts, shards or other tools' reports",
		Long: `Make one JUnit report of several, and exit as a run with those results would.

Only a retry clears a failure. A later file is one unless it comes from another
build or repeats nearly all of what had passed. Shards must all be there, and be
cut from one plan.`,
		Example: `  ctestrun merge -o results.xml shard-*/results.xml
  ctestrun merge -o results.xml results.xml rerun.xml
  ctestrun merge -o results.xml debug.xml release.xml
  ctestrun merge --history history.json results.xml`,
		ValidArgsFunction: cobra.FixedCompletions([]string{"xml", "intermediate"}, cobra.ShellCompDirectiveFilterFileExt),
		RunE: func(cmd *cobra.Command, files []string) error {
			return o.run(cmd.Context(), files)
		},
	}
	flags := cmd.Flags()
	flags.StringVarP(&o.output, "output", "o", "", "write the merged report to `FILE`, which may be one of the inputs")
	flags.StringVar(&o.history, "history", "", "add the reports' durations and outcomes to the history in `FILE`")
	flags.BoolVar(&o.merge.Attempts, "attempts", false, attemptsUsage)
	flags.BoolVar(&o.junit.Strict, "junit-strict", false, "write a report that the Jenkins xunit and Surefire schemas accept")
	flags.BoolVar(&o.merge.FailOnFlaky, "fail-on-flaky", false, "fail if a test passed only on a later attempt")
	flags.BoolVar(&o.merge.FailOnSkip, "fail-on-skip", false, "fail if a test was skipped")
	return cmd
}

func (o mergeOptions) run(ctx context.Context, files []string) error {
	switch {
	case len(files) == 0:
		return fault.Usage(errors.New("merge was given no report"), "name them in the order they ran: ctestrun merge -o OUT FILE...")
	case o.output == "" && o.history == "":
		return fault.Usage(errors.New("merge has nowhere to write"), "give -o FILE for a report, or --history FILE")
	}
	limitMemory(files)
	reports, err := readReports(files, junit.ReadFile)
	if err != nil {
		return err
	}
	run, err := mergeReports(reports, o.merge)
	if err != nil {
		return err
	}

	var written []string
	if o.output != "" {
		files := report.Files(map[string]string{report.JUnit: o.output}, o.junit.Strict)
		files[0].Flag = "output"
		if written, err = report.Write(files, run); err != nil {
			return err
		}
	}
	if o.history != "" {
		warning, err := history.Update(ctx, o.history, run)
		if err != nil {
			return fault.Broken(err, "")
		}
		if warning != "" {
			fmt.Fprintln(os.Stderr, "ctestrun:", warning)
		}
	}

	terminal := os.Stdout
	if o.output == report.Stdout {
		terminal = os.Stderr
	}
	out := console.New(terminal, console.Options{})
	out.Summary(run, console.Closing{Reports: written})
	out.Close(ctx)
	if exit := run.Verdict().Exit; exit != result.ExitOK {
		return exitStatus(exit)
	}
	return nil
}

// limitMemory has the collector work harder as the heap nears the size that these
// reports need. Left alone it would let the heap grow to twice that.
func limitMemory(files []string) {
	var size int64
	for _, file := range files {
		if info, err := os.Stat(file); err == nil {
			size += info.Size()
		}
	}
	debug.SetMemoryLimit(min(debug.SetMemoryLimit(-1), max(size*5/2, 250<<20)))
}

func readReports(files []string, read func(path string) (*result.Run, error)) ([]junit.Report, error) {
	reports, errs := make([]junit.Report, len(files)), make([]error, len(files))
	var readers errgroup.Group
	readers.SetLimit(4)
	for i, file := range files {
		readers.Go(func() error {
			reports[i].Path = file
			reports[i].Run, errs[i] = read(file)
			return errs[i]
		})
	}
	if readers.Wait() != nil {
		return nil, cmp.Or(errs...) // the first by position, whichever was read first
	}
	return reports, nil
}

func mergeReports(reports []junit.Report, o junit.MergeOptions) (*result.Run, error) {
	run, remarks, err := junit.Merge(reports, o)
	for _, remark := range remarks {
		fmt.Fprintln(os.Stderr, "ctestrun:", console.Printable(remark))
	}
	if len(remarks) > 0 {
		fmt.Fprintln(os.Stderr, "  if the files are successive attempts at one build, say so with --attempts")
	}
	return run, err
}
