package record

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"ctestrun/internal/result"
)

const (
	journalSample = "testdata/journal-v1.jsonl"
	recordSample  = "testdata/record-v1.json"
)

func at(second int) time.Time { return time.Date(2026, 3, 2, 9, 30, second, 0, time.UTC) }

// sampleRun is what both samples hold.
func sampleRun() *result.Run {
	return &result.Run{
		Start: at(0), Duration: 9 * time.Second, Deadline: at(8), Host: "builder", TestDir: "/src/build", Parallel: 2,
		Rerun:  []string{"--test-dir", "build"},
		Policy: result.Policy{FailOnFlaky: true, FailOnSkip: true, NoTests: "error"},
		Shards: []result.Shard{{Suite: "unit", Index: 1, Count: 2, Plan: "5eed"}},
		Steps: []result.Step{{
			Name: "engines", Log: "steps/engines.log",
			Attempt: result.Attempt{Status: result.Passed, Start: at(0), Duration: time.Second},
		}},
		Tests: []result.Test{
			{Suite: "unit", Name: "shaky", Class: "net", Labels: []string{"gpu"}, Fixture: true, Attempts: []result.Attempt{
				{
					Status: result.Failed, Kind: result.KindTimeout, Message: "timed out", Output: "<waiting>\n",
					Start: at(1), Duration: 2 * time.Second, Node: "n1", Batched: true, CPU: result.CPU{Used: 0.5, Waited: 1.5},
				},
				{Status: result.Passed, Start: at(3), Duration: time.Second, Retry: 1, Metrics: []result.Metric{{Name: "bandwidth", Value: 41.5}}},
			}},
			{Suite: "unit", Name: "late", Parent: "all"},
		},
		Stop:      result.Stop{Deadline: true, Signal: 15},
		Problems:  []string{"ctest crashed"},
		Empty:     []string{"model gpt selects no test"},
		Leftovers: []result.Leftover{{PID: 4242, Name: "daemon", Node: "n1"}},
	}
}

func contents(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}

func TestVersion1OpensWhole(t *testing.T) {
	for _, path := range []string{journalSample, recordSample} {
		text := contents(t, path)
		for how, saved := range map[string]string{
			"as written":       text,
			"CRLF":             strings.ReplaceAll(text, "\n", "\r\n"),
			"with a new field": strings.ReplaceAll(text, `"host":`, `"weather":[1],"host":`),
		} {
			got, err := decode(strings.NewReader(saved))
			if diff := cmp.Diff(sampleRun(), got); err != nil || diff != "" {
				t.Errorf("%s, %s: %v\n%s", path, how, err, diff)
			}
		}
	}
}

func TestWriteJSONWritesVersion1(t *testing.T) {
	var got strings.Builder
	if err := WriteJSON(&got, sampleRun()); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(contents(t, recordSample), got.String()); diff != "" {
		t.Error(diff)
	}
}

func TestJournalCutAnywhereIsUnfinished(t *testing.T) {
	text := strings.TrimSpace(contents(t, journalSample))
	for end := strings.Index(text, "\n"); end < len(text); end++ {
		if run, err := decode(strings.NewReader(text[:end])); err != nil || !run.Unfinished {
			t.Fatalf("cut at %d: %+v, %v", end, run, err)
		}
	}
}

func TestRefusals(t *testing.T) {
	const journal = `{"format":"ctestrun-journal","version":1}` + "\n"
	const began = journal + `{"kind":"began","run":{}}` + "\n"
	for text, want := range map[string]string{
		"":                   ErrForeign.Error(),
		"\n <testsuite/>":    ErrForeign.Error(),
		"tests passed":       ErrForeign.Error(),
		`{"traceEvents":[]}`: ErrForeign.Error(),
		`{"format":"ctestrun-journal","version":2}`:                                     "use a newer ctestrun",
		`{"format":"ctestrun-record","version":2,"tests":"many"}`:                       "use a newer ctestrun",
		`{"format":"ctestrun-record","version":1,"tests":"many"}`:                       "damaged record",
		`{"format":"ctestrun-record","version":1}{}`:                                    "more text follows",
		contents(t, recordSample)[:900]:                                                 "damaged JSON",
		journal + `{"kind":"ended"}`:                                                    "line 2 is damaged",
		began + `{"kind":"test-finished","attempt":{}}`:                                 "line 3 is damaged",
		began + `{"kind":"planned","tests":[{}]}{"kind":"test-explained","attempt":{}}`: "line 4 is damaged",
		began + "garbage\n" + `{"kind":"ended"}`:                                        "line 3 is damaged",
	} {
		_, err := decode(strings.NewReader(text))
		if err == nil || !strings.Contains(err.Error(), want) || errors.Is(err, ErrForeign) != (want == ErrForeign.Error()) {
			t.Errorf("%.80q: got %v, want %q", text, err, want)
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(contents(f, journalSample))
	f.Add(contents(f, recordSample))
	f.Fuzz(func(t *testing.T, text string) {
		run, err := decode(strings.NewReader(text))
		var written bytes.Buffer
		if err != nil || WriteJSON(&written, run) != nil {
			return
		}
		again, err := decode(&written)
		if err != nil || again.Verdict().Exit != run.Verdict().Exit || again.Counts() != run.Counts() {
			t.Fatalf("the record of %+v reads as %+v, %v", run, again, err)
		}
	})
}

func BenchmarkWriteJSON(b *testing.B) {
	var run result.Run
	for _, e := range passingRun(100_000) {
		run.Apply(e)
	}
	for b.Loop() {
		if err := WriteJSON(io.Discard, &run); err != nil {
			b.Fatal(err)
		}
	}
}

func TestARecordThatPowerShellRedirectedOpensWhole(t *testing.T) {
	for how, saved := range map[string]encoding.Encoding{
		"UTF-8 with a mark": unicode.UTF8BOM,
		"UTF-16":            unicode.UTF16(unicode.LittleEndian, unicode.UseBOM),
	} {
		text, err := saved.NewEncoder().String(contents(t, recordSample))
		path := filepath.Join(t.TempDir(), "run.json")
		if err := errors.Join(err, os.WriteFile(path, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
		got, err := Read(path)
		if diff := cmp.Diff(sampleRun(), got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", how, err, diff)
		}
	}
}
