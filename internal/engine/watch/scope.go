package watch

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Scope says what to watch. Its paths are absolute, and need not exist.
type Scope struct {
	// Roots are watched with all that is below them.
	Roots []string
	// Folders are further roots, unless they hold installed software or a root.
	Folders []string
	// Sources are what the build or the settings are known to be made from.
	Sources []string
	// Inputs are what tests are known to read or look for, Listed the folders that they list, and Written what they write.
	Inputs, Listed, Written []string
	// Outputs never count, nor does what is below them. One that holds a root is left out.
	Outputs []string
	// StepInputs and StepOutputs are files, folders or globs.
	StepInputs, StepOutputs []string
}

func (s *Scope) equal(t *Scope) bool {
	return slices.EqualFunc(s.lists(), t.lists(), slices.Equal)
}

func (s *Scope) lists() [][]string {
	return [][]string{s.Roots, s.Folders, s.Sources, s.Inputs, s.Listed, s.Written, s.Outputs, s.StepInputs, s.StepOutputs}
}

// area is a Scope with its links resolved, since the system names a folder in one way only.
type area struct {
	temp                                      string
	roots                                     []string
	sources, inputs, listed, written, outputs map[string]bool
	stepInputs, stepOutputs                   []string
}

func newArea(s *Scope) *area {
	resolved := realFolders{}
	a := &area{temp: resolved.of(os.TempDir()), stepInputs: resolved.patterns(s.StepInputs), stepOutputs: resolved.patterns(s.StepOutputs)}
	for _, root := range s.Roots {
		a.roots = append(a.roots, resolved.of(root))
	}
	a.sources, a.inputs, a.outputs = resolved.set(s.Sources), resolved.set(s.Inputs), resolved.set(s.Outputs)
	a.listed, a.written = resolved.set(s.Listed), resolved.set(s.Written)
	for _, root := range a.roots {
		for output := range a.outputs {
			if holds(output, root) {
				delete(a.outputs, output)
			}
		}
	}
	var further []string
	for _, dir := range s.Folders {
		if dir = resolved.of(dir); !a.isCrossroads(dir) && !isBelow(dir, "/usr/include", "/usr/lib", "/usr/local", "/opt", "/nix") {
			further = append(further, dir)
		}
	}
	a.roots = append(a.roots, further...)
	// Python writes its compiled files whenever their sources have changed.
	fickle := func(path string, _ bool) bool {
		return isBelow(path, "/proc", "/sys", "/dev") || strings.Contains(path, "__pycache__")
	}
	maps.DeleteFunc(a.inputs, fickle)
	maps.DeleteFunc(a.listed, fickle)
	return a
}

func isBelow(path string, dirs ...string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return holds(dir, path) })
}

func (a *area) isOutput(path string) bool {
	for ; !a.outputs[path]; path = filepath.Dir(path) {
		if path == filepath.Dir(path) {
			return false
		}
	}
	return true
}

// names reports whether the path counts whatever it is called.
func (a *area) names(path string) bool { return a.sources[path] || a.inputs[path] }

// isCrossroads reports whether tests only pass through a folder, in which anyone may come and go.
func (a *area) isCrossroads(dir string) bool {
	return dir == a.temp || dir == "/tmp" || slices.ContainsFunc(a.roots, func(root string) bool { return holds(dir, root) })
}

// realFolders remembers the real path of each folder, as far as it exists.
type realFolders map[string]string

func (r realFolders) of(dir string) string {
	if r[dir] == "" {
		resolved, err := filepath.EvalSymlinks(dir)
		if parent := filepath.Dir(dir); err != nil && parent != dir {
			resolved = filepath.Join(r.of(parent), filepath.Base(dir))
		} else if err != nil {
			resolved = dir
		}
		r[dir] = resolved
	}
	return r[dir]
}

// set holds a link both as itself and as what it leads to.
func (r realFolders) set(paths []string) map[string]bool {
	set := make(map[string]bool, len(paths))
	for _, path := range paths {
		if !filepath.IsAbs(path) {
			continue
		}
		path = filepath.Join(r.of(filepath.Dir(path)), filepath.Base(path))
		set[path] = true
		if _, err := os.Readlink(path); err == nil {
			set[r.of(path)] = true
		}
	}
	return set
}

func (r realFolders) patterns(patterns []string) (resolved []string) {
	for _, pattern := range patterns {
		resolved = append(resolved, filepath.Join(r.of(pattern), "**"))
	}
	return resolved
}

func matches(patterns []string, path string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return doublestar.PathMatchUnvalidated(pattern, path) })
}

func holds(dir, path string) bool {
	const separator = string(filepath.Separator)
	return strings.HasPrefix(path+separator, strings.TrimSuffix(dir, separator)+separator)
}
