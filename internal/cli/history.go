package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"ctestrun/internal/config"
	"ctestrun/internal/ctest/pattern"
	"ctestrun/internal/engine"
	"ctestrun/internal/report/console"
	"ctestrun/internal/report/history"
	"ctestrun/internal/result/fault"
	"ctestrun/internal/result/phrase"
)

type historyOptions struct {
	json bool
	top  int
}

func newHistoryCommand() *cobra.Command {
	var o historyOptions
	cmd := &cobra.Command{
		Use:   "history [PATTERN]",
		Short: "Show the flakiest tests, the slowest, and those that became slower",
		Long: `Show what recent runs have taught: the tests that most often passed only on a
retry, those that take longest, those that became slower, and those that need
the most memory.

PATTERN narrows them by name, as -R does.`,
		Example: `  ctestrun history --test-dir build
  ctestrun history --history ci-history.json --top 30 Llama
  ctestrun history --json`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 1 {
				return fault.Usage(fmt.Errorf("history takes one pattern, not %d", len(args)), "join several with |")
			}
			return nil
		},
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              o.run,
	}
	config.AddLocateFlags(cmd.Flags())
	cmd.Flags().BoolVar(&o.json, "json", false, "print JSON")
	cmd.Flags().IntVar(&o.top, "top", 10, "show up to `N` tests in each list")
	return cmd
}

func (o *historyOptions) run(cmd *cobra.Command, args []string) error {
	if o.top < 1 {
		return fault.Usage(fmt.Errorf("--top %d would show nothing", o.top), "give a number from 1")
	}
	names, err := pattern.Compile(strings.Join(args, ""))
	if err != nil {
		return fault.Usage(err, "")
	}
	path, h, err := locateHistory(cmd)
	if err != nil {
		return err
	}
	suite, _ := cmd.Flags().GetString("suite")
	trends := h.Trends(func(k history.Key) bool { return (suite == "" || k.Suite == suite) && names.Match(k.Name) }, o.top)

	if o.json {
		encoder := json.NewEncoder(cmd.OutOrStdout())
		encoder.SetIndent("", "  ")
		return encoder.Encode(struct {
			Format  string `json:"format"`
			Version int    `json:"version"`
			history.Trends
		}{"ctestrun-trends", 1, trends})
	}
	var text bytes.Buffer
	writeTrends(&text, path, trends)
	_, err = text.WriteTo(cmd.OutOrStdout())
	return err
}

func locateHistory(cmd *cobra.Command) (string, *history.History, error) {
	at, err := config.LocateHistory(cmd.Flags())
	if err != nil {
		return "", nil, err
	}
	sayFound(at.Found)
	path := engine.HistoryPath(at.TestDir, at.History)
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return "", nil, fault.Broken(fmt.Errorf("no history at %s", path),
			"each run adds to it: name the build tree with --test-dir, or the file with --history")
	}
	h, warning := history.Load(path)
	if warning != "" {
		return "", nil, fault.Broken(errors.New(warning), "")
	}
	return path, h, nil
}

func writeTrends(out *bytes.Buffer, path string, trends history.Trends) {
	fmt.Fprintf(out, "%s: %s, %s\n", console.Printable(path), phrase.Count(trends.Tests, "test"), phrase.Count(trends.Runs, "run"))
	marks := strings.NewReplacer(string(history.Passed), ".", string(history.Flaky), "r", string(history.Failed), "F", string(history.TimedOut), "T")
	writeTrendTable(out, "Flakiest", "flaky\tfailed\truns\toldest first", trends.Flakiest, func(t history.Trend) string {
		return fmt.Sprintf("%d\t%d\t%d\t%s", t.Flaky, t.Failed, len(t.Outcomes), marks.Replace(t.Outcomes))
	})
	if len(trends.Flakiest) > 0 {
		out.WriteString("  (. passed, r passed on a retry, F failed, T timed out)\n")
	}
	writeTrendTable(out, "Slowest", "usually\ttrend", trends.Slowest, func(t history.Trend) string {
		return trendTime(t.Usual) + "\t" + sparkline(t.Durations)
	})
	writeTrendTable(out, "Became slower", "before\tnow\tchange\ttrend", trends.Slower, func(t history.Trend) string {
		return fmt.Sprintf("%s\t%s\t%.1fx\t%s", trendTime(t.Before), trendTime(t.Now), t.Now.Seconds()/t.Before.Seconds(), sparkline(t.Durations))
	})
	if len(trends.Largest) > 0 {
		writeTrendTable(out, "Largest", "memory", trends.Largest, func(t history.Trend) string { return t.Memory.String() })
	}
}

// writeTrendTable puts the name last, so that a long one cannot push the figures out of sight.
func writeTrendTable(out io.Writer, title, header string, trends []history.Trend, figures func(history.Trend) string) {
	if len(trends) == 0 {
		fmt.Fprintf(out, "\n%s: none\n", title)
		return
	}
	fmt.Fprintf(out, "\n%s\n", title)
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintf(table, "%s\t  test\n", header)
	for _, t := range trends {
		name := t.Name
		if place := strings.TrimSpace(t.Suite + " " + t.Class); place != "" {
			name += " (" + place + ")"
		}
		if t.Processors > 0 {
			name += fmt.Sprintf("  [PROCESSORS %d]", t.Processors)
		}
		fmt.Fprintf(table, "%s\t  %s\n", figures(t), strings.ReplaceAll(console.Printable(name), "\t", " "))
	}
	_ = table.Flush() // out is a buffer
}

// sparkline scales from zero, so that noise looks flat.
func sparkline(durations []time.Duration) string {
	levels := []rune("▁▂▃▄▅▆▇█")
	line := make([]rune, len(durations))
	for i, d := range durations {
		line[i] = levels[(d*time.Duration(len(levels))-1)/slices.Max(durations)]
	}
	return string(line)
}

func trendTime(d time.Duration) string {
	if d >= time.Minute {
		return d.Round(time.Second).String()
	}
	return fmt.Sprintf("%.3fs", d.Seconds())
}
