package console

import (
	"bytes"
	"context"
	"io"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"ctestrun/internal/result"
)

func pipe(t *testing.T) (r, w *os.File) {
	t.Helper()
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { r.Close() })
	return r, w
}

// flood prints three times what an outbox holds, then the summary.
func flood(p *player) {
	p.begin("noisy")
	line := strings.Repeat("x", 1<<16)
	for range 3 * backlogLimit / len(line) {
		p.send(result.Event{Kind: result.TestOutput, Text: line})
	}
	p.finish(0, result.Attempt{Status: result.Passed})
	p.send(result.Event{Kind: result.Ended})
	p.Summary(&p.run, Closing{})
}

func TestSlowReaderLosesLinesButNotTheSummary(t *testing.T) {
	r, w := pipe(t)
	p := &player{Console: New(w, Options{Getenv: environment()})}
	flood(p)
	go func() {
		p.Close(t.Context())
		w.Close()
	}()
	got, err := io.ReadAll(r)
	if err != nil {
		t.Fatal(err)
	}
	if len(got) > 2*backlogLimit+1<<20 {
		t.Errorf("%d bytes were held", len(got))
	}
	for _, want := range []string{"lines left out", "1 test: 1 passed", "Passed\n"} {
		if !bytes.Contains(got, []byte(want)) {
			t.Errorf("the output lacks %q", want)
		}
	}
}

func TestCloseGivesUpOnAStalledReader(t *testing.T) {
	_, w := pipe(t)
	p := &player{Console: New(w, Options{Getenv: environment(), Log: w})}
	flood(p)
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	p.Close(ended)
	select {
	case <-p.out.done:
		t.Error("the writer finished though nobody read")
	default:
	}
}

func TestClosedPipeLeavesTheLogWhole(t *testing.T) {
	r, w := pipe(t)
	r.Close()
	var log bytes.Buffer
	p := &player{Console: New(w, Options{Getenv: environment(), Log: &log})}
	p.begin("a")
	p.finish(0, result.Attempt{Status: result.Passed})
	p.Close(t.Context())
	if !strings.Contains(log.String(), "PASS") {
		t.Errorf("the log holds %q", log.String())
	}
}

type writeCounter struct{ writes, lines int }

func (w *writeCounter) Write(p []byte) (int, error) {
	w.writes++
	w.lines += bytes.Count(p, []byte("PASS"))
	return len(p), nil
}

func TestASecondOfResultsTakesFewWrites(t *testing.T) {
	for limit, size := range map[int]func() (int, int){11: func() (int, int) { return 80, 24 }, 51: nil} {
		synctest.Test(t, func(t *testing.T) {
			var w writeCounter
			p := &player{Console: start(&w, size, Options{Getenv: environment()})}
			p.begin(numbered(1000)...)
			for i := range 1000 {
				time.Sleep(time.Millisecond)
				p.finish(i, result.Attempt{Status: result.Passed})
			}
			p.Close(t.Context())
			if w.writes > limit || w.writes < 10 || w.lines != 1000 {
				t.Errorf("%d lines in %d writes, want 1000 in 10 to %d", w.lines, w.writes, limit)
			}
		})
	}
}
