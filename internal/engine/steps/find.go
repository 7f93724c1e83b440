package steps

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// search finds what a path or glob stands for, with all that its folders hold.
// It follows links, which doublestar would do in circles.
type search struct {
	// passOver holds real paths that no wildcard matches.
	passOver []string
	listed   map[listing]bool
	// aliases are further ways to folders that were read. They are no match, but may stand for some.
	found, aliases []string
}

// listing is a folder, by its real path, and the rest of the glob for which it was read.
type listing struct{ folder, glob string }

func (r *graphRun) find(ctx context.Context, pattern string, passOver []string) ([]string, error) {
	s := search{passOver: passOver, listed: map[listing]bool{}}
	base, glob := r.split(pattern)
	for _, glob := range alternatives(glob) {
		if err := s.match(ctx, base, slices.Compact(append(strings.Split("./"+glob, "/"), "**"))); err != nil {
			return nil, err
		}
	}
	if len(s.found) == 0 {
		return nil, nil
	}
	return append(s.found, s.aliases...), nil
}

// split parts a pattern before its first wildcard. A path that exists has none, and nor has the root's own name.
func (r *graphRun) split(pattern string) (base, glob string) {
	if _, err := os.Stat(r.path(pattern)); err == nil || !isGlob(pattern) {
		return r.path(pattern), ""
	}
	base, glob = doublestar.SplitPattern(filepath.ToSlash(pattern))
	return r.path(base), glob
}

func isGlob(pattern string) bool { return strings.ContainsAny(pattern, `*?[{`) }

// alternatives spells out each {a,b}, since a choice may span folders.
func alternatives(glob string) []string {
	open := -1
	for i := 0; i < len(glob); i++ {
		switch c := glob[i]; {
		case c == '\\':
			i++
		case c == '{':
			open = i
		case c == '}' && open >= 0:
			var globs []string
			for choice := range strings.SplitSeq(glob[open+1:i], ",") {
				globs = append(globs, alternatives(glob[:open]+choice+glob[i+1:])...)
			}
			slices.Sort(globs)
			return slices.Compact(globs)
		}
	}
	return []string{glob}
}

// match follows the parts of a glob from path. The last is always **, for what a matching folder holds.
func (s *search) match(ctx context.Context, path string, parts []string) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	part, rest := parts[0], parts[1:]
	if !isGlob(part) && !strings.Contains(part, `\`) {
		next := filepath.Join(path, part)
		if _, err := os.Stat(next); errors.Is(err, fs.ErrPermission) {
			return err
		} else if err != nil {
			return nil //nolint:nilerr // nothing is there
		}
		return s.match(ctx, next, rest)
	}
	if len(rest) == 0 {
		s.found = append(s.found, path)
	}
	names, err := s.list(path, parts)
	if err != nil {
		return err
	}
	for _, name := range names {
		// Python writes __pycache__ beside the scripts that a step runs.
		incidental := len(rest) == 0 && (name == ".git" || name == "__pycache__")
		if part == "**" && !incidental {
			err = s.match(ctx, filepath.Join(path, name), parts)
		} else if part != "**" && doublestar.MatchUnvalidated(part, name) {
			err = s.match(ctx, filepath.Join(path, name), rest)
		}
		if err != nil {
			return err
		}
	}
	if part == "**" && len(rest) > 0 && len(names) > 0 {
		return s.match(ctx, path, rest)
	}
	return nil
}

// list returns the names in a folder, once for each glob. A further way to it is only noted.
func (s *search) list(path string, parts []string) ([]string, error) {
	if info, err := os.Stat(path); errors.Is(err, fs.ErrPermission) {
		return nil, err
	} else if err != nil || !info.IsDir() {
		return nil, nil //nolint:nilerr // no folder is there
	}
	folder, err := filepath.EvalSymlinks(path)
	if err != nil {
		return nil, err
	}
	key := listing{folder, strings.Join(parts, "/")}
	if s.listed[key] {
		s.aliases = append(s.aliases, path)
		return nil, nil
	}
	s.listed[key] = true
	entries, err := os.ReadDir(folder)
	var names []string
	for _, entry := range entries {
		target := filepath.Join(folder, entry.Name())
		if entry.Type() == fs.ModeSymlink {
			target, _ = filepath.EvalSymlinks(target) // one that leads nowhere is not passed over
		}
		if !slices.Contains(s.passOver, target) {
			names = append(names, entry.Name())
		}
	}
	return names, err
}
