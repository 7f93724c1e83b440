package ctest

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
	"time"
)

// SoonestTimeout is the least time after which ctest may end the test, if it may at all.
func (t *Test) SoonestTimeout() (limit time.Duration, limited bool) {
	limit, limited = t.Timeout, t.Timeout > 0
	if after := t.list("TIMEOUT_AFTER_MATCH"); after != nil && (!limited || seconds(after[0]) < limit) {
		return seconds(after[0]), true
	}
	return limit, limited
}

// ScaleTimeouts multiplies the test's time limits.
func (t *Test) ScaleTimeouts(factor float64) {
	if factor != 1 {
		t.changeLimits(func(limit time.Duration) time.Duration { return Scale(limit, factor) })
	}
}

// ChangedTimeout reads the line with which ctest puts TIMEOUT_AFTER_MATCH in place of the limit.
func (t *Test) ChangedTimeout(line []byte) (limit time.Duration, changed bool) {
	if !bytes.HasPrefix(line, []byte("Test timeout changed to ")) || t.list("TIMEOUT_AFTER_MATCH") == nil {
		return 0, false
	}
	return max(0, seconds(t.list("TIMEOUT_AFTER_MATCH")[0])), true
}

// HasTimeoutSignal reports whether the test has asked ctest for a signal before it is killed.
func (t *Test) HasTimeoutSignal() bool { return t.list("TIMEOUT_SIGNAL_NAME") != nil }

func (t *Test) withSlack(slack time.Duration) Test {
	if t.HasTimeoutSignal() { // only ctest sends that
		slack = min(slack, 500*time.Millisecond)
	}
	longer := *t
	longer.changeLimits(func(limit time.Duration) time.Duration { return limit + slack })
	return longer
}

// changeLimits changes those time limits that are set, without touching copies of the test.
func (t *Test) changeLimits(change func(time.Duration) time.Duration) {
	if t.Timeout > 0 {
		t.Timeout = change(t.Timeout)
	}
	for i, property := range t.Properties {
		if limit, patterns, ok := strings.Cut(property.Value, ";"); ok && property.Name == "TIMEOUT_AFTER_MATCH" && seconds(limit) > 0 {
			t.Properties = slices.Clone(t.Properties)
			t.Properties[i].Value = strconv.FormatFloat(change(seconds(limit)).Seconds(), 'f', -1, 64) + ";" + patterns
		}
	}
}

// Scale multiplies a time limit. One that is set stays so, and within a century.
func Scale(limit time.Duration, factor float64) time.Duration {
	if limit <= 0 || factor == 1 {
		return limit
	}
	return max(time.Millisecond, time.Duration(min(limit.Seconds()*factor, century)*float64(time.Second)).Round(time.Millisecond))
}
