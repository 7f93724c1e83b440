package plan

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"ctestrun/internal/ctest"
)

// groupsOf is the smallest sets of tests that a shard can be made of, ordered by their first test.
func groupsOf(tests []ctest.Test) (groups [][]int) {
	graph := newNeedGraph(tests, everyIndex(tests))
	for _, u := range graph.units() {
		groups = append(groups, graph.testsOf(slices.Concat(u.own, u.kit.nodes)))
	}
	slices.SortFunc(groups, slices.Compare)
	return groups
}

func TestGroups(t *testing.T) {
	for want, tests := range map[string][]ctest.Test{
		"a c | b":                     sketchTests("a", "b depends=gone", "c depends=a"),
		"same same | b":               sketchTests("same", "b", "same"),
		"up a down | up b down | off": sketchTests("up setup=F", "a requires=F", "b requires=F", "down cleanup=F", "off requires=F disabled"),
		// DEPENDS on a setup does not tie its users together, and brings the cleanup.
		"db users a drop | db users b drop": sketchTests("db setup=F", "users setup=F depends=db", "a requires=F depends=db", "b depends=users", "drop cleanup=F"),
		// A plain test runs once, so all that wait for it through a fixture go with it.
		"build up a b | c":   sketchTests("build", "up setup=F depends=build", "a requires=F", "b requires=F", "c"),
		"up down | a":        sketchTests("up setup=F", "a", "down cleanup=F"),
		"base up a | base b": sketchTests("base setup=B", "up setup=F requires=B", "a requires=F", "b requires=B"),
	} {
		var groups []string
		for _, group := range groupsOf(tests) {
			groups = append(groups, joinNames(tests, group))
		}
		if got := strings.Join(groups, " | "); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestParseShard(t *testing.T) {
	if spec, err := ParseShard("2/4"); err != nil || spec != (ShardSpec{Index: 2, Count: 4}) {
		t.Errorf("got %v, %v", spec, err)
	}
	for _, text := range []string{"", "2", "0/4", "5/4", "1/0", "a/b", "1/2/3", "1/99999999"} {
		if _, err := ParseShard(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

// allShards cuts every shard of a tree, and checks that they agree on the plan.
func allShards(t *testing.T, tests []ctest.Test, count int, weights map[string]time.Duration) (shards [][]int, digest string) {
	t.Helper()
	for index := 1; index <= count; index++ {
		mine, own := Shard(tests, Selection{Tests: everyIndex(tests)}, ShardSpec{Index: index, Count: count},
			func(test *ctest.Test) time.Duration { return weights[test.Name] })
		if index > 1 && own != digest {
			t.Fatalf("shard %d has the plan %s, and the others %s", index, own, digest)
		}
		shards, digest = append(shards, mine), own
	}
	return shards, digest
}

// checkParts fails unless the parts cover each plain test once and each can run by itself.
func checkParts(t *testing.T, tests []ctest.Test, parts [][]int) {
	t.Helper()
	runs := make([]int, len(tests))
	for _, part := range parts {
		if !slices.IsSorted(part) || !slices.Equal(WithFixtures(tests, everyIndex(tests), part), slices.Compact(slices.Clone(part))) {
			t.Fatalf("%v is out of order or lacks a fixture", part)
		}
		for _, i := range part {
			runs[i]++
			for other := range tests {
				tied := tests[other].Name == tests[i].Name || slices.Contains(tests[i].Depends, tests[other].Name)
				if tied && !slices.Contains(part, other) {
					t.Fatalf("%s is apart from %s", tests[i].Name, tests[other].Name)
				}
			}
		}
	}
	for i, count := range runs {
		if count == 0 || count > 1 && !tests[i].IsFixture() {
			t.Fatalf("%s runs %d times", tests[i].Name, count)
		}
	}
}

func TestShardsCoverRandomTreesWhateverTheirOrder(t *testing.T) {
	for seed := range uint64(300) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 2))
			_, tests := randomTree(random, 1+random.IntN(30))
			weights := map[string]time.Duration{}
			for i := range tests {
				weights[tests[i].Name] = time.Duration(random.IntN(4)) * time.Second
			}
			count := 1 + random.IntN(5)
			shards, digest := allShards(t, tests, count, weights)
			checkParts(t, tests, shards)
			checkParts(t, tests, groupsOf(tests))

			shuffled := slices.Clone(tests)
			random.Shuffle(len(shuffled), func(i, j int) { shuffled[i], shuffled[j] = shuffled[j], shuffled[i] })
			again, digestAgain := allShards(t, shuffled, count, weights)
			for k, shard := range again {
				for at, i := range shard {
					shard[at] = shuffled[i].Number - 1
				}
				slices.Sort(shard)
				if !slices.Equal(shard, shards[k]) || digestAgain != digest {
					t.Fatalf("shard %d is %v of %s, and after shuffling %v of %s", k+1, shards[k], digest, shard, digestAgain)
				}
			}
		})
	}
}

