package proc

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"
)

// patience bounds each wait for an event, and the life of any process that a failed test leaves.
const patience = 30 * time.Second

// TestMain lets the test binary play the programs that the tests start.
func TestMain(m *testing.M) {
	if len(os.Args) > 2 && os.Args[1] == "play" {
		os.Exit(play(os.Args[2], os.Args[3:]))
	}
	os.Exit(m.Run())
}

func playing(part ...string) []string {
	self, err := os.Executable()
	if err != nil {
		panic(err)
	}
	return append([]string{self, "play"}, part...)
}

func play(part string, args []string) int {
	switch part {
	case "exit":
		code, _ := strconv.Atoi(args[0])
		return code
	case "echo":
		fmt.Printf("%q\n", args)
	case "sleep":
		fmt.Println(os.Getpid())
		time.Sleep(2 * patience)
	case "parent", "abandon":
		argv := playing(args...)
		child := exec.Command(argv[0], argv[1:]...)
		child.Stdout = os.Stdout
		if err := child.Start(); err != nil {
			panic(err)
		}
		if part == "parent" {
			_ = child.Wait()
			fmt.Println("child ended")
		}
	case "ctestrun":
		return playCtestrun(args)
	default:
		panic("no such part: " + part)
	}
	return 0
}

// playCtestrun runs a command as the real program does, and says what happens.
func playCtestrun(argv []string) int {
	exit, wasFront, err := Guard()
	if err != nil {
		fmt.Println(err)
		return 3
	}
	if wasFront {
		return exit
	}
	stop, hurry, release := NotifyStop(context.Background())
	defer release()
	keeper, err := NewKeeper()
	if err != nil {
		panic(err)
	}
	defer keeper.Sweep(0)
	p, err := keeper.Start(Spec{Argv: argv, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stdout})
	if err != nil {
		panic(err)
	}
	select {
	case <-p.Done():
		return p.Wait().Status()
	case <-stop.Done():
		fmt.Println(context.Cause(stop))
		return p.End(hurry, patience).Status()
	}
}

// witness is a pipe that every process of a test holds as its output. It ends when the last of them has.
type witness struct {
	t     testing.TB
	w     *os.File
	lines chan string
}

func newWitness(t testing.TB) *witness {
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	lines := make(chan string, 100)
	go func() {
		defer r.Close()
		defer close(lines)
		for scanner := bufio.NewScanner(r); scanner.Scan(); {
			lines <- strings.TrimSpace(scanner.Text())
		}
	}()
	return &witness{t, w, lines}
}

func (w *witness) next() (line string, ok bool) {
	w.t.Helper()
	select {
	case line, ok = <-w.lines:
	case <-time.After(patience):
		w.t.Fatal("a process still holds the pipe and says nothing")
	}
	return line, ok
}

func (w *witness) expect(want string) {
	w.t.Helper()
	if got, _ := w.next(); got != want {
		w.t.Fatalf("got the line %q, want %q", got, want)
	}
}

func (w *witness) pid() int {
	w.t.Helper()
	line, _ := w.next()
	pid, err := strconv.Atoi(line)
	if err != nil || pid < 2 {
		w.t.Fatalf("got the line %q, want a pid", line)
	}
	return pid
}

func (w *witness) expectAllGone() {
	w.t.Helper()
	for ok := true; ok; {
		_, ok = w.next()
	}
}

func keeperFor(t testing.TB) *Keeper {
	t.Helper()
	k, err := NewKeeper()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { k.Sweep(0) })
	return k
}

func start(t testing.TB, argv []string) (*Process, *witness) {
	t.Helper()
	w := newWitness(t)
	defer w.w.Close()
	p, err := keeperFor(t).Start(Spec{Argv: argv, Stdout: w.w})
	if err != nil {
		t.Fatal(err)
	}
	return p, w
}
