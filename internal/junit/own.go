package junit

import (
	"bytes"
	"os"
)

// Replaceable reports whether path holds nothing, or a report of ours that nothing was added to.
func Replaceable(path string) bool {
	info, err := os.Stat(path)
	if err != nil {
		return true
	}
	if !info.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	// A short read leaves zeros, which match nothing.
	head, tail := make([]byte, min(info.Size(), 8<<10)), make([]byte, min(info.Size(), 32))
	_, _ = file.ReadAt(head, 0)
	_, _ = file.ReadAt(tail, info.Size()-int64(len(tail)))
	tail = bytes.TrimSpace(tail)
	return bytes.Contains(head, []byte("<?"+runTarget+" ")) && (bytes.HasSuffix(tail, []byte("</testsuite>")) || bytes.HasSuffix(tail, []byte("</testsuites>")))
}
