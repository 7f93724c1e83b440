package junit

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"ctestrun/internal/result"
	"ctestrun/internal/testkit"
)

const (
	pass = result.Passed
	fail = result.Failed
)

func merge(runs ...*result.Run) (*result.Run, error) {
	var reports []Report
	for i, run := range runs {
		reports = append(reports, Report{strconv.Itoa(i) + ".xml", run})
	}
	merged, _, err := Merge(reports, MergeOptions{})
	return merged, err
}

// mustMerge takes each run through a report, as the command does.
func mustMerge(t tester, runs ...*result.Run) *result.Run {
	t.Helper()
	var reports []*result.Run
	for _, run := range runs {
		reports = append(reports, parsed(t, written(t, run, Options{})))
	}
	merged, err := merge(reports...)
	if err != nil {
		t.Fatalf("Merge: %v", err)
	}
	return merged
}

func shardOf(index, count int, tests ...result.Test) *result.Run {
	return &result.Run{Tests: tests, Shards: []result.Shard{{Index: index, Count: count, Plan: "plan"}}}
}

func fixtureOf(statuses ...result.Status) result.Test {
	test := testOf("fixture", statuses...)
	test.Fixture = true
	return test
}

func stopped(run *result.Run) *result.Run {
	run.Stop.Deadline = true
	return run
}

func troubled(run *result.Run) *result.Run {
	run.Problems = []string{"ctest died"}
	return run
}

func rerun(run *result.Run) *result.Run {
	run.Origin.RerunFailed = true
	return run
}

// stamp gives runs and their attempts the distinct starts that real ones have.
func stamp(runs ...*result.Run) {
	clock := int64(1e15)
	for _, run := range runs {
		clock++
		run.Start = instant(clock)
		for _, test := range run.Tests {
			for i := range test.Attempts {
				clock++
				test.Attempts[i].Start = instant(clock)
			}
		}
	}
}

func TestMerge(t *testing.T) {
	type runs = []*result.Run
	for _, c := range []struct {
		name string
		runs runs
		want string
		exit int
	}{
		{"a pass clears a failure", runs{runOf(testOf("a", fail)), runOf(testOf("a", pass))}, "a=failed,passed", 0},
		{"a skip does not", runs{runOf(testOf("a", fail)), runOf(testOf("a", result.Skipped))}, "a=failed,skipped", 1},
		{"a later failure counts", runs{runOf(testOf("a", pass)), runOf(testOf("a", fail))}, "a=passed,failed", 1},
		{"namesakes pair in order", runs{runOf(testOf("a", fail), testOf("a", pass)), rerun(runOf(testOf("a", pass), testOf("a", fail)))}, "a=failed,passed a=passed,failed", 1},
		{"a rerun finds the failed namesake", runs{runOf(testOf("a", pass), testOf("a", fail)), runOf(testOf("a", pass))}, "a=passed a=failed,passed", 0},
		{"an unclear rerun clears nothing", runs{runOf(testOf("a", fail), testOf("a", pass), testOf("a", pass)), runOf(testOf("a", pass), testOf("a", pass))}, "a=failed a=passed,passed a=passed,passed", 1},
		{"nothing at all", runs{runOf(), runOf()}, "", 4},
		{"a killed run", runs{{Unfinished: true}, runOf(testOf("a", pass))}, "a=passed", 3},
		{"a problem stays", runs{troubled(runOf(testOf("a", fail))), runOf(testOf("a", pass))}, "a=failed,passed", 3},
		{"a stopped run is taken up", runs{stopped(runOf(testOf("a", result.CutOff), testOf("b"))), runOf(testOf("a", pass), testOf("b", pass))}, "a=cut-off,passed b=passed", 0},
		{"but not in part", runs{stopped(runOf(testOf("a", result.CutOff), testOf("b"))), runOf(testOf("a", pass))}, "a=cut-off,passed b=", 124},
		{"nor by an earlier run", runs{runOf(testOf("a", pass)), stopped(runOf(testOf("a")))}, "a=passed,error", 124},

		{"an empty shard", runs{shardOf(2, 2), shardOf(1, 2, testOf("a", pass))}, "a=passed", 0},
		{"a shard's deadline", runs{stopped(shardOf(1, 2, testOf("a", pass))), shardOf(2, 2)}, "a=passed", 124},
		{"a shard run again", runs{stopped(troubled(shardOf(1, 2, testOf("a", fail)))), shardOf(2, 2), shardOf(1, 2, testOf("a", pass))}, "a=failed,passed", 0},
		{"a killed shard run again", runs{{Unfinished: true, Shards: []result.Shard{{Index: 1, Count: 2}}}, shardOf(2, 2), shardOf(1, 2, testOf("a", pass))}, "a=passed", 0},
		{"another shard run again", runs{troubled(shardOf(1, 2)), shardOf(2, 2, testOf("a", fail)), shardOf(2, 2, testOf("a", pass))}, "a=failed,passed", 3},
		{"a fixture fails on one shard", runs{shardOf(1, 2, fixtureOf(fail)), shardOf(2, 2, fixtureOf(pass))}, "fixture=passed,failed", 1},
		{"or never starts there", runs{stopped(shardOf(1, 2, fixtureOf())), shardOf(2, 2, fixtureOf(pass))}, "fixture=passed,error", 124},
		{"and passes when that shard runs again", runs{shardOf(1, 2, fixtureOf(fail)), shardOf(2, 2, fixtureOf(pass)), shardOf(1, 2, fixtureOf(pass))}, "fixture=failed,passed,passed", 0},
		{"or in a run that is no shard", runs{shardOf(1, 2, fixtureOf(fail)), shardOf(2, 2, fixtureOf(pass)), runOf(fixtureOf(pass))}, "fixture=failed,passed,passed", 0},
	} {
		stamp(c.runs...)
		merged := mustMerge(t, c.runs...)
		if got, exit := outline(merged), merged.Verdict().Exit; got != c.want || exit != c.exit {
			t.Errorf("%s: got %q and exit %d, want %q and exit %d", c.name, got, exit, c.want, c.exit)
		}
	}
}

