package watch

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"github.com/fsnotify/fsnotify"
)

// markPatience bounds the wait for our own mark, which a full queue drops like any other event.
const markPatience = time.Second

// notifier gathers the paths that the system reports. It always keeps reading, since on Windows nothing else works meanwhile.
type notifier struct {
	system *fsnotify.Watcher
	// markDir is a folder of our own, in which catchUp leaves a mark.
	markDir string
	marks   int
	marked  chan string
	wake    chan<- struct{}

	mu    sync.Mutex
	paths map[string]bool
	lost  bool
}

func newNotifier(markDir string, wake chan<- struct{}) (*notifier, error) {
	system, err := fsnotify.NewWatcher()
	if err != nil {
		return nil, err
	}
	n := &notifier{system: system, markDir: markDir, marked: make(chan string, 16), wake: wake, paths: map[string]bool{}}
	go n.read()
	if err := system.Add(markDir); err != nil {
		n.close()
		return nil, err
	}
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
		if filepath.Dir(event.Name) == n.markDir {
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
	n.marks++
	mark := filepath.Join(n.markDir, strconv.Itoa(n.marks))
	if os.WriteFile(mark, nil, 0o600) != nil {
		return false
	}
	defer os.Remove(mark)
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
