//go:build linux

package e2e

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"

	"ctestrun/internal/testkit"
)

// clash is a planted pair of tests.
type clash struct{ kind, victim, culprit string }

// TestWhyNamesThePlantedCulprit hides clashes over a port, a file and the CPU
// among 200 innocent tests. CTESTRUN_WHY_SEEDS=10 gives the full count.
func TestWhyNamesThePlantedCulprit(t *testing.T) {
	seeds, err := strconv.Atoi(cmp.Or(os.Getenv("CTESTRUN_WHY_SEEDS"), "1"))
	if err != nil {
		t.Fatal(err)
	}
	planted := filepath.Join(t.TempDir(), "planted")
	source := filepath.Join(testkit.Root(t), "testdata", "why", "planted.c")
	if out, err := exec.Command(testkit.Need(t, "cc"), "-pthread", "-o", planted, source).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	blame := regexp.MustCompile(`(?m)^t\d+ (?:fails|needs|probably) .*t\d+.*$`)
	found := map[string]int{}
	for seed := range seeds {
		tree, clashes := runUntilAllClash(t, rand.New(rand.NewPCG(uint64(seed), 0)), planted)
		outputs := make([]string, len(clashes))
		var searches sync.WaitGroup
		for i, c := range clashes {
			cmd := ctestrunIn(t, tree, "why", c.victim)
			searches.Go(func() { outputs[i] = printed(cmd) })
		}
		searches.Wait()
		for i, c := range clashes {
			out := outputs[i]
			switch line := blame.FindString(out); {
			case regexp.MustCompile(`^` + c.victim + ` fails beside ` + c.culprit + `[.:]`).MatchString(line):
				found[c.kind]++
				t.Logf("seed %d, %s: it found %s\n%s", seed, c.kind, c.culprit, out)
			case line != "":
				t.Errorf("seed %d, %s: the culprit is %s\n%s", seed, c.kind, c.culprit, out)
			default:
				t.Logf("seed %d, %s: it missed %s\n%s", seed, c.kind, c.culprit, out)
			}
		}
	}
	t.Logf("found in %d seeds: %v", seeds, found)
	// One miss in ten is allowed. A short count cannot tell that from one in three.
	if total := found["port"] + found["file"] + found["cpu"]; total < 3*seeds-max(1, 3*seeds/10) {
		t.Error("too many misses")
	}
	if min(found["port"], found["file"], found["cpu"]) < seeds*9/10 {
		t.Error("too many misses of one kind")
	}
}

func ctestrunIn(t *testing.T, tree string, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.Command(testkit.Binary(t), args...)
	cmd.Dir, cmd.Env = tree, []string{"PATH=" + filepath.Dir(testkit.Ctests(t)[0].Path) + ":" + os.Getenv("PATH")}
	return cmd
}

// printed runs a command and returns its output, whatever its exit code.
func printed(cmd *exec.Cmd) string {
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil {
		return err.Error()
	}
	return string(out)
}

// runUntilAllClash lays out suites until the parallel run of one has all three victims flaky.
func runUntilAllClash(t *testing.T, random *rand.Rand, planted string) (tree string, clashes []clash) {
	t.Helper()
	var out string
	for range 30 {
		tree, clashes = plantClashes(t, random, planted)
		out = printed(ctestrunIn(t, tree, "-j4"))
		if strings.Count(out, "ctestrun why ") == len(clashes) {
			return tree, clashes
		}
	}
	t.Fatalf("the planted tests never all clashed:\n%s", out)
	return "", nil
}

func plantClashes(t *testing.T, random *rand.Rand, planted string) (tree string, clashes []clash) {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	resources := map[string]string{"port": fmt.Sprint("port=", listener.Addr().(*net.TCPAddr).Port), "file": "file=scratch.txt", "cpu": "cpu"}

	commands := make([]string, 206)
	for i := range commands {
		commands[i] = fmt.Sprintf("innocent none %d 0 0", 5+random.IntN(25))
	}
	for i, third := range random.Perm(3) {
		kind := []string{"port", "file", "cpu"}[i]
		victim := 65*third + 10 + random.IntN(40)
		culprit := victim + []int{-3, -2, -1, 1, 2, 3}[random.IntN(6)]
		hold := 300
		if kind == "cpu" {
			hold = 60 // for each of its threads
		}
		commands[victim] = fmt.Sprintf("victim %s %d 50 %d", resources[kind], 60+random.IntN(80), random.IntN(100))
		commands[culprit] = fmt.Sprintf("culprit %s 0 %d 0", resources[kind], hold)
		clashes = append(clashes, clash{kind, fmt.Sprint("t", victim), fmt.Sprint("t", culprit)})
	}
	var text strings.Builder
	for i, command := range commands {
		fmt.Fprintf(&text, "add_test(t%d [[%s]] %s)\n", i, planted, command)
	}
	tree = testkit.Tree(t, text.String())
	// Tests that are taken for long start one by one in their order, so neighbours meet.
	if err := os.WriteFile(filepath.Join(tree, "ctestrun.yaml"), []byte("estimates: {^t: 1m}\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	return tree, clashes
}
