package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

func (b *bench) listings() (all []scenario) {
	const config = "models:\n  odd: {include: ['[13579]$']}\n  tens: {include: ['0$'], exclude: ['00$']}\n"
	for _, count := range []int{10, b.size(10_000)} {
		s := scenario{pairs: 5, peer: contender{name: "ctest --show-only=json-v1", argv: []string{b.ctest, "--show-only=json-v1"}}}
		s.input = func(dir string) error {
			return errors.Join(buildTree(count, trivial)(dir), writeFiles(dir, map[string]string{"ctestrun.yaml": config}))
		}
		for _, command := range []string{"list", "models"} {
			ours := contender{argv: []string{b.ctestrun, command, "--ctest", b.ctest}}
			s.rows = append(s.rows, row{name: fmt.Sprint(command, "-", count), work: fmt.Sprintf("`%s`, %d tests", command, count), ours: ours})
		}
		all = append(all, s)
	}
	return all
}

const elementTreeMerge = `
import sys, xml.etree.ElementTree as ET
first, second = ET.parse(sys.argv[1]), ET.parse(sys.argv[2])
cases = {case.get("name"): case for tree in (first, second) for case in tree.getroot()}
first.getroot()[:] = cases.values()
first.write(sys.argv[3])
`

// merges joins a report of about 1 kB a case with a retry of every hundredth case.
func (b *bench) merges() (all []scenario) {
	output := strings.Repeat("a line of the test's output\n", 32)
	for _, count := range []int{100, b.size(10_000), b.size(100_000)} {
		report := func(stride int) string {
			var cases strings.Builder
			for i := 0; i < count; i += stride {
				fmt.Fprintf(&cases, "<testcase name=\"test_%d\" time=\"0.01\" status=\"run\"><system-out>%s</system-out></testcase>\n", i, output)
			}
			return "<testsuite name=\"bench\">\n" + cases.String() + "</testsuite>\n"
		}
		ours := contender{argv: []string{b.ctestrun, "merge", "-o", "merged.xml", "first.xml", "second.xml"}}
		all = append(all, scenario{
			input: func(dir string) error {
				return writeFiles(dir, map[string]string{"first.xml": report(1), "second.xml": report(100)})
			},
			peer: contender{name: "Python's ElementTree", argv: []string{"python3", "-c", elementTreeMerge, "first.xml", "second.xml", "merged.xml"}},
			rows: []row{{name: fmt.Sprint("merge-", count), work: fmt.Sprintf("`merge`, %g MB", float64(count)/1000), ours: ours, showMemory: true}},
		})
	}
	return all
}

func (b *bench) exec() []scenario {
	return []scenario{{
		input: func(string) error { return nil },
		pairs: 51,
		peer:  contender{name: "the command alone", argv: []string{"/bin/true"}},
		rows:  []row{{name: "exec", work: "`exec` of a trivial command", ours: contender{argv: []string{b.ctestrun, "exec", "--", "/bin/true"}}}},
	}}
}

// stepOutputs lies in Testing, which is deleted before each fresh run.
const stepOutputs = "Testing/steps"

// steps runs a binary tree of steps that each make one file, and then finds them up to date. One trivial test follows.
func (b *bench) steps() []scenario {
	count := b.size(1000)
	var config, makefile strings.Builder
	config.WriteString("needs: [s1]\nsteps:\n")
	for i := 1; i <= count; i++ {
		var needs, files []string
		for child := 2 * i; child <= min(2*i+1, count); child++ {
			needs = append(needs, fmt.Sprint("s", child))
			files = append(files, fmt.Sprint(stepOutputs, "/", child))
		}
		file := fmt.Sprint(stepOutputs, "/", i)
		fmt.Fprintf(&config, "  s%d: {run: [touch, %s], outputs: [%[2]s], needs: [%s]}\n", i, file, strings.Join(needs, ", "))
		fmt.Fprintf(&makefile, "%s: %s\n\t@touch $@\n", file, strings.Join(files, " "))
	}
	input := func(dir string) error {
		return errors.Join(buildTree(1, trivial)(dir), writeFiles(dir, map[string]string{"ctestrun.yaml": config.String(), "Makefile": makefile.String()}))
	}
	prepared := []string{"sh", "-c", `[ -d "$0" ] || mkdir -p "$0"; exec "$@"`, stepOutputs}
	theirs := contender{name: "make -j 2", argv: slices.Concat(prepared, []string{"make", "-j", "2"})}
	ours := contender{argv: slices.Concat(prepared, []string{b.ctestrun, "--ctest", b.ctest, "-j", "2"})}
	work := fmt.Sprintf("%d trivial steps, and one test", count)
	return []scenario{
		{input: input, pairs: 5, peer: theirs, rows: []row{{name: "steps", work: work, ours: ours}}},
		{input: input, pairs: 9, warm: true, peer: theirs, rows: []row{{name: "steps-current", work: work + ", all up to date", ours: ours}}},
	}
}
