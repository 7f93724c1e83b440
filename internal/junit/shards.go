package junit

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"ctestrun/internal/fault"
	"ctestrun/internal/result"
)

// completePlan returns the shards that the runs cover, if they are the whole of one plan for each suite.
// A shard that has no Plan ended before it was cut, and covers nothing.
func completePlan(runs []*result.Run) ([]result.Shard, error) {
	present := map[result.Shard]bool{}
	for _, run := range runs {
		for _, shard := range run.Shards {
			if shard.Plan != "" {
				present[shard] = true
			}
		}
	}
	shards := slices.SortedFunc(maps.Keys(present), func(a, b result.Shard) int {
		return cmp.Or(cmp.Compare(a.Suite, b.Suite), cmp.Compare(a.Index, b.Index), cmp.Compare(a.Count, b.Count), cmp.Compare(a.Plan, b.Plan))
	})
	for rest := shards; len(rest) > 0; {
		first, count := rest[0], 0
		for ; count < len(rest) && rest[count].Suite == first.Suite; count++ {
			if other := rest[count]; other.Count != first.Count || other.Plan != first.Plan {
				return nil, fault.Broken(
					fmt.Errorf("shards %d/%d and %d/%d%s were cut from different plans", first.Index, first.Count, other.Index, other.Count, ofSuite(first)),
					"run every shard with the same tests, filters, number of shards and --history file")
			}
		}
		if count < first.Count {
			return nil, missingShards(first, first.Count-count, present)
		}
		rest = rest[count:]
	}
	return shards, nil
}

func missingShards(shard result.Shard, missing int, present map[result.Shard]bool) error {
	const named = 8
	var names []string
	for shard.Index = 1; len(names) < min(missing, named); shard.Index++ {
		if !present[shard] {
			names = append(names, fmt.Sprintf("%d/%d", shard.Index, shard.Count))
		}
	}
	list := strings.Join(names, ", ")
	if missing > named {
		list += " and " + strconv.Itoa(missing-named) + " more"
	}
	return fault.Broken(fmt.Errorf("missing the report of shard %s%s", list, ofSuite(shard)),
		"give merge the report of every shard, and run again any that ended before it had listed its tests")
}

func ofSuite(shard result.Shard) string {
	if shard.Suite == "" {
		return ""
	}
	return fmt.Sprintf(" of suite %q", shard.Suite)
}

// shardsRunAgain reports, for each run, whether later jobs ran all of its shards again.
func shardsRunAgain(runs []*result.Run) []bool {
	again := make([]bool, len(runs))
	later := map[result.Shard]bool{}
	for i, run := range slices.Backward(runs) {
		again[i] = len(run.Shards) > 0 && !slices.ContainsFunc(run.Shards, func(s result.Shard) bool { return !later[s] })
		if isOneShard(run.Shards) {
			for _, shard := range run.Shards {
				later[shard] = true
				later[result.Shard{Index: shard.Index, Count: shard.Count}] = true // one that ended before it was cut
			}
		}
	}
	return again
}

// lane is the shard on which an attempt ran. A pass clears the failures of its own lane only.
type lane int32

const (
	// anyShard is the lane of a run that was not sharded, whose pass clears every lane.
	anyShard lane = 0
	// someShard is the lane of a fixture in an earlier merge, which no longer says where it ran.
	someShard lane = -1
)

// excludes reports whether the lanes are known to be two different shards.
func (l lane) excludes(other lane) bool { return l > 0 && other > 0 && l != other }

// suiteLanes holds the lane of each sharded suite of one run.
type suiteLanes map[string]lane

func lanesOf(run *result.Run) suiteLanes {
	lanes := suiteLanes{}
	for _, shard := range run.Shards {
		if _, several := lanes[shard.Suite]; several {
			lanes[shard.Suite] = someShard
		} else {
			lanes[shard.Suite] = lane(shard.Index)
		}
	}
	return lanes
}

func (s suiteLanes) of(test *result.Test) lane {
	if l := s[test.Suite]; l != someShard || test.Fixture {
		return l
	}
	return anyShard
}

// keepShardFailure sees to it that a test which ran on several shards, as a
// fixture does, passes only if it passed on each: the attempts of a shard where
// it did not are moved to the end, where they decide.
func keepShardFailure(test *result.Test, lanes []lane) {
	if len(lanes) < 2 || !test.Outcome().Status.OK() {
		return
	}
	for _, l := range slices.Compact(slices.Sorted(slices.Values(lanes))) {
		var here result.Test
		var elsewhere []result.Attempt
		for i, a := range test.Attempts {
			if lanes[i] == l || lanes[i] == anyShard {
				here.Attempts = append(here.Attempts, a)
			} else {
				elsewhere = append(elsewhere, a)
			}
		}
		deciding := &here.Attempts[here.Deciding()]
		if l == anyShard || deciding.Status.OK() {
			continue
		}
		if deciding.Status == result.NotStarted {
			deciding.Status = result.Error // which, unlike NotStarted, overrules a pass
		}
		test.Attempts = slices.Concat(elsewhere, here.Attempts)
		return
	}
}
