// Command bench times bin/ctestrun beside plain ctest and other peers on inputs
// that it generates, checks that their verdicts agree, and prints a table.
package main

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
)

// bench holds the programs under test and the folder for their inputs.
type bench struct {
	ctestrun, ctest, gtestParallel string
	dir                            string
}

// scenario is one piece of work, which gives one or more rows of the table.
type scenario struct {
	name string
	run  func() ([]row, error)
}

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run() (err error) {
	var b bench
	var extra []scenario
	flag.StringVar(&b.ctestrun, "ctestrun", "bin/ctestrun", "the `program` to time")
	flag.StringVar(&b.ctest, "ctest", "ctest", "the `ctest` to use and to compare with")
	flag.StringVar(&b.gtestParallel, "gtest-parallel", "", "also compare with this `program`")
	only := flag.String("only", "", "run the scenarios whose names match this `pattern`")
	flag.Func("tree", "also time this build `tree`, whose Testing folder is deleted", func(tree string) error {
		extra = append(extra, scenario{"tree", func() ([]row, error) { return b.project(tree) }})
		return nil
	})
	flag.Func("durations", "also replay this `file` of names and seconds, with a heading and tabs between", func(path string) error {
		extra = append(extra, scenario{"replay", func() ([]row, error) { return b.replayFile(path) }})
		return nil
	})
	flag.Parse()
	wanted, err := regexp.Compile(*only)
	if err != nil {
		return err
	}
	if b.ctestrun, err = filepath.Abs(b.ctestrun); err != nil {
		return err
	}
	if b.dir, err = os.MkdirTemp("", "ctestrun-bench"); err != nil {
		return err
	}
	defer os.RemoveAll(b.dir)

	fmt.Println("| Work | Peer | Peer's time | ctestrun | Ratio | Note |\n|---|---|--:|--:|--:|---|")
	for _, s := range append(b.scenarios(), extra...) {
		if !wanted.MatchString(s.name) {
			continue
		}
		rows, err := s.run()
		if err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
		for _, r := range rows {
			fmt.Println(r)
		}
	}
	return nil
}

func (b *bench) scenarios() []scenario {
	return []scenario{
		{"small", func() ([]row, error) { return b.trivial(15, 1, 20, 100, 500) }},
		{"large", func() ([]row, error) { return b.trivial(1, 10_000, 20_000) }},
		{"huge", b.huge},
		{"filtered", b.filtered},
		{"googletest", b.googleTest},
		{"failures", b.failures},
		{"replay", b.replayGenerated},
		{"list", b.listings},
		{"merge", b.merges},
		{"exec", b.exec},
		{"steps", b.steps},
	}
}
