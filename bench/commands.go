package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

func (b *bench) listings() (rows []row, err error) {
	for _, count := range []int{10, 10_000} {
		tree, err := b.trivialTree(count)
		if err != nil {
			return nil, err
		}
		config := "models:\n  odd: {include: ['[13579]$']}\n  tens: {include: ['0$'], exclude: ['00$']}\n"
		if err := os.WriteFile(filepath.Join(tree, "ctestrun.yaml"), []byte(config), 0o600); err != nil {
			return nil, err
		}
		times, err := race(5, contender{argv: []string{b.ctest, "--show-only=json-v1"}, dir: tree},
			contender{argv: []string{b.ctestrun, "list", "--ctest", b.ctest}, dir: tree},
			contender{argv: []string{b.ctestrun, "models", "--ctest", b.ctest}, dir: tree})
		if err != nil {
			return nil, err
		}
		for i, command := range []string{"list", "models"} {
			rows = append(rows, row{fmt.Sprintf("`%s`, %d tests", command, count), "ctest --show-only=json-v1", times[0], times[i+1], ""})
		}
	}
	return rows, nil
}

const elementTreeMerge = `
import sys, xml.etree.ElementTree as ET
first, second = ET.parse(sys.argv[1]), ET.parse(sys.argv[2])
cases = {case.get("name"): case for tree in (first, second) for case in tree.getroot()}
first.getroot()[:] = cases.values()
first.write(sys.argv[3])
`

// merges joins a report of about 1 kB a case with a retry of every hundredth case.
func (b *bench) merges() (rows []row, err error) {
	report := func(count, stride int) (string, error) {
		output := strings.Repeat("a line of the test's output\n", 32)
		dir, err := b.write("report.xml", count/stride+2, func(i int) string {
			switch i {
			case 0:
				return "<testsuite name=\"bench\">\n"
			case count/stride + 1:
				return "</testsuite>\n"
			}
			return fmt.Sprintf("<testcase name=\"test_%d\" time=\"0.01\" status=\"run\"><system-out>%s</system-out></testcase>\n", i*stride, output)
		})
		return filepath.Join(dir, "report.xml"), err
	}
	for _, count := range []int{100, 10_000, 100_000} {
		first, err := report(count, 1)
		if err != nil {
			return nil, err
		}
		second, err := report(count, 100)
		if err != nil {
			return nil, err
		}
		out := filepath.Join(b.dir, "merged.xml")
		ours := contender{argv: []string{b.ctestrun, "merge", "-o", out, first, second}}
		times, err := race(3, contender{argv: []string{"python3", "-c", elementTreeMerge, first, second, out}}, ours)
		if err != nil {
			return nil, err
		}
		r := row{fmt.Sprintf("`merge`, %g MB", float64(count)/1000), "Python's ElementTree", times[0], times[1], ""}
		if memory, _, err := peakMemory(ours); err == nil && memory > 0 {
			r.note = fmt.Sprintf("%d MB at most", memory)
		}
		rows = append(rows, r)
	}
	return rows, nil
}

func (b *bench) exec() ([]row, error) {
	times, err := race(51, contender{argv: []string{"/bin/true"}}, contender{argv: []string{b.ctestrun, "exec", "--", "/bin/true"}})
	if err != nil {
		return nil, err
	}
	return []row{{"`exec` of a trivial command", "the command alone", times[0], times[1], fmt.Sprintf("%+.1f ms", (times[1]-times[0]).Seconds()*1000)}}, nil
}

// steps runs a binary tree of steps that each make one file, and then finds them up to date. One trivial test follows.
func (b *bench) steps() ([]row, error) {
	const count = 1000
	dir, err := b.trivialTree(1)
	if err != nil {
		return nil, err
	}
	var config, makefile strings.Builder
	config.WriteString("needs: [s1]\nsteps:\n")
	for i := 1; i <= count; i++ {
		var needs, files []string
		for child := 2 * i; child <= min(2*i+1, count); child++ {
			needs = append(needs, fmt.Sprint("s", child))
			files = append(files, fmt.Sprint("out/", child))
		}
		fmt.Fprintf(&config, "  s%d: {run: [touch, out/%[1]d], outputs: [out/%[1]d], needs: [%s]}\n", i, strings.Join(needs, ", "))
		fmt.Fprintf(&makefile, "out/%d: %s\n\t@touch $@\n", i, strings.Join(files, " "))
	}
	for name, text := range map[string]string{"ctestrun.yaml": config.String(), "Makefile": makefile.String()} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			return nil, err
		}
	}
	theirs, ours := []string{"make", "-j", "2"}, []string{b.ctestrun, "--ctest", b.ctest, "-j", "2"}
	afresh := func(argv []string) contender {
		return contender{argv: append([]string{"sh", "-c", `mkdir out && exec "$@"`, "sh"}, argv...), dir: dir, remove: []string{filepath.Join(dir, "out"), filepath.Join(dir, "Testing")}}
	}
	fresh, err := race(5, afresh(theirs), afresh(ours))
	if err != nil {
		return nil, err
	}
	current, err := race(9, contender{argv: theirs, dir: dir}, contender{argv: ours, dir: dir})
	if err != nil {
		return nil, err
	}
	return []row{
		{"1000 trivial steps, and one test", "make -j 2", fresh[0], fresh[1], ""},
		{"The same, all up to date", "make -j 2", current[0], current[1], ""},
	}, nil
}
