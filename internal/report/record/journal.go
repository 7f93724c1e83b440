package record

import (
	"bufio"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"time"
	"unicode/utf8"

	"ctestrun/internal/result"
)

// flushEvery bounds what a run that is killed outright can lose.
const flushEvery = 50 * time.Millisecond

// entry is one line of a journal.
type entry struct {
	result.Event
	// RawNames holds, by index into Tests, the names that JSON would alter because they are not UTF-8.
	RawNames map[int][]byte `json:"rawNames,omitempty"`
}

// Journal writes a run's events to a file in the background.
type Journal struct {
	path    string
	created os.FileInfo

	mu      sync.Mutex
	pending []result.Event

	closing chan struct{}
	closed  chan error
}

// Create starts a journal at path. It replaces what is there by rename, so a
// link is not followed, and a run that still writes the old journal keeps its own file.
func Create(path string) (*Journal, error) {
	file, err := replace(path)
	if err != nil {
		return nil, fmt.Errorf("cannot start the journal %s: %w", path, err)
	}
	j := start(file, path)
	j.path = path
	j.created, _ = file.Stat() // without it the journal counts as replaced
	return j, nil
}

// Save writes a whole run as a journal.
func Save(path string, run *result.Run) error {
	j, err := Create(path)
	if err != nil {
		return err
	}
	facts := *run
	facts.Tests = nil
	j.Add(result.Event{Kind: result.Began, Time: run.Start, Run: &facts})
	j.Add(result.Event{Kind: result.Planned, Time: run.Start, Tests: run.Tests})
	if !run.Unfinished {
		j.Add(result.Event{Kind: result.Ended, Time: run.Start.Add(run.Duration)})
	}
	return j.Close()
}

// Finish is Close for a run that is now the last to end: if another has replaced its journal, it takes the place back.
func (j *Journal) Finish(run *result.Run) error {
	err := j.Close()
	if now, gone := os.Stat(j.path); gone == nil && !os.SameFile(now, j.created) {
		return Save(j.path, run)
	}
	return err
}

func replace(path string) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return nil, err
	}
	// On Windows only a file opened through a Root can be renamed while it is open.
	dir, err := os.OpenRoot(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	name := filepath.Base(path)
	temporary := name + "." + rand.Text()
	file, err := dir.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		_ = dir.Remove(name) // the old journal must not pass for this run's
		return nil, err
	}
	// For the same reason the rename happens even if the disk is full.
	err = errors.Join(json.NewEncoder(file).Encode(header{journalFormat, version}), dir.Rename(temporary, name))
	if err != nil {
		_, _ = file.Close(), dir.Remove(temporary)
		return nil, err
	}
	return file, nil
}

func start(file io.WriteCloser, path string) *Journal {
	j := &Journal{closing: make(chan struct{}), closed: make(chan error, 1)}
	go func() {
		err := errors.Join(j.drain(file), file.Close())
		if err != nil {
			err = fmt.Errorf("the journal %s is incomplete: %w", path, err)
		}
		j.closed <- err
	}()
	return j
}

// Add queues an event, and never waits for the disk. What the event points to must not change afterwards.
func (j *Journal) Add(e result.Event) {
	if e.Kind == result.TestOutput || e.Kind == result.StepOutput || e.Kind == result.Notice {
		return
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.pending = append(j.pending, e)
}

// Close writes what is queued and reports the first write that failed. Call it once.
func (j *Journal) Close() error {
	close(j.closing)
	return <-j.closed
}

// drain stops at the first failed write. The journal then reads as that of an
// unfinished run, where one with a gap could read as green.
func (j *Journal) drain(file io.Writer) error {
	out := bufio.NewWriterSize(file, 64<<10)
	ticker := time.NewTicker(flushEvery)
	defer ticker.Stop()
	for {
		select {
		case <-j.closing:
			return writeEvents(out, j.take())
		case <-ticker.C:
			if err := writeEvents(out, j.take()); err != nil {
				return err
			}
		}
	}
}

func (j *Journal) take() []result.Event {
	j.mu.Lock()
	defer j.mu.Unlock()
	events := j.pending
	j.pending = nil
	return events
}

func writeEvents(out *bufio.Writer, events []result.Event) error {
	// A start matters only until its test finishes, which a quick test does within the batch.
	finishedAt := map[int]int{}
	for i := range events {
		if events[i].Kind == result.TestFinished {
			finishedAt[events[i].Test] = i
		}
	}
	encoder := newEncoder(out)
	for i, e := range events {
		if e.Kind == result.TestStarted && finishedAt[e.Test] > i {
			continue
		}
		if err := encoder.Encode(&entry{e, rawNames(e.Tests)}); err != nil {
			return errors.Join(err, out.Flush())
		}
	}
	return out.Flush()
}

func rawNames(tests []result.Test) map[int][]byte {
	var names map[int][]byte
	for i := range tests {
		if utf8.ValidString(tests[i].Name) {
			continue
		}
		if names == nil {
			names = map[int][]byte{}
		}
		names[i] = []byte(tests[i].Name)
	}
	return names
}

func newEncoder(w io.Writer) *json.Encoder {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder
}
