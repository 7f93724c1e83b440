package proc

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// stubborn holds scripts that print "ready" and leave something that is hard to end.
func stubborn() map[string]string {
	return map[string]string{
		"an orphan":            `(sleep 60 &); echo ready`,
		"a daemon":             `(setsid sh -c 'echo ready; exec sleep 60' &)`,
		"one deaf to SIGTERM":  `trap '' TERM; sleep 60 & echo ready`,
		"a stopped daemon":     `setsid sleep 60 & kill -STOP $!; echo ready`,
		"one that forks":       `trap '' TERM; (for i in $(seq 3000); do sleep 60 & sleep 0.01; done) & echo ready`,
		"one that changes pid": `trap '' TERM; export hop='[ $0 -lt 50000 ] && setsid sh -c "$hop" $(($0+1)) &'; sh -c "$hop" 0; echo ready`,
	}
}

func TestSweepEndsStubbornProcesses(t *testing.T) {
	for name, script := range stubborn() {
		t.Run(name, func(t *testing.T) {
			p, w := start(t, Shell(script))
			w.expect("ready")
			p.Wait()
			keeperFor(t).Sweep(20 * time.Millisecond)
			if some, _ := peekChildren(); some {
				t.Error("a child is left")
			}
			w.expectAllGone()
		})
	}
}

func TestSweepLetsAStoppedProcessShutDown(t *testing.T) {
	p, w := start(t, Shell(`setsid sh -c 'trap "sleep 0.05 && echo tidy; exit" TERM; echo $$; kill -STOP $$; while :; do :; done' &`))
	awaitState(t, w.pid(), "T")
	p.Wait()
	if left := keeperFor(t).Sweep(patience); len(left) != 1 || left[0].Name != "sh" {
		t.Errorf("got %v, want one sh", left)
	}
	w.expect("tidy")
}

func TestSweepAsksOrphansThatAppearDuringIt(t *testing.T) {
	p, w := start(t, Shell(`sh -c 'trap "sleep 60 & exit" TERM; echo ready; while :; do :; done' &`))
	w.expect("ready")
	p.Wait()
	if left := keeperFor(t).Sweep(time.Second); len(left) != 2 {
		t.Errorf("got %v, want the shell and its last child", left)
	}
	w.expectAllGone()
}

func TestEndKillsADaemonThatTerminateMadeAnOrphan(t *testing.T) {
	p, w := start(t, Shell(`setsid sh -c 'trap "" TERM; echo ready; exec sleep 60' & wait`))
	w.expect("ready")
	p.End(context.Background(), 20*time.Millisecond)
	w.expectAllGone()
}

func TestSweepNewSparesLaterOrphansOfASparedServer(t *testing.T) {
	k := keeperFor(t)
	trigger := filepath.Join(t.TempDir(), "go")
	p, w := start(t, Shell(`setsid sh -c 'echo $$; until [ -e `+trigger+` ]; do sleep 0.01; done; sleep 60 &' &`))
	server := w.pid()
	p.Wait()
	k.Spare()
	if err := os.WriteFile(trigger, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	eventually(t, "the orphan is reaped", func() bool { _, ok := inspect(server); return !ok })
	if left := k.SweepNew(0); left != nil {
		t.Errorf("ended %v", left)
	}
	if left := k.Sweep(0); len(left) != 1 {
		t.Errorf("got %v, want the server's child", left)
	}
}

func TestAReusedPidIsNotSignalled(t *testing.T) {
	p, w := start(t, playing("parent", "sleep"))
	w.pid()
	now, _ := inspect(p.pid)
	identity{p.pid, now.born - 1}.kill()
	earlier, _ := start(t, Shell("exit 0"))
	earlier.Wait()
	earlier.pid = p.pid
	earlier.Kill()
	earlier.KillAlone()
	earlier.KillChildren()
	if len(p.Children()) != 1 {
		t.Error("the child was ended")
	}
	p.Terminate()
	if exit := p.Wait(); exit.Status() == 137 {
		t.Error("the later holder of the pid was killed")
	}
}

func TestChildrenComeInLaunchOrderFromEitherSource(t *testing.T) {
	p, w := start(t, Shell(`for i in 1 2 3; do sleep 60 & echo $!; done; wait`))
	want := []int{w.pid(), w.pid(), w.pid()}
	var listed, scanned []int
	for _, child := range p.Children() {
		listed = append(listed, child.PID)
	}
	for _, m := range censusOf(snapshot())(p.pid) {
		scanned = append(scanned, m.pid)
	}
	if !slices.Equal(listed, want) || !slices.Equal(scanned, slices.Sorted(slices.Values(want))) {
		t.Errorf("listed %v and scanned %v, want %v", listed, scanned, want)
	}
}

func TestMeterRemembersChildrenThatHaveExited(t *testing.T) {
	// The spinner ends after one second of processor time, however busy the machine is.
	p, w := start(t, Shell(`sh -c 'ulimit -t 1; while :; do :; done'; echo done; exec sleep 60`))
	sampled, unsampled := NewMeter(p.pid), NewMeter(p.pid)
	eventually(t, "the spinner has exited", func() bool {
		sampled.Sample()
		time.Sleep(20 * time.Millisecond)
		return len(w.lines) > 0
	})
	for _, m := range []*Meter{sampled, unsampled} {
		m.Sample()
		if used := m.CPU().Used * m.elapsed.Seconds(); used < 0.8 || used > 1.3 {
			t.Errorf("counted %.2f s of processor time, want 1", used)
		}
	}
	before := sampled.CPU()
	p.Kill()
	p.Wait()
	sampled.Sample()
	if sampled.CPU() != before {
		t.Errorf("the reading went from %v to %v after the exit", before, sampled.CPU())
	}
}

func TestMeterSeesDemandBeyondTheCores(t *testing.T) {
	allowed, err := exec.Command("sh", "-c", "taskset -pc $$").Output()
	if err != nil {
		t.Fatal(err)
	}
	core := strings.FieldsFunc(string(allowed), func(r rune) bool { return r < '0' || r > '9' })[1]
	p, _ := start(t, []string{"taskset", "-c", core, "sh", "-c", `for i in 1 2 3; do (ulimit -t 30; while :; do :; done) & done; wait`})
	m := NewMeter(p.pid)
	eventually(t, "three spinners on a core show their demand", func() bool {
		time.Sleep(50 * time.Millisecond)
		m.Sample()
		return m.CPU().Demand() > 2.5
	})
	if cpu := m.CPU(); cpu.Used > 1.3 || cpu.Demand() > 4 || !cpu.Starved() {
		t.Errorf("got %+v", cpu)
	}
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for giveUp := time.Now().Add(patience); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(giveUp) {
			t.Fatal("gave up waiting until", what)
		}
	}
}

func awaitState(t *testing.T, pid int, states string) {
	t.Helper()
	eventually(t, strconv.Itoa(pid)+" is in state "+states, func() bool {
		_, rest, _ := strings.Cut(readProc(procPath(pid, "status")), "State:\t")
		return rest != "" && strings.Contains(states, rest[:1])
	})
}

func FuzzParseStat(f *testing.F) {
	for _, name := range []string{"sh", "a) Z 1 (b", "\n", ""} {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		parseStat(name)
		got, used, ok := parseStat("7 (" + name + ") S 3 4 4 0 -1 0 0 0 0 0 1 2 3 4 20 0 1 0 99 0 0\n")
		if want := (member{identity: identity{7, 99}, parent: 3, group: 4, name: name}); !ok || got != want || used != 10*tick {
			t.Errorf("got %+v and %v", got, used)
		}
	})
}