func TestMergeOfAnEarlierMerge(t *testing.T) {
	one, two := shardOf(1, 2, fixtureOf(fail), testOf("a", fail)), shardOf(2, 2, fixtureOf(pass))
	oneAgain, twoAgain := shardOf(1, 2, fixtureOf(pass), testOf("a", pass)), shardOf(2, 2, fixtureOf(pass))
	stamp(one, two, oneAgain, twoAgain)
	earlier := mustMerge(t, one, two)
	if got := mustMerge(t, earlier, twoAgain).Counts(); got.Failed != 2 {
		t.Errorf("another shard cleared a failure: %+v", got)
	}
	if got := outline(mustMerge(t, earlier, one, two, oneAgain)); got != "fixture=passed,failed,passed a=failed,passed" {
		t.Errorf("got %s", got)
	}
}

func TestIncompletePlansAreRefused(t *testing.T) {
	otherPlan, otherSuite := shardOf(2, 2), shardOf(2, 2)
	otherPlan.Shards[0].Plan, otherSuite.Shards[0].Suite = "other", "unit"
	for want, runs := range map[string][]*result.Run{
		"shard 2/4, 4/4\n":                         {shardOf(3, 4), shardOf(1, 4), shardOf(1, 4, testOf("a", pass))},
		"9/2000000000 and 1999999991 more":         {shardOf(1, 2e9)},
		`shard 1/2 of suite "unit"`:                {shardOf(1, 1), otherSuite},
		"1/2 and 2/2 were cut from different plan": {shardOf(1, 2), otherPlan},
		"1/1 and 2/2 were cut from different plan": {shardOf(1, 1), shardOf(2, 2)},
	} {
		if _, err := merge(runs...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestOverlappingTimeCountsOnce(t *testing.T) {
	at := func(start, length int) *result.Run {
		return &result.Run{Start: instant(1e15).Add(time.Duration(start) * time.Minute), Duration: time.Duration(length) * time.Minute}
	}
	merged := mustMerge(t, at(600, 1), at(0, 10), at(5, 10), at(6, 1), &result.Run{Duration: time.Minute})
	if merged.Duration != 17*time.Minute || !merged.Start.Equal(instant(1e15)) {
		t.Errorf("got %v from %v", merged.Duration, merged.Start)
	}
}

// Jobs are shards of one plan, some run again, or else runs that are not sharded.
func TestMergeKeepsEveryAttemptAndNoFalseGreen(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		shards := rapid.IntRange(0, 3).Draw(t, "shards")
		var indexes []int
		for i := range shards {
			indexes = append(indexes, i+1)
		}
		indexes = append(indexes, rapid.SliceOfN(rapid.IntRange(min(shards, 1), shards), 1, 3).Draw(t, "more")...)

		type place struct {
			shard int
			name  string
		}
		attempts, byPlace := map[string]int{}, map[place][]result.Status{}
		var runs []*result.Run
		for _, index := range rapid.Permutation(indexes).Draw(t, "order") {
			run := runOf()
			if index > 0 {
				run = shardOf(index, shards)
			}
			for _, name := range rapid.SliceOfNDistinct(rapid.SampledFrom([]string{"fixture", "a" + strconv.Itoa(index), "b" + strconv.Itoa(index)}), 1, 3, asIs).Draw(t, "names") {
				all := rapid.SliceOfN(statuses(), 1, 3).Draw(t, "statuses")
				run.Tests = append(run.Tests, testOf(name, all...))
				attempts[name] += len(all)
				byPlace[place{index, name}] = append(byPlace[place{index, name}], all...)
			}
			runs = append(runs, run)
		}
		stamp(runs...)
		merged := mustMerge(t, runs...)

		got := map[string]int{}
		for _, test := range merged.Tests {
			got[test.Name] = len(test.Attempts)
		}
		if len(merged.Tests) != len(attempts) || !cmp.Equal(got, attempts) {
			t.Fatalf("got %s, want the attempts %v", outline(merged), attempts)
		}
		green := true
		for _, all := range byPlace {
			test := testOf("", all...)
			green = green && test.Outcome().Status.OK()
		}
		if v := merged.Verdict(); (v.Exit == result.ExitOK) != green {
			t.Fatalf("got %+v for %v", v, byPlace)
		}
		if diff := cmp.Diff(merged, mustMerge(t, slices.Concat(runs, runs)...)); diff != "" {
			t.Fatalf("naming each file twice changed the result:\n%s", diff)
		}
	})
}

func TestPassesMergeIntoTheRun(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		run := anyRuns().Draw(t, "run")
		for i := range run.Tests {
			run.Tests[i].Name += strconv.Itoa(i)
			run.Tests[i].Fixture = false
			for j := range run.Tests[i].Attempts {
				run.Tests[i].Attempts[j].Retry = j
			}
		}
		merged := mustMerge(t, Pass(run, false), Pass(run, true))
		if diff := cmp.Diff(run.Tests, merged.Tests, cmpopts.EquateEmpty()); diff != "" {
			t.Fatalf("%s", diff)
		}
		if got, want := merged.Verdict(), run.Verdict(); got != want {
			t.Fatalf("got %+v, want %+v", got, want)
		}
	})
}

func BenchmarkMerge(b *testing.B) {
	for b.Loop() {
		b.StopTimer()
		runs := []*result.Run{largeRun(100_000), largeRun(90_000)}
		stamp(runs...)
		b.StartTimer()
		if _, err := merge(runs...); err != nil {
			b.Fatal(err)
		}
	}
}

func TestTentativeFailureAloneStandsAgainstAnotherBuild(t *testing.T) {
	of := func(tree string, a result.Attempt) *result.Run {
		return &result.Run{Origin: result.Origin{Builds: []result.Build{{Tree: tree}}}, Tests: []result.Test{{Name: "a", Attempts: []result.Attempt{a}}}}
	}
	merged := mustMerge(t, of("/debug", result.Attempt{Status: fail, Moot: "it was traced"}), of("/release", result.Attempt{Status: pass}))
	if got := merged.Tests[0].Outcome().Status; got != fail {
		t.Errorf("the test is %s", got)
	}
}
