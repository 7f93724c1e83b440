//go:build linux

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"ctestrun/internal/report/record"
	"ctestrun/internal/testkit"
)

// A world is a few paths. Tests and edits are lines of shell that work on them.
var (
	worldPaths = rapid.SampledFrom([]string{"a", "b", "c", "d", "e", "link", "d/a", "d/b", "d/link", "e/a", "link/a", "d/../b", "link/../c"})
	contents   = rapid.SampledFrom([]string{"good", "fine", "bad", `#!/bin/sh\necho ran`, `#!/bin/sh\ncat b`, `#!./c`})
)

const firstWorld = `mkdir d; echo good >a; echo fine >d/a; printf '#!/bin/sh\ncat b\n' >c; chmod +x c; ln -s d link; ln -s ../a d/link`

func shellLine(t *rapid.T, forms ...string) string {
	return strings.NewReplacer("P", worldPaths.Draw(t, "path"), "Q", worldPaths.Draw(t, "other"), "TEXT", contents.Draw(t, "content")).
		Replace(rapid.SampledFrom(forms).Draw(t, "form"))
}

func looking(t *rapid.T) string {
	return shellLine(t, "cat P", "cat <P", "[ -e P ] && echo there", "[ -x P ] && echo runs", "[ -s P ] || echo empty", "ls P", "echo P/*", "readlink P",
		"./P", "sh -c 'cat P | cat'", "(cd P && cat a)", "cat /dev/fd/3 3<P", "cat /dev/null | cat /dev/stdin <P", "find P -type f | sort")
}

func changing(t *rapid.T) string {
	return shellLine(t, `printf 'TEXT\n' >P`, `printf 'TEXT\n' >out`, `printf 'TEXT\n' >out`, `printf 'TEXT\n' >P`, `printf 'TEXT\n' >>P`, "cat Q >t; mv -T t P", "cp Q P", "mv -T Q P", "rm -rf P", "mkdir P", "touch P",
		"rm -rf P; mkdir P; echo good >P/a", "ln -sfn Q P", "ln Q P", "chmod 755 P", "chmod 644 P", "mkdir t; cp Q t; cat t/*; rm -r t", "mv -T P t; cat t t/a; mv -T t P")
}

// worldSuite's tests fail, if they do, before they change anything. So an attempt more or less leaves the world the same.
func worldSuite(t *rapid.T) (suite string) {
	for i := range rapid.IntRange(4, 8).Draw(t, "tests") {
		looks := strings.Join(rapid.SliceOfN(rapid.Custom(looking), 1, 3).Draw(t, "looks"), "; ")
		then := "true"
		if rapid.IntRange(0, 2).Draw(t, "writes") == 0 {
			then = rapid.Custom(changing).Draw(t, "change") + "; " + rapid.Custom(looking).Draw(t, "look") + "; true"
		}
		suite += fmt.Sprintf("test t%d WORKING_DIRECTORY=../world: seen=$( (%s) 2>&1); echo \"$seen\"; case $seen in *bad*) exit 1; esac; %s\n", i, looks, then)
	}
	return suite
}

func TestCacheChangesNoVerdictOutputOrFile(t *testing.T) {
	t.Parallel()
	binary, cached, ran := testkit.Binary(t), 0, 0
	for seed := range 8 * int(*suites) {
		suite, story := rapid.Custom(worldSuite).Example(seed), ""
		roots := []string{t.TempDir(), t.TempDir()}
		sh := func(root, line string) string {
			said, _ := exec.Command("sh", "-c", `mkdir -p "$0/build" "$0/world"; cd "$0/world"; `+line, root).CombinedOutput() // many edits fail
			return string(said)
		}
		for _, root := range roots {
			sh(root, firstWorld)
			if err := os.WriteFile(filepath.Join(root, "build", "CTestTestfile.cmake"), []byte(testkit.Expand(suite)), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		for round, edits := range rapid.SliceOfN(rapid.SliceOfN(rapid.Custom(changing), 0, 2), 6, 6).Example(seed) {
			story += fmt.Sprintf("before round %d: %s\n", round, strings.Join(edits, "; "))
			var outcomes [2]string
			for i, flag := range []string{"--cache", "--cache=false"} {
				sh(roots[i], strings.Join(edits, "; "))
				sh(roots[i], binary+" --test-dir ../build -j1 --json ../build/run.json "+flag)
				run, err := record.Read(filepath.Join(roots[i], "build", "run.json"))
				if err != nil {
					t.Fatal(err)
				}
				for _, test := range run.Tests {
					outcomes[i] += fmt.Sprintf("%s %s %q\n", test.Name, test.Outcome().Status, test.Outcome().Output)
				}
				outcomes[i] += sh(roots[i], `find . -printf '%p %M %l\n' -type f -exec cksum {} \; | sort`)
				cached, ran = cached+run.Counts().Cached, ran+(1-i)*(len(run.Tests)-run.Counts().Cached)
			}
			if outcomes[0] != outcomes[1] {
				t.Fatalf("seed %d:\n%s%s\nwith the cache:\n%s\nwithout:\n%s", seed, suite, story, outcomes[0], outcomes[1])
			}
		}
	}
	if t.Logf("%d tests were cached and %d ran", cached, ran); cached < ran/2 || ran < cached/4 {
		t.Error("that shows too little")
	}
}
