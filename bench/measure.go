package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"ctestrun/internal/junit"
	"ctestrun/internal/result"
)

// scenario is one input, a peer, and the rows that are compared with that peer.
type scenario struct {
	// input fills an empty folder. A scenario that has a tree needs none.
	input func(dir string) error
	tree  string
	peer  contender
	rows  []row
	// pairs overrides the usual number, for commands that take milliseconds.
	pairs int
	// warm keeps what each run leaves behind, and starts with a round that is not timed.
	warm bool
}

// row is one line of the table.
type row struct {
	name, work string
	ours       contender
	note       func(theirs, ours time.Duration) string
	showMemory bool
}

// contender is a command to time.
type contender struct {
	name string
	argv []string
	// retry runs after argv has failed, and counts towards the time.
	retry []string
	// report is the JUnit file that argv writes, if any.
	report  string
	mayFail bool
	// before changes the input, untimed. follows keeps what the contender before it has left.
	before  func(dir string) error
	follows bool
	// timer, if set, stands for argv where only a part of a run is to be timed.
	timer func(dir string) (time.Duration, error)
}

// measure runs the peer and each row's command in turn, several times, and prints the medians.
func (b *bench) measure(s scenario) (err error) {
	dir := s.tree
	if dir == "" {
		if dir, err = os.MkdirTemp(b.dir, "input"); err != nil {
			return err
		}
		defer os.RemoveAll(dir)
		if err := s.input(dir); err != nil {
			return err
		}
	}
	contenders := []contender{s.peer}
	for _, r := range s.rows {
		contenders = append(contenders, r.ours)
	}
	if s.warm {
		if _, _, err := round(contenders, dir, false); err != nil {
			return err
		}
	}
	var rounds [][]time.Duration
	var verdicts int
	for range cmp.Or(s.pairs, b.pairs) {
		var times []time.Duration
		if times, verdicts, err = round(contenders, dir, !s.warm); err != nil {
			return err
		}
		rounds = append(rounds, times)
	}
	for i, r := range s.rows {
		theirs, ours := median(rounds, 0), median(rounds, i+1)
		var notes []string
		if theirs < time.Second {
			notes = append(notes, fmt.Sprintf("%+.1f ms", (ours-theirs).Seconds()*1000))
		}
		if r.note != nil {
			notes = append(notes, r.note(theirs, ours))
		}
		if verdicts > 0 {
			notes = append(notes, fmt.Sprintf("verdicts agree: %d", verdicts))
		}
		if r.showMemory {
			if memory, err := peakMemory(r.ours, dir); err == nil && memory > 0 {
				notes = append(notes, fmt.Sprintf("%d MB at most", memory))
			}
		}
		fmt.Printf("| %s | %s | %s | %s | %s | %.2fx | %s |\n", r.name, r.work, s.peer.name,
			show(theirs), show(ours), theirs.Seconds()/ours.Seconds(), strings.Join(notes, "; "))
	}
	return nil
}

// round runs each contender once, and checks its verdicts against those of the first.
func round(contenders []contender, dir string, fresh bool) (times []time.Duration, verdicts int, err error) {
	for i, c := range contenders {
		stale := []string{c.report}
		if fresh && !c.follows {
			stale = append(stale, filepath.Join(dir, "Testing"))
		}
		for _, path := range stale {
			if err := os.RemoveAll(path); err != nil {
				return nil, 0, err
			}
		}
		if c.before != nil {
			if err := c.before(dir); err != nil {
				return nil, 0, err
			}
		}
		took, err := c.time(dir)
		if err != nil {
			return nil, 0, err
		}
		times = append(times, took)
		if i > 0 && contenders[0].report != "" {
			if verdicts, err = sameVerdicts(contenders[0].report, c.report); err != nil {
				return nil, 0, err
			}
		}
	}
	return times, verdicts, nil
}

func (c contender) time(dir string) (time.Duration, error) {
	if c.timer != nil {
		return c.timer(dir)
	}
	start := time.Now()
	err := c.run(dir)
	return time.Since(start), err
}

func (c contender) run(dir string) error {
	var stderr strings.Builder
	cmd := exec.Command(c.argv[0], c.argv[1:]...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	err := cmd.Run()
	_, failed := errors.AsType[*exec.ExitError](err)
	switch {
	case failed && c.retry != nil:
		return contender{argv: c.retry, mayFail: c.mayFail}.run(dir)
	case err == nil || failed && c.mayFail:
		return nil
	}
	return fmt.Errorf("%s: %w\n%s", strings.Join(c.argv, " "), err, &stderr)
}

func median(rounds [][]time.Duration, column int) time.Duration {
	slices.SortFunc(rounds, func(a, b []time.Duration) int { return cmp.Compare(a[column], b[column]) })
	return rounds[len(rounds)/2][column]
}

func show(d time.Duration) string {
	if d < time.Second {
		return fmt.Sprintf("%.1f ms", d.Seconds()*1000)
	}
	return fmt.Sprintf("%.2f s", d.Seconds())
}

// sameVerdicts fails unless both reports give each test the same verdict, and returns how many tests there are.
func sameVerdicts(theirs, ours string) (int, error) {
	var verdicts [2]map[string]result.Status
	for i, path := range []string{theirs, ours} {
		run, err := junit.ReadFile(path)
		if err != nil {
			return 0, err
		}
		verdicts[i] = map[string]result.Status{}
		for _, test := range run.Tests {
			// A split entry has failed if any of its cases has, and has otherwise passed.
			name, status := cmp.Or(test.Entry, test.Name), test.Outcome().Status
			if !status.OK() || verdicts[i][name] == result.Failed {
				status = result.Failed
			} else if test.Entry != "" {
				status = result.Passed
			}
			verdicts[i][name] = status
		}
	}
	for _, name := range slices.AppendSeq(slices.Collect(maps.Keys(verdicts[0])), maps.Keys(verdicts[1])) {
		if verdicts[0][name] != verdicts[1][name] {
			return 0, fmt.Errorf("%s is %q under ctest and %q under ctestrun", name, verdicts[0][name], verdicts[1][name])
		}
	}
	if len(verdicts[0]) == 0 {
		return 0, errors.New("no test ran")
	}
	return len(verdicts[0]), nil
}

// peakMemory runs a command, and returns the most that any process of the same
// program held within it, in MB. It needs Linux, and is 0 elsewhere.
func peakMemory(c contender, dir string) (megabytes int, err error) {
	cmd := exec.Command(c.argv[0], c.argv[1:]...)
	cmd.Dir = dir
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	done := make(chan error)
	go func() { done <- cmd.Wait() }()
	for {
		select {
		case err := <-done:
			return megabytes, err
		case <-time.After(50 * time.Millisecond):
			megabytes = max(megabytes, highWaterMark(strconv.Itoa(cmd.Process.Pid), c.argv[0]))
		}
	}
}

func highWaterMark(pid, program string) (megabytes int) {
	if exe, _ := os.Readlink("/proc/" + pid + "/exe"); exe != program {
		return 0
	}
	status, _ := os.ReadFile("/proc/" + pid + "/status")
	_, mark, _ := strings.Cut(string(status), "VmHWM:")
	_, _ = fmt.Sscan(mark, &megabytes)
	megabytes /= 1024
	threads, _ := os.ReadDir("/proc/" + pid + "/task")
	for _, thread := range threads {
		children, _ := os.ReadFile("/proc/" + pid + "/task/" + thread.Name() + "/children")
		for child := range strings.FieldsSeq(string(children)) {
			megabytes = max(megabytes, highWaterMark(child, program))
		}
	}
	return megabytes
}
