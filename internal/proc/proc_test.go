package proc

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

func TestEachProcessGetsItsOwnStatus(t *testing.T) {
	k := keeperFor(t)
	var all sync.WaitGroup
	for code := range 8 {
		argv := playing("exit", strconv.Itoa(code))
		all.Go(func() {
			p, err := k.Start(Spec{Argv: argv})
			if err != nil {
				t.Error(err)
				return
			}
			k.SweepNew(0)
			if exit := p.Wait(); exit != (Exit{Code: code}) || exit.Success() != (code == 0) {
				t.Errorf("got %v, want code %d", exit, code)
			}
		})
		all.Go(func() {
			other := exec.Command(argv[0], argv[1:]...)
			if err := other.Run(); other.ProcessState.ExitCode() != code {
				t.Errorf("a child of os/exec ended with %v, want code %d", err, code)
			}
		})
	}
	all.Wait()
}

func TestStartErrors(t *testing.T) {
	dir := t.TempDir()
	for name, c := range map[string]struct {
		spec Spec
		want error
	}{
		"no such name":          {Spec{Argv: []string{"ctestrun-no-such-program"}}, ErrNotFound},
		"no words":              {Spec{}, ErrNotFound},
		"no such folder":        {Spec{Argv: playing("exit", "0"), Dir: filepath.Join(dir, "absent")}, fs.ErrNotExist},
		"not on the given PATH": {Spec{Argv: []string{filepath.Base(Shell("")[0])}, Env: []string{"PATH=" + dir}}, ErrNotFound},
	} {
		if _, err := keeperFor(t).Start(c.spec); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
}

func TestProgramsAreFoundFromTheSpec(t *testing.T) {
	dir, name := filepath.Split(playing()[0])
	for _, spec := range []Spec{
		{Argv: []string{name, "play", "exit", "7"}, Env: append(os.Environ(), "PATH="+dir)},
		{Argv: []string{"./" + name, "play", "exit", "7"}, Dir: dir},
	} {
		p, err := keeperFor(t).Start(spec)
		if err != nil {
			t.Fatal(err)
		}
		if exit := p.Wait(); exit.Code != 7 {
			t.Errorf("%q: %v", spec.Argv, exit)
		}
	}
}

func TestArgumentsArriveWhole(t *testing.T) {
	args := []string{"", "a b", `"q"`, `back\`, "$x %PATH% & é"}
	_, w := start(t, playing(append([]string{"echo"}, args...)...))
	w.expect(fmt.Sprintf("%q", args))
}

func TestShellKeepsQuotes(t *testing.T) {
	p, w := start(t, Shell(`"`+playing()[0]+`" play echo "a  b" "c&d" && exit 5`))
	w.expect(`["a  b" "c&d"]`)
	if exit := p.Wait(); exit.Code != 5 {
		t.Error(exit)
	}
}

func TestEndingATree(t *testing.T) {
	for status, end := range map[int]func(*Process){143: (*Process).Terminate, 137: (*Process).Kill} {
		p, w := start(t, playing("parent", "parent", "sleep"))
		w.pid()
		end(p)
		w.expectAllGone()
		if exit := p.Wait(); exit.Status() != status || exit.Code != 0 {
			t.Errorf("got %v, want status %d", exit, status)
		}
	}
}

func TestKillReachesOrphansAfterWait(t *testing.T) {
	p, w := start(t, playing("abandon", "sleep"))
	w.pid()
	p.Wait()
	p.Kill()
	w.expectAllGone()
}

func TestKillAloneSparesTheChildren(t *testing.T) {
	p, w := start(t, playing("parent", "sleep"))
	child := w.pid()
	p.KillAlone()
	if exit := p.Wait(); exit.Success() {
		t.Error(exit)
	}
	if left := keeperFor(t).Sweep(0); len(left) != 1 || left[0].PID != child {
		t.Errorf("got %v, want %d", left, child)
	}
}

func TestEndingChildrenSparesTheParent(t *testing.T) {
	for _, end := range []func(*Process){(*Process).TerminateChildren, (*Process).KillChildren} {
		before := time.Now().Add(-time.Second)
		p, w := start(t, playing("parent", "sleep"))
		pid := w.pid()
		if c := p.Children(); len(c) != 1 || c[0].PID != pid || c[0].Started.Before(before) || c[0].Started.After(time.Now().Add(time.Second)) {
			t.Errorf("got the children %v, want %d, started just now", c, pid)
		}
		end(p)
		w.expect("child ended")
		if exit := p.Wait(); !exit.Success() {
			t.Error(exit)
		}
	}
}

func TestSweepsTellLeftoversFromWhatIsStillNeeded(t *testing.T) {
	k := keeperFor(t)
	abandon := func() (int, *witness) {
		p, w := start(t, playing("abandon", "sleep"))
		p.Wait()
		return w.pid(), w
	}
	server, serverWitness := abandon()
	k.Spare()
	_, running := start(t, playing("parent", "sleep"))
	running.pid()
	orphan, orphanWitness := abandon()

	left := k.SweepNew(patience)
	if len(left) != 1 || left[0].PID != orphan || !strings.HasPrefix(left[0].Name, "proc") {
		t.Errorf("got %v, want only the test binary with pid %d", left, orphan)
	}
	orphanWitness.expectAllGone()

	left = k.Sweep(patience)
	if len(left) != 3 || !strings.Contains(fmt.Sprint(left), "{"+strconv.Itoa(server)+" ") {
		t.Errorf("got %v, want %d and the two that were running", left, server)
	}
	serverWitness.expectAllGone()
	running.expectAllGone()
	left = k.Sweep(patience)
	if left != nil {
		t.Errorf("a second sweep found %v", left)
	}
}

func BenchmarkStartAndWait(b *testing.B) {
	k := keeperFor(b)
	for b.Loop() {
		p, err := k.Start(Spec{Argv: Shell("exit 0")})
		if err != nil {
			b.Fatal(err)
		}
		p.Wait()
	}
}

func BenchmarkSweepOfNothing(b *testing.B) {
	k := keeperFor(b)
	for b.Loop() {
		k.Sweep(time.Second)
	}
}
