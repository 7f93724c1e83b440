package watch

import (
	"io/fs"
	"os"
	"path/filepath"
)

// survey is one walk through an area.
type survey struct {
	*area
	// enter is called with a folder before its entries are looked at, so that no change falls between.
	enter func(dir string)
	// folders are true where any file counts, and false where only those that are named do.
	folders map[string]bool
	// awaited are the missing folders above what is named.
	awaited map[string]bool
	files   map[string]stamp
}

func (a *area) survey(enter func(dir string)) *survey {
	s := &survey{area: a, enter: enter, folders: map[string]bool{}, awaited: map[string]bool{}, files: map[string]stamp{}}
	for _, root := range a.roots {
		s.walk(root, true)
		s.single(root)
	}
	for path := range a.sources {
		s.single(path)
	}
	for path := range a.inputs {
		if s.single(path); !s.files[path].exists() && isFolder(path) && !a.isCrossroads(path) {
			s.walk(path, false)
		}
	}
	return s
}

func (s *survey) add(dir string) {
	if _, known := s.folders[dir]; !known {
		s.folders[dir] = false
		s.enter(dir)
	}
}

func (s *survey) walk(dir string, deep bool) {
	if s.folders[dir] || s.isOutput(dir) || !isFolder(dir) {
		return
	}
	s.add(dir)
	entries, _ := os.ReadDir(dir) // what we cannot read, the build cannot either
	if deep && isToolsFolder(entries) {
		return
	}
	s.folders[dir] = true
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		switch {
		case isNoise(entry.Name()) || s.outputs[path]:
		case entry.Type()&fs.ModeSymlink != 0 && deep:
			s.follow(path)
		case !entry.IsDir():
			s.note(path)
		case deep:
			s.walk(path, true)
		}
	}
}

func (s *survey) follow(link string) {
	switch target, err := filepath.EvalSymlinks(link); {
	case err != nil || s.isOutput(target):
	case !isFolder(target):
		s.note(link)
		s.single(target)
	case !s.isCrossroads(target):
		s.walk(target, true)
	}
}

// single watches one path, through the nearest folder above it that exists.
func (s *survey) single(path string) {
	if s.files[path].exists() || s.isOutput(path) {
		return
	}
	dir := filepath.Dir(path)
	for ; !isFolder(dir) && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		s.awaited[dir] = true
	}
	s.add(dir)
	s.note(path)
}

func (s *survey) note(path string) {
	if found := stampOf(path); found.exists() {
		s.files[path] = found
	}
}

// counts reports whether a file at path is watched.
func (s *survey) counts(path string) bool {
	return (s.names(path) || s.files[path].exists() || s.folders[filepath.Dir(path)] && !isNoise(filepath.Base(path))) && !s.isOutput(path)
}

// outdatedBy reports whether a change at path may be one to the folders.
func (s *survey) outdatedBy(path string) bool {
	if _, known := s.folders[path]; known || s.awaited[path] {
		return true
	}
	if s.folders[filepath.Dir(path)] && isMarker(filepath.Base(path)) {
		return true
	}
	info, err := os.Lstat(path)
	return err == nil && !info.Mode().IsRegular() && s.counts(path)
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
