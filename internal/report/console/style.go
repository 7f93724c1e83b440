package console

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"ctestrun/internal/result"
	"ctestrun/internal/result/phrase"
)

// color is the parameter of an SGR escape sequence.
type color string

const (
	bold   color = "1"
	dim    color = "2"
	red    color = "1;31"
	green  color = "1;32"
	yellow color = "1;33"
	cyan   color = "1;36"

	resetColor = "\x1b[0m"
)

// labelWidth is the column in which every line's first word ends.
const labelWidth = 12

// continued lines up further lines with the text after a label.
const continued = "             "

// style lays out the console's lines.
type style struct{ color bool }

func (s style) paint(c color, text string) string {
	if !s.color {
		return text
	}
	return "\x1b[" + string(c) + "m" + text + resetColor
}

// line is a right-aligned label followed by text.
func (s style) line(c color, label, text string) string {
	return padLeft("", labelWidth-len(label)) + s.paint(c, label) + " " + text
}

// timedLine has a duration between the label and the text.
func (s style) timedLine(c color, label string, d time.Duration, text string) string {
	return s.line(c, label, "["+padLeft(seconds(d), 9)+"] "+text)
}

// attemptLine says how an attempt of the named test or step ended, and why.
func (s style) attemptLine(name string, a *result.Attempt) string {
	c, label := statusLabel(a)
	if retried := "RETRY " + label; a.Retry > 0 && len(retried) <= labelWidth {
		label = retried
	}
	return s.timedLine(c, label, a.Duration, name+s.remark(cause(a)))
}

func (s style) stepLine(step *result.Step) string {
	a, name := step.Attempt, "step "+Printable(step.Name)
	if a.Status == result.Skipped && a.Message == "" {
		a.Message = "up to date"
	}
	return s.attemptLine(name, &a)
}

func (s style) remark(text string) string {
	if text == "" {
		return ""
	}
	return " " + s.paint(dim, "("+text+")")
}

func statusLabel(a *result.Attempt) (color, string) {
	switch a.Status {
	case result.Passed:
		return green, "PASS"
	case result.Skipped:
		return yellow, "SKIP"
	case result.CutOff:
		return red, "CUT OFF"
	case result.NotStarted:
		return red, "NOT RUN"
	case result.Error:
		return red, "ERROR"
	default:
		if a.Excused() {
			return yellow, "ALLOWED"
		}
		if a.Kind == result.KindTimeout {
			return red, "TIMEOUT"
		}
		return red, "FAIL"
	}
}

// cause is why, and where, an attempt did not pass, or what sets its pass apart.
func cause(a *result.Attempt) string {
	if a.Cached {
		return "cached"
	}
	if a.Status == result.Passed {
		return Printable(a.Moot)
	}
	var parts []string
	// ctest's bare words for these say no more than the label does.
	if text := reason(a); text != "" && text != "Failed" && (text != result.KindTimeout || a.Excused()) {
		parts = append(parts, text)
	}
	if a.Moot != "" {
		parts = append(parts, Printable(a.Moot))
	}
	if a.Batched {
		parts = append(parts, "in a batch")
	}
	if a.Node != "" {
		parts = append(parts, "on "+Printable(a.Node))
	}
	return strings.Join(parts, ", ")
}

func reason(a *result.Attempt) string {
	first, _, _ := strings.Cut(strings.TrimSpace(a.Message), "\n")
	first = cmp.Or(first, a.Kind)
	if first == result.KindSkipped {
		return "" // the label says as much
	}
	return Printable(phrase.Clip(strings.TrimSpace(first), maxLineBytes))
}

// testName is a test's name as text, with what tells it from others of that name.
func testName(t *result.Test) string {
	name := t.Name
	if t.Suite != "" {
		name = t.Suite + ": " + name
	}
	if t.Class != "" {
		name += " (" + t.Class + ")"
	}
	return Printable(name)
}

func leftoverList(leftovers []result.Leftover) string {
	names := make([]string, len(leftovers))
	for i, l := range leftovers {
		where := ""
		if l.Node != "" {
			where = " on " + l.Node
		}
		names[i] = Printable(fmt.Sprintf("%s (pid %d%s)", l.Name, l.PID, where))
	}
	return phrase.Count(len(leftovers), "leftover process") + ": " + phrase.SomeOf(names, 8)
}

func seconds(d time.Duration) string {
	return strconv.FormatFloat(d.Seconds(), 'f', 3, 64) + "s"
}

// roughly is a duration in whole seconds, such as 1m5s.
func roughly(d time.Duration) string { return max(d, 0).Truncate(time.Second).String() }

func padLeft(s string, width int) string {
	return strings.Repeat(" ", max(0, width-len(s))) + s
}
