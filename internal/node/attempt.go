package node

import (
	"errors"
	"os"
	"slices"
	"strings"
	"time"

	"ctestrun/internal/cases"
	"ctestrun/internal/command"
	"ctestrun/internal/command/check"
	"ctestrun/internal/ctest"
	"ctestrun/internal/node/memory"
	"ctestrun/internal/proc"
	"ctestrun/internal/result"
)

// attempt is a test between its announcement and its result.
type attempt struct {
	start    time.Time
	launched bool
	output   *ctest.Capture
	tally    cases.Tally
	checker  *check.Checker
	// main is the test's own process, or if that has gone, the one that keeps its output open.
	main    proc.Child
	meter   *proc.Meter
	peak    *memory.Peak
	sampled time.Time
	// offspring are its processes as of the time surveyed.
	offspring []int
	surveyed  time.Time
	// limit counts from since, where it is ours to keep.
	limit   time.Duration
	since   time.Time
	expired bool
	killed  []int // at the limit
	hang    *hang
}

// Announced implements ctest.Listener.
func (j *job) Announced(position int) {
	if j.recalled {
		return // it will be passed over, or is another job's by now
	}
	if j.latest < 0 {
		j.began = time.Now()
	}
	if position != j.latest {
		j.latest, j.runs = position, 0
	}
	j.current = &attempt{start: time.Now(), output: ctest.NewCapture(j.Job.Options.Limits())}
	if rules := j.Rules[position].Checks; rules != nil {
		j.current.checker = rules.Start()
		j.current.checker.Earlier = j.earlier
	}
}

// Launched implements ctest.Listener.
func (j *job) Launched() {
	if j.current == nil {
		return
	}
	j.current.launched = true
	ctest.LogStart(j.log, &j.Job.Tests[j.latest], j.TreeSize, j.current.start)
	switch {
	case j.cutOff != "":
		j.process.TerminateChildren() // it got through the gate as that closed
	case j.batch != nil:
		j.startClock(j.batch.limit) // the time before the first case counts as the first's
	default:
		if j.Job.Slack > 0 {
			j.startClock(j.Job.Tests[j.latest].Timeout)
		}
		j.report(Report{Kind: Started, Test: j.latest})
	}
}

// Printed implements ctest.Listener.
func (j *job) Printed(text []byte) {
	if j.current == nil {
		return
	}
	// Of these only the log can fail, and flushing it says so.
	_, _ = j.log.Write(text)
	_, _ = j.current.output.Write(text)
	if j.current.checker != nil {
		_, _ = j.current.checker.Write(text)
	}
	j.current.tally.Line(text)
	j.attached = j.attached || j.Job.Attaches(text)
	position := j.latest
	if j.batch != nil {
		position = j.batch.printed(text)
	} else if limit, changed := j.Job.Tests[position].ChangedTimeout(text); changed && j.Job.Slack > 0 {
		j.startClock(limit)
	}
	if j.Verbose && position >= 0 {
		j.report(Report{Kind: Printed, Test: position, Text: strings.TrimSuffix(string(text), "\n")})
	}
}

// PassedOver implements ctest.Listener.
func (j *job) PassedOver() {
	j.current, j.failure = nil, true
	j.dismissIfIdle()
}

// Judged implements ctest.Listener.
func (j *job) Judged(verdict result.Attempt) {
	if j.current == nil {
		return
	}
	test, current := &j.Job.Tests[j.latest], j.current
	j.runs++
	j.failure = j.failure || !verdict.Status.OK()
	current.holdToLimit(&verdict, j.batch != nil)
	again := j.Job.Options.Repeats(j.runs, &verdict)
	if verdict.Kind == result.KindTimeout {
		j.killOrphans()
	}
	current.clock(&verdict)
	listed := j.review(&verdict)
	if !current.launched {
		ctest.LogStart(j.log, test, j.TreeSize, current.start)
	}
	_, _ = j.log.WriteString(verdict.Output) // flushing it says what is wrong
	ctest.LogEnd(j.log, test, &verdict)
	verdict.Output = current.output.Text(verdict.Status.OK()) + verdict.Output
	j.nameKill(&verdict)
	j.noteUnexplained(&verdict)
	if j.current = nil; j.batch != nil {
		j.batch.finish(verdict, current.output)
		j.explainHang(j.batch.current, current.hang)
	} else {
		if j.Rules[j.latest].Watch {
			verdict = j.watched(j.latest)
		}
		j.report(Report{Kind: Finished, Test: j.latest, Attempt: &verdict, Cases: listed, Again: again, Footprint: j.footprint()})
		j.explainHang(j.latest, current.hang)
	}
	j.dismissIfIdle()
}

