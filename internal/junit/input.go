package junit

import (
	"slices"

	"ctestrun/internal/result"
)

// Report is a run and the file that it was read from.
type Report struct {
	Path string
	Run  *result.Run
}

// input is a report on its way through a merge. Its lists hold places in the ledger.
type input struct {
	Report
	index int
	// ran is sorted, and leaves out the tests whose attempts an earlier input had already.
	ran                        []int
	passed, failed, unfinished []int
	// hasFirstPass is false if all that it adds are ctestrun's serial retries.
	hasFirstPass bool
}

// record notes how a test fared in this input. Fresh are the attempts that no earlier input had.
func (in *input) record(place int, test *result.Test, fresh []result.Attempt) {
	if len(fresh) > 0 || len(test.Attempts) == 0 {
		in.ran = append(in.ran, place)
		in.hasFirstPass = in.hasFirstPass || len(fresh) == 0 || fresh[0].Retry == 0
	}
	status := test.Outcome().Status
	if status == result.Passed && !test.Fixture {
		in.passed = append(in.passed, place)
	}
	if !status.OK() {
		in.failed = append(in.failed, place)
	}
	if status == result.CutOff || status == result.NotStarted {
		in.unfinished = append(in.unfinished, place)
	}
}

func (in *input) hasRun(place int) bool {
	_, found := slices.BinarySearch(in.ran, place)
	return found
}

// takesUp reports whether this input ran a test that did not pass in the other.
func (in *input) takesUp(other *input) bool { return slices.ContainsFunc(other.failed, in.hasRun) }

// shard is the number of the one shard that the input holds, or else 0.
func (in *input) shard() int {
	if isOneShard(in.Run.Shards) {
		return in.Run.Shards[0].Index
	}
	return 0
}

func (in *input) hasSeveralShards() bool { return len(in.Run.Shards) > 0 && in.shard() == 0 }
