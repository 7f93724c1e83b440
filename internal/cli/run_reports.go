package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"ctestrun/internal/config"
	"ctestrun/internal/fault"
	"ctestrun/internal/junit"
	"ctestrun/internal/result"
)

// runReports are the report files of a run, which are its own from the first moment to the last.
type runReports struct {
	junit   []*junitReport
	options junit.Options
	others  []*claim
}

// junitReport is one JUnit file and the suites that go into it.
type junitReport struct {
	claim
	suites   []string
	parallel int
	// untroubled counts the suites that ran to their end with nothing broken.
	untroubled int
}

// claimReports replaces each report with one that says the run did not finish.
// That finds an unwritable path at once, and if we are killed, no older report passes for ours.
func (s *session) claimReports(began *result.Run) (*runReports, error) {
	r := &runReports{options: junit.Options{Strict: s.JUnitStrict}}
	for _, file := range (outputs{HTML: s.HTML, Trace: s.Trace, JSON: s.JSON}).files() {
		r.others = append(r.others, &claim{reportFile: file, wanted: file.path})
	}
	for i := range s.Suites {
		if suite := &s.Suites[i]; !s.bare(suite) || wantedWithoutTests(suite) {
			r.add(suite)
		}
	}
	unfinished := *began
	unfinished.Unfinished = true
	if s.Shard.Count > 0 && !s.RerunFailed {
		unfinished.Shards = []result.Shard{*s.unplannedShard()}
	}
	files := func() (files []reportFile) {
		for _, c := range r.claims() {
			if !isStream(c.path) {
				files = append(files, c.reportFile)
			}
		}
		return files
	}
	if err := refuseClashes(files(), nil); err != nil {
		return nil, err
	}
	for _, c := range r.claims() {
		c.place()
		c.removeOlderDetours()
	}
	for _, report := range r.junit {
		removePasses(report.path)
	}
	if written, err := writeReportFiles(files(), &unfinished); err != nil {
		for _, file := range files() {
			if !slices.Contains(written, file.path) {
				removeOlderReport(file.path)
			}
		}
		r.release()
		return nil, fault.Broken(fmt.Errorf("cannot write the report: %w", err), "name a path that can be written")
	}
	return r, nil
}

// removeOlderReport is for a disk that is too full to replace it.
func removeOlderReport(path string) {
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
		target, _ := filepath.EvalSymlinks(path)
		_ = os.Remove(target) // the run fails either way
	}
}

// wantedWithoutTests reports whether a report is due although its test directory is no build tree.
func wantedWithoutTests(suite *config.Suite) bool {
	_, noOlder := os.Stat(suite.JUnit)
	_, noDir := os.Stat(suite.TestDir)
	inside := strings.HasPrefix(suite.JUnit, suite.TestDir+string(filepath.Separator))
	return noOlder == nil || !inside || noDir == nil && suite.JUnitChosen
}

// isStream reports whether a path is a device or a pipe, which takes a report only once.
func isStream(path string) bool {
	info, err := os.Stat(path)
	return path == toStdout || strings.HasPrefix(path, "/dev/std") || strings.HasPrefix(path, "/dev/fd/") ||
		err == nil && info.Mode()&(fs.ModeDevice|fs.ModeNamedPipe|fs.ModeSocket) != 0
}

func (r *runReports) add(suite *config.Suite) {
	i := slices.IndexFunc(r.junit, func(report *junitReport) bool { return report.wanted == suite.JUnit })
	if i < 0 {
		i = len(r.junit)
		r.junit = append(r.junit, &junitReport{claim: claim{reportFile: r.file(suite.JUnit, nil), wanted: suite.JUnit, onlyOurs: !suite.JUnitChosen}})
	}
	report := r.junit[i]
	report.suites = append(report.suites, suite.Name)
	report.parallel = max(report.parallel, suite.Parallel)
}

func (r *runReports) claims() []*claim {
	claims := slices.Clone(r.others)
	for _, report := range r.junit {
		claims = append(claims, &report.claim)
	}
	return claims
}

func (r *runReports) release() {
	for _, c := range r.claims() {
		c.release()
	}
}

// detours says of each report that is not where it was expected why.
func (r *runReports) detours() (notes []string) {
	for _, c := range r.claims() {
		if c.path != c.wanted {
			notes = append(notes, fmt.Sprintf("%s %s, so the report is %s", c.wanted, c.obstacle, filepath.Base(c.path)))
		}
	}
	return notes
}

// pathOf is where a suite's JUnit report is for now.
func (r *runReports) pathOf(suite *config.Suite) string {
	for _, report := range r.junit {
		if report.wanted == suite.JUnit {
			return report.path
		}
	}
	return suite.JUnit
}

// noteSuite keeps the troubles of other suites out of the report of one that had none.
func (r *runReports) noteSuite(suite *config.Suite, untroubled bool) {
	for _, report := range r.junit {
		if untroubled && report.wanted == suite.JUnit {
			report.untroubled++
		}
	}
}

// file is a JUnit report of the given part of a run, or if that is nil, of the whole.
func (r *runReports) file(path string, part *result.Run) reportFile {
	return reportFile{"--output-junit", path, func(w io.Writer, run *result.Run) error {
		if part != nil {
			run = part
		}
		return junit.Write(w, run, r.options)
	}}
}

// passPath names the report of a single pass. It does not end in .xml, or CI would count its failures too.
func passPath(report string, retries bool) string {
	prefix := "parallel-"
	if retries {
		prefix = "retry-"
	}
	return filepath.Join(filepath.Dir(report), prefix+filepath.Base(report)+".intermediate")
}

func removePasses(report string) {
	_ = os.Remove(passPath(report, false)) // most often there is none
	_ = os.Remove(passPath(report, true))
}

func (r *runReports) write(run *result.Run) (written []string, err error) {
	var files, passes []reportFile
	for _, c := range r.claims() {
		c.place()
	}
	for _, c := range r.others {
		files = append(files, c.reportFile)
	}
	for _, report := range r.junit {
		part := run
		if len(r.junit) > 1 {
			part = run.Only(func(suite string) bool { return slices.Contains(report.suites, suite) })
			part.Parallel = report.parallel
			if report.untroubled == len(report.suites) {
				part.Stop, part.Problems, part.Steps = result.Stop{}, nil, nil
			}
			// Whether anything was tested is asked of the whole call, not of each suite.
			if part.Verdict().Exit == result.ExitNoTests && len(run.Empty) == 0 && run.Verdict().Exit != result.ExitNoTests {
				part.Policy.NoTests = "ignore"
			}
		}
		files = append(files, r.file(report.path, part))
		removePasses(report.path) // those of another run
		for _, retries := range []bool{false, true} {
			if pass := junit.Pass(part, retries); !isStream(report.path) && len(pass.Tests) > 0 {
				passes = append(passes, r.file(passPath(report.path, retries), pass))
			}
		}
	}
	var passesErr error
	var writing sync.WaitGroup
	writing.Go(func() { _, passesErr = writeReportFiles(passes, run) })
	written, err = writeReportFiles(files, run)
	writing.Wait()
	if err = errors.Join(err, passesErr); err != nil {
		err = fmt.Errorf("cannot write the report: %w", err)
	}
	return written, err
}
