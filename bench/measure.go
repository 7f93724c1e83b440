package main

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"ctestrun/internal/junit"
	"ctestrun/internal/result"
)

// row is one line of the table.
type row struct {
	work, peer   string
	theirs, ours time.Duration
	note         string
}

func (r row) String() string {
	show := func(d time.Duration) string {
		if d < time.Second {
			return fmt.Sprintf("%.1f ms", d.Seconds()*1000)
		}
		return fmt.Sprintf("%.2f s", d.Seconds())
	}
	return fmt.Sprintf("| %s | %s | %s | %s | %.2fx | %s |", r.work, r.peer, show(r.theirs), show(r.ours), r.theirs.Seconds()/r.ours.Seconds(), r.note)
}

// contender is a command to time.
type contender struct {
	argv []string
	dir  string
	// remove lists what is deleted before each run.
	remove []string
	// mayFail is for runs whose verdicts are compared instead of their exit codes.
	mayFail bool
}

func (c contender) once() (time.Duration, error) {
	for _, path := range c.remove {
		if err := os.RemoveAll(path); err != nil {
			return 0, err
		}
	}
	var stderr strings.Builder
	cmd := exec.Command(c.argv[0], c.argv[1:]...)
	cmd.Dir, cmd.Stderr = c.dir, &stderr
	start := time.Now()
	err := cmd.Run()
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && (!exited || !c.mayFail) {
		return 0, fmt.Errorf("%s: %w\n%s", strings.Join(c.argv, " "), err, &stderr)
	}
	return time.Since(start), nil
}

// race runs the contenders in turn, so many times, and returns the median time of each.
func race(runs int, contenders ...contender) ([]time.Duration, error) {
	times := make([][]time.Duration, len(contenders))
	for range runs {
		for i, c := range contenders {
			took, err := c.once()
			if err != nil {
				return nil, err
			}
			times[i] = append(times[i], took)
		}
	}
	medians := make([]time.Duration, len(contenders))
	for i := range times {
		slices.Sort(times[i])
		medians[i] = times[i][runs/2]
	}
	return medians, nil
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
			verdicts[i][test.Name] = test.Outcome().Status
			if !test.Outcome().Status.OK() {
				verdicts[i][test.Name] = result.Failed
			}
		}
	}
	for _, name := range slices.AppendSeq(slices.Collect(maps.Keys(verdicts[0])), maps.Keys(verdicts[1])) {
		if verdicts[0][name] != verdicts[1][name] {
			return 0, fmt.Errorf("%s is %q under ctest and %q under ctestrun", name, verdicts[0][name], verdicts[1][name])
		}
	}
	return len(verdicts[0]), nil
}

// peakMemory runs a command, and returns the most that any process of the same
// program held within it, in MB. It needs Linux, and is 0 elsewhere.
func peakMemory(c contender) (megabytes int, took time.Duration, err error) {
	cmd := exec.Command(c.argv[0], c.argv[1:]...)
	start := time.Now()
	if err := cmd.Start(); err != nil {
		return 0, 0, err
	}
	done := make(chan error)
	go func() { done <- cmd.Wait() }()
	for {
		select {
		case err := <-done:
			return megabytes, time.Since(start), err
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
