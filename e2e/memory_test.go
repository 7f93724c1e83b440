//go:build linux

package e2e

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"ctestrun/internal/result"
	"ctestrun/internal/testkit"
)

const waitsForMemory = "tests wait for memory"

// confined is a trial whose runs have a memory cgroup of their own, and whose tests can call ./hog.
type confined struct {
	*trial
	cgroup string
}

func confine(t *testing.T, limit result.Bytes) confined {
	t.Helper()
	t.Parallel()
	var cgroup string
	// This comes first, so that it runs when the trial's processes have gone.
	t.Cleanup(func() {
		if cgroup != "" && !eventually(func() bool { return os.Remove(cgroup) == nil }) {
			t.Errorf("cannot remove %s", cgroup)
		}
	})
	tr := newTrial(t)
	tr.needRoot()
	tr.must(exec.Command(testkit.Need(t, "cc"), "-o", filepath.Join(tr.tree, "hog"), filepath.Join(testkit.Root(t), "testdata", "memory", "hog.c")).Run())

	own, err := os.ReadFile("/proc/self/cgroup")
	tr.must(err)
	mount, limitFile, swapFile := "/sys/fs/cgroup/memory", "memory.limit_in_bytes", "memory.swappiness"
	place := regexp.MustCompile(`(?m):memory:(.*)`).FindSubmatch(own)
	if place == nil {
		mount, limitFile, swapFile = "/sys/fs/cgroup", "memory.max", "memory.swap.max"
		place = regexp.MustCompile(`(?m)^0::(.*)|\z`).FindSubmatch(own)
	}
	if cgroup, err = os.MkdirTemp(filepath.Join(mount, string(place[1])), "ctestrun-test"); err == nil {
		_, err = os.Stat(filepath.Join(cgroup, limitFile))
	}
	if err != nil {
		testkit.Missing(t, "a memory cgroup: "+err.Error())
	}
	tr.must(os.WriteFile(filepath.Join(cgroup, limitFile), []byte(strconv.FormatInt(int64(limit*result.MiB), 10)), 0))
	_ = os.WriteFile(filepath.Join(cgroup, swapFile), []byte("0"), 0) // a kernel without swap has no such file
	return confined{tr, cgroup}
}

// run returns what ctestrun printed, and each test's attempts.
func (c confined) run(exit int, args ...string) (string, map[string][]result.Attempt) {
	c.Helper()
	cmd := c.command(append(args, "--json", c.report("run.json"))...)
	cmd.Path, cmd.Args = "/bin/sh", append([]string{"sh", "-c", `echo $$ >"$0/cgroup.procs" && exec "$@"`, c.cgroup}, cmd.Args...)
	run := c.start(cmd)
	c.exits(exit, run)
	c.leavesNoProcess()
	var record struct{ Tests []result.Test }
	text, err := os.ReadFile(c.report("run.json"))
	c.must(err)
	c.must(json.Unmarshal(text, &record))
	attempts := map[string][]result.Attempt{}
	for _, test := range record.Tests {
		attempts[test.Name] = test.Attempts
	}
	c.Log(run.printed())
	return run.printed(), attempts
}

func (c confined) prints(pattern string, args ...string) {
	c.Helper()
	if out, err := exec.Command(testkit.Binary(c.T), args...).CombinedOutput(); err != nil || !regexp.MustCompile(pattern).Match(out) {
		c.Errorf("%v: %v, and no %s in:\n%s", args, err, pattern, out)
	}
}

func TestMemoryIsLearnedFromAKill(t *testing.T) {
	c := confine(t, 300)
	c.define(`test a: exec ./hog 180 'echo >a.full; wait-for b.full; sleep 0.6'
test b: wait-for a.full; exec ./hog 180 'echo >b.full; sleep 0.6'
test small
`)
	out, first := c.run(0, "-j3")
	if a := first["a"]; len(a) != 2 || a[0].Kind != result.KindOutOfMemory || !strings.Contains(out, "killed for memory") || strings.Contains(out, waitsForMemory) || strings.Contains(out, "find the cause") {
		t.Fatalf("in the first run a has %+v", a)
	}

	shared := c.report("history.json")
	c.prints(``, "merge", "--history", shared, "-o", c.report("merged.xml"), c.report("results.xml"))
	c.prints(`Largest\n.*\n +2[67]\d MiB  a\n +18\d MiB  b\n$`, "history", "--history", shared)
	c.prints(`"peakBytes": \d{9}\b`, "history", "--test-dir", c.tree, "--json")
	c.prints(`b .*\(18\d MiB\)`, "--test-dir", c.tree, "--dry-run")

	out, second := c.run(0, "-j3")
	if a, b := second["a"], second["b"]; len(a)+len(b) != 2 || a[0].Overlaps(b[0]) || strings.Count(out, waitsForMemory) != 1 {
		t.Errorf("in the second run a has %+v and b %+v", a, b)
	}
}

func TestMemoryKillsAreNamedOnEvidence(t *testing.T) {
	c := confine(t, 100)
	c.define(`test itself: exec ./hog 200
test child: ./hog 200; exit 1
test silent: (./hog 200; exit $?) 2>/dev/null
test bystander: (./hog 200; true) 2>/dev/null; exit 1
`)
	_, attempts := c.run(1, "-j1", "--retries", "0")
	for name, want := range map[string]string{
		"itself": "killed for memory", "child": "killed for memory", "silent": "killed for memory: exit code 137", "bystander": "exit code 1",
	} {
		a := attempts[name][0]
		if killed := name != "bystander"; a.Message != want || killed != (a.Kind == result.KindOutOfMemory) || killed && a.Memory < 50*result.MiB {
			t.Errorf("%s has %+v", name, a)
		}
	}

	// It is known by now to be too large, and still runs.
	c.define("test itself: exec ./hog 200\ntest shot DEPENDS=itself: kill -9 $$\ntest code: exit 137\n")
	_, attempts = c.run(1, "-j2", "--retries", "0")
	for name, want := range map[string]string{"itself": "killed for memory", "shot": "Subprocess killed", "code": "exit code 137"} {
		if got := attempts[name][0].Message; got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

func TestMemoryKillOfCtestBreaksTheRun(t *testing.T) {
	c := confine(t, 100)
	c.define("test a: echo 1000 >/proc/$PPID/oom_score_adj; exec ./hog 200\n")
	out, attempts := c.run(result.ExitBroken, "-j1")
	if a := attempts["a"]; a[len(a)-1].Status.OK() || !strings.Contains(out, "ctest was killed for memory") {
		t.Errorf("a has %+v", a)
	}
}

func TestMemoryPeaks(t *testing.T) {
	c := confine(t, 600)
	c.define(`test sum: ./hog 40 "./hog 40 'sleep 1'"
test forks: ./hog 80 fork fork 'sleep 1'
test spike: ./hog 80 free 'sleep 1'
test orphan: (./hog 80 'sleep 2.5; echo >done' &); wait-for done
`)
	_, attempts := c.run(0, "-j4")
	for name, a := range attempts {
		if peak := a[0].Memory; peak < 75*result.MiB || peak > 110*result.MiB {
			t.Errorf("%s held %s, want 80 MiB", name, peak)
		}
	}
}
