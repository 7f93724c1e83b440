// Command bench times bin/ctestrun beside plain ctest and other peers on inputs
// that it generates, checks that their verdicts agree, and prints a table.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// bench holds the programs under test and the folder for their inputs and reports.
type bench struct {
	ctestrun, ctest, gtestParallel string
	dir                            string
	pairs, shrink                  int
}

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run() (err error) {
	var b bench
	if b.dir, err = os.MkdirTemp("", "ctestrun-bench"); err != nil {
		return err
	}
	defer os.RemoveAll(b.dir)
	var trees, durations []string
	flag.StringVar(&b.ctestrun, "ctestrun", "bin/ctestrun", "the `program` to time")
	flag.StringVar(&b.ctest, "ctest", "ctest", "the `ctest` to use and to compare with")
	flag.StringVar(&b.gtestParallel, "gtest-parallel", "", "also compare with this `program`")
	flag.IntVar(&b.pairs, "pairs", 3, "take the median of `N` pairs of runs")
	flag.IntVar(&b.shrink, "shrink", 1, "make the large inputs `N` times smaller, to try the benchmark itself")
	only := flag.String("only", "", "run the rows whose names match this `pattern`")
	list := flag.Bool("list", false, "name the rows and run nothing")
	flag.Func("tree", "also time this build `tree`, whose Testing folder is deleted", func(tree string) error {
		tree, err := filepath.Abs(tree)
		trees = append(trees, tree)
		return err
	})
	flag.Func("durations", "also replay this `file` of names and seconds, with a heading and tabs between", func(path string) error {
		durations = append(durations, path)
		return nil
	})
	flag.Parse()
	if b.pairs < 1 || b.shrink < 1 {
		return errors.New("-pairs and -shrink must be at least 1")
	}
	wanted, err := regexp.Compile(*only)
	if err != nil {
		return err
	}
	if err := errors.Join(locate(&b.ctestrun), locate(&b.ctest), locate(&b.gtestParallel)); err != nil {
		return err
	}

	scenarios := slices.Concat(b.targets(), b.otherSuites(), b.listings(), b.merges(), b.exec(), b.steps(), b.stacks(), b.watch(), b.cache())
	for _, path := range durations {
		seconds, err := readDurations(path)
		if err != nil {
			return err
		}
		scenarios = append(scenarios, b.replay("replay-"+strings.TrimSuffix(filepath.Base(path), ".tsv"), "recorded", seconds))
	}
	for _, tree := range trees {
		scenarios = append(append(scenarios, b.project(tree)...), b.cachedProject(tree))
	}
	for i, s := range scenarios {
		scenarios[i].rows = slices.DeleteFunc(s.rows, func(r row) bool { return !wanted.MatchString(r.name) })
	}
	if scenarios = slices.DeleteFunc(scenarios, func(s scenario) bool { return len(s.rows) == 0 }); len(scenarios) == 0 {
		return fmt.Errorf("no row's name matches %q; -list names them", *only)
	}
	if *list {
		for _, s := range scenarios {
			for _, r := range s.rows {
				fmt.Printf("%-24s %s\n", r.name, r.work)
			}
		}
		return nil
	}
	return b.printTable(scenarios)
}

// locate makes a program's path absolute, since each command runs in the folder of its input.
func locate(program *string) (err error) {
	if *program == "" {
		return nil
	}
	if *program, err = exec.LookPath(*program); err == nil {
		*program, err = filepath.Abs(*program)
	}
	return err
}

func (b *bench) printTable(scenarios []scenario) error {
	version, err := exec.Command(b.ctest, "--version").Output()
	if err != nil {
		return err
	}
	title, _, _ := strings.Cut(string(version), "\n")
	fmt.Printf("%s\n\n| Row | Work | Peer | Peer's time | ctestrun | Ratio | Note |\n|---|---|---|--:|--:|--:|---|\n", title)
	for _, s := range scenarios {
		if err := b.measure(s); err != nil {
			return fmt.Errorf("%s: %w", s.rows[0].name, err)
		}
	}
	return nil
}
