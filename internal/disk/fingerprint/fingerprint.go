// Package fingerprint tells whether files have changed, without reading large ones again and again.
package fingerprint

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"sync"
	"time"

	"ctestrun/internal/disk/atomicfile"
)

// maxReread is the size up to which a file is always read. That is cheap, and
// the files of /proc and /sys change while their times do not.
const maxReread = 64 << 10

// Print describes what is at a path.
type Print struct {
	// Real is the path with its links resolved, if they lead anywhere.
	Real string
	// Sum covers Real, the mode and a file's content. It says nothing of what a folder holds.
	Sum string
	// Modified is zero but for a regular file.
	Modified time.Time
	// Version changes with each write to a file, also one that is undone later.
	Version string
}

// Cache takes prints, and remembers the digests of large files. It is safe for concurrent use.
type Cache struct {
	file string

	mu      sync.Mutex
	digests map[string]digest // by real path
	learned bool
}

// digest is that of one version of a file's content.
type digest struct {
	Version string `json:"version"`
	SHA256  string `json:"sha256"`
}

// Open reads the cache that was saved in file. One that is missing or damaged is empty.
func Open(file string) *Cache {
	c := &Cache{file: file}
	data, err := os.ReadFile(file)
	if err != nil || json.Unmarshal(data, &c.digests) != nil || c.digests == nil {
		c.digests = map[string]digest{}
	}
	return c
}

// Save writes the cache if it has learned anything. Of two that save at once one wins, which costs only time.
func (c *Cache) Save() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.learned {
		return nil
	}
	maps.DeleteFunc(c.digests, func(path string, _ digest) bool {
		_, err := os.Stat(path)
		return err != nil
	})
	return atomicfile.Write(c.file, func(w io.Writer) error { return json.NewEncoder(w).Encode(c.digests) })
}

// Take returns the print of a file, a folder or a link that leads nowhere.
func (c *Cache) Take(ctx context.Context, path string) (Print, error) {
	named, err := os.Lstat(path)
	if err != nil {
		return Print{}, err
	}
	info, err := os.Stat(path)
	if leadsNowhere(err) {
		target, err := os.Readlink(path)
		return Print{Real: path, Sum: sum(path, named.Mode(), target)}, err
	} else if err != nil {
		return Print{}, err
	}
	var p Print
	if p.Real, err = filepath.EvalSymlinks(path); err != nil {
		return Print{}, err
	}
	var content digest
	if info.Mode().IsRegular() {
		p.Modified = info.ModTime()
		if content, err = c.digest(ctx, p.Real, info); err != nil {
			return Print{}, err
		}
	}
	p.Sum, p.Version = sum(p.Real, info.Mode(), content.SHA256), content.Version
	if named.Mode()&os.ModeSymlink != 0 {
		p.Version += fmt.Sprint(" linked at ", named.ModTime().UnixNano())
	}
	return p, nil
}

func sum(path string, mode os.FileMode, content string) string {
	all := sha256.Sum256(fmt.Appendf(nil, "%q %o %q", path, uint32(mode), content))
	return hex.EncodeToString(all[:16])
}

// Digest is the SHA-256 of a regular file's content.
func (c *Cache) Digest(ctx context.Context, path string, info os.FileInfo) (string, error) {
	content, err := c.digest(ctx, path, info)
	return content.SHA256, err
}

// digest trusts what it remembers as git trusts its index: a program can put
// back a file's size and modification time, but not the time of its last change.
func (c *Cache) digest(ctx context.Context, path string, info os.FileInfo) (digest, error) {
	start := time.Now()
	inode, changed, err := identify(path)
	if err != nil {
		return digest{}, &os.PathError{Op: "stat", Path: path, Err: err}
	}
	version := fmt.Sprint(inode, info.Size(), info.ModTime().UnixNano(), changed.UnixNano())
	c.mu.Lock()
	known := c.digests[path]
	c.mu.Unlock()
	if known.Version == version {
		return known, nil
	}
	fresh := digest{Version: version}
	if fresh.SHA256, err = read(ctx, path, info.Size()); err != nil {
		return digest{}, err
	}
	if info.Size() > maxReread && OldEnough(changed, start) {
		c.mu.Lock()
		c.digests[path], c.learned = fresh, true
		c.mu.Unlock()
	}
	return fresh, nil
}

// OldEnough reports whether a write from now on would get a later time than changed.
// File systems count in ticks of up to 16 ms, or else in whole seconds, one or two at a time.
func OldEnough(changed, now time.Time) bool {
	tick := 50 * time.Millisecond
	if changed.Nanosecond() == 0 {
		tick += 2 * time.Second
	}
	return now.Sub(changed) > tick
}

func read(ctx context.Context, path string, size int64) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash := sha256.New()
	portion := min(size+1<<10, 16<<20) // a small one needs only a small buffer
	for ctx.Err() == nil {
		if _, err := io.CopyN(hash, file, portion); errors.Is(err, io.EOF) {
			return hex.EncodeToString(hash.Sum(nil)), nil
		} else if err != nil {
			return "", err
		}
	}
	return "", context.Cause(ctx)
}
