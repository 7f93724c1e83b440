package watch

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// session plays the engine, the build and the user.
type session struct {
	*testing.T
	*Watcher
	root      string
	scope     Scope
	notes     []string
	cancelled bool
	writes    int
}

func newSession(t *testing.T, files ...string) *session {
	root, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	s := &session{T: t, root: root, scope: Scope{Roots: []string{root}}}
	s.write(files...)
	s.Watcher = New(func(text string) { s.notes = append(s.notes, text) })
	t.Cleanup(s.Close)
	return s
}

func (s *session) write(names ...string) {
	for _, name := range names {
		s.writes++
		path := filepath.Join(s.root, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			s.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(strconv.Itoa(s.writes)), 0o666); err != nil {
			s.Fatal(err)
		}
	}
}

// round has each build write one set of files, and the tests another.
func (s *session) round(byBuild, byTests []string) (edited []string, due bool, err error) {
	edited = s.Begin(s.scope, func() { s.cancelled = true })
	for again := true; again; again, err = s.Built(s.scope) {
		s.write(byBuild...)
	}
	s.write(byTests...)
	return edited, s.End(s.scope, false), err
}

func (s *session) roundsUntilRest(byBuild, byTests []string) (rounds int, err error) {
	for due := true; due; rounds++ {
		if _, due, err = s.round(byBuild, byTests); rounds > 30 {
			s.Fatal("the rounds do not end")
		}
	}
	return rounds, err
}

func (s *session) expectRoundFor(names ...string) {
	s.Helper()
	ctx, cancel := context.WithTimeout(s.Context(), time.Minute)
	defer cancel()
	if err := s.Wait(ctx); err != nil {
		s.Fatal(err)
	}
	edited, _, _ := s.round(nil, nil)
	for i := range edited {
		edited[i] = filepath.ToSlash(edited[i][len(s.root)+1:])
	}
	if !slices.Equal(edited, names) {
		s.Fatalf("the round is for %q, want %q", edited, names)
	}
}

func TestOwnWritesComeToRest(t *testing.T) {
	for name, c := range map[string]struct {
		byBuild, byTests []string
		rounds           int
		cancels, told    bool
	}{
		"new files":              {byBuild: []string{"gen/new.h"}, byTests: []string{"out/new.txt", "a.log"}, rounds: 1},
		"a build's old file":     {byBuild: []string{"old.txt"}, rounds: 1},
		"an untraced test's":     {byTests: []string{"old.txt"}, rounds: 2},
		"a header with the time": {byBuild: []string{"old.h"}, rounds: 2, cancels: true, told: true},
		"a fixture's for a test": {byTests: []string{"input.txt"}, rounds: 6, cancels: true, told: true},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSession(t, "old.txt", "old.h", "input.txt", "a.c")
			s.scope.Inputs = []string{filepath.Join(s.root, "input.txt")}
			rounds, err := s.roundsUntilRest(c.byBuild, c.byTests)
			if err != nil || rounds != c.rounds || s.cancelled != c.cancels || (len(s.notes) > 0) != c.told {
				t.Fatalf("%d rounds, cancelled: %t, notes %q, error %v", rounds, s.cancelled, s.notes, err)
			}
			s.write("a.c")
			if rounds, _ := s.roundsUntilRest(c.byBuild, c.byTests); rounds != 1 {
				t.Errorf("an edit then brings %d rounds", rounds)
			}
		})
	}
}

func TestSourceThatNeverRestsIsNotGreen(t *testing.T) {
	s := newSession(t, "a.c")
	s.scope.Sources = []string{filepath.Join(s.root, "a.c")}
	if _, err := s.roundsUntilRest([]string{"a.c"}, nil); err == nil || !strings.Contains(err.Error(), "a.c changes during every build") {
		t.Errorf("the error is %v", err)
	}
	s.write("a.c")
	s.expectRoundFor("a.c")
}

func TestNoEditDuringTheTestsIsMissed(t *testing.T) {
	s := newSession(t, "a.c")
	s.scope.Sources = []string{filepath.Join(s.root, "a.c")}
	for i := range 50 {
		if _, due, _ := s.round(nil, []string{"a.c"}); !due {
			t.Fatalf("edit %d brings no round", i)
		}
	}
}

func TestInputThatChangedBeforeItWasKnown(t *testing.T) {
	s := newSession(t, "src/a.c", "data/input")
	s.scope.Roots = []string{filepath.Join(s.root, "src")}
	s.Begin(s.scope, func() {})
	_, _ = s.Built(s.scope)
	input := filepath.Join(s.root, "data", "input")
	if err := os.Chtimes(input, time.Time{}, time.Now()); err != nil {
		t.Fatal(err)
	}
	s.scope.Inputs = []string{input}
	s.End(s.scope, false)
	s.expectRoundFor("data/input")
}

func TestLimitOnWatches(t *testing.T) {
	s := newSession(t, "a.c", "sub/b.c")
	s.mu.Lock()
	s.index.poll(syscall.ENOSPC)
	s.mu.Unlock()
	_, _, _ = s.round(nil, nil)
	s.write("sub/b.c", "sub/new/c.c")
	s.expectRoundFor("sub/b.c", "sub/new/c.c")
	if len(s.notes) != 1 || !strings.Contains(s.notes[0], "polled") {
		t.Errorf("the notes are %q", s.notes)
	}
}

func TestFullQueue(t *testing.T) {
	limit, err := os.ReadFile("/proc/sys/fs/inotify/max_queued_events")
	size, _ := strconv.Atoi(strings.TrimSpace(string(limit)))
	if err != nil || size > 100_000 {
		t.Skip("no queue that is quickly filled")
	}
	s := newSession(t, "a.c", ".0", ".1")
	_, _, _ = s.round(nil, nil)
	s.index.notifier.mu.Lock()
	for i := range size + 5000 { // the library reads ahead
		_ = os.Chmod(filepath.Join(s.root, fmt.Sprint(".", i%2)), 0o600)
	}
	s.write("a.c")
	s.index.notifier.mu.Unlock()
	s.expectRoundFor("a.c")
	if len(s.notes) == 0 || !strings.Contains(s.notes[0], "every file is compared") {
		t.Errorf("the notes are %q", s.notes)
	}
}

func TestNothingGrowsWithTheRounds(t *testing.T) {
	s := newSession(t, "a.c")
	held := func(round int) [5]int {
		dir := fmt.Sprint("out", round)
		_, _, _ = s.round(nil, []string{dir + "/result"})
		_ = os.RemoveAll(filepath.Join(s.root, dir))
		_, _, _ = s.round(nil, nil)
		s.mu.Lock()
		defer s.mu.Unlock()
		return [5]int{len(s.index.known), len(s.judge.habits), len(s.judge.edited), len(s.index.notifier.system.WatchList()), runtime.NumGoroutine()}
	}
	first := held(0)
	for round := range 3 {
		for i, count := range held(round + 1) {
			if count > first[i] {
				t.Fatalf("count %d has grown from %d to %d", i, first[i], count)
			}
		}
	}
}
