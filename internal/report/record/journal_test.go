package record

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"ctestrun/internal/result"
)

func opening(names ...string) []result.Event {
	tests := make([]result.Test, len(names))
	for i, name := range names {
		tests[i].Name = name
	}
	return []result.Event{
		{Kind: result.Began, Time: at(0), Run: &result.Run{Start: at(0)}},
		{Kind: result.Planned, Time: at(0), Tests: tests},
	}
}

func passingRun(tests int) []result.Event {
	names := make([]string, tests)
	for i := range names {
		names[i] = fmt.Sprint("Suite.Case", i)
	}
	events := opening(names...)
	for i := range tests {
		events = append(events,
			result.Event{Kind: result.TestStarted, Time: at(1), Test: i},
			result.Event{Kind: result.TestOutput, Time: at(1), Test: i, Text: "chatter"},
			result.Event{Kind: result.TestFinished, Time: at(2), Test: i, Attempt: &result.Attempt{Status: result.Passed, Start: at(1), Duration: time.Second}})
	}
	return append(events, result.Event{Kind: result.Ended, Time: at(3)})
}

func create(t testing.TB, path string, events []result.Event) *Journal {
	t.Helper()
	j, err := Create(path)
	if err != nil {
		t.Fatal(err)
	}
	for _, e := range events {
		j.Add(e)
	}
	return j
}

func closeAndRead(t testing.TB, j *Journal, path string) *result.Run {
	t.Helper()
	closeErr := j.Close()
	run, err := Read(path)
	if err = errors.Join(closeErr, err); err != nil {
		t.Fatal(err)
	}
	return run
}

func TestJournalGivesBackTheRun(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "folders", "last-run.jsonl")
	events := passingRun(1000)
	events[1].Tests[7].Name = "Latin-1 \xe9\xe8 and \"quotes\"\n"
	want := &result.Run{}
	for _, e := range events {
		want.Apply(e)
	}
	if diff := cmp.Diff(want, closeAndRead(t, create(t, path, events), path)); diff != "" {
		t.Error(diff)
	}
	if strings.Contains(contents(t, path), "chatter") {
		t.Error("the journal holds live output")
	}
}

func TestOpenJournalSaysWhatWasRunning(t *testing.T) {
	path := filepath.Join(t.TempDir(), "last-run.jsonl")
	j := create(t, path, append(opening("retried", "returned", "waiting"),
		result.Event{Kind: result.TestStarted, Time: at(1), Test: 0},
		result.Event{Kind: result.TestStarted, Time: at(1), Test: 1},
		result.Event{Kind: result.TestReturned, Time: at(2), Test: 1},
		result.Event{Kind: result.TestFinished, Time: at(2), Test: 0, Attempt: &result.Attempt{Status: result.Failed}},
		result.Event{Kind: result.PassBegan, Time: at(3), Retry: 1},
		result.Event{Kind: result.TestStarted, Time: at(3), Test: 0, Text: "n1"},
		result.Event{Kind: result.StepStarted, Time: at(5), Text: "engines"}))
	defer j.Close()

	var run *result.Run
	for giveUp := time.Now().Add(time.Minute); run == nil || len(run.Steps) == 0; time.Sleep(5 * time.Millisecond) {
		var err error
		if run, err = Read(path); err != nil || time.Now().After(giveUp) {
			t.Fatalf("the events never reached the disk: %v", err)
		}
	}
	want := []result.Test{
		{Name: "retried", Attempts: []result.Attempt{
			{Status: result.Failed},
			{Status: result.CutOff, Message: run.Steps[0].Message, Start: at(3), Duration: 2 * time.Second, Retry: 1, Node: "n1"},
		}},
		{Name: "returned"},
		{Name: "waiting"},
	}
	if diff := cmp.Diff(want, run.Tests); diff != "" {
		t.Error(diff)
	}
	if run.Steps[0].Status != result.CutOff || run.Verdict().Exit != result.ExitBroken {
		t.Errorf("step %+v, verdict %+v", run.Steps[0], run.Verdict())
	}
}

func TestLaterJournalReplacesOneInUse(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "last-run.jsonl")
	earlier := create(t, path, nil)
	later := create(t, path, passingRun(2))
	for _, e := range passingRun(50) {
		earlier.Add(e)
	}
	if err := earlier.Close(); err != nil {
		t.Fatal(err)
	}
	if counts := closeAndRead(t, later, path).Counts(); counts != (result.Counts{Total: 2, Passed: 2}) {
		t.Errorf("got %+v", counts)
	}
	if files, _ := os.ReadDir(dir); len(files) != 1 {
		t.Errorf("the folder holds %v", files)
	}
}

func TestJournalDoesNotFollowALink(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("making a link takes a privilege")
	}
	dir := t.TempDir()
	path, precious := filepath.Join(dir, "last-run.jsonl"), filepath.Join(dir, "precious")
	if err := errors.Join(os.WriteFile(precious, []byte("mine"), 0o666), os.Symlink("precious", path)); err != nil {
		t.Fatal(err)
	}
	closeAndRead(t, create(t, path, passingRun(1)), path)
	if got := contents(t, precious); got != "mine" {
		t.Errorf("the link's target now holds %q", got)
	}
}

func TestStalledThenFullDiskDoesNotHoldUpTheRun(t *testing.T) {
	disk, file := io.Pipe()
	j := start(file, "last-run.jsonl")
	events := passingRun(10_000)
	j.Add(events[0])
	if _, err := disk.Read(make([]byte, 1)); err != nil { // the writer is now stuck
		t.Fatal(err)
	}
	for _, e := range events[1:] {
		j.Add(e)
	}
	full := errors.New("no space left on device")
	disk.CloseWithError(full)
	if err := j.Close(); !errors.Is(err, full) {
		t.Errorf("got %v", err)
	}
}

func BenchmarkJournal(b *testing.B) {
	path := filepath.Join(b.TempDir(), "last-run.jsonl")
	events := passingRun(100_000)
	b.Run("write", func(b *testing.B) {
		for b.Loop() {
			if err := create(b, path, events).Close(); err != nil {
				b.Fatal(err)
			}
		}
	})
	b.Run("read", func(b *testing.B) {
		closeAndRead(b, create(b, path, events), path)
		for b.Loop() {
			if _, err := Read(path); err != nil {
				b.Fatal(err)
			}
		}
	})
}
