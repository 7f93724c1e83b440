package steps

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"ctestrun/internal/result/fault"
)

// Check refuses, before anything starts, a graph that would clean a folder that it must not.
func (g *Graph) Check(o Options) error {
	for _, t := range g.tasks {
		for _, path := range t.clean {
			if _, _, err := locate(o.path(path), o.allRoots()); err != nil {
				return fault.Usage(fmt.Errorf("step %s: cannot clean %s: %w", t.label, o.path(path), err),
					"name a folder below the project or the build tree")
			}
		}
	}
	return nil
}

// Empty leaves an empty folder at path. With links resolved, it must lie below
// one of the roots, and neither be nor hold any of them.
func Empty(path string, roots []string) error {
	if err := empty(path, roots); err != nil {
		return fmt.Errorf("cannot clean %s: %w", path, err)
	}
	return nil
}

func empty(path string, roots []string) error {
	rootPath, below, err := locate(path, roots)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(rootPath, 0o777); err != nil {
		return err
	}
	// Through a Root, a link that appears meanwhile cannot lead outside.
	root, err := os.OpenRoot(rootPath)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := root.MkdirAll(below, 0o777); err != nil {
		return err
	}
	entries, err := fs.ReadDir(root.FS(), filepath.ToSlash(below))
	for _, entry := range entries {
		err = errors.Join(err, root.RemoveAll(filepath.Join(below, entry.Name())))
	}
	return err
}

// locate returns a root that holds path, and the way from there to it.
func locate(path string, roots []string) (root, below string, err error) {
	target, err := resolveLinks(path)
	if err != nil {
		return "", "", err
	}
	for _, candidate := range roots {
		resolved, err := resolveLinks(candidate)
		if err != nil {
			continue
		}
		if holds(target, resolved) {
			return "", "", fmt.Errorf("that would remove all of %s", candidate)
		}
		if rel, err := filepath.Rel(resolved, target); err == nil && filepath.IsLocal(rel) {
			root, below = resolved, rel
		}
	}
	if root == "" {
		return "", "", fmt.Errorf("%s is outside the project and the build tree", target)
	}
	return root, below, nil
}

// holds reports whether folder is path or one of its parents, also where a name has several spellings.
func holds(folder, path string) bool {
	info, _ := os.Stat(folder) // nil if it does not exist yet
	for ; ; path = filepath.Dir(path) {
		if other, _ := os.Stat(path); path == folder || os.SameFile(info, other) {
			return true
		}
		if path == filepath.Dir(path) {
			return false
		}
	}
}

// resolveLinks is filepath.EvalSymlinks for a path whose end need not exist.
func resolveLinks(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) || path == filepath.Dir(path) {
		return filepath.EvalSymlinks(path)
	}
	parent, err := resolveLinks(filepath.Dir(path))
	return filepath.Join(parent, filepath.Base(path)), err
}
