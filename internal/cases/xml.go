package cases

import (
	"bytes"
	"encoding/xml"
	"html"
	"os"
	"regexp"
	"strings"
	"sync"
	"time"
)

// reporterTag matches a line that ends in a tag of Catch2's or doctest's XML reporter: what came before it, its name and its attributes.
var reporterTag = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(.*?) *<(/?(?:Catch|Catch2TestRun|doctest|TestSuite|TestCase|OverallResults?|OverallResultsAsserts|Section|SubCase|` +
		`Expression|Original|Expanded|StdOut|StdErr|Info|Warning|Message|Text|Failure|Exception|Skip|FatalErrorCondition))((?: \w+="[^"]*")*/?)>$`)
})

// splitTag finds the tag that ends a line, and keeps what came before it. What a case prints
// lands between the elements, so a reporter's stream is read by lines and not as a document.
func splitTag(line []byte, t *transcript) (name string, a attributes, found bool) {
	if !bytes.HasSuffix(line, []byte(">")) {
		return "", "", false
	}
	tag := reporterTag().FindSubmatch(line)
	if tag == nil {
		return "", "", false
	}
	if len(tag[1]) > 0 {
		t.keep(tag[1])
	}
	return string(tag[2]), attributes(tag[3]), true
}

// attributes is the part of a tag after its name.
type attributes string

func (a attributes) get(name string) string {
	_, rest, _ := strings.Cut(string(a), " "+name+`="`)
	value, _, _ := strings.Cut(rest, `"`)
	return html.UnescapeString(value)
}

func (a attributes) place() string { return a.get("filename") + ":" + a.get("line") + ": " }

// maxReport bounds our memory, since a report holds what its cases print. Past it the cases run alone.
const maxReport = 16 << 20

// readReport is empty if the file cannot be read, or is too large.
func readReport(path string) []byte {
	if info, err := os.Stat(path); err != nil || info.Size() > maxReport {
		return nil
	}
	data, _ := os.ReadFile(path) // a part of it is no whole document
	return data
}

// readXML reports whether path held a whole document. A case's messages may put any bytes in it.
func readXML[T any](path string, document *T) bool {
	return xml.Unmarshal(bytes.ToValidUTF8(readReport(path), nil), document) == nil
}

func fromSeconds(seconds float64) time.Duration {
	return time.Duration(seconds * float64(time.Second))
}
