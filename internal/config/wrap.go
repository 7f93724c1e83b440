package config

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"

	"ctestrun/internal/engine/steps"
	"ctestrun/internal/proc"
	"ctestrun/internal/result/fault"
)

// wrapper is a command to start tests under, as it was written. Without words it is none.
type wrapper struct {
	words  []string
	source rawValue
}

// parseWords splits as a shell would. On Windows a backslash parts folders.
func parseWords(text string) ([]string, error) {
	words, closed := steps.SplitWords(text, runtime.GOOS != "windows")
	if !closed {
		return nil, invalid(text, "has a quote that is not closed", "")
	}
	return words, nil
}

// decodeWrapper reads a list of words, or a line of them.
func (f *file) decodeWrapper(n node) wrapper {
	w := wrapper{source: rawValue{place: n.place(), dir: f.root, inFile: true}}
	if n.isList() {
		each(&w.words, node.raw)(n)
	} else {
		w.words = parsed(parseWords)(n)
	}
	return w
}

// findWrapper gives the wrapper's program its absolute path, since each test has its own folder and PATH.
func (l *loader) findWrapper(w wrapper, x *expander, env []string) []string {
	if w.source.inFile {
		w.words = x.words(w.words...)
	}
	if len(w.words) == 0 {
		return nil
	}
	path, err := proc.LookPath(w.words[0], w.source.dir, env)
	if err == nil {
		return slices.Concat([]string{path}, w.words[1:])
	}
	hint := "install it, or give its path"
	if filepath.Base(w.words[0]) != w.words[0] {
		hint = "a relative path starts at " + w.source.dir
	}
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err) // without the path a second time
	}
	l.missingWrapper = cmp.Or(l.missingWrapper, fault.Usage(fmt.Errorf("%s: cannot run %q: %w", w.source.place, w.words[0], err), hint))
	return w.words
}
