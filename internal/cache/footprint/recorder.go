package footprint

import (
	"context"
	"io/fs"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
)

// mostPaths bounds the memory for one test. A large Python program looks at some 20,000.
const mostPaths = 200_000

// Recorder makes the footprint of one test from its calls. It hears of each before the kernel does, and never how it ended.
type Recorder struct {
	ctx     context.Context
	files   *Files
	private string       // a folder of ours, which is no input
	threads map[int]bool // known to be the test's
	notes   map[string]*note
	folders map[string]bool // known to be no links
	// glanced holds the looks since the test last changed anything. viaProc marks a name whose meaning changes without that.
	glanced map[glance]bool
	viaProc bool
	// linked is set once the test has put a link anywhere.
	linked bool
	// taken is the name that the test has last found to be in use, in a temporary folder.
	taken  string
	result Footprint
}

// note holds what the test first saw at a path, by each look that it took before it had replaced what was there.
type note struct {
	seen map[Look]string
	// unread is set for a file that will be read only at the end, provided that it is still of this version.
	unread *version
	// dated is the version of a file whose times the test has learned.
	dated *version
	// touched says that the test may have changed it, and replaced that nothing of what was there is left.
	touched, replaced bool
	// blind says that it was overwritten unseen, and removed that the test's last act on it was to delete it.
	blind, removed bool
}

// NewRecorder returns one that reads files until ctx ends.
func NewRecorder(ctx context.Context, files *Files, private string) *Recorder {
	return &Recorder{threads: map[int]bool{}, ctx: ctx, files: files, private: private, notes: map[string]*note{}, folders: map[string]bool{}, glanced: map[glance]bool{}}
}

// Refuse keeps the test out of the cache for as long as its inputs stay the same.
func (r *Recorder) Refuse(why string) {
	if !r.result.Lasting {
		r.result.Refusal, r.result.Lasting = why, true
	}
}

var plainDevice = regexp.MustCompile(`^/dev/(null|zero|full|u?random|tty|ptmx|pts(/.*)?)$`)

// note is nil for a path that is no input.
func (r *Recorder) note(s sight) *note {
	if n := r.notes[s.path]; n != nil {
		return n
	}
	isDevice := strings.HasPrefix(s.path, "/dev/")
	if within("/proc", s.path) || within("/sys", s.path) || within(r.private, s.path) || isDevice && plainDevice.MatchString(s.path) || r.inOwnFolder(s.path) {
		return nil
	}
	if len(r.notes) == mostPaths {
		r.Refuse("it looks at too many files")
		return nil
	}
	n := &note{seen: map[Look]string{}}
	r.notes[s.path] = n
	if isDevice && gpuDevice.MatchString(s.path) {
		n.seen[Device], n.replaced = gpus(), true // which of them it is given does not matter
	}
	return n
}

// inOwnFolder reports whether the test has made a folder that holds the path. That the folder was absent says all.
func (r *Recorder) inOwnFolder(inner string) bool {
	for end := strings.LastIndexByte(inner, '/'); end > 0; end = strings.LastIndexByte(inner[:end], '/') {
		if n := r.notes[inner[:end]]; n != nil && n.made() {
			return true
		}
	}
	return false
}

// isOwn reports whether the test has made a folder, or one that holds it.
func (r *Recorder) isOwn(dir string) bool { return r.inOwnFolder(dir + "/") }

func (n *note) made() bool {
	state, probed := n.seen[Probe]
	return n.touched && probed && state == Absent
}

func (n *note) onlyProbed() bool {
	return len(n.seen) == 1 && n.unread == nil && n.dated == nil && !n.touched
}

func (r *Recorder) look(s sight, look Look) *note {
	n := r.note(s)
	if n == nil || n.replaced || look == Read && n.unread != nil {
		return n
	}
	if _, before := n.seen[look]; before {
		return n
	}
	if v := s.version(); look == Read && !n.touched && v.settled() {
		n.unread = &v
	} else {
		n.seen[look] = r.files.state(r.ctx, s, look)
	}
	return n
}

func (r *Recorder) probe(s sight) { r.look(s, Probe) }

func (r *Recorder) read(s sight) {
	if s.isFile() {
		r.look(s, Read)
	} else if n := r.look(s, Probe); n != nil && !n.replaced && s.info != nil && !s.is(fs.ModeDir) && !s.is(fs.ModeSymlink) {
		r.Refuse("it opens " + s.path + ", which is a device, pipe or socket")
	}
}

func (r *Recorder) touch(s sight, replace bool) {
	if extension := path.Ext(s.path); extension == ".gcda" || extension == ".profraw" {
		r.Refuse("it writes coverage data")
	} else if within("/sys", s.path) || within("/proc/sys", s.path) {
		r.Refuse("it writes to " + s.path)
	}
	clear(r.glanced)
	n := r.note(s)
	if n == nil || n.seen[Device] != "" {
		return
	}
	if !n.touched {
		r.readNow(s, n)
		r.probe(see(path.Dir(s.path)))
	}
	n.touched, n.removed, n.replaced = true, false, n.replaced || replace || s.absent()
}

// readNow makes up for the reading that was put off.
func (r *Recorder) readNow(s sight, n *note) {
	if n.unread == nil {
		return
	}
	if n.seen[Read] = r.files.state(r.ctx, s, Read); see(s.path).version() != *n.unread {
		r.changed(s.path, n)
	}
	n.unread = nil
}

func (r *Recorder) changed(path string, n *note) {
	switch {
	case r.result.Refusal != "":
	case n.made():
		r.result.Refusal = "it left " + path + ", which was not there before"
	case n.touched:
		r.result.Refusal = "it looked at " + path + " and then changed it"
	default:
		r.result.Refusal = path + " changed while it ran"
	}
}

// Finish comes once the test has ended. What it saw must still be so, whoever might have changed it.
func (r *Recorder) Finish() *Footprint {
	for _, path := range slices.Sorted(maps.Keys(r.notes)) {
		n, s := r.notes[path], see(path)
		if n.made() && n.removed {
			s = sight{path: path, err: fs.ErrNotExist} // another test may have the name by now
		}
		r.readNow(s, n)
		_, read := n.seen[Read]
		dated := n.dated != nil && !n.touched && !read
		for look := range Device + 1 {
			state, looked := n.seen[look]
			if !looked {
				continue
			}
			if state != r.files.state(r.ctx, s, look) {
				r.changed(path, n)
			}
			if look != Probe || !read && !dated {
				r.result.Facts = append(r.result.Facts, Fact{Path: path, Look: look, State: state, Left: n.touched})
			}
		}
		if n.blind && !s.absent() && (!s.isFile() || s.info.Mode()&0o200 == 0) {
			r.changed(path, n) // it could not be overwritten once more
		}
		if dated || n.touched && (!n.made() || !s.absent()) {
			r.result.Facts = append(r.result.Facts, Fact{Path: path, Look: Stat, State: r.files.state(r.ctx, s, Stat), Left: n.touched})
		}
		if dated && see(path).version() != *n.dated {
			r.changed(path, n)
		}
	}
	if r.ctx.Err() != nil {
		return nil
	}
	return &r.result
}

func isTemporary(dir string) bool { return dir == "/tmp" || dir == path.Clean(os.TempDir()) }
