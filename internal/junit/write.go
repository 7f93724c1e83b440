// Package junit reads, merges and writes JUnit reports.
//
// A report is never held as one document: each test case is an element of its
// own, taken from or put on a stream.
package junit

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"time"

	"github.com/beevik/etree"

	"ctestrun/internal/result"
)

// Options shape a written report.
type Options struct {
	// Strict leaves out what the Jenkins xunit and Maven Surefire schemas do not allow.
	Strict bool
}

// Write writes the run as one report.
func Write(w io.Writer, run *result.Run, o Options) error {
	return newReport(run, o).writeWithin(w, maxReportSize)
}

// report is a run, arranged for writing.
type report struct {
	Options
	run      *result.Run
	verdict  result.Verdict
	suites   []*suite
	total    tally
	nameless string // the name under which tests that have no suite appear
	// twins numbers, from 2, the tests that nothing else would tell apart.
	twins map[*result.Test]int
	// standIn is the case that shows a failure which no test shows, or nil.
	standIn *result.Test
	// flattened is set when several suites have to share one element.
	flattened bool
}

type suite struct {
	name  string
	tests []*result.Test
	tally
}

type tally struct {
	cases, failures, errors, skipped, disabled, cached int
	time                                               time.Duration
}

func (t *tally) add(test *result.Test) {
	t.cases++
	switch outcome := test.Outcome(); {
	case outcome.Cached:
		t.cached++
	case outcome.Status == result.Passed:
	case outcome.Status == result.Failed && !outcome.MayFail:
		t.failures++
	case outcome.Acceptable():
		t.skipped++
		if outcome.Kind == result.KindDisabled {
			t.disabled++
		}
	default:
		t.errors++
	}
	for i := range test.Attempts {
		t.time += test.Attempts[i].Duration
	}
}

func newReport(run *result.Run, o Options) *report {
	r := &report{Options: o, run: run, verdict: run.Verdict(), nameless: "ctest", twins: findTwins(run.Tests)}
	byName := map[string]*suite{}
	for i := range run.Tests {
		test := &run.Tests[i]
		s := byName[test.Suite]
		if s == nil {
			s = &suite{name: test.Suite}
			byName[test.Suite] = s
			r.suites = append(r.suites, s)
		}
		s.tests = append(s.tests, test)
		s.add(test)
		r.total.add(test)
	}
	for byName[r.nameless] != nil {
		r.nameless += "_"
	}
	if len(r.suites) == 0 {
		r.suites = []*suite{{}}
	}
	if r.verdict.Exit != result.ExitOK && r.total.failures+r.total.errors == 0 {
		last := r.suites[len(r.suites)-1]
		r.standIn = standInFor(run, r.verdict, last.name)
		last.tests = append(last.tests, r.standIn)
		last.add(r.standIn)
		r.total.add(r.standIn)
	}
	if o.Strict && len(r.suites) > 1 {
		r.flatten()
	}
	return r
}

// flatten puts every test in one suite, since Surefire's schema knows no other root.
func (r *report) flatten() {
	all := &suite{tally: r.total}
	for _, s := range r.suites {
		all.tests = append(all.tests, s.tests...)
	}
	r.suites, r.flattened = []*suite{all}, true
}

func (r *report) write(w io.Writer, keep allowance) error {
	out := newStream(w)
	out.raw(`<?xml version="1.0" encoding="UTF-8"?>` + "\n")
	only := len(r.suites) == 1
	root := etree.NewElement("testsuites")
	if only {
		root = r.suiteElement(r.suites[0])
	} else {
		root.CreateAttr("name", "ctestrun")
		r.setCounters(root, r.total)
	}
	root.CreateAttr("time", seconds(cmp.Or(r.run.Duration, r.total.time)))
	r.setTimestamp(root)
	if !r.Strict && r.run.Parallel > 0 {
		root.CreateAttr("parallel", strconv.Itoa(r.run.Parallel))
	}
	out.open(root)
	out.line(instruction(runTarget, noteRun(r.run, r.nameless)))
	for _, s := range r.suites {
		if only {
			r.writeContent(out, s, keep)
			break
		}
		element := r.suiteElement(s)
		out.open(element)
		r.writeContent(out, s, keep)
		out.close(element)
	}
	out.close(root)
	return out.finish()
}

func (r *report) suiteElement(s *suite) *etree.Element {
	e := etree.NewElement("testsuite")
	e.CreateAttr("name", cmp.Or(s.name, r.nameless))
	r.setCounters(e, s.tally)
	r.setTimestamp(e)
	if !r.Strict && r.run.Host != "" {
		e.CreateAttr("hostname", r.run.Host)
	}
	return e
}

func (r *report) setCounters(e *etree.Element, t tally) {
	e.CreateAttr("tests", strconv.Itoa(t.cases))
	e.CreateAttr("failures", strconv.Itoa(t.failures))
	e.CreateAttr("errors", strconv.Itoa(t.errors))
	e.CreateAttr("skipped", strconv.Itoa(t.skipped))
	if !r.Strict {
		e.CreateAttr("disabled", strconv.Itoa(t.disabled))
	}
	e.CreateAttr("time", seconds(t.time))
}

func (r *report) setTimestamp(e *etree.Element) {
	if !r.run.Start.IsZero() {
		e.CreateAttr("timestamp", r.run.Start.UTC().Format(time.RFC3339))
	}
}

func (r *report) writeContent(out *stream, s *suite, keep allowance) {
	out.line(r.suiteProperties(s))
	for _, test := range s.tests {
		out.line(r.caseElement(test, keep))
	}
}

func (r *report) suiteProperties(s *suite) *etree.Element {
	properties := etree.NewElement("properties")
	if r.run.Parallel > 0 {
		addProperty(properties, "parallel", strconv.Itoa(r.run.Parallel))
	}
	if shards := r.run.Shards; isOneShard(shards) {
		addProperty(properties, "shard", fmt.Sprintf("%d/%d", shards[0].Index, shards[0].Count))
	}
	if s.cached > 0 {
		addProperty(properties, "cached", strconv.Itoa(s.cached))
	}
	if r.verdict.Exit != result.ExitOK {
		addProperty(properties, "verdict", r.verdict.Reason)
	}
	return properties
}

// isOneShard reports whether these are the shards of one run: a part of each suite, not a merge.
func isOneShard(shards []result.Shard) bool {
	return len(shards) > 0 && !slices.ContainsFunc(shards, func(s result.Shard) bool { return s.Index != shards[0].Index })
}

func addProperty(properties *etree.Element, name, value string) {
	property := properties.CreateElement("property")
	property.CreateAttr("name", name)
	property.CreateAttr("value", value)
}

func seconds(d time.Duration) string {
	ms := max(d, 0).Round(time.Millisecond).Milliseconds()
	return fmt.Sprintf("%d.%03d", ms/1000, ms%1000)
}
