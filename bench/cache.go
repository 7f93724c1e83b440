package main

import (
	"fmt"
	"os"
	"path/filepath"
	"time"
)

func slowerAtMost(percent float64) func(theirs, ours time.Duration) string {
	return func(theirs, ours time.Duration) string {
		return target(fmt.Sprintf("%g%% slower at most", percent), ours.Seconds() <= theirs.Seconds()*(1+percent/100))
	}
}

// cached gives the runs of a scenario --cache.
func (b *bench) cached(s scenario, args ...string) scenario {
	s.rows[0].ours = b.ours(2, append([]string{"--cache"}, args...)...)
	s.rows[0].ours.mayFail = s.peer.mayFail
	return s
}

func (b *bench) cache() []scenario {
	programs, count := b.size(40), b.size(40)
	edited := b.cached(b.versus("cache-gtest", fmt.Sprintf("%d GoogleTest cases with --cache, one program of %d changed", programs*casesPerProgram, programs),
		googleTestTree(programs), 2, faster(15)))
	edited.warm, edited.before = true, func(dir string) error {
		path := filepath.Join(dir, googleTestProgram(0))
		program, err := os.ReadFile(path)
		if err == nil {
			err = os.Remove(path) // the others are links to it
		}
		if err != nil {
			return err
		}
		return os.WriteFile(path, append(program, 0), 0o700)
	}
	computing := buildTree(count, func(i int) (string, string) {
		return fmt.Sprintf(`"awk" "BEGIN { for (i = %d; i < 1e7; i++) sum += i * i }"`, i), ""
	})
	return []scenario{edited, b.cached(b.versus("cache-record", fmt.Sprintf("Recording %d tests that compute", count), computing, 2, slowerAtMost(3)))}
}

// cachedProject times the cache on a real build tree.
func (b *bench) cachedProject(tree string) []scenario {
	onTree := func(name, work string, note func(theirs, ours time.Duration) string, args ...string) scenario {
		s := b.cached(withFailures(b.versus(name, tree+", "+work, nil, 2, note)), args...)
		s.tree = tree
		return s
	}
	same := onTree("tree-cached", "with --cache and nothing changed", faster(50))
	restored := onTree("tree-restored", "with every file touched and only the cache kept", faster(20), "--cache-dir", filepath.Join(b.dir, "kept"))
	same.warm, restored.warm = true, true
	restored.before = func(string) error {
		return contender{argv: []string{"sh", "-ec", `rm -rf Testing; find . -type f -exec touch {} +`}}.run(tree)
	}
	return []scenario{onTree("tree-record", "recorded for the cache", slowerAtMost(20)), same, restored}
}
