package trace

import (
	"bytes"
	"encoding/json"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"ctestrun/internal/result"
)

const ms = time.Millisecond

func at(offset time.Duration) time.Time { return time.Unix(1000, 0).Add(offset) }

func TestWrite(t *testing.T) {
	var got bytes.Buffer
	err := Write(&got, &result.Run{
		Start: at(0), Duration: 9 * ms, Deadline: at(8 * ms), Stop: result.Stop{Deadline: true}, Host: "builder",
		Steps: []result.Step{{Name: "engines", Attempt: result.Attempt{Status: result.Passed, Start: at(0), Duration: ms}}},
		Tests: []result.Test{
			{Suite: "unit", Name: "a \"b\"\n\xff", Labels: []string{"gpu"}, Attempts: []result.Attempt{
				{Status: result.Failed, Message: "exit code 1", Output: "left out", Start: at(ms), Duration: 3 * ms},
				{Status: result.Passed, Start: at(5 * ms), Retry: 1},
			}},
			{Name: "bench", Attempts: []result.Attempt{{
				Status: result.Passed, Start: at(2 * ms), Duration: 3 * ms,
				Metrics: []result.Metric{{Name: "bandwidth", Value: 41.5}}, CPU: result.CPU{Used: 1, Waited: 2},
			}}},
			{Name: "never started"},
		},
	})
	if err != nil || !json.Valid(got.Bytes()) {
		t.Fatalf("%v\n%s", err, &got)
	}
	want, err := os.ReadFile("testdata/trace-v1.json")
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(strings.ReplaceAll(string(want), "\r\n", "\n"), got.String()); diff != "" {
		t.Error(diff)
	}
}

// A viewer drops or nests slices of one thread that overlap.
func TestRoundingMakesNoOverlap(t *testing.T) {
	const length = 1600 * time.Nanosecond
	run := &result.Run{Start: at(0)}
	for start := time.Duration(0); start < 20*length; start += length {
		run.Tests = append(run.Tests, result.Test{Attempts: []result.Attempt{{Status: result.Passed, Start: at(start), Duration: length}}})
	}
	var end int64
	visitEvents(run, func(e event) {
		if e.Category != "test" {
			return
		}
		if e.Time != end {
			t.Fatalf("a slice starts at %d, and the one before it ends at %d", e.Time, end)
		}
		end += *e.Duration
	})
	if want := (20 * length).Microseconds(); end != want {
		t.Errorf("the last slice ends at %d, want %d", end, want)
	}
}

func BenchmarkWrite(b *testing.B) {
	run := &result.Run{Start: at(0), Tests: make([]result.Test, 100_000)}
	for i := range run.Tests {
		run.Tests[i] = result.Test{Name: "Suite.Case", Attempts: []result.Attempt{{Status: result.Passed, Start: at(time.Duration(i) * ms), Duration: 16 * ms}}}
	}
	for b.Loop() {
		if err := Write(io.Discard, run); err != nil {
			b.Fatal(err)
		}
	}
}
