//go:build unix

package steps

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"pgregory.net/rapid"

	"ctestrun/internal/result"
	"ctestrun/internal/testkit"
)

func await(file string) string { return "until [ -e " + file + " ]; do sleep 0.01; done; " }

func TestAValueIsNeverShellSyntax(t *testing.T) {
	const script = `printf '%s|' {v} "<{v}>" '<{v}>' x{v}y "it's {v}" '"{v}"' # it's {v}
printf '%s|' "$(printf %s. {v} '{v}')" "${UNSET:-d}{v}" "` + "`printf %s. {v}`" + `" \{v} $(( {n} + (1) )) {none?} {words...}
cat <<EOF; printf %s {v}
it's "{v}"
EOF
printf %s {v}`
	const expected = `V|<V>|<V>|xVy|it's V|"V"|V.V.|dV|V.|{v}|3|*|b c|it's "V"` + "\nVV"
	p := newProject(t)
	pieces := rapid.SampledFrom([]string{"'", `"`, "`", "$(exit 1)", "$HOME", " ", "\n", "EOF", `\`, ";", "*", "{v}", "é", "#", "-n", ")"})
	for seed := range 40 {
		v := strings.Join(rapid.SliceOf(pieces).Example(seed), "")
		r := p.run(Catalog{"s": {Shell: script}}, Request{"s", params{"v": v, "n": "2", "none": "", "words": "* 'b c'"}})
		expectEqual(t, r.steps["s"].Output, strings.ReplaceAll(expected, "V", v))
	}
	for _, line := range []string{"echo $(({v}))", "(({v}))", "cat <<'E'\n{v}\nE"} {
		if _, err := (Catalog{"s": {Shell: line}}).Resolve([]Request{{"s", params{"v": "a[0]"}}}); err == nil {
			t.Errorf("%q was accepted", line)
		}
	}
}

func TestFolderEnvironmentAndLog(t *testing.T) {
	p := newProject(t)
	p.write("work/gpt/old", "")
	r := p.run(Catalog{"s": {
		Shell: `ls; echo "$PWD $A ${B-unset}" {ctestrun} >&2`, Dir: "work/{model}", Clean: []string{"work/{model}", "{none?}"},
		Env: params{"A": "{root}/{model}", "B": "{none?}"}, Log: "logs/{model}.log", Params: params{"none": ""},
	}}, Request{"s", params{"model": "gpt"}})
	expectEqual(t, p.read("logs/gpt.log"), p.Root+"/work/gpt "+p.Root+"/gpt unset /opt/my tools/ctestrun\n")
	expectEqual(t, r.steps["s"].Log, p.path("logs/gpt.log"))
}

func TestEnvMayNameVariablesButAValueMayNot(t *testing.T) {
	p := newProject(t)
	c := Catalog{
		"before": {Shell: `echo MADE=made >"$CTESTRUN_OUTPUT"`, Inputs: []string{"input"}},
		"s":      {Shell: `printf %s "$A"`, Env: params{"A": "${OUTER}:${MADE}:${UNSET}:{v}:${"}, Needs: want("before"), Inputs: []string{"input"}},
	}
	for _, outer := range []string{"1", "2"} {
		t.Setenv("OUTER", outer)
		expectEqual(t, p.run(c, Request{"s", params{"v": "${OUTER}"}}).steps["s"].Output, outer+":made::${OUTER}:${")
	}
}

func TestReadyStepsRunTogetherWithinTheLimit(t *testing.T) {
	p := newProject(t)
	p.Parallel = 2
	r := p.run(Catalog{
		"a": {Shell: "touch a; " + await("b") + "touch done"},
		"b": {Shell: "touch b; " + await("a") + "touch done"},
		"c": {Shell: "test -e done"},
	}, want("a", "b", "c")...)
	expectEqual(t, r.statuses(), map[string]result.Status{"a": result.Passed, "b": result.Passed, "c": result.Passed})
}

func TestValuesReachDependentsAlsoFromSkippedSteps(t *testing.T) {
	p := newProject(t)
	c := Catalog{
		"base":  {Shell: `printf 'X=1\nRAW=\377\n' >>"$CTESTRUN_OUTPUT"`, Inputs: []string{"input"}},
		"left":  {Shell: `echo "X=${X}2" >>"$CTESTRUN_OUTPUT"`, Needs: want("base")},
		"right": {Shell: "true", Needs: want("base")},
		"top":   {Shell: `printf %s "$X"`, Needs: want("left", "right")},
	}
	for _, base := range []result.Status{result.Passed, result.Skipped} {
		r := p.run(c, want("top")...)
		env, _ := r.For(want("top"))
		expectEqual(t, env, []string{"RAW=\xff", "X=12"})
		expectEqual(t, r.steps["top"].Output, "12")
		expectEqual(t, r.steps["base"].Status, base)
	}
	env, _ := resolve(t, c, want("top")...).Recall(p.Options).For(want("top"))
	expectEqual(t, env, []string{"RAW=\xff", "X=12"})

	r := p.run(Catalog{"s": {Shell: `printf 'A=1\noops\n' >"$CTESTRUN_OUTPUT"`}}, want("s")...)
	expectEqual(t, r.steps["s"].Message, "line 2 of $CTESTRUN_OUTPUT is not KEY=VALUE")
}

func TestWhatMakesAStepRunAgain(t *testing.T) {
	const skipped = "up to date: command, environment, inputs and outputs are unchanged"
	p := newProject(t)
	p.write("src/deep/a.py", "a")
	p.write("data/x", "x")
	if err := os.Symlink(".", p.path("data/loop")); err != nil {
		t.Fatal(err)
	}
	step := Step{Shell: `echo $NAMED {v} >data/made`, Inputs: []string{"src/**/*.py", "data"}, Outputs: []string{"data/made"}, Needs: want("before")}
	c := Catalog{"before": {Shell: "true", Inputs: []string{"input"}}}
	given := params{"v": "1"}
	stamps := func(text string) {
		files, _ := os.ReadDir(p.StateDir)
		for _, file := range files {
			if path := filepath.Join(p.StateDir, file.Name()); strings.HasPrefix(file.Name(), "s-") {
				if strings.Contains(p.read(path), "hunter2") {
					t.Errorf("%s holds the value of a variable", path)
				}
				p.write(path, text)
			}
		}
	}
	for i, round := range []struct {
		change func()
		reason string
	}{
		{func() {}, "it has not been done yet"},
		{func() { p.write("src/deep/a.py", "a"); p.write("src/other.txt", "") }, skipped},
		{func() { p.write("src/deep/a.py", "b") }, "its input src/deep/a.py changed"},
		{func() { p.write("data/new", "") }, "its input data/new changed"},
		{func() { _ = os.Remove(p.path("data/made")) }, "its output data/made is missing"},
		{func() { step.Shell += " " }, "its command changed"},
		{func() { t.Setenv("UNRELATED", "1") }, skipped},
		{func() { t.Setenv("NAMED", "1") }, "its environment changed"},
		{func() { p.Env = append(os.Environ(), "FROM_CONFIG=1") }, "its environment changed"},
		{func() { step.Env = params{"TOKEN": "hunter2"} }, "its environment changed"},
		{func() { p.write("input", "2"); p.run(c, want("before")...) }, "a step that it needs has run"},
		{func() { given["unused"] = "1" }, skipped},
		{func() { given["v"] = "2" }, "it has not been done yet"},
		{func() { given["v"] = "1" }, "it has not been done yet"}, // the other run overwrote the output
		{func() { stamps(`{"version": 1, "ru`) }, "it has not been done yet"},
		{func() { stamps(`{"version": 99}`) }, "it has not been done yet"},
	} {
		round.change()
		c["s"] = step
		for _, reason := range []string{round.reason, skipped} {
			if got := p.run(c, Request{"s", given}).steps["s"]; got.Message != reason || !got.Status.OK() {
				t.Fatalf("round %d: %s, because %q; want %q", i, got.Status, got.Message, reason)
			}
		}
	}
	for _, always := range []Step{{Shell: "true"}, {Shell: "true", Inputs: []string{"mistyped"}}} {
		for range 2 {
			expectEqual(t, p.run(Catalog{"s": always}, want("s")...).steps["s"].Status, result.Passed)
		}
	}
}

func TestAnInterruptedStepNeverCountsAsDone(t *testing.T) {
	p := newProject(t)
	c := Catalog{
		"s":    {Shell: `touch made; trap 'exit 0' TERM; if [ -e hang ]; then echo hanging; ` + await("never") + "fi", Inputs: []string{"input"}, Outputs: []string{"made"}},
		"next": {Shell: "true", Needs: want("s")},
	}
	p.run(c, want("s")...)

	p.write("input", "2")
	p.write("hang", "")
	ctx, stop := context.WithCancelCause(t.Context())
	p.onLine = func(string) { stop(result.Stop{Signal: 2}) }
	r := p.runUntil(ctx, resolve(t, c, want("next")...))
	expectEqual(t, r.statuses(), map[string]result.Status{"s": result.CutOff, "next": result.NotStarted})
	expectEqual(t, r.steps["s"].Message, "stopped by signal 2")

	p.write("input", "1")
	_ = os.Remove(p.path("hang"))
	expectEqual(t, p.run(c, want("s")...).steps["s"].Status, result.Passed)
}

func TestATimeoutEndsTheWholeTree(t *testing.T) {
	p := newProject(t)
	p.Grace = 10 * time.Millisecond
	r := p.run(Catalog{"s": {Shell: `trap '' TERM; sleep 60 & wait`, Timeout: 100 * time.Millisecond}}, want("s")...)
	expectEqual(t, r.steps["s"].Kind, result.KindTimeout)
	if left := p.Keeper.Sweep(0); left != nil {
		t.Errorf("left %v", left)
	}
}

func TestADaemonNeitherHangsItsStepNorLosesItsOutput(t *testing.T) {
	p := newProject(t)
	r := p.run(Catalog{"s": {Shell: "(" + await("go") + "head -c 200000 /dev/zero && touch spoke; sleep 60) & printf 'no newline'"}}, want("s")...)
	expectEqual(t, r.steps["s"].Output, "no newline")
	p.onLine = func(string) { t.Error("an event came after the run") }
	p.write("go", "")
	expectEqual(t, p.run(Catalog{"later": {Shell: await("spoke")}}, want("later")...).steps["later"].Status, result.Passed)
	if log := p.read(r.steps["s"].Log); !strings.HasPrefix(log, "no newline\x00") {
		t.Errorf("the log starts with %.20q", log)
	}
}

func TestAnEndlessLineIsCutButLoggedWhole(t *testing.T) {
	p := newProject(t)
	p.onLine = func(line string) {
		if len(line) > 2*maxLine {
			t.Errorf("a line of %d bytes", len(line))
		}
	}
	for _, size := range []int{maxLine - 10, maxLine + 10, 2*maxLine - 10, 3 << 20} {
		step := p.run(Catalog{"s": {Shell: fmt.Sprintf("head -c %d /dev/zero; exit 1", size)}}, want("s")...).steps["s"]
		if logged := len(p.read(step.Log)); logged != size || len(step.Output) > 1<<20 {
			t.Errorf("of %d bytes, %d were logged and %d kept", size, logged, len(step.Output))
		}
	}
}

func TestConcurrentRunsDoAStepOnce(t *testing.T) {
	p := newProject(t)
	c := Catalog{"s": {Shell: "echo ran >>runs; " + await("go") + "touch made", Outputs: []string{"made"}}}
	p.onLine = func(notice string) {
		expectEqual(t, notice, "step s waits for another run of it to finish")
		p.write("go", "")
	}
	var both sync.WaitGroup
	for range 2 {
		both.Go(func() { expectEqual(t, p.run(c, want("s")...).steps["s"].Status.OK(), true) })
	}
	both.Wait()
	expectEqual(t, p.read("runs"), "ran\n")
}

func TestStepsRunWhereNothingCanBeKept(t *testing.T) {
	p := newProject(t)
	p.StateDir = p.path("input/steps")
	var notice string
	p.onLine = func(line string) { notice += line }
	r := p.run(Catalog{"s": {Shell: "true", Inputs: []string{"input"}}}, want("s")...)
	if r.steps["s"].Status != result.Passed || !strings.Contains(notice, "steps will run again next time") {
		t.Errorf("got %+v and the notice %q", r.steps["s"], notice)
	}
}

func TestAStepMayRemakeTheBuildTree(t *testing.T) {
	p := newProject(t)
	c := Catalog{"s": {Shell: "echo building; rm -r out; mkdir -p out/build", Inputs: []string{"input"}}}
	for _, status := range []result.Status{result.Passed, result.Skipped} {
		expectEqual(t, p.run(c, want("s")...).steps["s"].Status, status)
	}
}

func TestCleanFollowsNoLinkOutside(t *testing.T) {
	p := newProject(t)
	p.write("../outside/sub/file", "x")
	p.write("dumps/file", "")
	for link, target := range map[string]string{"away": "../outside", "dumps/away": "../../outside", "self": ".", "dangling": "../new"} {
		if err := os.Symlink(target, p.path(link)); err != nil {
			t.Fatal(err)
		}
	}
	for path, allowed := range map[string]bool{"away": false, "away/sub": false, "away/new": false, "self": false, "dangling": false, "self/dumps": true} {
		if err := Empty(p.path(path), p.allRoots()); (err == nil) != allowed {
			t.Errorf("%s: %v", path, err)
		}
	}
	expectEqual(t, p.read("../outside/sub/file"), "x")
}

const benchmarkSteps = 1000

func benchmarkGraph(b *testing.B, p *project, step Step, status result.Status) {
	c := Catalog{}
	var wanted []Request
	for i := range benchmarkSteps {
		c[fmt.Sprint("s", i)], wanted = step, append(wanted, Request{Step: fmt.Sprint("s", i)})
	}
	p.Parallel = 2
	p.run(c, wanted...)
	for b.Loop() {
		if got := p.run(c, wanted...).steps["s0"].Status; got != status {
			b.Fatal(got)
		}
	}
}

func BenchmarkTrivialSteps(b *testing.B) {
	b.Run("ctestrun", func(b *testing.B) { benchmarkGraph(b, newProject(b), Step{Argv: []string{"true"}}, result.Passed) })
	b.Run("make", func(b *testing.B) {
		p := newProject(b)
		var targets string
		for i := range benchmarkSteps {
			targets += fmt.Sprint(" s", i)
		}
		p.write("Makefile", "all:"+targets+"\n.PHONY:"+targets+"\n"+targets+":\n\t@true\n")
		for b.Loop() {
			if err := exec.Command(testkit.Need(b, "make"), "-j2", "-C", p.Root).Run(); err != nil {
				b.Fatal(err)
			}
		}
	})
}

func BenchmarkStepsUpToDate(b *testing.B) {
	benchmarkGraph(b, newProject(b), Step{Argv: []string{"true"}, Inputs: []string{"input"}, Outputs: []string{"out"}}, result.Skipped)
}
