package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/pflag"

	"ctestrun/internal/config"
	"ctestrun/internal/ctest"
	"ctestrun/internal/fault"
	"ctestrun/internal/record"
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
// unfinished, whether ctestrun or plain ctest made that run.
func lastFailures(suite *config.Suite) (map[string]bool, error) {
	names := map[string]bool{}
	ours, noJournal := os.Stat(journalPath(suite.TestDir))
	theirs, noLog := os.Stat(ctest.LastFailedPath(suite.TestDir))
	if noLog == nil && (noJournal != nil || theirs.ModTime().After(ours.ModTime())) {
		failed, err := ctest.LastFailed(suite.TestDir)
		for _, name := range failed {
			names[strings.ToValidUTF8(name, "\uFFFD")] = true
		}
		return names, err
	}
	run, err := record.Read(journalPath(suite.TestDir))
	if errors.Is(err, fs.ErrNotExist) {
		return names, nil
	} else if err != nil {
		return nil, fault.Broken(fmt.Errorf("--rerun-failed cannot read the last run: %w", err), "")
	}
	for i := range run.Tests {
		// A run of the whole tree may be taken up through a suite of it, and the other way round.
		if test := &run.Tests[i]; !test.Outcome().Status.OK() && (test.Suite == suite.Name || test.Suite == "" || suite.Name == "") {
			names[cmp.Or(test.Parent, test.Name)] = true
		}
	}
	return names, nil
}
