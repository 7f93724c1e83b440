package node

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"ctestrun/internal/check"
	"ctestrun/internal/command"
	"ctestrun/internal/ctest"
	"ctestrun/internal/proc"
	"ctestrun/internal/result"
)

// runningTest is a test between its announcement and its result.
type runningTest struct {
	position int
	start    time.Time
	output   *ctest.Capture
	checker  *check.Checker
	meter    *proc.Meter
	sampled  time.Time
}

func (j *job) find(position int) int {
	return slices.IndexFunc(j.running, func(t *runningTest) bool { return t.position == position })
}

// Announced implements ctest.Listener.
func (j *job) Announced(position int) {
	// After a recall only a repeat of an earlier test is still this job's.
	if j.recalled && !j.announced[position] {
		j.failure = true
		j.dismissIfIdle()
		return
	}
	j.announced[position] = true
	test := &runningTest{position: position, start: time.Now(), output: ctest.NewCapture(j.Job.Options.Limits())}
	if rules, checked := j.Checks[position]; checked {
		test.checker = rules.Start()
		test.checker.Earlier = j.earlier
	}
	j.running = append(j.running, test)
}

// Launched implements ctest.Listener.
func (j *job) Launched(position int) {
	switch {
	case j.find(position) < 0:
	case j.cutOff != "":
		j.process.TerminateChildren() // it got through the gate as that closed
	case j.batch != nil:
		j.batch.since = time.Now()
	default:
		j.report(Report{Kind: Started, Test: position})
	}
}

// Printed implements ctest.Listener.
func (j *job) Printed(position int, text []byte) {
	i := j.find(position)
	if i < 0 {
		return
	}
	test := j.running[i]
	_, _ = test.output.Write(text) // neither writer fails
	if test.checker != nil {
		_, _ = test.checker.Write(text)
	}
	if j.batch != nil {
		position = j.batch.printed(text)
	}
	if j.Verbose && position >= 0 {
		j.report(Report{Kind: Printed, Test: position, Text: strings.TrimSuffix(string(text), "\n")})
	}
}

// PassedOver implements ctest.Listener.
func (j *job) PassedOver(position int) {
	j.failure = true
	if i := j.find(position); i >= 0 {
		j.running = slices.Delete(j.running, i, i+1)
		if j.batch == nil {
			j.report(Report{Kind: Returned, Tests: []int{position}})
		}
	}
}

// Stranger implements ctest.Listener.
func (j *job) Stranger(name string) {
	j.report(Report{Kind: Remarked, Text: "the tree has changed since it was listed, and ctest also runs " + name})
}

// Judged implements ctest.Listener.
func (j *job) Judged(position int, attempt result.Attempt) {
	i := j.find(position)
	if i < 0 || attempt.Status == result.NotStarted && j.inbox.halted.Err() != nil {
		j.PassedOver(position) // its setup was passed over or cut off
		return
	}
	test := j.running[i]
	j.running, j.judged[position] = slices.Delete(j.running, i, i+1), true
	j.failure = j.failure || !attempt.Status.OK()
	test.clock(&attempt)
	var cases []result.Test
	if j.Commands[position] != nil {
		cases = command.Collect(j.testPath(position), &attempt)
	}
	switch {
	case attempt.Kind == result.KindDisabled:
	case j.cutOff != "":
		// Even an exit code of 0 may only mean that the test obeyed the signal.
		attempt.Status, attempt.Kind, attempt.Message, cases = result.CutOff, "CutOff", j.cutOff, nil
	case attempt.Kind == result.KindTimeout && j.overdue():
		attempt.Status, attempt.Kind, attempt.Message = result.CutOff, "CutOff", result.Stop{Deadline: true}.String()
	case test.checker != nil:
		test.checker.Finish(&attempt, j.Job.Tests[position].Dir)
	}
	attempt.Output = test.output.Text(attempt.Status.OK()) + attempt.Output
	if j.batch != nil {
		j.batch.finish(attempt)
		return
	}
	if attempt.Status == result.Failed {
		attempt.Message = cmp.Or(test.output.Finding(), attempt.Message)
	}
	j.report(Report{Kind: Finished, Test: position, Attempt: &attempt, Cases: cases})
}

// clock gives an attempt its times. ctest's are right, but rounded to hundredths of a second.
func (t *runningTest) clock(attempt *result.Attempt) {
	measured := time.Since(t.start)
	if (measured - attempt.Duration).Abs() < 10*time.Millisecond {
		attempt.Duration = measured
	}
	// If ours is the shorter, we read the announcement late.
	attempt.Start = t.start.Add(min(0, measured-attempt.Duration))
	if t.meter != nil {
		attempt.CPU = t.meter.CPU()
	}
}

// measure samples the CPU demand of the longer tests. They are ctest's oldest children, in the same order.
func (j *job) measure() {
	const longer, slack = 200 * time.Millisecond, 150 * time.Millisecond
	var children []proc.Child
	for i, test := range j.running {
		age := time.Since(test.start)
		if age < longer || j.Leases[test.position] || time.Since(test.sampled) < min(age/10, 2*time.Second) {
			continue
		}
		if test.meter == nil && children == nil {
			children = j.process.Children()
		}
		if test.meter == nil && i < len(children) && children[i].Started.Sub(test.start).Abs() < slack {
			test.meter = proc.NewMeter(children[i].PID)
		}
		test.sampled = time.Now()
		if test.meter != nil {
			test.meter.Sample()
		}
	}
}