// review adds to ctest's verdict what only we know, and returns the cases that a command has reported.
func (j *job) review(verdict *result.Attempt) (listed []result.Test) {
	test, rules, current := &j.Job.Tests[j.latest], &j.Rules[j.latest], j.current
	byExit := j.batch == nil && test.JudgedByExit()
	if rules.Command != nil {
		listed, byExit = command.Collect(j.testPath(j.latest), verdict), !rules.Command.ExpectFailure
	}
	if rules.Reports != "" {
		if _, err := command.DeliverReports(rules.Reports); err != nil && !errors.Is(err, os.ErrNotExist) {
			j.report(Report{Kind: Remarked, Text: "a GoogleTest report stays where it was written: " + err.Error()})
		}
	}
	switch overdue := !j.Job.Deadline.IsZero() && !time.Now().Before(j.Job.Deadline); {
	case verdict.Kind == result.KindDisabled:
	case j.cutOff != "":
		// Even an exit code of 0 may only mean that the test obeyed the signal.
		verdict.Status, verdict.Kind, verdict.Message, listed = result.CutOff, "CutOff", j.cutOff, nil
	case verdict.Kind == result.KindTimeout && overdue:
		verdict.Status, verdict.Kind, verdict.Message = result.CutOff, "CutOff", result.Stop{Deadline: true}.String()
	case current.checker != nil:
		current.checker.Finish(verdict, test.Dir)
	}
	if test.Case != nil {
		current.tally.Judge(test.Case, verdict)
	}
	heedValgrind(rules.Wrap, current.output.Finding(), verdict)
	switch {
	case verdict.Status == result.Passed && byExit && test.Case == nil && current.tally.RanNoCase():
		verdict.Status, verdict.Kind, verdict.Message = result.Skipped, result.KindSkipped, "it ran no case: check its filter"
	case verdict.Status == result.Failed && j.batch == nil, verdict.Status == result.Error && rules.Command != nil:
		if verdict.Message == result.KindFailed && test.WillFail() {
			verdict.Message = "it succeeded, but WILL_FAIL expects a failure"
		}
		verdict.Explain(current.output.Finding(), current.output.Assertion())
	}
	return listed
}

// killOrphans ends what the running test has left outside ctest's reach.
func (j *job) killOrphans() {
	if j.current == nil {
		return
	}
	// One that is still dying with its parent is no leftover.
	killed := slices.DeleteFunc(j.process.KillOrphans(j.testBegan()), func(l result.Leftover) bool { return slices.Contains(j.current.killed, l.PID) })
	if len(killed) > 0 {
		j.report(Report{Kind: Swept, Leftovers: killed})
	}
}

// testBegan tells the processes of the running test from what earlier ones have left.
func (j *job) testBegan() proc.Child {
	switch {
	case j.latest == 0:
		return proc.Child{}
	case j.current.main.PID == 0:
		return proc.Child{Started: j.current.start} // which is late, and so spares what earlier tests have left
	}
	return j.current.main
}

// clock gives a verdict its times. ctest's are right, but rounded to hundredths of a second, and it does not always give one.
func (a *attempt) clock(verdict *result.Attempt) {
	measured := time.Since(a.start)
	if verdict.Duration < 0 || (measured-verdict.Duration).Abs() < 10*time.Millisecond {
		verdict.Duration = measured
	}
	// If ours is the shorter, we read the announcement late.
	verdict.Start = a.start.Add(min(0, measured-verdict.Duration))
	if a.meter != nil {
		verdict.CPU, verdict.Memory = a.meter.CPU(), a.peak.Bytes()
	}
}
