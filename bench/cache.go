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

// cached gives ctestrun --cache.
func (b *bench) cached(s scenario) scenario {
	s.rows[0].ours = b.ours(2, "--cache")
	return s
}

func (b *bench) cache() []scenario {
	programs, count := b.size(40), b.size(40)
	edited := b.cached(b.versus("cache-gtest", fmt.Sprintf("%d GoogleTest cases with --cache, one program of %d changed", programs*casesPerProgram, programs),
		googleTestTree(programs), 2, faster(15)))
	edited.warm, edited.rows[0].ours.before = true, func(dir string) error {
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

// cachedProject times the cache on a real build tree. Its later rows use what the first has recorded.
func (b *bench) cachedProject(tree string) scenario {
	kept := filepath.Join(b.dir, "kept")
	s := withFailures(b.versus("tree-cache-record", tree+", recorded for the cache", nil, 2, slowerAtMost(20)))
	ours := b.ours(2, "--cache", "--cache-dir", kept)
	ours.mayFail = true
	record, same, restored := ours, ours, ours
	record.before, same.follows = func(string) error { return os.RemoveAll(kept) }, true
	restored.before = contender{argv: []string{"find", ".", "-type", "f", "-exec", "touch", "{}", "+"}}.run
	s.tree, s.rows[0].ours = tree, record
	s.rows = append(s.rows,
		row{name: "tree-cache-same", work: tree + ", with --cache and nothing changed", ours: same, note: faster(50)},
		row{name: "tree-cache-restored", work: tree + ", with every file touched and only the cache kept", ours: restored, note: faster(20)})
	return s
}
