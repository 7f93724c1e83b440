package batch

import (
	"bytes"
	"encoding/xml"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"

	"ctestrun/internal/ctest"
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

// gtestSkipProperty is what CMake's GoogleTest module gives each test.
func gtestSkipProperty() ctest.Property {
	return ctest.Property{Name: "SKIP_REGULAR_EXPRESSION", Value: `\[  SKIPPED \]`}
}

// gtestCase recognises a command whose filter names exactly one case.
func gtestCase(command []string) (d definition, ok bool) {
	for i := 1; i < len(command); i++ {
		flag, value, _ := strings.Cut(command[i], "=")
		switch flag {
		case "--gtest_filter":
			if d.before != nil {
				return d, false
			}
			d = definition{selector: value, name: value, before: command[:i], after: command[i+1:]}
		case "--gtest_also_run_disabled_tests", "--gtest_catch_exceptions", "--gtest_color", "--gtest_death_test_style",
			"--gtest_print_time", "--gtest_print_utf8", "--gtest_random_seed", "--gtest_shuffle", "--gtest_stack_trace_depth":
		default:
			// Others repeat, list, stop early or write a file for each case. They may start with -, -- or /.
			if name := strings.TrimLeft(flag, "-/"); name != flag && strings.HasPrefix(name, "gtest_") {
				return d, false
			}
		}
	}
	// A batch is read without colours.
	d.after = slices.DeleteFunc(slices.Clone(d.after), func(arg string) bool { return strings.HasPrefix(arg, "--gtest_color=") })
	special := func(r rune) bool {
		return strings.ContainsRune("*?:-", r) || unicode.IsSpace(r) || unicode.IsControl(r)
	}
	return d, strings.Contains(d.name, ".") && !strings.ContainsFunc(d.name, special)
}

// gtest follows a GoogleTest program.
type gtest struct {
	skips      bool
	reportPath string
	// saidSkipped is set if the current case printed what ctest takes for a skip.
	saidSkipped bool
	// banners counts the lines that open and close the run.
	banners int
}

func (g *gtest) prepare(dir string, selectors []string) ([]string, error) {
	g.reportPath = filepath.Join(dir, "report.xml")
	path := filepath.Join(dir, "flags")
	flags := "--gtest_filter=" + strings.Join(selectors, ":") + "\n--gtest_color=no\n--gtest_output=xml:" + g.reportPath + "\n"
	return []string{"--gtest_flagfile=" + path}, os.WriteFile(path, []byte(flags), 0o600)
}

// read looks for marks anywhere in a line, since they follow output that lacks a newline.
func (g *gtest) read(line []byte, t *transcript) {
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

func (g *gtest) report() map[string]reported {
	var document struct {
		Cases []struct {
			Suite    string     `xml:"classname,attr"`
			Name     string     `xml:"name,attr"`
			Status   string     `xml:"status,attr"`
			Result   string     `xml:"result,attr"`
			Seconds  float64    `xml:"time,attr"`
			Failures []struct{} `xml:"failure"`
		} `xml:"testsuite>testcase"`
	}
	if !readXML(g.reportPath, &document) {
		return nil
	}
	cases := make(map[string]reported, len(document.Cases))
	for _, c := range document.Cases {
		r := reported{ending: passed, duration: fromSeconds(c.Seconds)}
		switch {
		case len(c.Failures) > 0:
			r.ending = failed
		case c.Result == "skipped":
			r.ending = skipped
		case c.Status != "run":
			r.ending = unended
		}
		cases[c.Suite+"."+c.Name] = r
	}
	return cases
}

// maxReport bounds our memory, since a report holds what its cases print. Past it the cases run alone.
const maxReport = 16 << 20

// readXML reports whether path held a whole document. A case's messages may put any bytes in it.
func readXML[T any](path string, document *T) bool {
	if info, err := os.Stat(path); err != nil || info.Size() > maxReport {
		return false
	}
	data, err := os.ReadFile(path)
	return err == nil && xml.Unmarshal(bytes.ToValidUTF8(data, nil), document) == nil
}

func fromSeconds(seconds float64) time.Duration {
	return time.Duration(seconds * float64(time.Second))
}
