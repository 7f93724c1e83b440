package engine

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"ctestrun/internal/config"
	"ctestrun/internal/ctest"
	"ctestrun/internal/report/record"
	"ctestrun/internal/result"
	"ctestrun/internal/result/fault"
)

// stateDir is where ctestrun keeps what it knows about a build tree.
func stateDir(testDir string) string { return filepath.Join(testDir, "Testing", "ctestrun") }

// Store is where a build tree keeps its runs.
func Store(testDir string) record.Store { return record.Store(stateDir(testDir)) }

func stepsDir(testDir string) string { return filepath.Join(stateDir(testDir), "steps") }

// HistoryPath is the file that the user named, or else the build tree's own.
func HistoryPath(testDir, named string) string {
	return cmp.Or(named, filepath.Join(stateDir(testDir), "history.json"))
}

// dueTests names the suite's tests that failed or were left unfinished, by ctestrun or plain ctest, and have not passed
// since. It returns nil if the last run broke before it had listed the suite, since then every test is unfinished.
func dueTests(suite *config.Suite) (map[string]bool, error) {
	backlog, err := Store(suite.TestDir).Backlog()
	run, unread := record.Read(Store(suite.TestDir).Journal())
	if !errors.Is(unread, fs.ErrNotExist) {
		err = errors.Join(err, unread)
	}
	if err != nil {
		return nil, fault.Broken(fmt.Errorf("--rerun-failed cannot read the last run: %w", err), "")
	}
	names := map[string]bool{}
	for _, f := range backlog.WithLogged(ctest.LastFailed(suite.TestDir)) {
		if f.Due && record.SameSuite(f.Suite, suite.Name) {
			names[f.Test()] = true
		}
	}
	if run == nil || slices.ContainsFunc(run.Tests, func(test result.Test) bool { return record.SameSuite(test.Suite, suite.Name) }) {
		return names, nil
	}
	if run.Verdict().Exit == result.ExitBroken || len(run.Problems) > 0 || len(run.Tests) == 0 && run.Stop != (result.Stop{}) {
		return nil, nil
	}
	return names, nil
}

// OtherFailedSuites names the suites with failures, unless the call covers them all, or the latest, already.
func OtherFailedSuites(settings *config.Settings) (failed []string) {
	backlog, _ := Store(settings.Suites[0].TestDir).Backlog() // dueTests says what is wrong
	covered := true
	for _, f := range slices.Backward(backlog) {
		if f.Due && f.Suite == "" && failed == nil {
			return nil
		}
		if f.Due && f.Suite != "" && !slices.Contains(failed, f.Suite) {
			failed = slices.Insert(failed, 0, f.Suite)
			covered = covered && slices.ContainsFunc(settings.Suites, func(s config.Suite) bool { return s.Name == f.Suite })
		}
	}
	if covered {
		return nil
	}
	return failed
}
