package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"time"
)

// targets are the runs for which ctestrun has a goal.
func (b *bench) targets() (all []scenario) {
	for _, count := range []int{1, 20, 100, 500} {
		all = append(all, b.versus(fmt.Sprint("small-", count), fmt.Sprintf("Trivial tests: %d", count), buildTree(count, trivial), 2, level))
	}
	many, some, wide := b.size(10_000), b.size(500), b.size(1100)
	all = append(all,
		b.versus("trivial", fmt.Sprintf("%d trivial tests", many), buildTree(many, trivial), 2, faster(2.5)),
		b.versus("fixture", fmt.Sprintf("%d trivial tests with one shared fixture and some locks", many), buildTree(many, sharedFixture), 2, faster(2.2)),
		b.googleTest())
	all = append(all, b.splits()...)
	for _, count := range []int{12_500, 20_000, 25_000, 50_000} {
		all = append(all, b.oneFailure(fmt.Sprint("retry-", count), b.size(count)))
	}
	all = append(all, b.replay("replay", "generated", typicalDurations(b.size(2000))))
	for _, slots := range []int{2, 8} {
		work := fmt.Sprintf("%d tests of 0.1 s with locks, fixtures and DEPENDS at -j %d", some, slots)
		all = append(all, b.versus(fmt.Sprint("mixed-", slots), work, buildTree(some, mixed), slots, level))
	}
	sleeps := buildTree(wide, func(int) (string, string) { return sleep(0.3), "" })
	return append(all, b.versus("wide", fmt.Sprintf("%d sleeps of 0.3 s at -j 256", wide), sleeps, 256, level))
}

func (b *bench) size(count int) int { return max(1, count/b.shrink) }

func target(goal string, met bool) string {
	if met {
		return "meets " + goal
	}
	return "MISSES " + goal
}

func faster(ratio float64) func(theirs, ours time.Duration) string {
	return func(theirs, ours time.Duration) string {
		return target(fmt.Sprintf("%gx", ratio), theirs.Seconds() >= ratio*ours.Seconds())
	}
}

func level(theirs, ours time.Duration) string {
	return target("5% + 30 ms", ours <= theirs+theirs/20+30*time.Millisecond)
}

func (b *bench) theirs(slots int, args ...string) contender {
	report := filepath.Join(b.dir, "theirs.xml")
	return contender{name: "ctest", report: report, argv: append([]string{b.ctest, "-j", fmt.Sprint(slots), "--output-junit", report}, args...)}
}

func (b *bench) ours(slots int, args ...string) contender {
	report := filepath.Join(b.dir, "ours.xml")
	return contender{report: report, argv: append([]string{b.ctestrun, "--ctest", b.ctest, "-j", fmt.Sprint(slots), "--output-junit", report}, args...)}
}

// versus gives plain ctest and ctestrun the same tree and the same arguments.
func (b *bench) versus(name, work string, input func(dir string) error, slots int, note func(theirs, ours time.Duration) string, args ...string) scenario {
	return scenario{input: input, peer: b.theirs(slots, args...), rows: []row{{name: name, work: work, ours: b.ours(slots, args...), note: note}}}
}

// withFailures lets the tests fail, so that the verdicts alone are compared.
func withFailures(s scenario) scenario {
	s.peer.mayFail, s.rows[0].ours.mayFail = true, true
	return s
}

// withRetry has ctest run again for what ctestrun's serial retry does.
func (b *bench) withRetry(s scenario) scenario {
	s.peer.name, s.peer.retry = "ctest, twice", []string{b.ctest, "--rerun-failed", "-j", "1", "--output-junit", filepath.Join(b.dir, "again.xml")}
	return withFailures(s)
}

func (b *bench) googleTest() scenario {
	programs := b.size(40)
	s := b.versus("gtest", fmt.Sprintf("%d GoogleTest cases, a process each", programs*casesPerProgram), googleTestTree(programs), 2, faster(1.9))
	s.rows = append(s.rows, row{name: "gtest-batch", work: fmt.Sprintf("%d GoogleTest cases with --batch", programs*casesPerProgram), ours: b.ours(2, "--batch"), note: faster(20)})
	return s
}

