package node

import (
	"bytes"
	"os"
	"path/filepath"
	"time"

	"ctestrun/internal/cases"
	"ctestrun/internal/ctest"
	"ctestrun/internal/plan"
	"ctestrun/internal/result"
)

// batchJob turns the one test that ctest runs for a batch into reports on its cases.
type batchJob struct {
	job   *job
	batch *cases.Batch
	limit time.Duration // of each case
	entry string        // the split entry that the cases are of, if any

	current int // the running case, or -1 before the first
}

// newBatchJob replaces the job's tests with the batch that runs them.
func newBatchJob(j *job) (*batchJob, error) {
	b := &batchJob{job: j, current: -1, limit: j.Job.Tests[0].Timeout}
	if c := j.Job.Tests[0].Case; c != nil {
		b.entry = c.Entry
	}
	var tests []*ctest.Test
	for i := range j.Job.Tests {
		tests = append(tests, &j.Job.Tests[i])
	}
	err := os.MkdirAll(j.testPath(0), 0o700)
	if err == nil {
		b.batch, err = j.node.programs.New(tests, j.testPath(0), j.Job.Options.Limits())
	}
	if err != nil {
		return nil, err
	}
	j.Job.Tests, j.Rules = []ctest.Test{b.batch.Test()}, []plan.Rules{{Wrap: j.Rules[0].Wrap}}
	return b, nil
}

// printed reads a line of the batch's output, and returns the case that is running.
func (b *batchJob) printed(line []byte) int {
	now := time.Now()
	if started := b.batch.Line(bytes.TrimSuffix(line, []byte("\n")), now); started >= 0 {
		b.current = started
		b.job.startClock(b.limit)
		b.job.report(Report{Kind: Started, Test: started})
	}
	return b.current
}

func (b *batchJob) finish(whole result.Attempt, output *ctest.Capture) {
	if b.entry != "" && b.batch.FailedByItself(&whole) {
		failure := whole
		failure.Explain(output.Finding(), result.Assertion{})
		failure.Message = "a process failed though none of its cases did: " + failure.Message
		b.job.report(Report{Kind: Unattributed, Attempt: &failure})
	} else if b.entry != "" && whole.Status == result.Failed && b.current < 0 {
		// No fault of the entry if it only lacks the flags of a batch, as GoogleTest does when built with Abseil.
		b.job.report(Report{Kind: Remarked, Text: "a process of " + b.entry + " failed before its first case, so its cases run alone: " + whole.Message})
	}
	var unconfirmed []int
	shared := b.job.footprint()
	for i, verdict := range b.batch.Finish(whole) {
		switch {
		case verdict.Next == cases.Done:
			b.job.report(Report{Kind: Finished, Test: i, Attempt: verdict.Attempt, Footprint: shared})
		case verdict.Next == cases.Alone, verdict.Attempt != nil: // one that was cut off did run, and the record says so
			b.job.report(Report{Kind: Alone, Test: i, Attempt: verdict.Attempt, Footprint: shared})
		case verdict.Unconfirmed:
			unconfirmed = append(unconfirmed, i)
		}
	}
	b.job.report(Report{Kind: Returned, Tests: unconfirmed})
}

// isolateCases gives each process of a split entry a temporary folder of its own.
func (j *job) isolateCases() error {
	for i := range j.Job.Tests {
		if test := &j.Job.Tests[i]; test.Case != nil || j.batch != nil && j.batch.entry != "" {
			dir := filepath.Join(j.testPath(i), "tmp")
			if err := os.MkdirAll(dir, 0o700); err != nil {
				return err
			}
			cases.GiveTemp(test, dir)
		}
	}
	return nil
}
