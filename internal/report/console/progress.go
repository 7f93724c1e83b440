package console

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mattn/go-runewidth"

	"ctestrun/internal/result"
	"ctestrun/internal/result/phrase"
)

// progress is how far the run has come. It keeps little for each test.
type progress struct {
	start, deadline time.Time
	tests           []testState
	running         map[int]activity
	steps           map[string]activity
	// done counts the tests that have a result, and statuses sorts them by it.
	done     int
	statuses map[result.Status]int
	cached   int
	// retry counts the attempts of a retry pass. Its total is 0 outside one.
	retry    struct{ done, total int }
	stopping bool
}

type testState struct {
	name   string
	isCase bool           // of a split entry
	status result.Status  // empty until it has one
	launch *result.Launch // once it has failed
	// runs counts its results, and last and lastRetry are of the latest.
	runs, lastRetry int
	last            result.Status
	printed         uint32 // the gist of the output that was last shown for it, or 0
}

// activity is a running test or step.
type activity struct {
	name  string
	since time.Time
}

func (p *progress) apply(e *result.Event) {
	if p.running == nil {
		p.start = e.Time
		p.running, p.steps, p.statuses = map[int]activity{}, map[string]activity{}, map[result.Status]int{}
	}
	switch e.Kind {
	case result.Began:
		p.start, p.deadline = e.Run.Start, e.Run.Deadline
	case result.Planned:
		if !e.Deadline.IsZero() {
			p.deadline = e.Deadline
		}
		p.tests = slices.Grow(p.tests, len(e.Tests))
		for i := range e.Tests {
			p.tests = append(p.tests, testState{name: testName(&e.Tests[i]), isCase: e.Tests[i].Entry != ""})
			for _, a := range e.Tests[i].Attempts {
				p.countAttempt(&p.tests[len(p.tests)-1], &a)
			}
		}
	case result.PassBegan:
		p.retry.done, p.retry.total = 0, 0
		if e.Retry > 0 {
			p.retry.total = e.Count
		}
	case result.TestStarted:
		name := p.tests[e.Test].name
		if e.Text != "" {
			name += " on " + Printable(e.Text)
		}
		p.running[e.Test] = activity{name, e.Time}
	case result.TestReturned:
		delete(p.running, e.Test)
	case result.TestFinished:
		delete(p.running, e.Test)
		p.retry.done++
		p.countAttempt(&p.tests[e.Test], e.Attempt)
	case result.TestMooted:
		p.count(&p.tests[e.Test], result.Failed)
	case result.StepStarted:
		p.steps[e.Text] = activity{"step " + Printable(e.Text), e.Time}
	case result.StepFinished:
		delete(p.steps, e.Step.Name)
	case result.Stopping:
		p.stopping = true
	default:
	}
}

func (p *progress) countAttempt(t *testState, a *result.Attempt) {
	if a.Cached {
		p.cached++
	}
	switch {
	case a.Moot != "":
	case a.Excused():
		p.count(t, result.Skipped) // it is not to show as a failure
	default:
		p.count(t, a.Status)
	}
}

// count puts a test under the status that now decides it.
func (p *progress) count(t *testState, status result.Status) {
	if t.status == "" {
		p.done++
	} else {
		p.statuses[t.status]--
		both := result.Test{Attempts: []result.Attempt{{Status: t.status}, {Status: status}}}
		status = both.Outcome().Status
	}
	t.status = status
	p.statuses[status]++
}

// fraction is the progress of the retry if one is under way, else of the run.
func (p *progress) fraction() (done, total int) {
	if p.retry.total > 0 {
		return p.retry.done, max(p.retry.done, p.retry.total)
	}
	return p.done, len(p.tests)
}

// position is the fraction at a fixed width, such as " 7/12".
func (p *progress) position() string {
	done, total := p.fraction()
	of := strconv.Itoa(total)
	return padLeft(strconv.Itoa(done), len(of)) + "/" + of
}

func (p *progress) failed() int {
	return p.done - p.statuses[result.Passed] - p.statuses[result.Skipped]
}

