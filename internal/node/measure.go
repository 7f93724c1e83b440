package node

import (
	"regexp"
	"slices"
	"time"

	"ctestrun/internal/proc"
	"ctestrun/internal/result"
)

const killedForMemory = "killed for memory"

// sigkilled is what ctest, CMake, a shell, an MPI launcher, Python or we say of a process that SIGKILL has ended.
var sigkilled = regexp.MustCompile(`(?m)Subprocess killed|^Killed\r?$|\d Killed\b|\(Killed\)|[Ss]ignal:? 9\b|SIGKILL|(?i:exit (?:code|status):?) 137\b`)

// measure samples the CPU demand and the memory of a longer test.
func (j *job) measure() {
	const longer = 200 * time.Millisecond
	a := j.current
	if a == nil || time.Since(a.start) < longer {
		return
	}
	if time.Since(a.sampled) >= min(time.Since(a.start)/10, 2*time.Second) {
		if a.meter == nil {
			if main, found := j.process.Writer(); found {
				a.main, a.meter, a.peak = main, proc.NewMeter(main.PID), j.node.Memory.NewPeak()
			}
		}
		if a.sampled = time.Now(); a.meter != nil {
			a.peak.Follow(slices.Concat(a.meter.Sample(), j.offspring()))
		}
	}
	// Those that are known cost one read each, and what they gain after the last is never learned.
	if a.peak != nil {
		a.peak.Sample()
	}
}

// offspring includes the running test's orphans. To find them takes a look at every job, so all jobs together spend little time on it.
func (j *job) offspring() []int {
	const share = 100
	if began := time.Now(); began.Sub(j.current.surveyed) >= time.Second && began.UnixNano() >= j.node.nextSurvey.Load() {
		j.current.offspring, j.current.surveyed = j.process.Offspring(j.testBegan()), began
		j.node.nextSurvey.Store(began.Add(min(time.Since(began)*share, time.Second/2)).UnixNano())
	}
	return j.current.offspring
}

// diedForMemory reports whether the words tell of a SIGKILL, and the kernel has dealt one during this job that nothing else accounts for.
func (j *job) diedForMemory(words ...string) bool {
	return j.node.Memory.Kills() > j.kills && slices.ContainsFunc(words, sigkilled.MatchString) && j.node.Memory.Claim(j.kills)
}

// nameKill says of a failure that it was for memory, if it was.
func (j *job) nameKill(verdict *result.Attempt) {
	if verdict.Status != result.Failed || verdict.Kind == result.KindTimeout || !j.diedForMemory(verdict.Message, verdict.Output) {
		return
	}
	if verdict.Message == result.KindFailed || verdict.Message == "Subprocess killed" {
		verdict.Message = killedForMemory
	} else {
		verdict.Message = killedForMemory + ": " + verdict.Message
	}
	verdict.Kind = result.KindOutOfMemory
	if j.batch != nil {
		j.killed = append(j.killed, j.batch.current)
	} else {
		j.killed = append(j.killed, j.latest)
	}
}

// explainKills tells how far the killed tests had got. A test can die before its first sample, but ctest's end gives the largest of its children.
func (j *job) explainKills() {
	for _, test := range j.killed {
		j.report(Report{Kind: Explained, Test: test, Attempt: &result.Attempt{Memory: j.process.Largest()}})
	}
}
