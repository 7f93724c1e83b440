package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"ctestrun/internal/config"
	"ctestrun/internal/junit"
	"ctestrun/internal/report"
	"ctestrun/internal/report/console"
	"ctestrun/internal/report/record"
	"ctestrun/internal/result"
	"ctestrun/internal/result/fault"
)

type reportOptions struct {
	strict bool
	merge  junit.MergeOptions
}

func newReportCommand() *cobra.Command {
	var o reportOptions
	cmd := &cobra.Command{
		Use:   "report [FILE...]",
		Short: "Show a run again as text, HTML, a trace, JSON or JUnit",
		Long: `Make reports of the last run, even one that was killed outright, or of the given
JUnit reports and JSON records. Several files are combined as merge does.

With no report named it prints the summary. A path of - is standard output.
It exits 0 once the reports are made, whatever the run's verdict.`,
		Example: `  ctestrun report --test-dir build
  ctestrun report --test-dir build --html report.html
  ctestrun report shard-*.xml --trace trace.json`,
		RunE: o.run,
	}
	flags := cmd.Flags()
	config.AddLocateFlags(flags)
	_ = flags.MarkHidden("history") // no report reads it
	for _, format := range report.Formats(false) {
		flags.String(format.Flag, "", "write "+format.What+" to `FILE`")
	}
	flags.BoolVar(&o.strict, "junit-strict", false, "keep the JUnit report to what strict schemas allow")
	flags.BoolVar(&o.merge.Attempts, "attempts", false, attemptsUsage)
	return cmd
}

func (o *reportOptions) run(cmd *cobra.Command, sources []string) error {
	if len(sources) == 0 {
		at, err := config.Locate(cmd.Flags())
		if err != nil {
			return err
		}
		sayFound(at.Found)
		journal := record.StoreOf(at.TestDir).Journal()
		if _, err := os.Stat(journal); errors.Is(err, fs.ErrNotExist) {
			return fault.Broken(fmt.Errorf("no run is recorded in %s", filepath.Dir(journal)),
				"name the build tree with --test-dir, or name JUnit reports or JSON records")
		}
		sources = []string{journal}
	}
	paths := map[string]string{}
	for _, format := range report.Formats(o.strict) {
		paths[format.Flag] = cmd.Flag(format.Flag).Value.String()
	}
	files := report.Files(paths, o.strict)
	if err := report.RefuseClashes(files, sources); err != nil {
		return err
	}
	run, err := o.read(sources)
	if err != nil {
		return err
	}
	if len(files) > 0 {
		_, err = report.Write(files, run)
		return err
	}
	out := console.New(os.Stdout, console.Options{})
	out.Summary(run, console.Closing{})
	out.Close(cmd.Context())
	return nil
}

func (o *reportOptions) read(paths []string) (*result.Run, error) {
	if len(paths) == 1 {
		return readRun(paths[0]) // which may be one shard of many: a merge would ask for the rest
	}
	reports, err := readReports(paths, readRun)
	if err != nil {
		return nil, err
	}
	return mergeReports(reports, o.merge)
}

// readRun takes a file for JUnit unless it is a record. A pipe can be read only once, so it must hold JUnit.
func readRun(path string) (*result.Run, error) {
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
		if run, err := record.Read(path); !errors.Is(err, record.ErrForeign) {
			return run, err
		}
	}
	return junit.ReadFile(path)
}
