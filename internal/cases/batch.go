package cases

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
	follower   follower
	transcript transcript
	cases      []*caseRun // as given to New; duplicates share one
	skips      bool
	timeout    time.Duration // of each case; 0 is none
}

// New makes a batch of cases that have one key. It writes a few files to a new
// folder in scratchDir, which the caller removes after Finish.
func (p *Programs) New(cases []*ctest.Test, scratchDir string, limits ctest.Limits) (*Batch, error) {
	if len(cases) == 0 {
		return nil, errors.New("a batch needs at least one test")
	}
	first := cases[0]
	shared, _ := p.define(first)
	key := shared.key(first)
	batch := &Batch{skips: shared.skips, timeout: first.Timeout, transcript: transcript{limits: limits, byName: map[string]*caseRun{}}}
	var selectors []string
	for i, t := range cases {
		d, ok := p.define(t)
		if !ok || d.key(t) != key {
			return nil, fmt.Errorf("test %q cannot be in a batch with %q", t.Name, first.Name)
		}
		if batch.transcript.byName[d.name] == nil {
			batch.transcript.byName[d.name] = &caseRun{index: i, name: d.name}
			selectors = append(selectors, d.selector)
		}
		batch.cases = append(batch.cases, batch.transcript.byName[d.name])
	}
	batch.follower = shared.framework.follower(shared.skips)
	if skip := shared.framework.skipProperty(); shared.skips && skip.Name == "SKIP_RETURN_CODE" { // a batch in which every case skips exits with this code too
		shared.properties = append(shared.properties, skip)
	}
	arguments, err := prepareIn(scratchDir, batch.follower, selectors)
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

func prepareIn(scratchDir string, f follower, selectors []string) ([]string, error) {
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
	b.follower.read(bytes.TrimSuffix(line, []byte("\r")), t)
	return t.justStarted
}
