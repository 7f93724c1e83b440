package cases

import (
	"html"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"ctestrun/internal/ctest"
	"ctestrun/internal/result"
)

type catch struct{ version int }

func (f catch) skipProperty() ctest.Property {
	if f.version == 2 { // its exit code counts failed assertions, so a skip code would hide four of them
		return ctest.Property{}
	}
	return ctest.Property{Name: "SKIP_RETURN_CODE", Value: "4"}
}

// splitCatchArgs parts test specs from the flags that neither select nor report, and drops those that a batch chooses.
func splitCatchArgs(args []string) (specs, flags []string, obstacle string) {
	for len(args) > 0 {
		flag, _, joined := strings.Cut(args[0], "=")
		words := 2
		if joined {
			words = 1
		}
		keep := true
		switch flag {
		case "-s", "--success", "-e", "--nothrow", "-i", "--invisibles", "--skip-benchmarks", "--benchmark-no-analysis":
			words = 1
		case "--rng-seed", "--benchmark-samples":
		case "--order", "-d", "--durations", "--use-colour", "--colour-mode":
			keep = false
		default:
			if strings.HasPrefix(flag, "-") {
				return nil, nil, args[0]
			}
			specs, words, keep = append(specs, args[0]), 1, false
		}
		if words > len(args) {
			return nil, nil, args[0]
		}
		if keep {
			flags = append(flags, args[:words]...)
		}
		args = args[words:]
	}
	return specs, flags, ""
}

// oneCase recognises what catch_discover_tests writes: a program, one escaped
// name that is also part of the test's name, and flags that do not select or report.
func (catch) oneCase(t *ctest.Test) (d definition, ok bool) {
	name, ok := unescapeCatchName(t.Command[1])
	specs, flags, obstacle := splitCatchArgs(t.Command[1:])
	// Catch2 matches names whatever their case.
	d = definition{selector: t.Command[1], name: strings.ToLower(name), before: t.Command[:1], after: flags}
	return d, ok && strings.Contains(t.Name, name) && len(specs) == 1 && obstacle == ""
}

func (catch) unselected(args []string) (rest []string, obstacle string) {
	if i := slices.IndexFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "--order") }); i >= 0 {
		return nil, args[i]
	}
	_, rest, obstacle = splitCatchArgs(args)
	return rest, obstacle
}

func (catch) selector(name string, alike []string) (string, bool) {
	spec := escapeCatchName(name)
	if alike != nil {
		spec = `"` + spec + `"`
	}
	for _, other := range alike {
		if strings.ContainsAny(other, `*"`) {
			return "", false
		}
		spec += `~"` + escapeCatchName(other) + `"`
	}
	return spec, name != "" && !strings.ContainsAny(name[:1], "-~") && !strings.HasPrefix(name, "exclude:") && !strings.ContainsFunc(name, unicode.IsControl)
}

func escapeCatchName(name string) string {
	var spec strings.Builder
	for i := range len(name) {
		if strings.IndexByte(`\,[]"`, name[i]) >= 0 {
			spec.WriteByte('\\')
		}
		spec.WriteByte(name[i])
	}
	return spec.String()
}

func (f catch) listFlags(file string) []string {
	if f.version == 2 {
		return []string{"--list-test-names-only", "--verbosity", "high"}
	}
	return []string{"--list-tests", "--order", "decl", "--reporter", "xml", "--out", file}
}

func (f catch) listed(answer ctest.Answer, file string) (cases []listedCase, ok bool) {
	if f.version == 2 {
		return listedByCatch2(answer)
	}
	var document struct {
		Cases []struct {
			Name string
			File string `xml:"SourceInfo>File"`
			Line int    `xml:"SourceInfo>Line"`
		} `xml:"TestCase"`
	}
	ok = answer.Status.OK() && readXML(file, &document)
	for _, c := range document.Cases {
		cases = append(cases, listedCase{name: c.Name, file: c.File, line: c.Line})
	}
	return cases, ok
}

// listedByCatch2 reads lines of "name<tab>@file:line". The exit code is the number of cases.
func listedByCatch2(answer ctest.Answer) (cases []listedCase, ok bool) {
	var tally Tally
	for line := range strings.Lines(answer.Output) {
		name, place, found := strings.Cut(strings.TrimSpace(line), "\t@")
		if !found {
			tally.Line([]byte(line))
			continue
		}
		if strings.HasPrefix(name, `"#`) {
			name = name[1 : len(name)-1]
		}
		c := listedCase{name: name}
		if at := strings.LastIndexAny(place, ":("); at >= 0 {
			c.file = place[:at]
			c.line, _ = strconv.Atoi(strings.TrimSuffix(place[at+1:], ")"))
		}
		cases = append(cases, c)
	}
	return cases, !tally.seen && (answer.Status.OK() || answer.Kind == result.KindFailed && len(cases) > 0)
}

func (f catch) follower(skips bool) follower {
	return &catchFollower{version: f.version, skips: skips, streamed: map[string]reported{}}
}

