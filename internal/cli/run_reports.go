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

	"ctestrun/internal/atomicfile"
	"ctestrun/internal/config"
	"ctestrun/internal/console"
	"ctestrun/internal/fault"
	"ctestrun/internal/junit"
	"ctestrun/internal/result"
)

// runReports are the report files of a run, which are its own from the first moment to the last.
type runReports struct {
	junit   []*junitReport
	options junit.Options
	others  outputs
	unlock  []func()
}

// junitReport is one JUnit file and the suites that go into it.
type junitReport struct {
	path     string
	suites   []string
	parallel int
	// untroubled counts the suites that ran to their end with nothing broken.
	untroubled int
}

// claimReports replaces each report with one that says the run did not finish.
// That finds an unwritable path at once, and if we are killed, no older report passes for ours.
func (s *session) claimReports(began *result.Run) (*runReports, error) {
	r := &runReports{options: junit.Options{Strict: s.JUnitStrict}, others: outputs{HTML: s.HTML, Trace: s.Trace, JSON: s.JSON}}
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
	files := r.others.files()
	for _, report := range r.junit {
		files = append(files, r.file(report.path, nil))
	}
	files = slices.DeleteFunc(files, func(f reportFile) bool { return isStream(f.path) })
	if err := refuseClashes(files, nil); err != nil {
		return nil, err
	}
	// Locking in one order keeps two runs from waiting for each other.
	slices.SortFunc(files, func(a, b reportFile) int { return strings.Compare(a.path, b.path) })
	for _, file := range files {
		if err := r.lock(s, file.path); err != nil {
			r.release()
			return nil, err
		}
	}
	for _, report := range r.junit {
		_ = os.Remove(passPath(report.path, false)) // most often there is none
		_ = os.Remove(passPath(report.path, true))
	}
	if written, err := writeReportFiles(files, &unfinished); err != nil {
		for _, file := range files {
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
	i := slices.IndexFunc(r.junit, func(report *junitReport) bool { return report.path == suite.JUnit })
	if i < 0 {
		i = len(r.junit)
		r.junit = append(r.junit, &junitReport{path: suite.JUnit})
	}
	report := r.junit[i]
	report.suites = append(report.suites, suite.Name)
	report.parallel = max(report.parallel, suite.Parallel)
}

// lock waits for any other run that writes the same report.
func (r *runReports) lock(s *session, path string) error {
	unlock, locked, err := atomicfile.TryLock(path)
	if err != nil {
		return nil //nolint:nilerr // either the file system has no locks, or the write will say what is wrong
	}
	if !locked {
		fmt.Fprintf(os.Stderr, "ctestrun: waiting for another run that writes %s\n  to run beside it, give this one its own --output-junit\n", console.Printable(path))
		if unlock, err = atomicfile.Lock(s.stop, path); err != nil {
			return err
		}
	}
	r.unlock = append(r.unlock, unlock)
	return nil
}

func (r *runReports) release() {
	for _, unlock := range r.unlock {
		unlock()
	}
}

// noteSuite keeps the troubles of other suites out of the report of one that had none.
func (r *runReports) noteSuite(suite *config.Suite, untroubled bool) {
	for _, report := range r.junit {
		if untroubled && report.path == suite.JUnit {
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

func (r *runReports) write(run *result.Run) (written []string, err error) {
	files, passes := r.others.files(), []reportFile{}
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
