package ctest

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"ctestrun/internal/disk/atomicfile"
	"ctestrun/internal/result"
)

const logRule = "----------------------------------------------------------\n"

func temporary(dir string) string { return filepath.Join(dir, "Testing", "Temporary") }

// LastFailedPath is where ctest lists the tests that failed in its last run.
func LastFailedPath(dir string) string { return filepath.Join(temporary(dir), "LastTestsFailed.log") }

const logClock = "Jan 02 15:04 MST"

// LogStart writes what stands before a test's output in LastTest.log. total is the size of the tree.
func LogStart(w io.Writer, test *Test, total int, start time.Time) {
	fmt.Fprintf(w, "%d/%d Testing: %s\n%[1]d/%[2]d Test: %[3]s\nCommand: \"%s\"\nDirectory: %s\n\"%[3]s\" start time: %[6]s\nOutput:\n%s",
		test.Number, total, test.Name, strings.Join(test.Command, `" "`), test.Dir, start.Format(logClock), logRule)
}

// LogEnd writes what stands after it.
func LogEnd(w io.Writer, test *Test, attempt *result.Attempt) {
	verdict := "Test Passed."
	if !attempt.Status.OK() {
		verdict = "Test Failed."
		if attempt.Message != result.KindFailed {
			verdict = "Test Fail Reason:\n" + attempt.Message
		}
	}
	fmt.Fprintf(w, "<end of output>\nTest time = %6.2f sec\n%s%s\n\"%s\" end time: %s\n\"%[4]s\" time elapsed: %[6]s\n%[2]s\n",
		attempt.Duration.Seconds(), logRule, verdict, test.Name, attempt.End().Format(logClock), time.Time{}.Add(attempt.Duration).Format(time.TimeOnly))
}

// WriteLastTest joins the parts that jobs have logged into the tree's LastTest.log.
func (t *Tree) WriteLastTest(start time.Time, parts []string) error {
	return atomicfile.Write(filepath.Join(temporary(t.Dir), "LastTest.log"), func(w io.Writer) error {
		fmt.Fprintf(w, "Start testing: %s\n%s", start.Format(logClock), logRule)
		for _, path := range parts {
			part, err := os.Open(path)
			if err != nil {
				continue // that ctest never ran, or its node was lost
			}
			_, err = io.Copy(w, part)
			if err := errors.Join(err, part.Close()); err != nil {
				return err
			}
		}
		_, err := fmt.Fprintf(w, "End testing: %s\n", time.Now().Format(logClock))
		return err
	})
}

// WriteLastFailed leaves the list that `ctest --rerun-failed` reads, or removes it if no test failed.
func (t *Tree) WriteLastFailed(failed []*Test) error {
	if len(failed) == 0 {
		if err := os.Remove(LastFailedPath(t.Dir)); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	}
	failed = slices.CompactFunc(slices.Clone(failed), func(a, b *Test) bool { return a.Number == b.Number }) // the cases of an entry
	return atomicfile.Write(LastFailedPath(t.Dir), func(w io.Writer) error {
		for _, test := range failed {
			if _, err := fmt.Fprintf(w, "%d:%s\n", test.Number, LoggedName(test.Entry())); err != nil {
				return err
			}
		}
		return nil
	})
}

// LoggedName is the part of a name that LastTestsFailed.log is sure to hold.
func LoggedName(name string) string {
	first, _, _ := strings.Cut(name, "\n")
	return first
}

// LastFailed gives the LoggedName of each test in the tree's LastTestsFailed.log.
func LastFailed(dir string) (names []string) {
	text, _ := os.ReadFile(LastFailedPath(dir)) // a tree in which nothing failed has none
	for line := range strings.Lines(string(text)) {
		number, name, _ := strings.Cut(strings.TrimRight(line, "\r\n"), ":")
		if _, err := strconv.Atoi(number); err == nil {
			names = append(names, name)
		}
	}
	return names
}

// Costs are the durations that plain ctest has measured in the tree, by name.
func (t *Tree) Costs() map[string]time.Duration {
	path := cmp.Or(t.configuration["CostDataFile"], filepath.Join(temporary(t.Dir), "CTestCostData.txt"))
	text, _ := os.ReadFile(t.resolve(path)) // a fresh tree has none
	costs := map[string]time.Duration{}
	for line := range strings.Lines(string(text)) {
		// Each line is "name runs seconds", and a name may hold spaces.
		words := strings.Split(strings.TrimSpace(line), " ")
		if len(words) < 3 {
			break
		}
		if seconds, err := strconv.ParseFloat(words[len(words)-1], 64); err == nil && seconds > 0 && seconds < 1e9 {
			costs[strings.Join(words[:len(words)-2], " ")] = time.Duration(seconds * float64(time.Second))
		}
	}
	return costs
}
