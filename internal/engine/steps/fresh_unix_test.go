//go:build unix

package steps

import (
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"ctestrun/internal/result"
)

func (p *project) sh(script string) {
	p.t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = p.Root
	if output, err := cmd.CombinedOutput(); err != nil {
		p.t.Fatalf("%s: %v\n%s", script, err, output)
	}
}

func (p *project) expect(step Step, statuses ...result.Status) {
	p.t.Helper()
	for i, status := range statuses {
		if got := p.run(Catalog{"s": step}, want("s")...).steps["s"]; got.Status != status {
			p.t.Fatalf("run %d: %s, because %q; want %s", i+1, got.Status, got.Message, status)
		}
	}
}

const sources = `mkdir -p src/deep lib/sub twin/sub; for dir in src src/deep lib/sub twin/sub; do echo 1 >$dir/a.c; done; ln -s ../lib src/lib; `

func TestAChangedInputIsSeen(t *testing.T) {
	const large = `head -c 9000000 /dev/zero >src/big.c; touch -r input src/big.c`
	for name, c := range map[string]struct{ setup, change string }{
		"behind a link to a folder":     {"", "echo 2 >lib/sub/a.c"},
		"added behind a link":           {"", "touch lib/b.c"},
		"removed behind a link":         {"", "rm lib/sub/a.c"},
		"behind a link to a file":       {"ln -s ../input src/b.c", "echo 2 >input"},
		"a link led elsewhere":          {"", "rm src/lib; ln -s ../twin src/lib"},
		"a second link to a folder":     {"", "ln -s ../lib src/more"},
		"a second link led to a third":  {"ln -s ../lib src/more", "rm src/more; ln -s deep src/more"},
		"a dangling link led elsewhere": {"ln -s x src/b.c", "rm src/b.c; ln -s y src/b.c"},
		"a dangling link healed":        {"ln -s ../new src/new", "cp -R twin new"},
		"beside a link to itself":       {"ln -s b.c src/b.c", "echo 2 >src/a.c"},
		"behind a link upwards":         {"ln -s .. lib/up", "echo 2 >twin/sub/a.c"},
		"among many circles":            {"for a in $(seq 12); do mkdir src/$a; ln -s $(seq -f ../%g 12) src/$a; done", "touch src/7/b.c"},
		"beside a pipe":                 {"mkfifo src/pipe.c", "echo 2 >src/a.c"},
		"its mode":                      {"", "chmod +x src/a.c"},
		"its name":                      {"", "mv src/a.c src/b.c"},
		"small, with its old time":      {"touch -r input src/a.c", "echo 2 >src/a.c; touch -r input src/a.c"},
		"large, with its old time":      {large, "echo 2 1<>src/big.c; touch -r input src/big.c"},
	} {
		for _, input := range []string{"src", "src/**", "src/**/*.c", "{root}/s*/**/*.{c,h}", "{none/*.h,src/**/*.c}"} {
			t.Run(name+" in "+input, func(t *testing.T) {
				p := newProject(t)
				p.sh(sources + c.setup)
				step := Step{Argv: []string{"true"}, Inputs: []string{input}}
				p.expect(step, result.Passed, result.Skipped)
				p.sh(c.change)
				p.expect(step, result.Passed, result.Skipped)
			})
		}
	}
}

func TestWhatIsAndIsNoChange(t *testing.T) {
	const ran, skipped = result.Passed, result.Skipped
	for _, c := range []struct {
		input, output, change string
		want                  result.Status
	}{
		{"src", "gen", "touch src/a.c; cp src/a.c new; mv new src/a.c", skipped},
		{"src", "gen", "mkdir src/.git src/__pycache__", skipped},
		{"src/**/*.c", "gen", "mkdir src/docs; touch src/docs/a.md", skipped},
		{"src", "gen", "touch gen/by-a-test", skipped},
		{".", "gen", "", skipped},
		{"**/*.c", "gen", "", skipped},
		{"**/*.c", "gen", "touch gen/new.c", ran},
		{".", "gen", "touch out/build/Testing/data", ran},
		{"src", "gen", "rm gen/done", ran},
		{"src", "gen", "chmod +x gen/a.c", ran},
		{"src", "gen/done", "touch -r input gen/done", ran},
		{"src", "gen/*.c", "cp -p gen/a.c old; echo 2 >gen/a.c; touch -r old gen/a.c", ran},
	} {
		t.Run(c.input+" to "+c.output+": "+c.change, func(t *testing.T) {
			p := newProject(t)
			p.sh(sources + "touch -t 200001010000 input")
			step := Step{Shell: "mkdir -p gen; echo 1 >gen/a.c; touch gen/done", Inputs: []string{c.input}, Outputs: []string{c.output}}
			p.expect(step, ran, skipped)
			p.sh(c.change)
			p.expect(step, c.want, skipped)
		})
	}
}

func TestAnInputThatChangedDuringTheStepIsNotTakenAsRead(t *testing.T) {
	for _, c := range []struct{ output, during, after string }{
		{"made", "echo 2 >src/a.c", ""},
		{"made", "echo 2 >src/a.c", "echo 1 >src/a.c"},
		{"made", "echo 2 >src/a.c; echo 1 >src/a.c", ""},
		{"made", "touch src/b.c", "rm src/b.c"},
		{"src", "echo 2 >src/a.c", ""},
	} {
		p := newProject(t)
		p.sh(sources + "touch -t 200001010000 src/a.c")
		step := Step{Shell: "[ -e made ] || { " + c.during + "; }; touch made", Inputs: []string{"src/*.c"}, Outputs: []string{c.output}}
		p.expect(step, result.Passed)
		p.sh(c.after)
		p.expect(step, result.Passed, result.Skipped)
	}
}

func TestACopyOfTheProjectDoesNotUseTheOriginalsValues(t *testing.T) {
	p := newProject(t)
	step := Step{Shell: `echo "DIR=$PWD" >"$CTESTRUN_OUTPUT"`, Inputs: []string{"input"}}
	p.expect(step, result.Passed, result.Skipped)
	p.sh("cp -Rp . ../copy")
	p.Root = p.path("../copy")
	p.StateDir = p.path("out/build/Testing/ctestrun/steps")
	p.expect(step, result.Passed, result.Skipped)
}

func TestTwoTreesTakeTurnsAtOneOutput(t *testing.T) {
	first := newProject(t)
	first.onLine = func(string) { first.write("go", "") }
	second := *first
	second.StateDir = filepath.Join(t.TempDir(), "steps")
	c := Catalog{"s": {Shell: "mkdir busy || exit; " + await("go") + "touch made; rmdir busy", Outputs: []string{"made"}}}
	var both sync.WaitGroup
	for _, p := range []*project{first, &second} {
		both.Go(func() { expectEqual(t, p.run(c, want("s")...).steps["s"].Status, result.Passed) })
	}
	both.Wait()
}
