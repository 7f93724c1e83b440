package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"ctestrun/internal/config"
	"ctestrun/internal/engine/why"
	"ctestrun/internal/report/record"
	"ctestrun/internal/result"
	"ctestrun/internal/result/fault"
)

// lastRun is a test in the record of the last run that had it.
type lastRun struct {
	testDir  string
	record   *result.Run
	test     *result.Test
	incident result.Attempt
	// namesakes are the other tests of that name that failed.
	namesakes []*result.Test
}

// journalDirs lists the build trees with a last run that the flags may mean, newest first.
// The command in a run's summary names no suite, and a suite may have a tree of its own.
func journalDirs(flags *pflag.FlagSet, say func(config.Found)) ([]string, error) {
	usual, err := config.Locate(flags)
	if err != nil {
		return nil, err
	}
	say(usual.Found)
	dirs := []string{usual.TestDir}
	if suite := flags.Lookup("suite").Value; suite.String() == "" {
		for _, name := range config.Complete(flags).Suites {
			_ = suite.Set(name) // a string flag takes any value
			if at, err := config.Locate(flags); err == nil && !slices.Contains(dirs, at.TestDir) {
				dirs = append(dirs, at.TestDir)
			}
		}
		_ = suite.Set("")
	}
	written := map[string]time.Time{}
	dirs = slices.DeleteFunc(dirs, func(dir string) bool {
		info, err := os.Stat(record.StoreOf(dir).Journal())
		if err == nil {
			written[dir] = info.ModTime()
		}
		return err != nil
	})
	if len(dirs) == 0 {
		return nil, fault.Broken(fmt.Errorf("no run is on record in %s", usual.TestDir), "run the tests with ctestrun first, or name their build folder with --test-dir")
	}
	slices.SortStableFunc(dirs, func(a, b string) int { return written[b].Compare(written[a]) })
	return dirs, nil
}

type storedRun struct{ dir, path string }

// recordsOf lists the runs to look for a test in: the latest in which it failed, and then each tree's last.
func recordsOf(dirs []string, name string) (records []storedRun) {
	for _, dir := range dirs {
		store := record.StoreOf(dir)
		backlog, _ := store.Backlog() // the last run may do without
		for _, f := range slices.Backward(backlog) {
			if string(f.Name) != name {
				continue
			}
			if f.Run == "" && store.Unfinished() != nil {
				break
			}
			if _, err := os.Stat(store.Kept(f.Run)); err == nil && f.Run != "" {
				records = append(records, storedRun{dir, store.Kept(f.Run)})
			}
		}
		records = append(records, storedRun{dir, store.Journal()})
	}
	return slices.Compact(records)
}

func findInLastRun(flags *pflag.FlagSet, name, class string) (lastRun, error) {
	dirs, err := journalDirs(flags, sayFound)
	if err != nil {
		return lastRun{}, err
	}
	suite := flags.Lookup("suite").Value.String()
	var known, classes []string
	for _, stored := range recordsOf(dirs, name) {
		dir := stored.dir
		run, err := record.Read(stored.path)
		if err != nil {
			return lastRun{}, fault.Broken(fmt.Errorf("cannot read the last run: %w", err), "run the tests again")
		}
		var found []*result.Test
		for i := range run.Tests {
			switch test := &run.Tests[i]; {
			case suite != "" && test.Suite != suite:
			case test.Name != name:
				known = append(known, test.Name)
			case class != "" && test.Class != class:
				classes = append(classes, test.Class)
			default:
				found = append(found, test)
			}
		}
		if len(found) > 0 {
			return pickTest(dir, run, found)
		}
	}
	if len(classes) > 0 {
		return lastRun{}, fault.Usage(fmt.Errorf("no test %q has the class %q", name, class), fmt.Sprintf("the classes are %q", slices.Compact(slices.Sorted(slices.Values(classes)))))
	}
	return lastRun{}, fault.Usage(fmt.Errorf("the last run had no test %q", name),
		fault.DidYouMean(name, known)+"`ctestrun report` shows which tests failed or were flaky")
}

func failedOnce(test *result.Test) bool {
	incident, ran := why.Incident(test)
	return ran && !incident.Status.OK()
}

// pickTest chooses among namesakes: a flaky one, or else one that failed.
func pickTest(dir string, run *result.Run, found []*result.Test) (lastRun, error) {
	first := slices.IndexFunc(found, (*result.Test).Flaky)
	if first < 0 {
		first = max(0, slices.IndexFunc(found, failedOnce))
	}
	last := lastRun{testDir: dir, record: run, test: found[first]}
	last.namesakes = slices.DeleteFunc(found, func(test *result.Test) bool { return test == last.test || !failedOnce(test) })
	// A case that a command reported can only be run through that command.
	if child := last.test; child.Parent != "" {
		for i := range run.Tests {
			if test := &run.Tests[i]; test.Name == child.Parent && test.Suite == child.Suite && test.Parent == "" {
				last.test = test
			}
		}
	}
	var ran bool
	last.incident, ran = why.Incident(last.test)
	if !ran {
		outcome := last.test.Outcome()
		return last, fault.Usage(fmt.Errorf("the last run did not run %q: %s", last.test.Name, cmp.Or(outcome.Message, string(outcome.Status))), "")
	}
	return last, nil
}

// settings loads the test's suite with the arguments of the last run. Those given now come last, and so win.
func (last *lastRun) settings(given *pflag.FlagSet) (*config.Settings, error) {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	config.AddRunFlags(flags)
	args, err := config.Normalize(last.record.Rerun)
	if err = cmp.Or(err, flags.Parse(args)); err != nil {
		return nil, fault.Broken(fmt.Errorf("cannot read the last run's arguments: %w", err), "run the tests again")
	}
	// A relative path in them may start in another folder than this.
	if flags.Changed("test-dir") {
		err = flags.Set("test-dir", last.testDir)
	}
	given.Visit(func(flag *pflag.Flag) {
		if flags.Lookup(flag.Name) != nil {
			err = errors.Join(err, flags.Set(flag.Name, flag.Value.String()))
		}
	})
	if err = errors.Join(err, flags.Set("skip-steps", "true")); err != nil {
		return nil, err
	}
	var suites []string
	if last.test.Suite != "" {
		suites = []string{last.test.Suite}
	}
	return config.Load(flags, suites)
}

// completeFailures offers the tests whose failures are on record, or if none of them fits, the others of the last run.
func completeFailures(cmd *cobra.Command, args []string, typed string) (names []string, _ cobra.ShellCompDirective) {
	dirs, err := journalDirs(cmd.Flags(), func(config.Found) {})
	if err != nil || len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	store := record.StoreOf(dirs[0])
	backlog, _ := store.Backlog() // completion has no way to complain
	for _, f := range backlog {
		if f.Run != "" {
			names = append(names, string(f.Name))
		}
	}
	if names = completions(names, typed); len(names) == 0 {
		if run, err := record.Read(store.Journal()); err == nil {
			for i := range run.Tests {
				names = append(names, run.Tests[i].Name)
			}
		}
	}
	return completions(names, typed), cobra.ShellCompDirectiveNoFileComp
}