func TestDifferentPlansHaveDifferentDigests(t *testing.T) {
	seen := map[string]string{}
	for name, c := range map[string]struct {
		tests   []ctest.Test
		count   int
		weights map[string]time.Duration
	}{
		"base":            {sketchTests("a", "b", "c"), 4, nil},
		"one more shard":  {sketchTests("a", "b", "c"), 5, nil},
		"another name":    {sketchTests("a", "b", "d"), 4, nil},
		"a repeated name": {sketchTests("a", "b", "c", "c"), 4, nil},
		"a tie":           {sketchTests("a", "b depends=a", "c"), 4, nil},
		"a weight":        {sketchTests("a", "b", "c"), 4, map[string]time.Duration{"a": time.Minute}},
	} {
		_, digest := allShards(t, c.tests, c.count, c.weights)
		if other, ok := seen[digest]; ok {
			t.Errorf("%q and %q share a digest", name, other)
		}
		seen[digest] = name
	}
}

func slowestShard(t *testing.T, tests []ctest.Test, count int, known, actual map[string]time.Duration) (slowest time.Duration) {
	shards, _ := allShards(t, tests, count, known)
	for _, shard := range shards {
		var total time.Duration
		for _, i := range shard {
			total += actual[tests[i].Name]
		}
		slowest = max(slowest, total)
	}
	return slowest
}

// Real suites are a great many short tests and a few that take most of the time.
func TestShardsOfALongTailedSuiteAreBalanced(t *testing.T) {
	for seed := range uint64(10) {
		random := rand.New(rand.NewPCG(seed, 3))
		tests, weights := make([]ctest.Test, 1000), map[string]time.Duration{}
		var total, longest time.Duration
		for i := range tests {
			seconds := 0.008 * math.Exp(random.NormFloat64())
			if i%100 == 0 {
				seconds = 0.5 + 3*random.ExpFloat64()
			}
			w := time.Duration(seconds * float64(time.Second))
			tests[i].Name = fmt.Sprint("t", i)
			weights[tests[i].Name], total, longest = w, total+w, max(longest, w)
		}
		for _, count := range []int{4, 8} {
			bound := max(longest, total/time.Duration(count))
			if slowest := slowestShard(t, tests, count, weights, weights); slowest > bound*105/100 {
				t.Errorf("seed %d, %d shards: the slowest takes %v against a bound of %v", seed, count, slowest, bound)
			}
		}
	}
}

func TestUnknownTestsCountAsTheMean(t *testing.T) {
	known := map[string]time.Duration{"long": 5 * time.Hour, "short": time.Hour}
	tests := sketchTests("long", "short", "new1", "new2")
	shards, _ := allShards(t, tests, 2, known)
	if got := joinNames(tests, shards[0]); got != "long short" {
		t.Errorf("the first shard is %q", got)
	}
}

func TestSlowFixturesAreNotSetUpOnEveryShard(t *testing.T) {
	var lines []string
	weights := map[string]time.Duration{}
	for fixture := range 4 {
		lines = append(lines, fmt.Sprintf("up%d setup=F%[1]d", fixture))
		weights[fmt.Sprint("up", fixture)] = time.Minute
		for i := range 30 {
			lines = append(lines, fmt.Sprintf("t%d_%d requires=F%[1]d", fixture, i))
			weights[fmt.Sprintf("t%d_%d", fixture, i)] = time.Second
		}
	}
	if slowest := slowestShard(t, sketchTests(lines...), 4, weights, weights); slowest != 90*time.Second {
		t.Errorf("the slowest shard takes %v", slowest)
	}
}

func TestASlowFixtureThatAllNeedStillSpreads(t *testing.T) {
	lines, weights := []string{"up setup=F"}, map[string]time.Duration{"up": time.Minute}
	for i := range 120 {
		lines = append(lines, fmt.Sprintf("t%d requires=F", i))
		weights[fmt.Sprint("t", i)] = time.Second
	}
	if slowest := slowestShard(t, sketchTests(lines...), 4, weights, weights); slowest > 94*time.Second {
		t.Errorf("the slowest shard takes %v where 90s are possible", slowest)
	}
}

func BenchmarkShard(b *testing.B) {
	tests := largeTree(100_000)
	sel := Selection{Tests: everyIndex(tests)}
	for b.Loop() {
		Shard(tests, sel, ShardSpec{Index: 7, Count: 256}, func(test *ctest.Test) time.Duration {
			return time.Duration(len(test.Name)) * time.Millisecond
		})
	}
}
