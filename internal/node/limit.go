package node

import (
	"time"

	"ctestrun/internal/result"
)

// slack is what ctest gets on top of a test's limit, so that also on a busy machine we take the stacks and end the test first.
const slack = 3 * time.Second

// startClock holds the running test to a limit from now on, unless that is 0.
func (j *job) startClock(limit time.Duration) {
	j.current.since, j.current.limit = time.Now(), limit
	if limit > 0 {
		j.alarm.Reset(limit)
	}
}

// expire ends the running test if it has reached its limit.
func (j *job) expire() {
	j.pipe.catchUp(j.stream)
	a := j.current
	if a == nil || a.limit == 0 || time.Since(a.since) < a.limit || j.cutOff != "" {
		return
	}
	if j.batch == nil {
		if _, alive := j.process.Writer(); !alive {
			return
		}
		if j.recall(); j.current != a {
			return
		}
		j.takeStacks(0)
	}
	a.expired = true
	if !j.Job.Tests[j.latest].HasTimeoutSignal() {
		j.killOrphans() // one may hold the output open
		a.killed = j.process.Offspring(j.testBegan())
		j.process.KillChildren()
		j.killOrphans()
	}
}

// holdToLimit makes a timeout of whatever ctest has seen of a test after its limit.
func (a *attempt) holdToLimit(verdict *result.Attempt, batched bool) {
	late := !batched && a.limit > 0 && verdict.Duration > a.limit.Round(10*time.Millisecond) // as ctest rounds
	if (a.expired || late) && verdict.Kind != result.KindTimeout {
		verdict.Status, verdict.Kind, verdict.Message = result.Failed, result.KindTimeout, result.KindTimeout
	}
}