// unescapeCatchName returns the name that a test spec stands for, unless it is a pattern, a tag or a list.
func unescapeCatchName(spec string) (name string, ok bool) {
	var b strings.Builder
	for i := 0; i < len(spec); i++ {
		switch spec[i] {
		case ',', '[', ']':
			return "", false
		case '\\':
			i++
			if i == len(spec) {
				return "", false
			}
		}
		b.WriteByte(spec[i])
	}
	name = b.String()
	return name, name != "" && name == strings.TrimSpace(name) &&
		!strings.ContainsAny(name[:1], "-~*") && !strings.HasSuffix(name, "*") && !strings.HasPrefix(name, "exclude:") &&
		!strings.Contains(name, `"`) && !strings.ContainsFunc(name, unicode.IsControl)
}

// catchFollower reads the XML reporter, the only one that says when a case starts.
type catchFollower struct {
	version    int
	skips      bool
	reportPath string

	inText bool // within an element whose text is escaped
	// assertionFailed is set once an assertion of the current case has failed.
	assertionFailed bool
	crashed         bool
	streamed        map[string]reported
	closed          bool // the root element has ended
}

func (c *catchFollower) prepare(dir string, selectors []string) ([]string, error) {
	path := filepath.Join(dir, "names")
	arguments := []string{"--input-file", path, "--order", "decl", "--durations", "yes", "--reporter", "xml"}
	if c.version == 3 { // version 2 takes only one reporter
		c.reportPath = filepath.Join(dir, "report.xml")
		arguments = append(arguments, "--reporter", "xml::out="+c.reportPath)
	}
	// The quotes keep a name that starts with # from being a comment.
	return arguments, os.WriteFile(path, []byte(`"`+strings.Join(selectors, "\"\n\"")+"\"\n"), 0o600)
}

func (c *catchFollower) read(line []byte, t *transcript) {
	switch name, a, found := splitTag(line, t); {
	case found:
		c.element(name, a, t)
	case c.inText:
		t.keep([]byte(html.UnescapeString(string(line))))
	default:
		t.keep(line)
	}
}

func (c *catchFollower) element(name string, a attributes, t *transcript) {
	c.inText = false
	place := func(word string) { t.keep([]byte(a.place() + word)) }
	switch name {
	case "TestCase":
		if !t.running() {
			t.begin(strings.ToLower(a.get("name")))
			c.assertionFailed, c.crashed = false, false
		}
	case "OverallResult":
		// After a fatal signal Catch2 ends the case as it dies; ctest's word for the crash says more.
		if t.running() && !c.crashed {
			r := c.outcome(a.get("success"), a.get("skips"), a.get("durationInSeconds"))
			c.streamed[t.last.name] = r
			if r.ending == skipped && c.assertionFailed {
				r.ending = unclear // an expected failure outranks a skip
			}
			t.end(r.ending)
		}
	case "/TestCase":
		if !t.running() {
			t.closeOutput()
		}
	case "/Catch", "/Catch2TestRun":
		c.closed = !t.running()
	case "Expression":
		if a.get("success") == "true" {
			place("PASSED:")
		} else {
			c.assertionFailed = true
			place("FAILED:")
		}
	case "Failure", "Exception", "FatalErrorCondition":
		c.inText, c.assertionFailed, c.crashed = true, true, name == "FatalErrorCondition"
		place("FAILED:")
	case "Skip":
		c.inText = true
		place("SKIPPED:")
	case "Original", "Expanded", "StdOut", "StdErr", "Info", "Warning":
		c.inText = !strings.HasSuffix(string(a), "/")
	}
}

// outcome reads the attributes of an OverallResult.
func (c *catchFollower) outcome(success, skips, seconds string) reported {
	elapsed, _ := strconv.ParseFloat(seconds, 64)
	r := reported{ending: unclear, duration: fromSeconds(elapsed)}
	switch {
	case success != "true":
		r.ending = failed
	case skips == "" || skips == "0":
		r.ending = passed
	case c.skips: // without the property, ctest fails a case that skips
		r.ending = skipped
	}
	return r
}

func (c *catchFollower) report() map[string]reported {
	if !c.closed {
		return nil
	}
	if c.version == 2 {
		return c.streamed
	}
	var document struct {
		Cases []struct {
			Name   string `xml:"name,attr"`
			Result struct {
				Success string `xml:"success,attr"`
				Skips   string `xml:"skips,attr"`
				Seconds string `xml:"durationInSeconds,attr"`
			} `xml:"OverallResult"`
		} `xml:"TestCase"`
	}
	if !readXML(c.reportPath, &document) {
		return nil
	}
	cases := make(map[string]reported, len(document.Cases))
	for _, each := range document.Cases {
		cases[strings.ToLower(each.Name)] = c.outcome(each.Result.Success, each.Result.Skips, each.Result.Seconds)
	}
	return cases
}
