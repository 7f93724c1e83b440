package cases

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"ctestrun/internal/ctest"
	"ctestrun/internal/proc/environ"
)

// The marks in GoogleTest's output.
const (
	gtestRun     = "[ RUN      ] "
	gtestOK      = "[       OK ] "
	gtestFailed  = "[  FAILED  ] "
	gtestSkipped = "[  SKIPPED ]"
	gtestRule    = "[----------] "
	gtestBanner  = "[==========] "
)

type gtest struct{}

func (gtest) skipProperty() ctest.Property {
	return ctest.Property{Name: "SKIP_REGULAR_EXPRESSION", Value: `\[  SKIPPED \]`}
}

const gtestFilter = "--gtest_filter="

func (gtest) unselected(args []string) (rest []string, obstacle string) {
	for _, arg := range args {
		if arg == "--gtest_shuffle" || strings.HasPrefix(arg, "--gtest_shuffle=") || isGtestObstacle(arg) {
			return nil, arg
		}
	}
	return slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return strings.HasPrefix(arg, gtestFilter) }), ""
}

// isGtestObstacle knows the flags that repeat, list, stop early or write a file for each process.
func isGtestObstacle(arg string) bool {
	switch flag, _, _ := strings.Cut(arg, "="); flag {
	case "--gtest_filter", "--gtest_also_run_disabled_tests", "--gtest_catch_exceptions", "--gtest_color", "--gtest_death_test_style",
		"--gtest_print_time", "--gtest_print_utf8", "--gtest_random_seed", "--gtest_shuffle", "--gtest_stack_trace_depth":
		return false
	default:
		name := strings.TrimLeft(flag, "-/") // they may start with -, -- or /
		return name != flag && strings.HasPrefix(name, "gtest_")
	}
}

func (gtest) oneCase(t *ctest.Test) (d definition, ok bool) {
	for i := 1; i < len(t.Command); i++ {
		name, filters := strings.CutPrefix(t.Command[i], gtestFilter)
		if filters && d.before != nil || isGtestObstacle(t.Command[i]) {
			return d, false
		}
		if filters {
			d = definition{selector: name, name: name, before: t.Command[:i], after: t.Command[i+1:]}
		}
	}
	// A batch is read without colours.
	d.after = slices.DeleteFunc(slices.Clone(d.after), func(arg string) bool { return strings.HasPrefix(arg, "--gtest_color=") })
	special := func(r rune) bool {
		return strings.ContainsRune("*?:-", r) || unicode.IsSpace(r) || unicode.IsControl(r)
	}
	return d, strings.Contains(d.name, ".") && !strings.ContainsFunc(d.name, special)
}

func (gtest) selector(name string, alike []string) (string, bool) {
	return gtestFilter + name, alike == nil && !strings.ContainsAny(name, ":-")
}

// gtestOthers selects what a whole program's filter does, but for the listed cases.
func gtestOthers(args []string, env environ.List, listed []listedCase) string {
	filter := env.Get("GTEST_FILTER")
	for _, arg := range args {
		if own, filters := strings.CutPrefix(arg, gtestFilter); filters {
			filter = own
		}
	}
	wanted, unwanted, _ := strings.Cut(filter, "-")
	excluded := []string{unwanted}
	for _, c := range listed {
		excluded = append(excluded, c.name)
	}
	return gtestFilter + wanted + "-" + strings.Join(excluded, ":")
}

func (gtest) listFlags(file string) []string {
	return []string{"--gtest_list_tests", "--gtest_output=xml:" + file}
}

func (gtest) listed(answer ctest.Answer, file string) (cases []listedCase, ok bool) {
	ok = readGtestXML(file, func(name string, a attributes, _ bool) {
		line, _ := strconv.Atoi(a.get("line"))
		disabled := strings.Contains("/"+name, "/DISABLED_") || strings.Contains(name, ".DISABLED_")
		cases = append(cases, listedCase{name: name, file: a.get("file"), line: line, disabled: disabled})
	})
	return cases, ok && answer.Status.OK()
}

