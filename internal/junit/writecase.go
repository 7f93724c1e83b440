package junit

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/beevik/etree"

	"ctestrun/internal/result"
)

// The children of a test case that show an attempt.
const (
	tagFailure      = "failure"
	tagError        = "error"
	tagSkipped      = "skipped"
	tagRerunFailure = "rerunFailure"
	tagRerunError   = "rerunError"
	tagFlakyFailure = "flakyFailure"
	tagFlakyError   = "flakyError"
)

// resultTags lists them in the order that Surefire's schema demands.
func resultTags() [7]string {
	return [...]string{tagFailure, tagRerunFailure, tagFlakyFailure, tagSkipped, tagError, tagRerunError, tagFlakyError}
}

// excusedPrefix begins the message of an allowed failure, which JUnit can only show as skipped.
const excusedPrefix = "allowed failure: "

// layout says where the attempts of a test appear in its case.
type layout struct {
	attempts []result.Attempt
	outcome  result.Status
	excused  bool
	// main is the attempt that the case itself describes: as in Surefire, the
	// last pass or the first failure, unless the deciding one is better explained.
	main      int
	explained bool
}

func layoutOf(test *result.Test) layout {
	if len(test.Attempts) == 0 {
		outcome := test.Outcome()
		return layout{attempts: []result.Attempt{outcome}, outcome: outcome.Status}
	}
	l := layout{attempts: test.Attempts, main: test.Deciding()}
	l.outcome, l.excused = l.attempts[l.main].Status, l.attempts[l.main].Excused()
	if !l.outcome.OK() && !l.attempts[l.main].Tentative() {
		first := slices.IndexFunc(l.attempts, func(a result.Attempt) bool {
			return a.Status == l.outcome && a.Excused() == l.excused && !a.Tentative()
		})
		deciding, bare := &l.attempts[l.main], l.attempts[first].Message == result.KindFailed
		l.explained = first != l.main && (deciding.HasFinding() || deciding.Stacks != "" || bare && deciding.Message != result.KindFailed)
		if !l.explained {
			l.main = first
		}
	}
	return l
}

// tag names the child that shows attempt i. It is empty if JUnit has none.
func (l layout) tag(i int) string {
	status := l.attempts[i].Status
	switch {
	case status == result.Passed, i != l.main && l.attempts[i].Moot != "":
		return ""
	case l.excused && i == l.main:
		return tagSkipped
	case i == l.main && status == result.Failed:
		return tagFailure
	case i == l.main && status == result.Skipped:
		return tagSkipped
	case i == l.main:
		return tagError
	case l.outcome == result.Passed && status == result.Failed:
		return tagFlakyFailure
	case l.outcome == result.Passed && status == result.Error:
		return tagFlakyError
	case l.outcome.OK() || l.excused || status == result.Skipped:
		return ""
	case status == result.Failed:
		return tagRerunFailure
	default:
		return tagRerunError
	}
}

func (r *report) caseElement(test *result.Test, keep allowance) *etree.Element {
	l := layoutOf(test)
	main := &l.attempts[l.main]
	classname := r.classname(test)

	e := etree.NewElement("testcase")
	e.Attr = make([]etree.Attr, 0, 4)
	e.CreateAttr("name", test.Name)
	e.CreateAttr("classname", classname)
	e.CreateAttr("time", seconds(main.Duration))
	if !r.Strict {
		e.CreateAttr("status", ctestStatus(main))
	}
	if !r.Strict && test.File != "" {
		e.CreateAttr("file", test.File)
		e.CreateAttr("line", strconv.Itoa(test.Line))
	}
	output := keep.output(main)
	for _, tag := range resultTags() {
		for i := range l.attempts {
			switch {
			case l.tag(i) != tag:
			case i == l.main:
				shown := r.addResult(e, tag, main, keep)
				shown.SetText(cmp.Or(keep.body(main, output), attr(shown, "message")))
			default:
				r.addRerun(e, tag, &l.attempts[i], keep)
			}
		}
	}
	if !r.Strict {
		addCaseProperties(e, test.Labels, main)
	}
	if output != "" {
		e.CreateElement("system-out").SetText(output)
	}

	note := noteCase(test, l, keep)
	note.StandIn = test == r.standIn
	if r.flattened {
		note.Suite = test.Suite
	}
	if classOf(test.Name, classname) != test.Class || strings.ContainsFunc(classname+test.Name, unicode.IsControl) {
		note.Name, note.Class = &test.Name, test.Class
	}
	e.AddChild(instruction(caseTarget, note))
	return e
}

