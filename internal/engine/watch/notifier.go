package watch

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/fsnotify/fsnotify"

	"ctestrun/internal/disk/scratch"
)

const markName = "ctestrun-mark"

// markPatience bounds the wait for our own mark, which a full queue drops like any other event.
const markPatience = time.Second

// notifier gathers the paths that the system reports. It always keeps reading, since on Windows nothing else works meanwhile.
type notifier struct {
	system *fsnotify.Watcher
	// marked gets the paths of the marks that catchUp leaves.
	marked chan string
	wake   chan<- struct{}

	mu    sync.Mutex
	paths map[string]bool
	lost  bool
}

func newNotifier(wake chan<- struct{}) (*notifier, error) {
	system, err := fsnotify.NewWatcher()
	if err != nil {
		return nil, err
	}
	n := &notifier{system: system, marked: make(chan string, 16), wake: wake, paths: map[string]bool{}}
	go n.read()
	return n, nil
}

func (n *notifier) close() { _ = n.system.Close() } // nothing is left to lose

func (n *notifier) read() {
	for open := true; open; {
		var event fsnotify.Event
		var err error
		select {
		case event, open = <-n.system.Events:
		case err, open = <-n.system.Errors:
		}
		if filepath.Base(event.Name) == markName {
			offer(n.marked, event.Name)
			continue
		}
		n.mu.Lock()
		if n.lost = n.lost || err != nil; event.Name != "" {
			n.paths[filepath.Clean(event.Name)] = true
		}
		n.mu.Unlock()
		offer(n.wake, struct{}{})
	}
}

// add fails only if the system will watch no more.
func (n *notifier) add(dir string) error {
	if err := n.system.Add(dir); !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) {
		return err
	}
	return nil
}

func (n *notifier) remove(dir string) { _ = n.system.Remove(dir) } // the watch goes with its folder

// take returns the paths since the last call, and whether some are missing.
func (n *notifier) take() (paths map[string]bool, lost bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	paths, lost = n.paths, n.lost
	n.paths, n.lost = map[string]bool{}, false
	return paths, lost
}

// catchUp waits until all that has happened so far can be taken, and reports whether it can tell.
func (n *notifier) catchUp() bool {
	dir, err := scratch.New("") // one that lasted would be left behind by a kill
	if err != nil {
		return false
	}
	defer dir.Remove()
	defer n.remove(dir.Path)
	mark := filepath.Join(dir.Path, markName)
	if n.system.Add(dir.Path) != nil || os.WriteFile(mark, nil, 0o600) != nil {
		return false
	}
	for patience := time.After(markPatience); ; {
		select {
		case seen := <-n.marked:
			if seen == mark {
				return true
			}
		case <-patience:
			return false
		}
	}
}

func offer[T any](to chan<- T, value T) {
	select {
	case to <- value:
	default:
	}
}
