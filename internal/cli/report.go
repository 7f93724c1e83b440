package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"ctestrun/internal/config"
	"ctestrun/internal/console"
	"ctestrun/internal/fault"
	"ctestrun/internal/junit"
	"ctestrun/internal/record"
	"ctestrun/internal/result"
)

type reportOptions struct {
	outputs
	junit  string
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
	flags.StringVar(&o.HTML, "html", "", "write a web page to `FILE`")
	flags.StringVar(&o.Trace, "trace", "", "write a trace for Perfetto to `FILE`")
	flags.StringVar(&o.JSON, "json", "", "write the JSON record to `FILE`")
	flags.StringVar(&o.junit, "output-junit", "", "write a JUnit report to `FILE`")
	flags.BoolVar(&o.strict, "junit-strict", false, "keep the JUnit report to what strict schemas allow")
	flags.BoolVar(&o.merge.Attempts, "attempts", false, attemptsUsage)
	return cmd
}

func (o *reportOptions) run(cmd *cobra.Command, sources []string) error {
	if len(sources) == 0 {
		journal, err := lastRunPath(cmd.Flags())
		if err != nil {
			return err
		}
		if _, err := os.Stat(journal); errors.Is(err, fs.ErrNotExist) {
			return fault.Broken(fmt.Errorf("no run is recorded in %s", filepath.Dir(journal)),
				"name the build tree with --test-dir, or name JUnit reports or JSON records")
		}
		sources = []string{journal}
	}
	files := o.files()
	if o.junit != "" {
		files = append(files, reportFile{"--output-junit", o.junit, func(w io.Writer, run *result.Run) error {
			return junit.Write(w, run, junit.Options{Strict: o.strict})
		}})
	}
	if err := refuseClashes(files, sources); err != nil {
		return err
	}
	run, err := o.read(sources)
	if err != nil {
		return err
	}
	if len(files) > 0 {
		_, err = writeReportFiles(files, run)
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
