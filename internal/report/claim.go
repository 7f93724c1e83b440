package report

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"ctestrun/internal/disk/atomicfile"
	"ctestrun/internal/junit"
)

// claim is a report whose path a run holds against other runs. It never waits
// for one, which may be the run that started it.
type claim struct {
	File
	wanted string
	// onlyOurs is for a name that the user did not choose, under which the project may keep a file of its own.
	onlyOurs bool
	obstacle string // why the path is not the wanted one
	unlock   func()
}

// detour is the nth name to try where the wanted one is not to be had.
func (c *claim) detour(n int) string {
	ending := filepath.Ext(c.wanted)
	return fmt.Sprintf("%s.ctestrun-%d%s", strings.TrimSuffix(c.wanted, ending), n, ending)
}

// place makes sure that the claim has a path which it may write. It never comes back from a detour, over another run's report.
func (c *claim) place() {
	if c.Path != c.wanted {
		return
	}
	if c.onlyOurs && !junit.Replaceable(c.wanted) {
		c.obstacle = "is a file that ctestrun did not write"
	} else if c.obstacle = "is being written by another run"; isStream(c.wanted) || c.take(c.wanted) {
		return
	}
	for n := 1; !c.take(c.detour(n)); {
		n++
	}
}

func (c *claim) take(path string) bool {
	if path == c.Path && c.unlock != nil {
		return true
	}
	unlock, free, err := atomicfile.TryLock(path)
	if err != nil {
		unlock = func() {} // either the file system has no locks, or the write will say what is wrong
	} else if !free {
		return false
	}
	c.release()
	c.Path, c.unlock = path, unlock
	return true
}

// removeOlderDetours keeps the reports of earlier runs from being collected with this one's.
func (c *claim) removeOlderDetours() {
	for n := 1; ; n++ {
		path := c.detour(n)
		if _, err := os.Lstat(path); err != nil {
			return
		}
		if unlock, free, _ := atomicfile.TryLock(path); free {
			_ = os.Remove(path)
			removePasses(path)
			unlock()
		}
	}
}

func (c *claim) release() {
	if c.unlock != nil {
		c.unlock()
	}
}
