package ctest

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"ctestrun/internal/atomicfile"
)

const logRule = "----------------------------------------------------------\n"

func temporary(dir string) string { return filepath.Join(dir, "Testing", "Temporary") }

// MakeTemporary makes the tree's Testing/Temporary, as ctest does before any test. Some tests write there.
func (t *Tree) MakeTemporary() { _ = os.MkdirAll(temporary(t.Dir), 0o777) } // the tree may be read-only

// LastFailedPath is where ctest lists the tests that failed in its last run.
func LastFailedPath(dir string) string { return filepath.Join(temporary(dir), "LastTestsFailed.log") }

// CopyLog writes the entries of the directory's LastTest.log for the tests to
// keep, with the numbers that they have in a tree of total tests.
func (d *Directory) CopyLog(w io.Writer, total int, keep func(test int) bool) error {
	// If ctest was killed, the log still has its temporary name.
	files, _ := fs.Glob(os.DirFS(temporary(d.Path)), "LastTest.log*")
	if len(files) == 0 {
		return nil
	}
	log, err := os.Open(filepath.Join(temporary(d.Path), files[0]))
	if err != nil {
		return err
	}
	defer log.Close()
	in, out := bufio.NewReaderSize(log, outputPiece), bufio.NewWriterSize(w, outputPiece)
	keeping, inOutput, gate := false, false, []byte(d.gate())
	for {
		line, err := in.ReadSlice('\n')
		switch text := bytes.TrimRight(line, "\r\n"); {
		case inOutput:
			inOutput = !bytes.HasSuffix(text, []byte("<end of output>"))
		case string(text) == "Output:":
			inOutput = true
		case bytes.HasPrefix(text, []byte("End testing: ")):
			keeping = false
		case bytes.HasSuffix(text, gate):
			line = nil
		default:
			if test, rest, ok := d.logHeading(line); ok {
				keeping = test >= 0 && keep(test)
				if keeping {
					line = fmt.Appendf(nil, "%d/%d %s", d.Tests[test].Number, total, rest)
				}
			}
		}
		if keeping {
			_, _ = out.Write(line) // Flush reports it
		}
		if errors.Is(err, io.EOF) {
			return out.Flush()
		} else if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return err
		}
	}
}

// logHeading reads "3/20 Testing: name" and "3/20 Test: name".
func (d *Directory) logHeading(line []byte) (test int, rest []byte, ok bool) {
	place, rest, _ := bytes.Cut(line, []byte(" "))
	digits, _, isPlace := bytes.Cut(place, []byte("/"))
	if !isPlace || !bytes.HasPrefix(rest, []byte("Test")) {
		return 0, nil, false
	}
	number, _ := strconv.Atoi(string(digits))
	test, ok = d.recognised[number]
	return test, rest, ok
}

// WriteLastTest joins the logs that CopyLog made into the tree's LastTest.log.
func (t *Tree) WriteLastTest(start time.Time, parts []string) error {
	const layout = "Jan 02 15:04 MST"
	return atomicfile.Write(filepath.Join(temporary(t.Dir), "LastTest.log"), func(w io.Writer) error {
		fmt.Fprintf(w, "Start testing: %s\n%s", start.Format(layout), logRule)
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
		_, err := fmt.Fprintf(w, "End testing: %s\n", time.Now().Format(layout))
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
	return atomicfile.Write(LastFailedPath(t.Dir), func(w io.Writer) error {
		for _, test := range failed {
			if _, err := fmt.Fprintf(w, "%d:%s\n", test.Number, LoggedName(test.Name)); err != nil {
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
			names = append(names, strings.ToValidUTF8(name, "\uFFFD"))
		}
	}
	return names
}

// Costs are the durations that plain ctest has measured in the tree, by name.
func (t *Tree) Costs() map[string]time.Duration {
	path := cmp.Or(t.setting("CostDataFile"), filepath.Join(temporary(t.Dir), "CTestCostData.txt"))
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
