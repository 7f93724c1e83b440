package watch

import (
	"crypto/sha256"
	"io/fs"
	"os"
)

// maxRead is the size of the largest file that is compared by its content.
const maxRead = 1 << 20

// stamp describes a file, or says that there is a folder. It is zero if there is neither.
type stamp struct {
	mode           fs.FileMode
	size, modified int64
	sum            [16]byte // zero until it has been read
}

func stampOf(path string) stamp {
	info, err := os.Stat(path)
	if err == nil && info.IsDir() {
		return stamp{mode: fs.ModeDir}
	} else if err != nil || !info.Mode().IsRegular() {
		return stamp{}
	}
	return stamp{mode: info.Mode(), size: info.Size(), modified: info.ModTime().UnixNano()}
}

func (s stamp) exists() bool { return s != stamp{} }
func (s stamp) isRead() bool { return s.sum != [16]byte{} }

// read adds the sum, if the file is still the one described.
func (s stamp) read(path string) stamp {
	if !s.exists() || s.mode.IsDir() || s.size > maxRead || s.isRead() {
		return s
	}
	if content, err := os.ReadFile(path); err == nil && stampOf(path) == s {
		sum := sha256.Sum256(content)
		s.sum = [16]byte(sum[:])
	}
	return s
}

func (s stamp) looksLike(t stamp) bool {
	return s.mode == t.mode && s.size == t.size && s.modified == t.modified
}

func (s stamp) sameContent(t stamp) bool {
	if s.isRead() && t.isRead() {
		return s.mode == t.mode && s.sum == t.sum
	}
	return s.looksLike(t)
}