// classname is the test's name, as in ctest, unless it takes more to tell the test from others.
func (r *report) classname(test *result.Test) string {
	name := cmp.Or(test.Class, test.Entry, test.Name)
	if r.flattened && test.Suite != "" {
		name = test.Suite + "." + name
	}
	if n := r.twins[test]; n > 0 {
		name += " #" + strconv.Itoa(n)
	}
	return name
}

func findTwins(tests []result.Test) map[*result.Test]int {
	order := make([]*result.Test, len(tests))
	for i := range tests {
		order[i] = &tests[i]
	}
	compare := func(a, b *result.Test) int {
		if c := strings.Compare(a.Name, b.Name); c != 0 {
			return c
		}
		return cmp.Or(strings.Compare(cmp.Or(a.Class, a.Name), cmp.Or(b.Class, b.Name)), strings.Compare(a.Suite, b.Suite))
	}
	slices.SortStableFunc(order, compare)
	twins := map[*result.Test]int{}
	for i := 1; i < len(order); i++ {
		if compare(order[i-1], order[i]) == 0 {
			twins[order[i]] = max(twins[order[i-1]], 1) + 1
		}
	}
	return twins
}

func ctestStatus(a *result.Attempt) string {
	switch {
	case a.Status == result.Passed:
		return "run"
	case a.Status == result.Failed && !a.MayFail || a.Status == result.CutOff:
		return "fail"
	case a.Status == result.Skipped && a.Kind == result.KindDisabled:
		return "disabled"
	default:
		return "notrun"
	}
}

func (r *report) addResult(testcase *etree.Element, tag string, a *result.Attempt, keep allowance) *etree.Element {
	e := testcase.CreateElement(tag)
	message := cmp.Or(keep.message(a), a.Kind, string(a.Status))
	if tag == tagSkipped && a.Excused() {
		message = excusedPrefix + message
	}
	e.CreateAttr("message", message)
	if !r.Strict || tag != tagSkipped {
		e.CreateAttr("type", cmp.Or(a.Kind, string(a.Status)))
	}
	return e
}

func (r *report) addRerun(testcase *etree.Element, tag string, a *result.Attempt, keep allowance) {
	e := r.addResult(testcase, tag, a, keep)
	if !r.Strict {
		e.CreateAttr("time", seconds(a.Duration))
	}
	output := keep.output(a)
	e.CreateElement("stackTrace").SetText(keep.body(a, output))
	if len(output) > failureBodySize || keep.stacks(a) != "" {
		e.CreateElement("system-out").SetText(output)
	}
}

func addCaseProperties(testcase *etree.Element, labels []string, a *result.Attempt) {
	if len(labels) == 0 && a.Node == "" && len(a.Metrics) == 0 && !a.Cached {
		return
	}
	properties := testcase.CreateElement("properties")
	if len(labels) > 0 {
		addProperty(properties, "cmake_labels", strings.Join(labels, ";"))
	}
	if a.Node != "" {
		addProperty(properties, "node", a.Node)
	}
	if a.Cached {
		addProperty(properties, "cached", "true")
	}
	for _, metric := range a.Metrics {
		addProperty(properties, "metric."+metric.Name, strconv.FormatFloat(metric.Value, 'g', -1, 64))
	}
}

// standInFor makes the case that keeps a CI system from showing green a run that
// failed although none of its tests did.
func standInFor(run *result.Run, verdict result.Verdict, suite string) *result.Test {
	details := slices.Concat(run.Problems, run.Empty)
	for _, step := range run.Steps {
		if !step.Status.OK() {
			details = append(details, "step "+step.Name+": "+cmp.Or(step.Message, string(step.Status))+"\n"+step.Output)
		}
	}
	for i := range run.Tests {
		test := &run.Tests[i]
		switch outcome := test.Outcome(); {
		case run.Policy.TooFlaky(test):
			details = append(details, "flaky: "+test.Name)
		case run.Policy.FailOnSkip && outcome.Status == result.Skipped && outcome.Kind != result.KindDisabled:
			details = append(details, "skipped: "+test.Name)
		}
	}
	return &result.Test{Suite: suite, Name: "(ctestrun)", Attempts: []result.Attempt{{
		Status:  result.Error,
		Kind:    "RunFailed",
		Message: verdict.Reason,
		Output:  ending(strings.Join(details, "\n"), failureBodySize),
	}}}
}
