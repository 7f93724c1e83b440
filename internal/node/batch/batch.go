// Package batch runs many GoogleTest or Catch2 cases of one program in one
// process, and tells from its output what became of each. It starts nothing:
// the caller has ctest run Batch.Test and passes the output on.
package batch

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"ctestrun/internal/ctest"
)

// Batch is one process's worth of cases. It is used once, by one goroutine.
type Batch struct {
	test       ctest.Test
	framework  framework
	transcript transcript
	cases      []*caseRun // as given to New; duplicates share one
	skips      bool
	timeout    time.Duration // of each case; 0 is none
}

// framework is what differs between GoogleTest and Catch2.
type framework interface {
	// prepare writes the selection into dir and returns the arguments that run it.
	prepare(dir string, selectors []string) ([]string, error)
	// read follows one line of output.
	read(line []byte, t *transcript)
	// report is the framework's own account of the cases, by name. It is nil if the program did not get that far.
	report() map[string]reported
}

// reported is a case in a framework's report.
type reported struct {
	ending   ending
	duration time.Duration
}

// New makes a batch of cases that have one key. It writes a few files to a new
// folder in scratchDir, which the caller removes after Finish.
func (b *Batcher) New(cases []*ctest.Test, scratchDir string, limits ctest.Limits) (*Batch, error) {
	if len(cases) == 0 {
		return nil, errors.New("a batch needs at least one test")
	}
	first := cases[0]
	shared, _ := b.define(first)
	key := shared.key(first)
	batch := &Batch{skips: shared.skips, timeout: first.Timeout, transcript: transcript{limits: limits, byName: map[string]*caseRun{}}}
	var selectors []string
	for i, t := range cases {
		d, ok := b.define(t)
		if !ok || d.key(t) != key {
			return nil, fmt.Errorf("test %q cannot be in a batch with %q", t.Name, first.Name)
		}
		if batch.transcript.byName[d.name] == nil {
			batch.transcript.byName[d.name] = &caseRun{index: i, name: d.name}
			selectors = append(selectors, d.selector)
		}
		batch.cases = append(batch.cases, batch.transcript.byName[d.name])
	}
	batch.framework = &gtest{skips: shared.skips}
	if shared.catch != notCatch {
		batch.framework = &catch{version: shared.catch, skips: shared.skips}
		if shared.skips { // a batch in which every case skips exits with this code too
			shared.properties = append(shared.properties, catchSkipProperty())
		}
	}
	arguments, err := prepareIn(scratchDir, batch.framework, selectors)
	if err != nil {
		return nil, fmt.Errorf("cannot prepare a batch: %w", err)
	}
	batch.test = ctest.Test{
		Name:    fmt.Sprintf("batch of %d from %s", len(cases), first.Name),
		Command: slices.Concat(shared.before, arguments, shared.after),
		Dir:     first.Dir, Folder: first.Folder, Properties: shared.properties,
	}
	return batch, nil
}

func prepareIn(scratchDir string, f framework, selectors []string) ([]string, error) {
	parent, err := filepath.Abs(scratchDir)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(parent, "batch")
	if err != nil {
		return nil, err
	}
	return f.prepare(dir, selectors)
}

// Test is the one test for ctest to run. It has no time limit: the caller ends
// it when a case's limit has passed since the last start, or since the launch.
func (b *Batch) Test() ctest.Test { return b.test }

// Line takes a line of the batch's output, without its newline, as it is
// printed. It returns the index of the case that the line starts, or -1.
// Of cases that are duplicates, it names the first.
func (b *Batch) Line(line []byte, now time.Time) (started int) {
	t := &b.transcript
	t.now, t.justStarted = now, -1
	b.framework.read(bytes.TrimSuffix(line, []byte("\r")), t)
	return t.justStarted
}
