package watch

import (
	"io/fs"
	"os"
	"path/filepath"
)

// interest says what counts in a folder, besides the files that are named.
type interest int

const (
	nothingElse interest = iota
	entryNames
	contents
)

// survey is one walk through an area.
type survey struct {
	*area
	// enter is called with a folder before its entries are looked at, so that no change falls between.
	enter   func(dir string)
	folders map[string]interest
	// awaited are the missing folders above what is named.
	awaited map[string]bool
	files   map[string]stamp
}

func (a *area) survey(enter func(dir string)) *survey {
	s := &survey{area: a, enter: enter, folders: map[string]interest{}, awaited: map[string]bool{}, files: map[string]stamp{}}
	for _, root := range a.roots {
		s.walk(root, contents)
		s.single(root)
	}
	for path := range a.sources {
		s.single(path)
	}
	for path := range a.inputs {
		s.single(path)
	}
	for dir := range a.listed {
		if s.single(dir); !a.isCrossroads(dir) {
			s.walk(dir, entryNames)
		}
	}
	return s
}

func (s *survey) add(dir string) {
	if _, known := s.folders[dir]; !known {
		s.folders[dir] = nothingElse
		s.enter(dir)
	}
}

func (s *survey) walk(dir string, in interest) {
	deep := in == contents
	if s.folders[dir] >= in || s.isOutput(dir) || !isFolder(dir) {
		return
	}
	s.add(dir)
	entries, _ := os.ReadDir(dir) // what we cannot read, the build cannot either
	if deep && isToolsFolder(entries) {
		return
	}
	s.folders[dir] = in
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		switch {
		case isNoise(entry.Name()) || s.outputs[path] || path == s.temp:
		case entry.Type()&fs.ModeSymlink != 0 && deep:
			s.follow(path)
		case !deep || !entry.IsDir():
			s.note(path)
		default:
			s.walk(path, contents)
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
		s.walk(target, contents)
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
	if found := s.look(path); found.exists() {
		s.files[path] = found
	}
}

// look passes over a folder unless a test has looked for it. Otherwise only its files count.
func (s *survey) look(path string) stamp {
	if found := stampOf(path); !found.mode.IsDir() || s.inputs[path] || s.byNameOnly(path) {
		return found
	}
	return stamp{}
}

// counts reports whether a file at path is watched.
func (s *survey) counts(path string) bool {
	inFolder := s.folders[filepath.Dir(path)] > nothingElse && !isNoise(filepath.Base(path))
	return (inFolder || s.names(path) || s.files[path].exists()) && !s.isOutput(path)
}

// byNameOnly reports whether only the file's coming and going counts.
func (s *survey) byNameOnly(path string) bool {
	return s.folders[filepath.Dir(path)] == entryNames && !s.names(path)
}

// outdatedBy reports whether a change at path may be one to the folders.
func (s *survey) outdatedBy(path string) bool {
	if _, known := s.folders[path]; known || s.awaited[path] {
		return true
	}
	if s.folders[filepath.Dir(path)] == contents && isMarker(filepath.Base(path)) {
		return true
	}
	info, err := os.Lstat(path)
	return err == nil && !info.Mode().IsRegular() && s.counts(path)
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
