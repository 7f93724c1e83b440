package batch

import (
	"bytes"
	"html"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"ctestrun/internal/ctest"
)

// catchSkipProperty is what catch_discover_tests gives each test in version 3.
func catchSkipProperty() ctest.Property {
	return ctest.Property{Name: "SKIP_RETURN_CODE", Value: "4"}
}

// catchCase recognises what catch_discover_tests writes: a program, one escaped
// name that is also part of the test's name, and flags that do not select or report.
func catchCase(t *ctest.Test) (d definition, ok bool) {
	name, ok := unescapeCatchName(t.Command[1])
	if !ok || !strings.Contains(t.Name, name) {
		return d, false
	}
	// Catch2 matches names whatever their case.
	d = definition{selector: t.Command[1], name: strings.ToLower(name), before: t.Command[:1]}
	for args := t.Command[2:]; len(args) > 0; {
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
		case "--order", "-d", "--durations", "--use-colour", "--colour-mode": // the batch chooses these
			keep = false
		default:
			return d, false
		}
		if words > len(args) {
			return d, false
		}
		if keep {
			d.after = append(d.after, args[:words]...)
		}
		args = args[words:]
	}
	return d, true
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

// catch follows a Catch2 program through its XML reporter, the only one that
// says when a case starts. What a case prints past std::cout lands between the
// elements, so the stream is read by lines and not as a document.
type catch struct {
	version    catchVersion
	skips      bool
	reportPath string

	inText bool // within an element whose text is escaped
	// assertionFailed is set once an assertion of the current case has failed.
	assertionFailed bool
	crashed         bool
	streamed        map[string]reported
	closed          bool // the root element has ended
}

func (c *catch) prepare(dir string, selectors []string) ([]string, error) {
	c.streamed = map[string]reported{}
	path := filepath.Join(dir, "names")
	arguments := []string{"--input-file", path, "--order", "decl", "--durations", "yes", "--reporter", "xml"}
	if c.version == catch3 { // version 2 takes only one reporter
		c.reportPath = filepath.Join(dir, "report.xml")
		arguments = append(arguments, "--reporter", "xml::out="+c.reportPath)
	}
	// The quotes keep a name that starts with # from being a comment.
	return arguments, os.WriteFile(path, []byte(`"`+strings.Join(selectors, "\"\n\"")+"\"\n"), 0o600)
}

// catchTag matches a line that ends in one of the reporter's tags: what came before it, its name and its attributes.
var catchTag = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(.*?) *<(/?(?:Catch|Catch2TestRun|TestCase|OverallResults?|Section|Expression|Original|Expanded|` +
		`StdOut|StdErr|Info|Warning|Failure|Exception|Skip|FatalErrorCondition))((?: \w+="[^"]*")*/?)>$`)
})

func (c *catch) read(line []byte, t *transcript) {
	var tag [][]byte
	if bytes.HasSuffix(line, []byte(">")) {
		tag = catchTag().FindSubmatch(line)
	}
	switch {
	case tag != nil:
		if len(tag[1]) > 0 {
			t.keep(tag[1])
		}
		c.element(string(tag[2]), attributes(tag[3]), t)
	case c.inText:
		t.keep([]byte(html.UnescapeString(string(line))))
	default:
		t.keep(line)
	}
}

func (c *catch) element(name string, a attributes, t *transcript) {
	c.inText = false
	place := func(word string) { t.keep([]byte(a.get("filename") + ":" + a.get("line") + ": " + word)) }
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
func (c *catch) outcome(success, skips, seconds string) reported {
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

func (c *catch) report() map[string]reported {
	if !c.closed {
		return nil
	}
	if c.version == catch2 {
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

// attributes is the part of a tag after its name.
type attributes string

func (a attributes) get(name string) string {
	_, rest, _ := strings.Cut(string(a), " "+name+`="`)
	value, _, _ := strings.Cut(rest, `"`)
	return html.UnescapeString(value)
}
