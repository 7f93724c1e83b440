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
func stateDir(testDir string) string { return string(record.StoreOf(testDir)) }

func stepsDir(testDir string) string { return filepath.Join(stateDir(testDir), "steps") }

// HistoryPath is the file that the user named, or else the build tree's own.
func HistoryPath(testDir, named string) string {
	return cmp.Or(named, filepath.Join(stateDir(testDir), "history.json"))
}

// dueTests names the suite's tests that failed or were left unfinished, by ctestrun or plain ctest, and have not passed
// since. It returns nil if the last run broke before it had listed the suite, since then every test is unfinished.
// The value is false for a failure of the whole tree that a suite of it may take up, or the other way round.
// cases has the split entries of which only some cases are due.
func dueTests(suite *config.Suite, beside []config.Suite) (names map[string]bool, cases map[string]map[string]bool, err error) {
	store := record.StoreOf(suite.TestDir)
	backlog, err := store.Backlog()
	run, unread := record.Read(store.Journal())
	if !errors.Is(unread, fs.ErrNotExist) {
		err = errors.Join(err, unread)
	}
	if err != nil {
		return nil, nil, fault.Broken(fmt.Errorf("--rerun-failed cannot read the last run: %w", err), "")
	}
	related := func(other string) bool { return other == suite.Name || other == "" || suite.Name == "" }
	names, cases = map[string]bool{}, map[string]map[string]bool{}
	for _, f := range backlog.WithLogged(ctest.LastFailed(suite.TestDir)) {
		own := f.Under(suite.Name, suite.Options.BuildConfig)
		if f.Due && (own || related(f.Suite) && !slices.ContainsFunc(beside, func(s config.Suite) bool { return s.Name == f.Suite })) {
			if _, known := names[f.Test()]; !known && f.Entry != "" {
				cases[f.Entry] = map[string]bool{}
			}
			if f.Entry == "" {
				delete(cases, f.Test())
			} else if cases[f.Entry] != nil {
				cases[f.Entry][string(f.Name)] = true
			}
			names[f.Test()] = names[f.Test()] || own
		}
	}
	if run == nil || slices.ContainsFunc(run.Tests, func(test result.Test) bool { return related(test.Suite) }) {
		return names, cases, nil
	}
	if run.Verdict().Exit == result.ExitBroken || len(run.Problems) > 0 || len(run.Tests) == 0 && run.Stop != (result.Stop{}) {
		return nil, nil, nil
	}
	return names, cases, nil
}

// WithFailedSuites is for a bare --rerun-failed. If any of the config's other suites has failures,
// it returns those suites, and those of the usual ones that have something to run again.
func WithFailedSuites(usual, others []config.Suite) []config.Suite {
	others = slices.DeleteFunc(others, func(suite config.Suite) bool {
		backlog, _ := record.StoreOf(suite.TestDir).Backlog() // a tree that cannot be read has none
		return slices.ContainsFunc(usual, func(s config.Suite) bool { return s.Name == suite.Name }) ||
			!slices.ContainsFunc(backlog, func(f record.Failure) bool {
				return f.Due && !f.Logged && f.Under(suite.Name, suite.Options.BuildConfig)
			})
	})
	if len(others) == 0 {
		return usual
	}
	all := slices.Concat(usual, others)
	return append(slices.DeleteFunc(usual, func(suite config.Suite) bool {
		due, _, err := dueTests(&suite, all)
		return err == nil && due != nil && len(due) == 0
	}), others...)
}
