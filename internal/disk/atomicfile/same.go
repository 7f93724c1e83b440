package atomicfile

import (
	"os"
	"path/filepath"
)

// Same reports whether writing one path would replace the other. Neither need exist yet.
func Same(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	if errA == nil && errB == nil {
		return infoA.Mode().IsRegular() && os.SameFile(infoA, infoB)
	}
	return destination(a, new(maxLinks)) == destination(b, new(maxLinks))
}

// destination is the absolute path, with no link in it, of the file that Write would make.
func destination(path string, linksLeft *int) string {
	path, _ = filepath.Abs(path) // without a current directory the write fails too
	parent := filepath.Dir(path)
	if parent == path {
		return path
	}
	parent = destination(parent, linksLeft)
	path = filepath.Join(parent, filepath.Base(path))
	target, err := os.Readlink(path)
	if err != nil || *linksLeft == 0 {
		return path
	}
	*linksLeft--
	if !filepath.IsAbs(target) {
		target = filepath.Join(parent, target)
	}
	return destination(target, linksLeft)
}
