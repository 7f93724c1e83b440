package ctest

import (
	"bytes"
	"cmp"
	"fmt"
	"unicode/utf8"

	"ctestrun/internal/result"
)

// The first two are ctest's own defaults. LastTest.log holds what is over them.
const (
	defaultPassedOutput = 1 << 10
	defaultFailedOutput = 300 << 10
	maxOutput           = 16 << 20
)

// Limits say how many bytes of a test's output are kept. Zero is ctest's default.
type Limits struct {
	Passed, Failed int
	// Drop names the part to leave out: tail, middle or head. By default the
	// start stays and, since that is where a test fails, most of the end.
	Drop string
}

// Limits are the limits that the options ask for.
func (o Options) Limits() Limits {
	size := func(bytes *int) int {
		switch {
		case bytes == nil:
			return 0
		case *bytes <= 0:
			return maxOutput
		}
		return min(*bytes, maxOutput)
	}
	return Limits{size(o.PassedOutputSize), size(o.FailedOutputSize), o.Truncation}
}

// split shares a limit between the start and the end of the output.
func (l Limits) split(limit int) (head, tail int) {
	switch l.Drop {
	case "tail":
		head = limit
	case "middle":
		head = limit / 2
	case "head":
	default:
		head = limit / 4
	}
	return head, limit - head
}

// Capture keeps the start and the end of a test's output in bounded memory.
type Capture struct {
	limits Limits
	// kept is the output, less dropped bytes that stood at kept[gap].
	kept         []byte
	gap, dropped int
	finding      string
	// assertion is the first, if that was about to be dropped.
	assertion result.Assertion
}

// NewCapture returns an empty capture.
func NewCapture(limits Limits) *Capture {
	limits.Passed = cmp.Or(limits.Passed, defaultPassedOutput)
	limits.Failed = cmp.Or(limits.Failed, defaultFailedOutput)
	return &Capture{limits: limits}
}

func (c *Capture) Write(p []byte) (int, error) {
	if bytes.Contains(p, []byte("CTEST_FULL_OUTPUT")) {
		c.limits.Passed, c.limits.Failed = maxOutput, maxOutput
	}
	if c.finding == "" {
		c.finding = result.Finding(string(p))
	}
	c.kept = append(c.kept, p...)
	// Letting it grow to twice the limit keeps the copying linear.
	if limit := max(c.limits.Passed, c.limits.Failed); len(c.kept) > 2*limit {
		c.saveAssertion(limit)
		c.kept, c.gap, c.dropped = c.cut(limit, c.kept[:0])
	}
	return len(p), nil
}

// saveAssertion comes before a cut. An assertion that begins in the tail may not be whole yet, and stays anyway.
func (c *Capture) saveAssertion(limit int) {
	const overlap = 1 << 10
	if c.assertion.Text != "" {
		return
	}
	_, tail := c.limits.split(limit)
	if text := string(c.kept); result.FirstAssertion(text[:len(text)-max(0, tail-overlap)]).Text != "" {
		c.assertion = result.FirstAssertion(text)
	}
}

// cut appends to out what stays under a limit, and says where how much is missing.
func (c *Capture) cut(limit int, out []byte) (kept []byte, gap, dropped int) {
	head, tail := c.limits.split(limit)
	if c.dropped > 0 {
		head, tail = min(head, c.gap), min(tail, len(c.kept)-c.gap)
	}
	from := len(c.kept) - tail
	for range utf8.UTFMax - 1 {
		if head > 0 && head < len(c.kept) && !utf8.RuneStart(c.kept[head]) {
			head--
		}
		if from < len(c.kept) && !utf8.RuneStart(c.kept[from]) {
			from++
		}
	}
	return append(append(out, c.kept[:head]...), c.kept[from:]...), head, c.dropped + from - head
}

// Text is the output under the limit for a test that passed, or did not.
func (c *Capture) Text(passed bool) string {
	limit := c.limits.Failed
	if passed {
		limit = c.limits.Passed
	}
	if c.dropped == 0 && len(c.kept) <= limit {
		return string(c.kept)
	}
	kept, gap, dropped := c.cut(limit, nil)
	return fmt.Sprintf("%s\n[... %d bytes of output left out ...]\n%s", kept[:gap], dropped, kept[gap:])
}

// Finding is the first line of a sanitizer's report, whether or not a limit has cut it away.
func (c *Capture) Finding() string { return c.finding }

// Assertion is likewise the first assertion. It is to be asked only of a test that has failed.
func (c *Capture) Assertion() result.Assertion {
	if c.assertion.Text != "" {
		return c.assertion
	}
	return result.FirstAssertion(string(c.kept))
}
