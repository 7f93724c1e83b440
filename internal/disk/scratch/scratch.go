// Package scratch gives a run a private folder, and clears away those of runs that were killed.
package scratch

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"ctestrun/internal/disk/atomicfile"
	"ctestrun/internal/result/fault"
)

// A folder is named ctestrun-HOST-RANDOM, with parts of a fixed length.
const (
	prefix       = "ctestrun-"
	hostLength   = 8
	randomLength = 10
)

// foreignAge is when a folder of another host counts as dead. On some shared
// file systems its lock cannot be seen from here.
const foreignAge = 7 * 24 * time.Hour

// Dir is a folder that only this user can enter. Its lock shows that its run is alive.
type Dir struct {
	Path   string // absolute
	unlock func()
}

// New makes a folder in parent, or in the system's temporary folder if that is empty.
func New(parent string) (*Dir, error) {
	dir, err := create(cmp.Or(parent, os.TempDir()))
	if err != nil {
		hint := ""
		if parent == "" {
			hint = "set " + tempVariable + " to a folder that can be written"
		}
		return nil, fault.Broken(fmt.Errorf("cannot make a scratch folder: %w", err), hint)
	}
	return dir, nil
}

func create(parent string) (*Dir, error) {
	parent, err := filepath.Abs(parent)
	if err != nil {
		return nil, err
	}
	host, _ := os.Hostname() // a nameless host is a host too
	local := fmt.Sprintf("%s%0*x-", prefix, hostLength, crc32.ChecksumIEEE([]byte(host)))
	removeDead(parent, local)

	// The lock comes first, so that no other run can take the new folder for dead.
	path := filepath.Join(parent, local+rand.Text()[:randomLength])
	unlock, err := atomicfile.Lock(context.Background(), path)
	if err != nil {
		return nil, err
	}
	if err := os.Mkdir(path, 0o700); err != nil {
		unlock()
		return nil, err
	}
	return &Dir{Path: path, unlock: unlock}, nil
}

// Remove deletes the folder. Whatever resists is left for the next run to clear away.
func (d *Dir) Remove() {
	defer d.unlock()
	if os.RemoveAll(d.Path) == nil {
		return
	}
	// Tests leave folders that cannot be written or entered.
	_ = filepath.WalkDir(d.Path, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	_ = os.RemoveAll(d.Path)
}

func removeDead(parent, local string) {
	entries, _ := os.ReadDir(parent) // it may not exist yet
	for _, entry := range entries {
		name := entry.Name()
		if folder, isLock := atomicfile.Locked(name); isLock && entry.Type().IsRegular() {
			name = folder
		}
		path := filepath.Join(parent, name)
		if !isScratchName(name) || !mayRemove(path, strings.HasPrefix(name, local)) {
			continue
		}
		if unlock, ok, _ := atomicfile.TryLock(path); ok {
			(&Dir{Path: path, unlock: unlock}).Remove()
		}
	}
}

// mayRemove reports whether a folder is ours to remove, should its lock be free.
func mayRemove(path string, isLocal bool) bool {
	info, err := os.Lstat(path)
	if err != nil {
		// A run that was killed just before it made its folder, or just after it removed it, leaves only the lock.
		return isLocal && os.IsNotExist(err)
	}
	return info.IsDir() && isPrivate(info) && (isLocal || time.Since(info.ModTime()) >= foreignAge)
}

func isScratchName(name string) bool {
	rest, ok := strings.CutPrefix(name, prefix)
	host, random, _ := strings.Cut(rest, "-")
	return ok && len(host) == hostLength && strings.Trim(host, "0123456789abcdef") == "" &&
		len(random) == randomLength && strings.Trim(random, "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567") == ""
}
