package atomicfile

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
)

func text(s string) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := io.WriteString(w, s)
		return err
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expectContent(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); string(got) != want {
		t.Errorf("%s holds %q (%v), want %q", path, got, err, want)
	}
}

func expectAlone(t *testing.T, path string) {
	t.Helper()
	entries, err := os.ReadDir(filepath.Dir(path))
	if err != nil || len(entries) != 1 || entries[0].Name() != filepath.Base(path) {
		t.Errorf("the folder holds %v (%v), want only %s", entries, err, filepath.Base(path))
	}
}

func TestWriteMakesFoldersAndReplaces(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a [b]", "é", "report.xml")
	must(t, Write(path, text("the first")))
	must(t, Write(path, text("second")))
	expectContent(t, path, "second")
	expectAlone(t, path)
}

func TestAFailedWriteChangesNothing(t *testing.T) {
	path := filepath.Join(t.TempDir(), "report.xml")
	must(t, Write(path, text("old")))
	broken := errors.New("broken")
	err := Write(path, func(w io.Writer) error { return errors.Join(text(strings.Repeat("x", 1<<20))(w), broken) })
	if !errors.Is(err, broken) || !strings.Contains(err.Error(), path) {
		t.Errorf("got %v", err)
	}
	expectContent(t, path, "old")
	expectAlone(t, path)
}

func TestAFolderIsNotReplaced(t *testing.T) {
	if err := Write(t.TempDir(), text("x")); err == nil {
		t.Error("no error")
	}
}

func TestWhatAKilledWriterLeftIsClearedAway(t *testing.T) {
	path := filepath.Join(t.TempDir(), "report.xml")
	for _, suffix := range []string{"0.tmp", "0.tmp.lock"} {
		must(t, os.WriteFile(beside(path, suffix), []byte("half of a report"), 0o600))
	}
	must(t, Write(path, text("new")))
	expectContent(t, path, "new")
	expectAlone(t, path)
}

func TestOverlappingWritesDoNotMix(t *testing.T) {
	path := filepath.Join(t.TempDir(), "report.xml")
	half := strings.Repeat("a", 100_000)
	must(t, Write(path, func(w io.Writer) error {
		return errors.Join(text(half)(w), Write(path, text("inner")), text(half)(w))
	}))
	expectContent(t, path, half+half)
	expectAlone(t, path)
}

func TestLockLosesNoUpdate(t *testing.T) {
	path := filepath.Join(t.TempDir(), "count")
	var all sync.WaitGroup
	errs := make([]error, 40)
	for i := range errs {
		all.Go(func() {
			unlock, err := Lock(t.Context(), path)
			errs[i] = err
			if err != nil {
				return
			}
			defer unlock()
			old, _ := os.ReadFile(path)
			count, _ := strconv.Atoi(string(old))
			errs[i] = Write(path, text(strconv.Itoa(count+1)))
		})
	}
	all.Wait()
	must(t, errors.Join(errs...))
	expectContent(t, path, "40")
	expectAlone(t, path)
}

func TestLockGivesUpWithItsContext(t *testing.T) {
	path := filepath.Join(t.TempDir(), "history.json")
	unlock, ok, err := TryLock(path)
	if !ok {
		t.Fatal(err)
	}
	defer unlock()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Lock(ctx, path); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
