package console

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"ctestrun/internal/report/history"
	"ctestrun/internal/result"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func golden(t *testing.T, name, got string) {
	t.Helper()
	got = strings.NewReplacer("\x1b", "<ESC>", "\r", "<CR>").Replace(got)
	path := filepath.Join("testdata", name+".golden")
	if *update {
		if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(strings.ReplaceAll(string(want), "\r\n", "\n"), got); diff != "" {
		t.Errorf("%s differs (-want +got); -update rewrites it:\n%s", path, diff)
	}
}

func environment(pairs ...string) func(string) string {
	return func(name string) string {
		for _, pair := range pairs {
			if value, ok := strings.CutPrefix(pair, name+"="); ok {
				return value
			}
		}
		return ""
	}
}

// player feeds a console and folds the same events into a run, as the runner does.
type player struct {
	*Console
	run result.Run
}

func (p *player) send(e result.Event) {
	e.Time = time.Now()
	p.run.Apply(e)
	p.Event(e)
}

func (p *player) begin(names ...string) {
	now := time.Now()
	p.send(result.Event{Kind: result.Began, Run: &result.Run{
		Start: now, Deadline: now.Add(45 * time.Minute), TestDir: "/src/build",
		Rerun: []string{"--test-dir", "build", "-j", "2"},
	}})
	tests := make([]result.Test, len(names))
	for i, name := range names {
		tests[i].Name = name
	}
	p.send(result.Event{Kind: result.Planned, Tests: tests})
}

func (p *player) start(test int) { p.send(result.Event{Kind: result.TestStarted, Test: test}) }

func (p *player) finish(test int, a result.Attempt) {
	p.send(result.Event{Kind: result.TestFinished, Test: test, Attempt: &a})
}

const hostileOutput = "::error::injected\n \u200b::stop-commands::x\nsee ##[group]a ##vso[task.complete]\n" +
	"\x1b[0Ksection_start:1:x\r\x1b[0K\n\x1b]0;title\a\x1b[2J\x1b[31mred\x1b[0m\xff\n</pre><script>\n\n# 100%\n"

// eventfulRun has one of everything.
func eventfulRun(p *player) {
	p.begin("adds", "parses", "binds.port", "hangs", "needs_gpu", "old", "odd\x1b[2J,##[name]\n日本語", "missing", "late1", "late2", "cut")
	p.send(result.Event{Kind: result.StepStarted, Text: "engines"})
	p.send(result.Event{Kind: result.StepOutput, Step: &result.Step{Name: "engines"}, Text: "building gpt"})
	p.send(result.Event{Kind: result.StepFinished, Step: &result.Step{Name: "engines", Attempt: result.Attempt{Status: result.Passed, Duration: 3 * time.Second}}})
	p.send(result.Event{Kind: result.StepFinished, Step: &result.Step{Name: "data", Attempt: result.Attempt{Status: result.Skipped}}})
	p.send(result.Event{Kind: result.Notice, Text: "the history is damaged\nit was kept aside"})
	p.send(result.Event{Kind: result.PassBegan, Count: 11, Parallel: 2})
	p.start(3)
	p.start(8)
	p.send(result.Event{Kind: result.TestReturned, Test: 8})
	p.finish(0, result.Attempt{Status: result.Passed, Duration: 12 * time.Millisecond, Output: "unseen"})
	assertion := result.Attempt{Status: result.Failed, Message: "exit code 1", Duration: time.Second, Output: "/src/parse_test.cc:7: Failure\n\tExpected 1\r\n"}
	p.finish(1, assertion)
	p.finish(2, result.Attempt{Status: result.Failed, Message: "exit code 1", Output: "address in use\n", Batched: true})
	time.Sleep(90 * time.Second)
	p.finish(3, result.Attempt{Status: result.Failed, Kind: result.KindTimeout, Message: "no result after 90 s", Duration: 90 * time.Second, Node: "n2"})
	p.send(result.Event{Kind: result.TestExplained, Test: 3, Attempt: &result.Attempt{
		Message: "no result after 90 s",
		Stacks:  "process 42: dead --slow\n  2 threads (worker):\n    __lll_lock_wait  libc.so.6\n  > take<\x1b[2J\a>  /src/dead.c:14\n::error::\n",
	}})
	p.finish(4, result.Attempt{Status: result.Skipped, Kind: result.KindUnmet, Message: "needs 4 GPUs"})
	p.finish(5, result.Attempt{Status: result.Skipped, Kind: result.KindDisabled})
	p.finish(6, result.Attempt{Status: result.Failed, Kind: "SEGFAULT", Output: hostileOutput})
	p.finish(7, result.Attempt{Status: result.Error, Message: "Unable to find executable"})
	p.send(result.Event{Kind: result.Swept, Leftovers: []result.Leftover{{PID: 41, Name: "server"}, {PID: 7, Name: "sleep", Node: "n2"}}})
	p.send(result.Event{Kind: result.PassBegan, Count: 3, Parallel: 1, Retry: 1})
	assertion.Retry = 1
	p.finish(1, assertion)
	p.finish(2, result.Attempt{Status: result.Passed, Retry: 1})
	p.send(result.Event{Kind: result.Stopping, Stop: result.Stop{Deadline: true}})
	p.finish(10, result.Attempt{Status: result.CutOff, Message: "the deadline passed", Retry: 1})
	p.finish(8, result.Attempt{Status: result.NotStarted, Message: "the deadline passed"})
	p.finish(9, result.Attempt{Status: result.NotStarted, Message: "the deadline passed"})
	p.send(result.Event{Kind: result.Problem, Text: "the post-test command failed"})
	p.send(result.Event{Kind: result.Ended})
	p.Summary(&p.run, Closing{
		Reports: []string{"build/results.xml"},
		Starved: []history.Starvation{{Tests: []string{"spin_a", "spin b"}, Fix: []string{`set_tests_properties(spin_a "spin b" PROPERTIES PROCESSORS 2)`}}},
	})
}

// printed returns what a console prints for a scenario, on a fake clock.
func printed(t *testing.T, o Options, scenario func(*player)) string {
	t.Helper()
	if o.Getenv == nil {
		o.Getenv = environment()
	}
	var out bytes.Buffer
	synctest.Test(t, func(t *testing.T) {
		p := &player{Console: start(&out, nil, o)}
		scenario(p)
		p.Close(t.Context())
	})
	return out.String()
}

func TestGoldenRuns(t *testing.T) {
	for name, o := range map[string]Options{
		"plain":  {},
		"color":  {Color: "always"},
		"gitlab": {Getenv: environment("GITLAB_CI=true"), OutputOnFailure: true},
	} {
		golden(t, name, printed(t, o, eventfulRun))
	}
}

func TestGoldenGitHub(t *testing.T) {
	path := filepath.Join(t.TempDir(), "summary.md")
	env := environment("GITHUB_ACTIONS=true", "GITHUB_WORKSPACE=/src", "GITHUB_STEP_SUMMARY="+path)
	golden(t, "github", printed(t, Options{Getenv: env}, eventfulRun))
	summary, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	golden(t, "github-summary", string(summary))
}

func TestGoldenVerbose(t *testing.T) {
	golden(t, "verbose", printed(t, Options{Verbose: true, OutputOnFailure: true}, func(p *player) {
		p.begin("a")
		p.send(result.Event{Kind: result.TestOutput, Text: "hello ##[x]"})
		p.finish(0, result.Attempt{Status: result.Failed, Output: "hello ##[x]\n"})
		p.finish(0, result.Attempt{Status: result.Passed})
		p.send(result.Event{Kind: result.Ended})
		p.Summary(&p.run, Closing{})
	}))
}

func TestGoldenSummaryWithoutEvents(t *testing.T) {
	golden(t, "merged", printed(t, Options{}, func(p *player) {
		p.Summary(&result.Run{
			Steps: []result.Step{
				{Name: "engines", Log: "steps/engines.log", Attempt: result.Attempt{Status: result.Failed, Message: "exit code 2", Output: strings.Repeat("x\n", 61)}},
				{Name: "after", Attempt: result.Attempt{Status: result.NotStarted, Message: "step engines failed"}},
			},
			Tests: []result.Test{{Suite: "unit", Name: "same", Class: "d2", Attempts: []result.Attempt{{Status: result.Failed}}}, {Name: "lost"}},
		}, Closing{})
	}))
}

func TestLogIsThePlainOutputWhateverTheConsoleShows(t *testing.T) {
	var log bytes.Buffer
	o := Options{Quiet: true, Color: "always", Log: &log, Getenv: environment("GITHUB_ACTIONS=true")}
	if got := printed(t, o, eventfulRun); got != "" {
		t.Errorf("a quiet console printed %q", got)
	}
	if diff := cmp.Diff(printed(t, Options{}, eventfulRun), log.String()); diff != "" {
		t.Error(diff)
	}
}

func numbered(n int) []string {
	names := make([]string, n)
	for i := range names {
		names[i] = fmt.Sprint("Suite.Case", i)
	}
	return names
}

func TestSummaryOfAThousandFailuresKeepsToTheLimits(t *testing.T) {
	path := filepath.Join(t.TempDir(), "summary.md")
	if err := os.WriteFile(path, make([]byte, maxJobSummaryBytes-50_000), 0o644); err != nil {
		t.Fatal(err)
	}
	run := &result.Run{}
	failure := result.Attempt{Status: result.Failed, Output: strings.Repeat(strings.Repeat("é", 1000)+"\n", 100)}
	for _, name := range numbered(1000) {
		run.Tests = append(run.Tests,
			result.Test{Name: name, Attempts: []result.Attempt{failure}},
			result.Test{Name: name, Attempts: []result.Attempt{failure, {Status: result.Passed}}},
			result.Test{Name: name, Attempts: []result.Attempt{{Status: result.Skipped, Message: name}}},
			result.Test{Name: name})
	}
	o := Options{Getenv: environment("GITHUB_ACTIONS=true", "GITHUB_STEP_SUMMARY="+path)}
	got := printed(t, o, func(p *player) { p.Summary(run, Closing{}) })

	if n := strings.Count(got, "\n"); n > 600 {
		t.Errorf("the summary has %d lines", n)
	}
	for text, want := range map[string]int{"\n::error ": maxAnnotations, "\n::warning ": maxAnnotations, "991 more like these": 2, "and 900 more": 1, "NOT RUN 1000 tests": 1} {
		if n := strings.Count(got, text); n != want {
			t.Errorf("%q occurs %d times, want %d", text, n, want)
		}
	}
	for line := range strings.Lines(got) {
		if len(line) > maxAnnotationBytes+200 {
			t.Errorf("a line has %d bytes", len(line))
		}
	}
	if summary, err := os.ReadFile(path); err != nil || len(summary) > maxJobSummaryBytes || !bytes.Contains(summary, []byte("Tests failed")) {
		t.Errorf("the job summary has %d bytes or lacks the verdict: %v", len(summary), err)
	}
}

func TestUnwritableJobSummaryIsANote(t *testing.T) {
	o := Options{Getenv: environment("GITHUB_ACTIONS=true", "GITHUB_STEP_SUMMARY="+t.TempDir())}
	if got := printed(t, o, eventfulRun); !strings.Contains(got, "Note cannot write the job summary") {
		t.Error(got)
	}
}

func TestColorAndProgressFollowTheEnvironment(t *testing.T) {
	for _, c := range []struct {
		flag, env                string
		terminal, color, drawing bool
	}{
		{"auto", "", true, true, true},
		{"", "", false, false, false},
		{"auto", "NO_COLOR=1", true, false, true},
		{"auto", "NO_COLOR=", true, true, true},
		{"auto", "TERM=dumb", true, false, false},
		{"auto", "CI=true", true, true, false},
		{"auto", "CLICOLOR_FORCE=1", false, true, false},
		{"auto", "CLICOLOR_FORCE=0", false, false, false},
		{"auto", "CLICOLOR_FORCE=1 NO_COLOR=1", false, false, false},
		{"always", "NO_COLOR=1", false, true, false},
		{"never", "CLICOLOR_FORCE=1", true, false, true},
	} {
		var size func() (int, int)
		if c.terminal {
			size = func() (int, int) { return 80, 24 }
		}
		got := start(new(bytes.Buffer), size, Options{Color: c.flag, Getenv: environment(strings.Fields(c.env)...)})
		got.Close(t.Context())
		if got.style.color != c.color || (got.size != nil) != c.drawing {
			t.Errorf("%+v: color %v, progress bar %v", c, got.style.color, got.size != nil)
		}
	}
}

func TestWhyCommandFindsTheTree(t *testing.T) {
	run := &result.Run{Rerun: []string{"unit", "--presets-file", "p.json", "--preset=ci", "-j", "4", "--test-dir", "b"}}
	if got, want := whyCommand(run, &result.Test{Name: "-x"}), "ctestrun why --presets-file p.json --preset=ci --test-dir b -- -x"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func BenchmarkHundredThousandTests(b *testing.B) {
	null, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	if err != nil {
		b.Fatal(err)
	}
	defer null.Close()
	names := numbered(100_000)
	for b.Loop() {
		p := &player{Console: New(null, Options{Getenv: environment()})}
		p.begin(names...)
		for i := range names {
			p.start(i)
			p.finish(i, result.Attempt{Status: result.Passed, Duration: time.Millisecond})
		}
		p.Summary(&p.run, Closing{})
		p.Close(b.Context())
	}
}

func TestCachedPassesAndTentativeFailuresAreQuiet(t *testing.T) {
	for _, verbose := range []bool{false, true} {
		var out bytes.Buffer
		p := &player{Console: start(&out, nil, Options{Verbose: verbose, OutputOnFailure: true, Repeats: true, Getenv: environment()})}
		p.begin("kept", "traced")
		p.finish(0, result.Attempt{Status: result.Passed, Cached: true, Output: "recorded\n"})
		p.finish(1, result.Attempt{Status: result.Failed, Moot: "it was traced", Output: "no ptrace\n"})
		if got := p.progress.facts(style{}, time.Now()); got[0] != "1/2" || got[1] != "1 cached" {
			t.Errorf("the progress bar says %q", got)
		}
		p.finish(1, result.Attempt{Status: result.Passed})
		p.Summary(&p.run, Closing{})
		p.Close(t.Context())
		for text, want := range map[string]bool{
			"kept | recorded": verbose, "1/2 kept (cached)": verbose,
			"Again traced (it was traced)": true, "2/2 traced\n": true, "2 tests: 2 passed (1 cached)\n": true,
			"FAIL": false, "FLAKY": false, "Repeated": false, "no ptrace": false,
		} {
			if strings.Contains(out.String(), text) != want {
				t.Errorf("verbose %v: want %q to be shown: %v, in\n%s", verbose, text, want, &out)
			}
		}
	}
}