func (gtest) follower(skips bool) follower { return &gtestFollower{skips: skips} }

// gtestFollower reads GoogleTest's usual output.
type gtestFollower struct {
	skips      bool
	reportPath string
	// saidSkipped is set if the current case printed what ctest takes for a skip.
	saidSkipped bool
	// banners counts the lines that open and close the run.
	banners int
}

func (g *gtestFollower) prepare(dir string, selectors []string) ([]string, error) {
	g.reportPath = filepath.Join(dir, "report.xml")
	path := filepath.Join(dir, "flags")
	flags := gtestFilter + strings.Join(selectors, ":") + "\n--gtest_color=no\n--gtest_output=xml:" + g.reportPath + "\n"
	return []string{"--gtest_flagfile=" + path}, os.WriteFile(path, []byte(flags), 0o600)
}

// read looks for marks anywhere in a line, since they follow output that lacks a newline.
func (g *gtestFollower) read(line []byte, t *transcript) {
	if !t.running() {
		if _, name, ok := bytes.Cut(line, []byte(gtestRun)); ok {
			t.begin(string(name))
			t.keep(line[len(line)-len(name)-len(gtestRun):])
			g.saidSkipped = false
			return
		}
		if bytes.Contains(line, []byte(gtestBanner)) {
			g.banners++
			t.closeOutput()
		} else if bytes.Contains(line, []byte(gtestRule)) {
			t.closeOutput()
		}
	}
	if g.skips && bytes.Contains(line, []byte(gtestSkipped)) {
		g.saidSkipped = true
		// Printed by shared set-up, it would make ctest skip any case that is run alone.
		t.confused = t.confused || !t.running() && g.banners < 2
	}
	if t.capture == nil {
		return
	}
	t.keep(line)
	switch e := gtestEnding(line, t.last.name); {
	case e == unended:
	case g.saidSkipped && e != skipped:
		t.end(unclear)
	default:
		t.end(e)
	}
}

// gtestEnding is what a line says about how the named case ended.
func gtestEnding(line []byte, name string) ending {
	says := func(mark string) bool {
		_, after, ok := bytes.Cut(line, []byte(mark+name))
		return ok && (len(after) == 0 || after[0] == ' ' || after[0] == ',')
	}
	switch {
	case bytes.IndexByte(line, '[') < 0:
		return unended
	case says(gtestFailed):
		return failed
	case says(gtestSkipped + " "):
		return skipped
	case says(gtestOK):
		return passed
	default:
		return unended
	}
}

func (g *gtestFollower) report() map[string]reported {
	cases := map[string]reported{}
	whole := readGtestXML(g.reportPath, func(name string, a attributes, failures bool) {
		seconds, _ := strconv.ParseFloat(a.get("time"), 64)
		r := reported{ending: passed, duration: fromSeconds(seconds)}
		switch {
		case failures:
			r.ending = failed
		case a.get("result") == "skipped":
			r.ending = skipped
		case a.get("status") != "run":
			r.ending = unended
		}
		cases[name] = r
	})
	if !whole {
		return nil
	}
	return cases
}

// readGtestXML visits the cases of a report or a listing, and reports whether that was whole. It goes by
// GoogleTest's fixed layout, since an XML parser takes longer over a trivial case than all else does.
func readGtestXML(path string, visit func(name string, a attributes, failures bool)) bool {
	text := string(readReport(path))
	if !strings.HasSuffix(strings.TrimSpace(text), "</testsuites>") {
		return false
	}
	for _, suite := range strings.Split(text, "\n  <testsuite")[1:] {
		prefix := attributes(suite).get("name") + "."
		for _, element := range strings.Split(suite, "\n    <testcase")[1:] {
			tag, children, _ := strings.Cut(element, "\n")
			visit(prefix+attributes(tag).get("name"), attributes(tag), strings.Contains(children, "<failure "))
		}
	}
	return true
}
