package console

import (
	"errors"
	"fmt"
	"html"
	"os"
	"path/filepath"
	"strings"

	"ctestrun/internal/result"
	"ctestrun/internal/result/phrase"
)

// GitHub's limits for one step of a job.
const (
	maxAnnotations     = 10 // of each level
	maxAnnotationBytes = 4096
	maxJobSummaryBytes = 1 << 20
)

const gitHubTailLines = 20

func (c *Console) reportToGitHub(d *digest) {
	c.closeFold()
	c.annotate("error", "failed", d.causes, d.verdict)
	c.annotate("warning", "is flaky", d.flaky, result.Verdict{})
	if path := c.options.Getenv("GITHUB_STEP_SUMMARY"); path != "" {
		if err := appendJobSummary(path, d); err != nil {
			c.printMessage(yellow, "Note", "cannot write the job summary: "+err.Error())
		}
	}
}

// annotate marks each finding. The last annotation that GitHub allows counts
// those that do not fit, or gives a verdict that the findings do not explain.
func (c *Console) annotate(level, predicate string, findings []finding, v result.Verdict) {
	unexplained := v.Exit != result.ExitOK && (v.Exit != result.ExitFailed || len(findings) == 0)
	room := maxAnnotations
	if unexplained || len(findings) > room {
		room--
	}
	shown, more := first(findings, room)
	for _, f := range shown {
		if f.alike != nil {
			f.name = phrase.SomeOf(f.alike.names, 1)
		}
		properties := "title=" + escapeProperty(phrase.Clip(f.name, 200)+" "+predicate)
		if file, line := sourceLocation(f.attempt.Output, c.options.Getenv("GITHUB_WORKSPACE")); file != "" {
			properties += ",file=" + escapeProperty(Printable(file)) + ",line=" + line
		}
		c.markup("::" + level + " " + properties + "::" + escapeData(annotationText(f)))
	}
	var rest []string
	if unexplained {
		rest = append(rest, Printable(phrase.Clip(v.Reason, maxLineBytes)))
	}
	if more > 0 {
		rest = append(rest, fmt.Sprintf("%d more like these are in the report", more))
	}
	if len(rest) > 0 {
		c.markup("::" + level + " title=ctestrun::" + escapeData(strings.Join(rest, "; ")))
	}
}

// annotationText is the cause and as much of the output's end as fits.
func annotationText(f finding) string {
	_, label := statusLabel(f.attempt)
	head := label + style{}.remark(cause(f.attempt))
	for lines := evidence(f.attempt); len(lines) > 0; lines = lines[1:] {
		if text := head + "\n" + strings.Join(lines, "\n"); len(text) <= maxAnnotationBytes {
			return text
		}
	}
	return head
}

// evidence is the end of an attempt's output, and then its stacks.
func evidence(a *result.Attempt) []string {
	stacks, _ := abridge(a.Stacks, briefStackLines)
	return append(plainTail(a.Output, gitHubTailLines), stacks...)
}

// sourceLocation is that of the first assertion, if it is in a file of the workspace.
func sourceLocation(output, workspace string) (file, line string) {
	assertion := result.FirstAssertion(output)
	if relative, err := filepath.Rel(workspace, assertion.File); err == nil && workspace != "" && filepath.IsLocal(relative) {
		return filepath.ToSlash(relative), assertion.Line
	}
	return "", ""
}

func escapeData(s string) string {
	return strings.NewReplacer("%", "%25", "\n", "%0A").Replace(s)
}

func escapeProperty(s string) string {
	return strings.NewReplacer(":", "%3A", ",", "%2C").Replace(escapeData(s))
}

// appendJobSummary adds as many blocks as fit, since GitHub drops a summary that is too large.
func appendJobSummary(path string, d *digest) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	info, err := f.Stat()
	if err != nil {
		return errors.Join(err, f.Close())
	}
	var text strings.Builder
	for _, block := range jobSummary(d) {
		block = "\n" + block + "\n"
		if int(info.Size())+text.Len()+len(block) <= maxJobSummaryBytes {
			text.WriteString(block)
		}
	}
	_, err = f.WriteString(text.String())
	return errors.Join(err, f.Close())
}

// jobSummary returns blocks of HTML, each on one line, so that Markdown gives no character in them a meaning.
func jobSummary(d *digest) []string {
	title := "Tests passed"
	if d.verdict.Exit != result.ExitOK {
		title = "Tests failed: " + Printable(phrase.Clip(d.verdict.Reason, maxLineBytes))
	}
	blocks := []string{element("h3", title), element("p", d.tally(style{})+" in "+seconds(d.run.Duration))}
	blocks = append(blocks, findingBlocks("Failed", d.failures, maxListed)...)
	blocks = append(blocks, findingBlocks("Flaky", d.flaky, maxDetailed)...)
	blocks = append(blocks, groupBlocks("Not run", d.notRun)...)
	return append(blocks, groupBlocks("Skipped", d.skipped)...)
}

func findingBlocks(heading string, findings []finding, limit int) []string {
	if len(findings) == 0 {
		return nil
	}
	blocks := []string{element("h4", heading)}
	shown, more := first(findings, limit)
	for i, f := range shown {
		title := element("code", f.name) + " " + html.EscapeString(cause(f.attempt))
		if lines := evidence(f.attempt); i < maxDetailed && len(lines) > 0 {
			blocks = append(blocks, "<details><summary>"+title+"</summary>"+element("pre", strings.Join(lines, "\n"))+"</details>")
		} else {
			blocks = append(blocks, "<p>"+title+"</p>")
		}
	}
	if more > 0 {
		blocks = append(blocks, element("p", fmt.Sprintf("and %d more", more)))
	}
	return blocks
}

func groupBlocks(heading string, groups []group) []string {
	if len(groups) == 0 {
		return nil
	}
	blocks := []string{element("h4", heading)}
	shown, more := first(groups, maxRemarks)
	for _, g := range shown {
		blocks = append(blocks, "<p>"+element("code", g.describe(style{}))+"</p>")
	}
	if more > 0 {
		blocks = append(blocks, element("p", "and more, for "+phrase.Count(more, "other reason")))
	}
	return blocks
}

func element(tag, text string) string {
	return "<" + tag + ">" + strings.ReplaceAll(html.EscapeString(text), "\n", "&#10;") + "</" + tag + ">"
}
