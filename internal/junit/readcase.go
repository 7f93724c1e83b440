package junit

import (
	"cmp"
	"encoding/json"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/beevik/etree"

	"ctestrun/internal/result"
)

// noteOf returns the note on a case that ctestrun wrote, or nil.
func noteOf(testcase *etree.Element) *caseNote {
	for _, child := range testcase.Child {
		if instruction, ok := child.(*etree.ProcInst); ok && instruction.Target == caseTarget {
			var note caseNote
			if json.Unmarshal([]byte(instruction.Inst), &note) == nil {
				return &note
			}
		}
	}
	return nil
}

// restore completes a test from its note and its case.
func (n *caseNote) restore(test *result.Test, testcase *etree.Element) {
	test.Suite = cmp.Or(n.Suite, test.Suite)
	if n.Name != nil {
		test.Name, test.Class = *n.Name, n.Class
	}
	if test.Entry = n.Entry; n.Entry != "" {
		test.File = attr(testcase, "file")
		test.Line, _ = strconv.Atoi(attr(testcase, "line"))
	}
	test.Parent, test.Labels, test.Fixture, test.FailOnFlaky = n.Parent, n.Labels, n.Fixture, n.FailOnFlaky
	for i := range n.Attempts {
		test.Attempts = append(test.Attempts, n.Attempts[i].attempt())
	}
	l := layoutOf(test)
	if n.Main > 0 && n.Main < len(l.attempts) {
		l.main = n.Main
	}
	if !fillTexts(l, testcase) {
		// The case was edited since, and what a CI system would show is what counts.
		test.Attempts = foreignAttempts(testcase)
	}
}

// fillTexts gives each attempt its message and output, and reports whether the
// case has exactly the children that its attempts call for.
func fillTexts(l layout, testcase *etree.Element) bool {
	l.attempts[l.main].Output = text(testcase.SelectElement("system-out"))
	for _, tag := range resultTags() {
		children := testcase.SelectElements(tag)
		for i := range l.attempts {
			if l.tag(i) != tag {
				continue
			}
			if len(children) == 0 {
				return false
			}
			a, child := &l.attempts[i], children[0]
			children = children[1:]
			if a.Message = attr(child, "message"); l.excused {
				a.Message = strings.TrimPrefix(a.Message, excusedPrefix)
			}
			if i != l.main {
				a.Output = text(cmp.Or(child.SelectElement("system-out"), child.SelectElement("stackTrace")))
			}
		}
		if len(children) > 0 {
			return false
		}
	}
	return true
}

// foreignAttempts reads a case by its elements alone.
func foreignAttempts(testcase *etree.Element) []result.Attempt {
	var attempts, reruns []result.Attempt
	var faults []*etree.Element
	var skipped *etree.Element
	for child := range testcase.ChildElementsSeq() {
		switch child.Tag {
		case tagFailure, tagError:
			faults = append(faults, child)
		case tagSkipped:
			skipped = child
		case tagFlakyFailure, tagFlakyError:
			attempts = append(attempts, failedAttempt(child, child))
		case tagRerunFailure, tagRerunError:
			reruns = append(reruns, failedAttempt(child, child))
		}
	}
	if len(faults) > 0 {
		attempts = append(attempts, failedAttempt(testcase, faults...))
	} else if a := statedAttempt(testcase, skipped); len(reruns) == 0 || a.Status != result.Passed {
		attempts = append(attempts, a)
	}
	return append(attempts, reruns...)
}

// timedAttempt reads the time and output of a case or a rerun.
func timedAttempt(holder *etree.Element) result.Attempt {
	return result.Attempt{
		Start:    parseTimestamp(attr(holder, "timestamp")),
		Duration: parseSeconds(attr(holder, "time")),
		Output:   joinLines(append(texts(holder, "system-out"), texts(holder, "system-err")...)...),
	}
}

func texts(e *etree.Element, tag string) []string {
	var all []string
	for child := range e.SelectElementsSeq(tag) {
		all = append(all, text(child))
	}
	return all
}

