// Package htmlreport writes a run as one web page that needs no network.
//
// The run travels inside the page as compressed JSON, and the scripts in page/ show it.
// They make only text nodes of it, and the page's policy lets no other script run.
package htmlreport

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"html"
	"io"
	"strings"

	"ctestrun/internal/result"
)

var (
	//go:embed page/page.html
	pageHTML string
	//go:embed page/page.css
	pageCSS string
	//go:embed page/common.js
	commonJS string
	//go:embed page/attempts.js
	attemptsJS string
	//go:embed page/sections.js
	sectionsJS string
	//go:embed page/table.js
	tableJS string
	//go:embed page/timeline.js
	timelineJS string
	//go:embed page/main.js
	mainJS string
)

const (
	// dataLimit leaves room for the rest of a page of 10 MB.
	dataLimit = 9_000_000
	// outputFloor is what outputs get when the tests alone come near the limit.
	outputFloor = 1_000_000
	// plainFailures is how many failures are named where scripts may not run.
	plainFailures = 200
)

// Write writes the page.
func Write(w io.Writer, run *result.Run) error {
	data, outputs := newPage(run)
	packedRun, err := pack(data)
	if err != nil {
		return err
	}
	packedOutputs, err := outputs.packWithin(max(dataLimit-len(packedRun), outputFloor))
	if err != nil {
		return err
	}
	style, styleHash := inline(pageCSS)
	script, scriptHash := inline(commonJS + attemptsJS + sectionsJS + tableJS + timelineJS + mainJS)
	counts := run.Counts()
	headline, tone := headline(data.Verdict, counts)
	_, err = strings.NewReplacer(
		"{{headline}}", headline,
		"{{tone}}", tone,
		"{{reason}}", text(data.Verdict.Reason),
		"{{plain}}", plainSummary(run, counts),
		"{{style}}", style,
		"{{styleHash}}", styleHash,
		"{{script}}", script,
		"{{scriptHash}}", scriptHash,
		"{{run}}", packedRun,
		"{{outputs}}", packedOutputs,
	).WriteString(w, pageHTML)
	return err
}

// pack turns a value into base64 of gzipped JSON, in which no name can end the element that holds it.
func pack[T page | []string](value T) (string, error) {
	var zipped bytes.Buffer
	zipper, err := gzip.NewWriterLevel(&zipped, 2) // a quick level: the run waits for its reports
	if err != nil {
		return "", err
	}
	encoder := json.NewEncoder(zipper)
	encoder.SetEscapeHTML(false)
	err = errors.Join(encoder.Encode(value), zipper.Close())
	return base64.StdEncoding.EncodeToString(zipped.Bytes()), err
}

// inline returns source as a browser will see it, even from a checkout with CRLF, and its hash for the page's policy.
func inline(source string) (seen, hash string) {
	seen = strings.ReplaceAll(source, "\r\n", "\n")
	sum := sha256.Sum256([]byte(seen))
	return seen, "sha256-" + base64.StdEncoding.EncodeToString(sum[:])
}

func headline(verdict result.Verdict, counts result.Counts) (words, tone string) {
	switch verdict.Exit {
	case result.ExitOK:
		if counts.Flaky > 0 {
			return "Passed after retries", "flaky"
		}
		return "Passed", "passed"
	case result.ExitFailed:
		return "Failed", "failed"
	case result.ExitBroken:
		return "Broken", "failed"
	case result.ExitNoTests:
		return "No tests", "failed"
	default:
		return "Stopped", "failed"
	}
}

// plainSummary is for CI servers that serve artifacts with scripts turned off.
func plainSummary(run *result.Run, c result.Counts) string {
	var b strings.Builder
	fmt.Fprintf(&b, "<p>%d passed, %d flaky, %d failed, %d without a result, %d skipped.</p>\n",
		c.Passed, c.Flaky, c.Failed, c.Errors, c.Skipped)
	if c.Cached > 0 {
		fmt.Fprintf(&b, "<p>%d of the passes came from the cache.</p>\n", c.Cached)
	}
	if c.Allowed > 0 {
		fmt.Fprintf(&b, "<p>%d failed as allowed.</p>\n", c.Allowed)
	}
	b.WriteString("<ul>\n")
	for i, named := 0, 0; i < len(run.Tests) && named < plainFailures; i++ {
		if outcome := run.Tests[i].Outcome(); !outcome.Acceptable() {
			fmt.Fprintf(&b, "<li><code>%s</code> %s %s</li>\n", text(run.Tests[i].Name), text(string(outcome.Status)), text(outcome.Message))
			named++
		}
	}
	return b.String() + "</ul>"
}

func text(s string) string {
	return html.EscapeString(strings.ToValidUTF8(excerpt(s, messageLimit), "\uFFFD"))
}
