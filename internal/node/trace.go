package node

import (
	"path/filepath"
	"time"

	"ctestrun/internal/cache/footprint"
	"ctestrun/internal/cache/tracer"
	"ctestrun/internal/proc"
)

func (j *job) cue() string { return filepath.Join(j.path, "cue") }

// startTraced starts ctest under the tracer.
func (j *job) startTraced(spec proc.Spec) (process *proc.Process, err error) {
	if j.tracer, err = tracer.New(); err != nil {
		return nil, err
	}
	spec.Argv, spec.Stdin = append([]string{j.node.Self, tracer.Command}, spec.Argv...), j.tracer.Stdin
	process, err = j.node.Keeper.Start(spec)
	traced := tracer.Job{Files: j.node.Files, Private: j.node.Scratch, Cue: j.cue(), LeftProcess: func() bool { return j.leftProcess(process) }}
	for i := range j.Job.Tests {
		traced.Dirs = append(traced.Dirs, j.Job.Tests[i].Dir)
	}
	j.tracer.Follow(j.patience, traced)
	return process, err
}

// leftProcess also ends the job, since the calls of a leftover would pass for those of later tests.
func (j *job) leftProcess(ctest *proc.Process) bool {
	const looks = 4 // one may be about to exit
	for range looks {
		if len(ctest.Offspring(proc.Child{})) == 0 {
			return false
		}
		time.Sleep(5 * time.Millisecond)
	}
	j.dir.CloseGate()
	return true
}

// footprint is nil unless the test that has just ended was traced to its end.
func (j *job) footprint() *footprint.Footprint {
	if j.tracer == nil || j.cutOff != "" {
		return nil
	}
	return j.tracer.Footprint(j.latest)
}
