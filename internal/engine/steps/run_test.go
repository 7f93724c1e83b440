package steps

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"ctestrun/internal/proc"
	"ctestrun/internal/result"
)

// project is a folder in which graphs run.
type project struct {
	t testing.TB
	Options
	// onLine sees each line that a step prints.
	onLine func(line string)
}

func newProject(t testing.TB) *project {
	keeper, err := proc.NewKeeper()
	if err != nil {
		t.Fatal(err)
	}
	root := filepath.Join(t.TempDir(), "my [project]")
	build := filepath.Join(root, "out", "build")
	t.Cleanup(func() { keeper.Sweep(0) })
	p := &project{t: t, onLine: func(string) {}, Options: Options{
		Keeper: keeper, Parallel: 4, Grace: time.Minute, Self: "/opt/my tools/ctestrun",
		Root: root, Roots: []string{build}, StateDir: filepath.Join(build, "Testing", "ctestrun", "steps"),
	}}
	p.write("input", "1")
	return p
}

func (p *project) write(name, text string) {
	p.t.Helper()
	if err := os.MkdirAll(filepath.Dir(p.path(name)), 0o777); err != nil {
		p.t.Fatal(err)
	}
	if err := os.WriteFile(p.path(name), []byte(text), 0o666); err != nil {
		p.t.Fatal(err)
	}
}

func (p *project) read(name string) string {
	data, _ := os.ReadFile(p.path(name))
	return string(data)
}

// report is what a run said about its steps, by name.
type report struct {
	Results
	steps map[string]result.Step
}

func (r report) statuses() map[string]result.Status {
	statuses := map[string]result.Status{}
	for name, step := range r.steps {
		statuses[name] = step.Status
	}
	return statuses
}

func (p *project) run(c Catalog, wanted ...Request) report {
	return p.runUntil(context.Background(), resolve(p.t, c, wanted...))
}

func (p *project) runUntil(ctx context.Context, g *Graph) report {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	r := report{steps: map[string]result.Step{}}
	var mu sync.Mutex
	o := p.Options
	o.Emit = func(e result.Event) {
		mu.Lock()
		defer mu.Unlock()
		switch e.Kind {
		case result.StepFinished:
			r.steps[e.Step.Name] = *e.Step
		case result.StepOutput, result.Notice:
			p.onLine(e.Text)
		}
	}
	r.Results = g.Run(ctx, o)
	return r
}

func TestAFailureBlocksOnlyWhatNeedsIt(t *testing.T) {
	r := newProject(t).run(Catalog{
		"bad":     {Shell: "echo why&& exit 3"},
		"absent":  {Argv: []string{"ctestrun-no-such-program"}},
		"idle":    {Shell: "exit 0", Outputs: []string{"never"}},
		"group":   {Needs: want("good", "bad")},
		"blocked": {Shell: "exit 0", Needs: want("group")},
		"good":    {Shell: "exit 0"},
	}, want("blocked", "good", "absent", "idle")...)
	expectEqual(t, r.statuses(), map[string]result.Status{
		"bad": result.Failed, "absent": result.Error, "idle": result.Failed, "blocked": result.NotStarted, "good": result.Passed,
	})
	expectEqual(t, r.steps["bad"].Message+": "+strings.TrimSpace(r.steps["bad"].Output), "exit code 3: why")
	for request, wantFailed := range map[string]string{"blocked": "bad", "good": "", "not asked for": "not asked for"} {
		_, failed := r.For(want(request))
		expectEqual(t, failed, wantFailed)
	}
}

func TestASecondRunSkipsAStep(t *testing.T) {
	p := newProject(t)
	c := Catalog{"s": {Shell: "echo {v}>> made", Inputs: []string{"input"}, Outputs: []string{"made"}}}
	for _, status := range []result.Status{result.Passed, result.Skipped} {
		expectEqual(t, p.run(c, Request{"s", params{"v": "a&b"}}).steps["s"].Status, status)
	}
	expectEqual(t, strings.Trim(p.read("made"), "\"\r\n"), "a&b")
}

func TestCleanEmptiesOnlyFoldersBelowARoot(t *testing.T) {
	p := newProject(t)
	p.write("dumps/old/file", "x")
	p.write("../outside/file", "x")
	for _, path := range []string{"dumps", "out/build/new"} {
		err := Empty(p.path(path), p.allRoots())
		if entries, readErr := os.ReadDir(p.path(path)); err != nil || readErr != nil || len(entries) > 0 {
			t.Errorf("%s: %v, then %v, %v", path, err, entries, readErr)
		}
	}
	for _, path := range []string{"", ".", "..", "dumps/..", "../outside", "out", "out/build", p.Root + "2"} {
		g := resolve(t, Catalog{"s": {Shell: "exit 0", Clean: []string{path}}}, want("s")...)
		if g.Check(p.Options) == nil || p.runUntil(t.Context(), g).steps["s"].Status != result.Error {
			t.Errorf("%q was accepted", path)
		}
	}
	expectEqual(t, p.read("input")+p.read("../outside/file"), "1x")
}
