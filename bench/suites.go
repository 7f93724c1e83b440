package main

import (
	_ "embed"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// write makes a folder with one file, of which each call of line gives a part.
func (b *bench) write(file string, count int, line func(i int) string) (dir string, err error) {
	var text strings.Builder
	for i := range count {
		text.WriteString(line(i))
	}
	if dir, err = os.MkdirTemp(b.dir, "input"); err != nil {
		return "", err
	}
	return dir, os.WriteFile(filepath.Join(dir, file), []byte(text.String()), 0o600)
}

func (b *bench) trivialTree(count int) (string, error) {
	return b.write("CTestTestfile.cmake", count, func(i int) string { return fmt.Sprintf("add_test(test_%d /bin/true)\n", i) })
}

func (b *bench) theirs(tree string, args ...string) contender {
	argv := append([]string{b.ctest, "--test-dir", tree, "-j", "2", "--output-junit", filepath.Join(b.dir, "theirs.xml")}, args...)
	return contender{argv: argv, remove: []string{filepath.Join(tree, "Testing")}, mayFail: true}
}

func (b *bench) ours(tree string, args ...string) contender {
	argv := append([]string{b.ctestrun, "--ctest", b.ctest, "--test-dir", tree, "-j", "2", "--output-junit", filepath.Join(b.dir, "ours.xml")}, args...)
	return contender{argv: argv, remove: []string{filepath.Join(tree, "Testing")}, mayFail: true}
}

// versus times plain ctest and ctestrun, and checks their verdicts.
func (b *bench) versus(work string, runs int, theirs, ours contender) (row, error) {
	times, err := race(runs, theirs, ours)
	if err != nil {
		return row{}, err
	}
	count, err := b.agree()
	note := fmt.Sprintf("%d verdicts agree", count)
	if times[0] < time.Second {
		note = fmt.Sprintf("%+.1f ms; %s", (times[1]-times[0]).Seconds()*1000, note)
	}
	return row{work, "ctest", times[0], times[1], note}, err
}

func (b *bench) agree() (int, error) {
	return sameVerdicts(filepath.Join(b.dir, "theirs.xml"), filepath.Join(b.dir, "ours.xml"))
}

func (b *bench) trivial(runs int, counts ...int) (rows []row, err error) {
	for _, count := range counts {
		tree, err := b.trivialTree(count)
		if err != nil {
			return nil, err
		}
		r, err := b.versus(fmt.Sprintf("%d trivial tests", count), runs, b.theirs(tree), b.ours(tree))
		if err != nil {
			return nil, err
		}
		rows = append(rows, r)
	}
	return rows, nil
}

func (b *bench) filtered() ([]row, error) {
	tree, err := b.trivialTree(10_000)
	if err != nil {
		return nil, err
	}
	r, err := b.versus("One test of 10000, picked with -R", 5, b.theirs(tree, "-R", "^test_7$"), b.ours(tree, "-R", "^test_7$"))
	return []row{r}, err
}

// huge compares ctestrun with itself, since plain ctest would take half an hour.
func (b *bench) huge() ([]row, error) {
	var running [2]time.Duration
	var memory int
	for i, count := range []int{10_000, 100_000} {
		tree, err := b.trivialTree(count)
		if err != nil {
			return nil, err
		}
		listing, err := contender{argv: []string{b.ctestrun, "list", "--ctest", b.ctest, "--test-dir", tree}}.once()
		if err != nil {
			return nil, err
		}
		if memory, running[i], err = peakMemory(b.ours(tree)); err != nil {
			return nil, err
		}
		running[i] -= listing
	}
	return []row{{"100000 trivial tests, listing apart", "10 runs of 10000", 10 * running[0], running[1], fmt.Sprintf("%d MB at most", memory)}}, nil
}

//go:embed testdata/cases.cc
var googleTestCases string

// googleTest runs 200 cases of each of 50 programs, defined as gtest_discover_tests does.
func (b *bench) googleTest() ([]row, error) {
	const programs, cases = 50, 200
	dir, err := b.write("cases.cc", 1, func(int) string { return googleTestCases })
	if err != nil {
		return nil, err
	}
	if _, err := (contender{argv: []string{"c++", "-O1", "cases.cc", "-o", "cases", "-lgtest", "-pthread"}, dir: dir}).once(); err != nil {
		return nil, err
	}
	paths := make([]string, programs)
	for i := range paths {
		paths[i] = filepath.Join(dir, "Suite"+strconv.Itoa(i))
		if err := os.Link(filepath.Join(dir, "cases"), paths[i]); err != nil {
			return nil, err
		}
	}
	tree, err := b.write("CTestTestfile.cmake", programs*cases, func(i int) string {
		return fmt.Sprintf("add_test(%[1]s %[2]s --gtest_filter=%[1]s --gtest_also_run_disabled_tests)\n"+
			"set_tests_properties(%[1]s PROPERTIES WORKING_DIRECTORY %[3]s SKIP_REGULAR_EXPRESSION [==[\\[  SKIPPED \\]]==])\n",
			fmt.Sprintf("Suite%d.Case%d", i/cases, i%cases), paths[i/cases], dir)
	})
	if err != nil {
		return nil, err
	}
	alone, err := b.versus("10000 GoogleTest cases, a process each", 1, b.theirs(tree), b.ours(tree))
	if err != nil {
		return nil, err
	}
	batched, err := race(3, b.ours(tree, "--batch"))
	if err != nil {
		return nil, err
	}
	if _, err := b.agree(); err != nil {
		return nil, err
	}
	rows := []row{alone, {"The same with --batch", "ctest", alone.theirs, batched[0], alone.note}}
	if b.gtestParallel != "" {
		took, err := contender{argv: append([]string{"env", "HOME=" + dir, "XDG_CACHE_HOME=" + dir, b.gtestParallel, "-w", "2"}, paths...)}.once()
		return append(rows, row{alone.work, "gtest-parallel", took, alone.ours, ""}), err
	}
	return rows, nil
}

func (b *bench) failures() ([]row, error) {
	tree, err := b.write("CTestTestfile.cmake", 2000, func(i int) string {
		return fmt.Sprintf("add_test(test_%d /bin/%s)\n", i, strconv.FormatBool(i%2 == 0))
	})
	if err != nil {
		return nil, err
	}
	first, err := b.versus("2000 tests of which 1000 fail, no retry", 3, b.theirs(tree), b.ours(tree, "--retries", "0"))
	if err != nil {
		return nil, err
	}
	twice := b.theirs(tree)
	twice.argv = slices.Concat([]string{"sh", "-c", `"$@" || "$0" --test-dir "$3" --rerun-failed -j 1 --output-junit again.xml`, b.ctest}, twice.argv)
	retried, err := b.versus("The same with the serial retry", 3, twice, b.ours(tree))
	retried.peer = "ctest, twice"
	return []row{first, retried}, err
}

// project times a real build tree: fresh, and then with what each runner has learnt.
func (b *bench) project(tree string) ([]row, error) {
	tree, err := filepath.Abs(tree)
	if err != nil {
		return nil, err
	}
	theirs, ours := b.theirs(tree), b.ours(tree, "--history", filepath.Join(b.dir, filepath.Base(tree)+".json"))
	// Plain ctest goes last, since a first run deletes the cost data that it keeps in the tree.
	first, err := race(1, ours, theirs)
	if err != nil {
		return nil, err
	}
	theirs.remove, ours.remove = nil, nil
	later, err := b.versus(filepath.Base(tree)+", later runs", 3, theirs, ours)
	return []row{{filepath.Base(tree) + ", first run", "ctest", first[1], first[0], ""}, later}, err
}

// replayGenerated has the shape of real suites: most tests are short, and a few take most of the time.
func (b *bench) replayGenerated() ([]row, error) {
	random, seconds := rand.New(rand.NewPCG(1, 1)), make([]float64, 1000)
	for i := range seconds {
		seconds[i] = random.Float64() * 0.03
		if random.IntN(25) == 0 {
			seconds[i] = random.Float64() * 4
		}
	}
	return b.replay("Generated durations", seconds)
}

func (b *bench) replayFile(path string) ([]row, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var seconds []float64
	for line := range strings.Lines(string(text)) {
		_, field, _ := strings.Cut(strings.TrimSpace(line), "\t")
		if value, err := strconv.ParseFloat(field, 64); err == nil {
			seconds = append(seconds, value)
		}
	}
	if len(seconds) == 0 {
		return nil, errors.New(path + " holds no durations")
	}
	return b.replay("Durations of "+strings.TrimSuffix(filepath.Base(path), ".tsv"), seconds)
}

// replay runs sleeps on 16 slots, in a fresh tree but with the history of an earlier run.
func (b *bench) replay(name string, seconds []float64) ([]row, error) {
	total := 0.0
	tree, err := b.write("CTestTestfile.cmake", len(seconds), func(i int) string {
		total += seconds[i]
		return fmt.Sprintf("add_test(test_%d /bin/sleep %f)\n", i, seconds[i])
	})
	if err != nil {
		return nil, err
	}
	ours := b.ours(tree, "-j", "16", "--history", filepath.Join(tree, "history.json"))
	if _, err := ours.once(); err != nil {
		return nil, err
	}
	r, err := b.versus(name+" as sleeps at -j 16", 1, b.theirs(tree, "-j", "16"), ours)
	bound := max(slices.Max(seconds), total/16)
	r.note = fmt.Sprintf("%.1f%% over the bound of %.2f s", (r.ours.Seconds()/bound-1)*100, bound)
	return []row{r}, err
}
