package footprint

import (
	"io/fs"
	"os"
	"path"
	"strconv"
	"strings"
)

// Name is a path as a thread gives it to the kernel.
type Name struct {
	Thread int
	// Dir is where a relative Path starts, without links.
	Dir, Path string
	// Follow says that a link at its end is followed too.
	Follow bool
}

// These are Linux's limits.
const mostLinks, longestPath = 40, 4096

// staysInside reports whether the name can only lead into a folder that the test has made. Most calls are such, and need no look.
func (r *Recorder) staysInside(name Name) bool {
	whole := name.Path
	if !strings.HasPrefix(whole, "/") {
		whole = name.Dir + "/" + whole
	}
	return !r.linked && !strings.Contains(name.Path, "..") && r.inOwnFolder(strings.TrimRight(whole, "/."))
}

// at calls act with what a name leads to.
func (r *Recorder) at(name Name, act func(sight)) {
	if r.staysInside(name) {
		return
	}
	if s, reached := r.resolve(name); reached {
		act(s)
	}
}

// glance is a look by some name.
type glance struct {
	Name
	look Look
}

// once is at for an act that changes nothing, and so need not be noted twice. libc may ask after the time zone at each call.
func (r *Recorder) once(name Name, look Look, act func(sight)) {
	g := glance{Name{Dir: name.Dir, Path: name.Path, Follow: name.Follow}, look}
	if r.glanced[g] {
		return
	}
	r.viaProc = false
	r.at(name, func(s sight) {
		if act(s); !r.viaProc && !within("/proc", name.Dir) && len(r.glanced) < mostPaths {
			r.glanced[g] = true
		}
	})
}

// resolve goes where the kernel is about to go, and notes each link on the way.
// It reports whether it got there, and if not notes what stood in the way.
func (r *Recorder) resolve(name Name) (end sight, reached bool) {
	here, rest := name.Dir, name.Path
	if strings.HasPrefix(rest, "/") {
		here = "/"
	}
	for links := 0; rest != ""; {
		step, after, more := strings.Cut(rest, "/")
		switch rest = after; {
		case step == "" || step == ".":
			continue
		case step == "..":
			r.probe(see(here))
			here = path.Dir(here)
			continue
		case here == "/proc":
			step, r.viaProc = r.inProc(step, name.Thread), true
		}
		next := strings.TrimSuffix(here, "/") + "/" + step
		if len(next) >= longestPath {
			r.Refuse("it uses a path that is too long to follow")
		}
		if r.folders[next] {
			here = next
			continue
		}
		switch s := see(next); {
		case s.is(fs.ModeSymlink) && (more || name.Follow) && links < mostLinks:
			links++
			r.probe(s)
			target, _ := os.Readlink(next) // if it has just gone, so has the fact
			if strings.HasPrefix(target, "/") {
				here = "/"
			}
			if rest = target; more {
				rest += "/" + after
			}
		case strings.Trim(rest, "/") == "":
			return s, true
		case s.is(fs.ModeDir):
			r.folders[next], here = true, next
		default:
			r.probe(s)
			return s, false
		}
	}
	return see(here), true
}

// inProc gives the name under which we find what a thread means by an entry of /proc.
func (r *Recorder) inProc(name string, thread int) string {
	if name == "self" || name == "thread-self" {
		return strconv.Itoa(thread)
	}
	if pid, err := strconv.Atoi(name); err == nil && pid != 1 && !r.hasThread(pid) { // the first tells of a container
		r.Refuse("it looks at a process outside itself")
	}
	return name
}

func within(dir, inner string) bool {
	rest, found := strings.CutPrefix(inner, dir)
	return found && (rest == "" || rest[0] == '/')
}