// splits are runs of one entry that holds many cases.
func (b *bench) splits() []scenario {
	split := func(name, work string, input func(string) error, slots int, note func(theirs, ours time.Duration) string) scenario {
		return scenario{input: input, peer: b.theirs(slots), rows: []row{{name: name, work: work + " with --split", ours: b.ours(slots, "--split"), note: note}}}
	}
	few, many := b.size(64), b.size(10_000)
	work := fmt.Sprintf("One entry of %d trivial cases", many)
	all := []scenario{
		split("split-sleeps", fmt.Sprintf("One entry of %d cases that sleep 0.25 s at -j 16", few), wholeTree(few, 250*time.Millisecond), 16, faster(10)),
		split("split-trivial", work, wholeTree(many, 0), 2, func(theirs, ours time.Duration) string {
			return target("+ 0.5 s", ours <= theirs+500*time.Millisecond)
		}),
	}
	if b.gtestParallel != "" {
		s := split("split-gtest-parallel", work, wholeTree(many, 0), 2, faster(10))
		s.peer = b.parallelPeer(wholeProgram)
		all = append(all, s)
	}
	return all
}

// parallelPeer is gtest-parallel, which keeps its durations in the home folder.
func (b *bench) parallelPeer(programs ...string) contender {
	return contender{name: "gtest-parallel", argv: append([]string{"env", "HOME=" + b.dir, "XDG_CACHE_HOME=" + b.dir, b.gtestParallel, "-w", "2"}, programs...)}
}

func (b *bench) oneFailure(name string, count int) scenario {
	note := func(theirs, ours time.Duration) string {
		return fmt.Sprintf("%.1f µs a test in the tree; %s", ours.Seconds()*1e6/float64(count), faster(1)(theirs, ours))
	}
	work := fmt.Sprintf("One failing test of %d, picked with -R, and its retry", count)
	return b.withRetry(b.versus(name, work, buildTree(count, failing(count)), 2, note, "-R", fmt.Sprintf("^test_%d$", count-1)))
}

// replay runs sleeps on 16 slots. Both runners know the durations from an earlier run.
func (b *bench) replay(name, origin string, seconds []float64) scenario {
	total := 0.0
	for _, s := range seconds {
		total += s
	}
	bound := max(slices.Max(seconds), total/16)
	note := func(_, ours time.Duration) string {
		return fmt.Sprintf("%.3fx the bound of %.2f s; %s", ours.Seconds()/bound, bound, target("1.1x", ours.Seconds() <= 1.1*bound))
	}
	tree := buildTree(len(seconds), func(i int) (string, string) { return sleep(seconds[i]), "" })
	s := b.versus(name, fmt.Sprintf("%d %s durations as sleeps at -j 16, with history", len(seconds), origin), tree, 16, note)
	s.warm = true
	return s
}

func (b *bench) otherSuites() []scenario {
	count := b.size(2000)
	work, tree := fmt.Sprintf("%d tests of which half fail", count), buildTree(count, failing(2))
	once := b.versus("failures", work+", no retry", tree, 2, nil)
	once.rows[0].ours = b.ours(2, "--retries", "0")
	all := []scenario{withFailures(once), b.withRetry(b.versus("failures-retried", work+", and their retry", tree, 2, nil))}
	if b.gtestParallel == "" {
		return all
	}
	s := b.googleTest()
	s.peer = b.parallelPeer()
	for i := range b.size(40) {
		s.peer.argv = append(s.peer.argv, googleTestProgram(i))
	}
	s.rows = []row{{name: "gtest-parallel", work: s.rows[0].work, ours: b.ours(2)}}
	return append(all, s)
}

// project times a real build tree: fresh, and then with what each runner has learnt.
func (b *bench) project(tree string) []scenario {
	first := withFailures(b.versus("tree-first", tree+", first run", nil, 2, level))
	later := withFailures(b.versus("tree-later", tree+", later runs", nil, 2, level))
	first.tree, later.tree, later.warm = tree, tree, true
	split := withFailures(b.versus("tree-split", tree+" with --split, later runs", nil, 2, nil))
	split.tree, split.warm, split.rows[0].ours.argv = tree, true, b.ours(2, "--split").argv
	return []scenario{first, later, split}
}
