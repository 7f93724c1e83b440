package check

import (
	"bytes"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"ctestrun/internal/result"
	"ctestrun/internal/result/phrase"
)

// KindCheck is the kind of an attempt that ended well but broke a rule.
const KindCheck = "CheckFailed"

const (
	// A line longer than lineLimit is searched in windows that share overlap
	// bytes, so any match up to that long is found in bounded memory.
	lineLimit = 1 << 20
	overlap   = 64 << 10
	// quoteLimit keeps a message that quotes output to about a line.
	quoteLimit = 200
)

// Checker applies rules to the output of one attempt.
type Checker struct {
	// Earlier files count only if they have been written again.
	Earlier Earlier

	rules   Rules
	invalid error
	must    []search
	mustNot []search
	gauges  []gauge
	line    []byte
}

// search looks for the first line that matches.
type search struct {
	pattern *regexp.Regexp
	found   bool
	line    string
}

// gauge follows one metric.
type gauge struct {
	Metric
	pattern *regexp.Regexp
	found   bool
	last    float64
	problem string
}

// Start returns a checker for one attempt. Rules that are not valid fail it.
func (r Rules) Start() *Checker {
	c := &Checker{rules: r, invalid: r.Validate()}
	if c.invalid != nil {
		return c
	}
	for _, expr := range r.Must {
		c.must = append(c.must, search{pattern: regexp.MustCompile(expr)})
	}
	for _, expr := range r.MustNot {
		c.mustNot = append(c.mustNot, search{pattern: regexp.MustCompile(expr)})
	}
	for _, metric := range r.Metrics {
		c.gauges = append(c.gauges, gauge{Metric: metric, pattern: regexp.MustCompile(metric.Match)})
	}
	return c
}

// Write takes the next piece of output. It never fails.
func (c *Checker) Write(p []byte) (int, error) {
	if len(c.must)+len(c.mustNot)+len(c.gauges) == 0 {
		return len(p), nil
	}
	for line := range bytes.Lines(p) {
		text, ended := bytes.CutSuffix(line, []byte("\n"))
		for len(c.line)+len(text) > lineLimit {
			room := lineLimit - len(c.line)
			c.line = append(c.line, text[:room]...)
			text = text[room:]
			c.scan(c.line, lineLimit-overlap)
			c.line = append(c.line[:0], c.line[lineLimit-overlap:]...)
		}
		c.line = append(c.line, text...)
		if ended {
			c.endLine()
		}
	}
	return len(p), nil
}

func (c *Checker) endLine() {
	c.scan(bytes.TrimSuffix(c.line, []byte("\r")), len(c.line)+1)
	c.line = c.line[:0]
}

// scan leaves numbers that start at or after end to the next window, which sees them whole.
func (c *Checker) scan(text []byte, end int) {
	for _, searches := range [][]search{c.must, c.mustNot} {
		for i := range searches {
			if s := &searches[i]; !s.found && s.pattern.Match(text) {
				s.found, s.line = true, quote(text)
			}
		}
	}
	for i := range c.gauges {
		g := &c.gauges[i]
		for _, at := range g.pattern.FindAllSubmatchIndex(text, -1) {
			if at[0] < end && at[2] >= 0 {
				g.read(text[at[2]:at[3]])
			}
		}
	}
}

func (g *gauge) read(text []byte) {
	value, err := strconv.ParseFloat(string(bytes.TrimSpace(text)), 64)
	if err != nil || math.IsNaN(value) || math.IsInf(value, 0) {
		g.complain("is %s, which is not a number", quote(text))
		return
	}
	g.found, g.last = true, value
	switch {
	case g.Min != nil && value < *g.Min:
		g.complain("is %v, below the minimum of %v", value, *g.Min)
	case g.Max != nil && value > *g.Max:
		g.complain("is %v, above the maximum of %v", value, *g.Max)
	}
}

func (g *gauge) complain(format string, args ...any) {
	if g.problem == "" {
		g.problem = "metric " + g.Name + " " + fmt.Sprintf(format, args...)
	}
}

// Finish adds the metrics to an attempt, and turns a pass that broke a rule
// into a failure. Patterns over files start at dir.
func (c *Checker) Finish(a *result.Attempt, dir string) {
	if len(c.line) > 0 {
		c.endLine()
	}
	for _, g := range c.gauges {
		if g.found {
			a.Metrics = append(a.Metrics, result.Metric{Name: g.Name, Value: g.last})
		}
	}
	if a.Status != result.Passed {
		return
	}
	if problems := c.problems(dir); len(problems) > 0 {
		a.Status, a.Kind, a.Message = result.Failed, KindCheck, strings.Join(problems, "; ")
	}
}

func (c *Checker) problems(dir string) []string {
	if c.invalid != nil {
		return []string{c.invalid.Error()}
	}
	var problems []string
	for _, s := range c.must {
		if !s.found {
			problems = append(problems, fmt.Sprintf("no line of the output matches `%s`", s.pattern))
		}
	}
	for _, s := range c.mustNot {
		if s.found {
			problems = append(problems, fmt.Sprintf("the output must not match `%s`, but holds %s", s.pattern, s.line))
		}
	}
	for _, g := range c.gauges {
		if !g.found {
			g.complain("is missing: no line of the output matches `%s`", g.Match)
		}
		if g.problem != "" {
			problems = append(problems, g.problem)
		}
	}
	return append(problems, c.rules.fileProblems(dir, c.Earlier)...)
}

func quote(text []byte) string {
	if len(text) > quoteLimit {
		return strconv.Quote(phrase.Head(string(text), quoteLimit)) + "..."
	}
	return strconv.Quote(string(text))
}
