package config

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"ctestrun/internal/ctest"
	"ctestrun/internal/disk/textfile"
)

// The bounds of the search, which keep it to milliseconds in any folder.
const (
	searchDepth   = 3     // out/build/NAME
	searchFolders = 2000  // looked into, in all
	searchEntries = 10000 // read of one folder
	// In a folder with more entries than this, only those named like a build are looked into.
	crowdedFolder = 200
)

// surroundings are the sources that a folder belongs to. The paths are real ones.
type surroundings struct {
	here string
	// top is that of the repository, or else the outermost folder with a CMakeLists.txt, or else here.
	top        string
	repository bool
	// sources are the folders from here to top that have a CMakeLists.txt, the nearest first.
	sources []string
	// inside is the build tree that holds here, if no source comes before it.
	inside string
}

func surroundingsOf(dir string) surroundings {
	p := surroundings{here: realPath(dir), top: realPath(dir)}
	for folder := range upward(p.here) {
		if isSource(folder) {
			p.top, p.sources = folder, append(p.sources, folder)
		} else if p.sources == nil && sourceOf(folder) != "" {
			p.inside = folder
			break
		}
		if exists(filepath.Join(folder, ".git")) {
			p.top, p.repository = folder, true
			break
		}
	}
	return p
}

// trees returns the project's own build trees that have tests, among those nearby and the further ones given.
func (p surroundings) trees(further []string) (trees []string) {
	if p.inside != "" {
		return slices.DeleteFunc([]string{p.inside}, func(dir string) bool { return !ctest.HasTests(dir) })
	}
	s := search{seen: map[string]bool{}, bySource: map[string][]string{}}
	for _, dir := range further {
		s.consider(dir)
	}
	for _, dir := range slices.Compact(append(slices.Clone(p.sources), p.top)) {
		s.below(dir, searchDepth, false)
	}
	for _, dir := range subfolders(p.top) {
		if p.repository && p.sources == nil && isSource(dir) { // as in cpp/build
			s.below(dir, searchDepth, false)
		}
	}
	if p.repository || p.sources != nil {
		s.below(filepath.Dir(p.top), searchDepth, false)
	}
	// The nearest source that was built is the project. One further out only includes it.
	for _, source := range p.sources {
		if trees == nil {
			trees = s.bySource[source]
		}
	}
	for source, its := range s.bySource {
		if p.sources == nil && holds(p.top, source) {
			trees = append(trees, its...)
		}
	}
	slices.Sort(trees)
	return trees
}

// search gathers the build trees that have tests. It enters none, so those of their dependencies stay unseen.
type search struct {
	seen     map[string]bool
	bySource map[string][]string
	looked   int
}

// below looks at the folders in dir, and goes on within those that are, or lie in, one named like a build.
func (s *search) below(dir string, depth int, inBuild bool) {
	for _, folder := range subfolders(dir) {
		if s.looked++; s.looked > searchFolders {
			return
		}
		isTree, promising := s.consider(folder), inBuild || namedLikeBuild(filepath.Base(folder))
		if !isTree && promising && depth > 1 && !isSource(folder) && !isPlanted(folder) {
			s.below(folder, depth-1, true)
		}
	}
}

// consider reports whether dir is a build tree, of whatever source.
func (s *search) consider(dir string) bool {
	source := sourceOf(dir)
	if source == "" {
		return false
	}
	if tree := realPath(dir); !s.seen[tree] && ctest.HasTests(dir) {
		s.seen[tree], s.bySource[source] = true, append(s.bySource[source], dir)
	}
	return true
}

func subfolders(dir string) (folders []string) {
	file, err := os.Open(dir + string(filepath.Separator) + ".") // which fails at once for a link to a pipe
	if err != nil {
		return nil
	}
	defer file.Close()
	entries, _ := file.ReadDir(searchEntries) // what cannot be read is not found
	for _, entry := range entries {
		if entry.Type()&(fs.ModeDir|fs.ModeSymlink|fs.ModeIrregular) != 0 && (len(entries) <= crowdedFolder || namedLikeBuild(entry.Name())) {
			folders = append(folders, filepath.Join(dir, entry.Name()))
		}
	}
	slices.Sort(folders)
	return folders
}

func namedLikeBuild(name string) bool {
	name = strings.ToLower(strings.TrimLeft(name, "._"))
	return strings.Contains(name, "build") || slices.Contains([]string{"out", "output", "bld", "obj"}, name)
}

// sourceOf returns the folder from which a build tree was configured, or "" if dir is none or anyone could have put it there.
func sourceOf(dir string) string {
	const largestCache = 16 << 20
	path := filepath.Join(dir, "CMakeCache.txt")
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || isPlanted(dir) || isPlanted(path) {
		return ""
	}
	cache, _ := textfile.Read(path, largestCache) // a tree that cannot be read is of no use
	if match := regexp.MustCompile(`\nCMAKE_HOME_DIRECTORY:INTERNAL=([^\r\n]+)`).FindStringSubmatch("\n" + cache); match != nil {
		return realPath(match[1])
	}
	return ""
}

func isSource(dir string) bool {
	path := filepath.Join(dir, "CMakeLists.txt")
	return exists(path) && !isPlanted(path)
}

func realPath(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return filepath.Clean(path)
}
