package node

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"ctestrun/internal/command"
	"ctestrun/internal/proc"
	"ctestrun/internal/proc/stack"
	"ctestrun/internal/result"
)

// What a job finds out about a failure goes in a report of its own, so that no result waits for it.

// hang is a test as it stood before it was ended.
type hang struct {
	picture stack.Picture
	// holder is the process that kept the output of an exited test open.
	holder int
	// until is when a stop leaves no more time, if that is what ends the test.
	until time.Time
}

// takeStacks looks at the running test, once. Unless within is 0, that is all the time there is for reading them.
func (j *job) takeStacks(within time.Duration) {
	a := j.current
	if j.Stacks == "" || a == nil || a.hang != nil || j.Rules[j.latest].Watch {
		return
	}
	a.hang = &hang{}
	if within > 0 {
		a.hang.until = time.Now().Add(within)
	}
	if writer, found := j.process.Writer(); found && len(j.process.Children()) == 0 {
		a.hang.holder = writer.PID
	}
	a.hang.picture = stack.Take(j.process.Offspring(j.testBegan()))
}

// answerCommand serves a command that has reached its own limit, and waits for us before it ends its processes.
func (j *job) answerCommand() {
	if j.current == nil || j.Rules[j.latest].Command == nil {
		return
	}
	if release, waits := command.Overdue(j.testPath(j.latest)); waits {
		j.takeStacks(0)
		release()
	}
}

// explainHang reads the stacks while the job goes on.
func (j *job) explainHang(test int, h *hang) {
	if h == nil || len(h.picture) == 0 || test < 0 {
		return
	}
	j.hung = true
	j.explaining.Go(func() {
		ctx, giveUp := context.WithCancel(j.patience)
		defer giveUp()
		if !h.until.IsZero() {
			var release context.CancelFunc
			ctx, release = context.WithDeadline(ctx, h.until)
			defer release()
		} else if !j.Job.Deadline.IsZero() { // the run must not miss it for this
			defer time.AfterFunc(time.Until(j.Job.Deadline)/4, giveUp).Stop()
		}
		found := j.node.stacks.Read(ctx, j.node.Keeper, j.Stacks, h.picture)
		if h.holder != 0 {
			found.Place = fmt.Sprintf("the test had exited, but %s kept its output open", h.picture.Name(h.holder))
		}
		j.report(Report{Kind: Explained, Test: test, Text: found.Place, Stacks: found.Text})
	})
}

// watchForCrash starts a test under the command that takes the stack of its crash.
func (j *job) watchForCrash(test int) {
	watch := stack.WatchArgs(j.node.Self, j.Stacks, j.crashFile(test))
	if j.Rules[test].Command != nil {
		j.Job.Tests[test].Command = append(watch, j.Job.Tests[test].Command...)
	} else if program, found := j.startable(&j.Job.Tests[test]); found {
		j.Job.Tests[test].Command = append(append(watch, program), j.Job.Tests[test].Command[1:]...)
	}
}

func (j *job) crashFile(test int) string { return j.testPath(test) + ".crash" }

// watched is the attempt of a test that ran for its stack.
func (j *job) watched(test int) result.Attempt {
	found := stack.ReadWatched(j.crashFile(test))
	return result.Attempt{Status: result.Failed, Message: found.Place, Stacks: cmp.Or(found.Text, "no stack: its run under a debugger was cut short\n")}
}

// explainExits gives the exit code of each test that said nothing more than that it failed.
func (j *job) explainExits() {
	if len(j.unexplained) == 0 {
		return
	}
	for test, code := range j.dir.ExitCodes() {
		if !j.unexplained[test] {
			continue
		}
		found := Report{Kind: Explained, Test: test, Text: proc.Exit{Code: code}.String()}
		if j.diedForMemory(found.Text) {
			found.Text, found.Attempt = killedForMemory+": "+found.Text, &result.Attempt{Kind: result.KindOutOfMemory}
			j.killed = append(j.killed, test)
		}
		j.report(found)
	}
}

// noteUnexplained remembers a failure that needs its exit code.
func (j *job) noteUnexplained(verdict *result.Attempt) {
	delete(j.unexplained, j.latest)
	if j.Job.ExitCodes && j.batch == nil && verdict.Message == result.KindFailed {
		j.unexplained[j.latest] = true
	}
}
