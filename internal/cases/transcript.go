package cases

import (
	"time"

	"ctestrun/internal/ctest"
	"ctestrun/internal/result"
)

// ending is how a case ended, by the framework's word.
type ending int

const (
	unended ending = iota
	passed
	skipped
	failed
	// unclear is an ending that ctest might judge otherwise than the framework does.
	unclear
)

// caseRun is what the output has said about one case.
type caseRun struct {
	index     int
	name      string
	started   bool
	start     time.Time
	ending    ending
	elapsed   time.Duration
	output    string
	finding   string
	assertion result.Assertion
}

// transcript divides a batch's output among its cases. A case can print
// anything, so nothing here is enough for a pass.
type transcript struct {
	limits ctest.Limits
	byName map[string]*caseRun

	now         time.Time // when the current line came
	justStarted int
	last        *caseRun       // the case that started last
	capture     *ctest.Capture // its output, until that is complete
	// confused is set by output that fits no run of the selected cases, once each.
	confused bool
}

// running reports whether a case has started and not ended.
func (t *transcript) running() bool { return t.last != nil && t.last.ending == unended }

func (t *transcript) begin(name string) {
	t.closeOutput()
	c := t.byName[name]
	if c == nil || c.started {
		t.confused = true
		c = &caseRun{index: -1, name: name} // takes the lines that follow, and counts for nothing
	}
	c.started, c.start = true, t.now
	t.last, t.justStarted, t.capture = c, c.index, ctest.NewCapture(t.limits)
}

func (t *transcript) end(e ending) {
	t.last.ending, t.last.elapsed = e, t.now.Sub(t.last.start)
}

// keep adds a line to the output of the case that started last.
func (t *transcript) keep(line []byte) {
	if t.capture != nil {
		_, _ = t.capture.Write(line)
		_, _ = t.capture.Write([]byte{'\n'})
	}
}

func (t *transcript) closeOutput() {
	if t.capture != nil {
		if t.last.ending != passed {
			t.last.assertion = t.capture.Assertion()
		}
		t.last.output, t.last.finding, t.capture = t.capture.Text(t.last.ending == passed), t.capture.Finding(), nil
	}
}
