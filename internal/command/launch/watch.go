package launch

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strconv"
)

// The statuses with which shells and the dynamic loader say that a program never ran.
const (
	StatusCannotRun = 126
	StatusNotFound  = 127
)

const (
	startedPrefix = "started-"
	passedPrefix  = "passed-"
	jobNameFile   = "job-name"
	failureFormat = "ctestrun: rank %s exited with status %d\n"
)

// Failure is a rank that ended badly by itself.
type Failure struct {
	Rank   int
	Status int // its exit code, or 128 plus a signal
}

// watch follows the output of mpirun.
type watch struct {
	traps    []trap
	roll     string
	expected int
	failures []Failure
	needed   family // set once a trap has sprung
	patterns []*regexp.Regexp
}

// failureLines are our own line, and those of Open MPI and MPICH for
// MPI_Abort, after which the launcher may kill a rank before it can report.
func failureLines() []*regexp.Regexp {
	return []*regexp.Regexp{
		regexp.MustCompile(`ctestrun: rank (\d+) exited with status (\d+)`),
		regexp.MustCompile(`MPI_ABORT was invoked on rank (\d+) in communicator()`),
		regexp.MustCompile(`Abort\(-?\d+\) on node (\d+) \(rank \d+ in comm()`),
	}
}

func (w *watch) Write(lines []byte) (int, error) {
	for _, t := range w.traps {
		if t.complaint.Match(lines) {
			w.needed = t.catches
		}
	}
	for _, pattern := range w.patterns {
		for _, match := range pattern.FindAllSubmatch(lines, -1) {
			rank, _ := strconv.Atoi(string(match[1]))
			status, _ := strconv.Atoi(string(match[2]))
			if !slices.ContainsFunc(w.failures, func(f Failure) bool { return f.Rank == rank }) {
				w.failures = append(w.failures, Failure{Rank: rank, Status: status})
			}
		}
	}
	return len(lines), nil
}

// Failures lists the ranks that failed, given the status of mpirun itself.
// The error says that the program did not run as one job on all its ranks.
func (w *watch) Failures(status int) ([]Failure, error) {
	if w.needed != unknownFamily {
		return nil, errors.New("the program uses " + string(w.needed) + ", but another MPI's launcher started it: " + adviceFor(w.needed))
	}
	for i := range w.failures {
		if w.failures[i].Status == 0 {
			w.failures[i].Status = status // MPI_Abort hands its code to mpirun
		}
	}
	if len(w.failures) > 0 {
		return w.failures, nil
	}
	if w.count(startedPrefix) == 0 {
		return nil, fmt.Errorf("mpirun ended with status %d and started no rank", status)
	}
	// Hydra can exit 0 after it has killed ranks because one left without MPI_Finalize.
	if passed := w.count(passedPrefix); status == 0 && passed < w.expected {
		return nil, fmt.Errorf("mpirun ended with status 0, but only %d of the ranks finished", passed)
	}
	return nil, nil
}

func (w *watch) count(prefix string) int {
	files, _ := fs.Glob(os.DirFS(w.roll), prefix+"*")
	return len(files)
}