// failedAttempt makes one attempt of all the faults that it had, such as each failed assertion.
func failedAttempt(holder *etree.Element, faults ...*etree.Element) result.Attempt {
	a := timedAttempt(holder)
	a.Status, a.Kind, a.Message = result.Error, attr(faults[0], "type"), attr(faults[0], "message")
	if a.Kind == "" && a.Message == result.KindTimeout {
		a.Kind = result.KindTimeout // as ctest says it
	}
	var bodies []string
	for i, fault := range faults {
		if fault.Tag == tagFailure || fault.Tag == tagFlakyFailure || fault.Tag == tagRerunFailure {
			a.Status = result.Failed
		}
		body := joinLines(text(fault), text(fault.SelectElement("stackTrace")))
		if message := attr(fault, "message"); i > 0 && !strings.Contains(body, message) {
			bodies = append(bodies, message)
		}
		bodies = append(bodies, body)
	}
	// The bodies go last, since the end of the output is what is shown and kept.
	if body := joinLines(bodies...); !strings.HasSuffix(strings.TrimSpace(a.Output), strings.TrimSpace(body)) {
		a.Output = joinLines(a.Output, body)
	}
	return a
}

// statedAttempt reads a case that has no failure or error, by its skipped
// child, which may be nil, and its status.
func statedAttempt(testcase, skipped *etree.Element) result.Attempt {
	a := timedAttempt(testcase)
	if skipped != nil {
		a.Message, a.Output = attr(skipped, "message"), joinLines(a.Output, text(skipped))
	}
	status, stated := strings.ToLower(attr(testcase, "status")), strings.ToLower(attr(testcase, "result"))
	googleDisabled := status == "notrun" && skipped == nil && strings.Contains(attr(testcase, "classname")+attr(testcase, "name"), "DISABLED_")
	switch {
	case strings.HasPrefix(status, "fail") || strings.HasPrefix(stated, "fail"):
		a.Status = result.Failed
	case strings.HasPrefix(status, "error") || strings.HasPrefix(stated, "error"):
		a.Status = result.Error
	case status == "disabled" || stated == "suppressed" || googleDisabled:
		a.Status, a.Kind = result.Skipped, result.KindDisabled
	case status == "notrun" && a.Message == "Fixture dependency failed":
		a.Status = result.NotStarted
	case status == "notrun" && !strings.HasPrefix(a.Message, "SKIP_") && (skipped == nil || attr(skipped, "type") == ""):
		// ctest files a test that it could not run as skipped. Our own skips have a type.
		a.Status = result.Error
	case skipped != nil || status == "skipped" || status == "ignored" || stated == "skipped":
		a.Status = result.Skipped
	default:
		a.Status, a.Cached = result.Passed, propertyOf(testcase, "cached") == "true"
	}
	return a
}

func labelsOf(testcase *etree.Element) []string {
	if labels := propertyOf(testcase, "cmake_labels"); labels != "" {
		return strings.Split(labels, ";")
	}
	return nil
}

func propertyOf(testcase *etree.Element, name string) string {
	for properties := range testcase.SelectElementsSeq("properties") {
		for property := range properties.ChildElementsSeq() {
			if value := attr(property, "value"); attr(property, "name") == name && value != "" {
				return value
			}
		}
	}
	return ""
}

// parseSeconds takes 1234.5, 1234,5, 1,234.5 and 1.234,5. What is no plausible time is zero.
func parseSeconds(s string) time.Duration {
	if comma := strings.LastIndexByte(s, ','); comma > strings.LastIndexByte(s, '.') {
		s = strings.ReplaceAll(s[:comma], ".", "") + "." + s[comma+1:]
	}
	const year = 365 * 24 * 60 * 60
	if value, err := strconv.ParseFloat(strings.TrimSpace(strings.ReplaceAll(s, ",", "")), 64); err == nil && value > 0 && value < year {
		return time.Duration(math.Round(value*1e6)) * time.Microsecond
	}
	return 0
}

// parseTimestamp reads a time that has no zone as local, which is how ctest and GoogleTest write it.
func parseTimestamp(s string) time.Time {
	if s == "" {
		return time.Time{}
	}
	for _, format := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04:05 MST"} {
		if t, err := time.ParseInLocation(format, s, time.Local); err == nil && t.Unix() > 0 {
			return t.UTC().Truncate(time.Microsecond)
		}
	}
	return time.Time{}
}
