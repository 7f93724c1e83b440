package junit

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"ctestrun/internal/result"
	"ctestrun/internal/result/fault"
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

// shardRanAgain reports whether later inputs were retries of all the shards of an input.
func (r *retries) shardRanAgain(in *input) bool {
	for _, shard := range in.Run.Shards {
		same := func(s result.Shard) bool {
			return s == shard || shard == result.Shard{Index: s.Index, Count: s.Count} // one that ended before it was cut
		}
		if !slices.ContainsFunc(r.inputs[in.index+1:], func(later *input) bool {
			return later.shard() > 0 && slices.ContainsFunc(later.Run.Shards, same) && r.objection(pair{in, later}) == ""
		}) {
			return false
		}
	}
	return len(in.Run.Shards) > 0
}

// shardsApart reports whether two inputs may have run a test on different shards, as
// happens to a fixture. A merge of shards no longer says where one ran.
func shardsApart(a, b *input, test *result.Test) bool {
	if a.shard() > 0 && b.shard() > 0 {
		return a.shard() != b.shard()
	}
	return test.Fixture && a != b && len(a.Run.Shards) > 0 && len(b.Run.Shards) > 0 && a.shard()+b.shard() > 0
}

// planRanTwice reports whether the shards are those of two builds: each is there twice, and
// one ran again in another tree, or on another machine although it had passed.
func planRanTwice(inputs []*input) bool {
	byShard := map[result.Shard][]*input{}
	for _, in := range inputs {
		for _, shard := range in.Run.Shards {
			if shard.Plan != "" {
				byShard[shard] = append(byShard[shard], in)
			}
		}
	}
	elsewhere := false
	for _, reports := range byShard {
		if len(reports) < 2 {
			return false
		}
		for i, later := range reports[1:] {
			earlier := reports[i]
			elsewhere = elsewhere || buildDifference(earlier, later, true) != "" || len(earlier.failed) == 0 && otherHost(earlier, later)
		}
	}
	return elsewhere
}

func otherHost(a, b *input) bool { return a.Run.Host != b.Run.Host }