// active lists what is running, longest first.
func (p *progress) active() []activity {
	all := slices.AppendSeq(slices.Collect(maps.Values(p.steps)), maps.Values(p.running))
	slices.SortFunc(all, func(a, b activity) int {
		return cmp.Or(a.since.Compare(b.since), cmp.Compare(a.name, b.name))
	})
	return all
}

// facts are the figures that follow the fraction, the most useful first.
func (p *progress) facts(s style, now time.Time) []string {
	var facts []string
	if len(p.tests) > 0 {
		facts = append(facts, strings.TrimSpace(p.position()))
	}
	if n := p.failed(); n > 0 {
		facts = append(facts, s.paint(red, strconv.Itoa(n)+" failed"))
	}
	if p.cached > 0 {
		facts = append(facts, strconv.Itoa(p.cached)+" cached")
	}
	if !p.deadline.IsZero() && !p.stopping {
		facts = append(facts, roughly(p.deadline.Sub(now))+" left")
	}
	return facts
}

func (p *progress) label() (color, string) {
	switch {
	case p.stopping:
		return red, "Stopping"
	case p.retry.total > 0:
		return cyan, "Retrying"
	default:
		return cyan, "Running"
	}
}

// heartbeat is the line that a log gets now and then.
func (p *progress) heartbeat(s style, now time.Time) string {
	var names []string
	for _, a := range p.active() {
		names = append(names, a.name+" ("+roughly(now.Sub(a.since))+")")
	}
	facts := p.facts(s, now)
	if len(names) > 0 {
		facts = append(facts, "waiting for "+phrase.SomeOf(names, 5))
	}
	c, label := p.label()
	return s.timedLine(c, label, now.Sub(p.start).Truncate(time.Second), strings.Join(facts, ", "))
}

const (
	maxActiveRows    = 8
	minBar, maxBar   = 8, 30
	narrowBelow      = 60 // columns; below it the indentation goes
	activeTimeColumn = 9
)

// frame is the progress bar and what is running. It fits a terminal of the given size.
func (p *progress) frame(s style, now time.Time, columns, rows int) []string {
	if p.start.IsZero() {
		return nil
	}
	width := columns - 1 // some terminals wrap as soon as the last column is written
	frame := []string{p.barRow(s, now, width)}
	active := p.active()
	room := min(maxActiveRows, rows/2-1)
	for i, a := range active[:max(0, min(room, len(active)))] {
		row := "[" + padLeft(roughly(now.Sub(a.since)), activeTimeColumn) + "] " + a.name
		if i == room-1 && len(active) > room {
			row = fmt.Sprintf("and %d more", len(active)-i)
		} else if width < narrowBelow {
			row = padLeft(roughly(now.Sub(a.since)), 6) + " " + a.name
		}
		if width >= narrowBelow {
			row = continued + row
		}
		frame = append(frame, fit(row, width))
	}
	return frame
}

// barRow gives up the indentation, then the bar, then the label as the terminal narrows.
func (p *progress) barRow(s style, now time.Time, width int) string {
	c, label := p.label()
	elapsed, facts := roughly(now.Sub(p.start)), strings.Join(p.facts(s, now), ", ")
	head := s.line(c, label, "["+padLeft(elapsed, activeTimeColumn)+"] ")
	if width < narrowBelow {
		head = s.paint(c, label) + " " + elapsed + " "
	}
	free := width - len(withoutColor(head+facts))
	done, total := p.fraction()
	switch size := min(maxBar, free-len("[] ")); {
	case free < 0:
		return fit(cmp.Or(withoutColor(facts), label), width)
	case size < minBar || total == 0:
		return head + facts
	default:
		filled := size * done / total
		return head + "[" + s.paint(c, strings.Repeat("=", filled)) + strings.Repeat(" ", size-filled) + "] " + facts
	}
}

// fit cuts plain text to a number of columns.
func fit(text string, width int) string {
	const ellipsis = "..."
	if width <= len(ellipsis) {
		return runewidth.Truncate(text, width, "")
	}
	return runewidth.Truncate(text, width, ellipsis)
}
