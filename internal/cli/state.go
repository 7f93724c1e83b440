package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"ctestrun/internal/config"
	"ctestrun/internal/ctest"
	"ctestrun/internal/fault"
	"ctestrun/internal/record"
	"ctestrun/internal/result"
)

// stateDir is where ctestrun keeps what it knows about a build tree.
func stateDir(testDir string) string { return filepath.Join(testDir, "Testing", "ctestrun") }

func journalPath(testDir string) string { return filepath.Join(stateDir(testDir), "last-run.jsonl") }

func stepsDir(testDir string) string { return filepath.Join(stateDir(testDir), "steps") }

// historyPath is the file that the user named, or else the build tree's own.
func historyPath(testDir, named string) string {
	return cmp.Or(named, filepath.Join(stateDir(testDir), "history.json"))
}

// lastRunPath is the journal of the tree that the flags of config.AddLocateFlags lead to.
func lastRunPath(flags *pflag.FlagSet) (string, error) {
	testDir, _, err := config.Locate(flags)
	return journalPath(testDir), err
}

// lastFailures names the suite's tests that the last run left failed or
// unfinished, whether ctestrun or plain ctest made that run. It returns nil if
// that run broke before it had listed the suite, since then every test is unfinished.
func lastFailures(suite *config.Suite) (map[string]bool, error) {
	ours, noJournal := os.Stat(journalPath(suite.TestDir))
	theirs, noLog := os.Stat(ctest.LastFailedPath(suite.TestDir))
	ctestRanLast := noLog == nil && (noJournal != nil || theirs.ModTime().After(ours.ModTime()))
	if ctestRanLast || errors.Is(noJournal, fs.ErrNotExist) {
		return loggedFailures(suite.TestDir)
	}
	run, err := record.Read(journalPath(suite.TestDir))
	if err != nil {
		return nil, fault.Broken(fmt.Errorf("--rerun-failed cannot read the last run: %w", err), "")
	}
	names, listed := map[string]bool{}, false
	for i := range run.Tests {
		// A run of the whole tree may be taken up through a suite of it, and the other way round.
		if test := &run.Tests[i]; test.Suite == suite.Name || test.Suite == "" || suite.Name == "" {
			listed = true
			if !test.Outcome().Status.OK() {
				names[cmp.Or(test.Parent, test.Name)] = true
			}
		}
	}
	switch exit := run.Verdict().Exit; {
	case listed:
	case exit == result.ExitBroken || len(run.Problems) > 0 || len(run.Tests) == 0 && run.Stop != result.Stop{}:
		return nil, nil
	case exit == result.ExitNoTests && len(run.Tests) == 0:
		// A mistyped filter must not make us forget the run before.
		return loggedFailures(suite.TestDir)
	}
	return names, nil
}

// otherFailedSuites names the suites with failures in the last run, unless the call covers them all already.
func otherFailedSuites(settings *config.Settings) []string {
	run, err := record.Read(journalPath(settings.Suites[0].TestDir))
	if err != nil {
		return nil // lastFailures says what is wrong
	}
	var failed []string
	covered := true
	for i := range run.Tests {
		test := &run.Tests[i]
		if test.Suite != "" && !test.Outcome().Status.OK() && !slices.Contains(failed, test.Suite) {
			failed = append(failed, test.Suite)
			covered = covered && slices.ContainsFunc(settings.Suites, func(s config.Suite) bool { return s.Name == test.Suite })
		}
	}
	if covered {
		return nil
	}
	return failed
}

// loggedFailures names the tests in a tree's LastTestsFailed.log, if it has one.
func loggedFailures(testDir string) (map[string]bool, error) {
	failed, err := ctest.LastFailed(testDir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	names := map[string]bool{}
	for _, name := range failed {
		names[strings.ToValidUTF8(name, "\uFFFD")] = true
	}
	return names, nil
}
