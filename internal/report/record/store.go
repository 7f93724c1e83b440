package record

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"ctestrun/internal/disk/atomicfile"
	"ctestrun/internal/result"
)

const (
	backlogFormat = "ctestrun-failures"
	// keptRuns bounds the records that are kept for `why`. Older failures stay due without one.
	keptRuns = 10
)

// Store is the folder in which a build tree keeps its last run and the failures of earlier ones.
type Store string

// StoreOf is the store of the tree in dir.
func StoreOf(dir string) Store { return Store(filepath.Join(dir, "Testing", "ctestrun")) }

// Journal is the path of the last run's journal.
func (s Store) Journal() string { return filepath.Join(string(s), "last-run.jsonl") }

// Kept is the path of the record that a Failure names.
func (s Store) Kept(run string) string {
	return filepath.Join(string(s), "failures", filepath.Base(run))
}

func (s Store) backlogPath() string { return filepath.Join(string(s), "failures.json") }

type backlogFile struct {
	header
	Failures Backlog `json:"failures"`
}

func (s Store) load() (Backlog, error) {
	text, err := os.ReadFile(s.backlogPath())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var file backlogFile
	err = json.Unmarshal(text, &file)
	if newer := file.checkVersion(); newer != nil {
		err = newer
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.backlogPath(), err)
	}
	return file.Failures, nil
}

// Backlog returns the tree's failures, with those of a last run that was killed.
func (s Store) Backlog() (Backlog, error) {
	backlog, err := s.load()
	if run := s.Unfinished(); run != nil && err == nil {
		backlog = backlog.after(s.own(run), "", Scope{})
	}
	return backlog, err
}

// Unfinished returns the last run if it has not ended, and so is not in the backlog yet.
func (s Store) Unfinished() *result.Run {
	file, err := os.Open(s.Journal())
	if err != nil {
		return nil
	}
	defer file.Close()
	// The journal of a large run takes long to read, and its last line tells.
	size, _ := file.Seek(0, io.SeekEnd)
	end := make([]byte, min(size, 128))
	if _, _ = file.ReadAt(end, size-int64(len(end))); bytes.Contains(end, []byte(`{"kind":"`+result.Ended+`"`)) {
		return nil
	}
	if run, err := Read(s.Journal()); err == nil && run.Unfinished {
		return run
	}
	return nil
}

// Add takes a run into the backlog. logged are the names that ctest's own log held before it.
func (s Store) Add(ctx context.Context, run *result.Run, scope Scope, logged []string) error {
	run = s.own(run)
	_, noBacklog := os.Stat(s.backlogPath())
	if noBacklog != nil && len(logged) == 0 && len(Backlog{}.after(run, "", scope)) == 0 {
		return nil
	}
	unlock, err := atomicfile.Lock(ctx, s.backlogPath())
	if err != nil {
		return err
	}
	defer unlock()
	backlog, err := s.load()
	if _, damaged := errors.AsType[*json.SyntaxError](err); err != nil && !damaged {
		return err
	}
	name := strconv.FormatInt(run.Start.UnixNano(), 10) + ".jsonl"
	backlog = backlog.WithLogged(logged).after(run, name, scope)
	kept := backlog.keepLatestRuns()
	if slices.Contains(kept, name) {
		err = Save(s.Kept(name), run)
	}
	records, _ := os.ReadDir(filepath.Dir(s.Kept(name))) // there may be none
	for _, record := range records {
		if !slices.Contains(kept, record.Name()) {
			err = errors.Join(err, os.Remove(s.Kept(record.Name())))
		}
	}
	return errors.Join(err, atomicfile.Write(s.backlogPath(), func(w io.Writer) error {
		return json.NewEncoder(w).Encode(backlogFile{header{backlogFormat, version}, backlog})
	}))
}

// own leaves out of a run the suites of other trees.
func (s Store) own(run *result.Run) *result.Run {
	here := slices.DeleteFunc(slices.Clone(run.Origin.Builds), func(b result.Build) bool { return !atomicfile.Same(string(StoreOf(b.Tree)), string(s)) })
	return run.Only(func(suite string) bool {
		// A tree that was moved knows none as its own.
		return len(here) == 0 || slices.ContainsFunc(here, func(b result.Build) bool { return b.Suite == suite })
	})
}

// keepLatestRuns lets go of all but the latest records, and names those.
func (b *Backlog) keepLatestRuns() (kept []string) {
	for i := len(*b) - 1; i >= 0; i-- {
		if f := &(*b)[i]; f.Run != "" && !slices.Contains(kept, f.Run) {
			if len(kept) < keptRuns {
				kept = append(kept, f.Run)
			} else {
				f.Run = ""
			}
		}
	}
	*b = slices.DeleteFunc(*b, func(f Failure) bool { return !f.Due && f.Run == "" })
	return kept
}
