package footprint

import (
	"bytes"
	"debug/elf"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
)

// These are what a test can do to a path.

// Probe is to ask whether it is there, and what it is.
func (r *Recorder) Probe(name Name) { r.once(name, Probe, r.probe) }

// Stat is also to learn its times. Tools like make and Python take those to stand for a file's content, so we do too.
func (r *Recorder) Stat(name Name) {
	r.once(name, Stat, func(s sight) {
		if n := r.look(s, Probe); n != nil && n.dated == nil && s.isFile() {
			n.dated = new(s.version())
		}
	})
}

// Read is to open it for reading.
func (r *Recorder) Read(name Name) { r.once(name, Read, r.read) }

// List is to read a folder.
func (r *Recorder) List(name Name) {
	if name.Dir == "/proc" {
		r.Refuse("it lists the machine's processes")
	}
	if !r.isOwn(name.Dir) {
		r.look(see(name.Dir), List)
	}
}

// Edit is to open it for writing, with what it holds.
func (r *Recorder) Edit(name Name) { r.at(name, r.edit) }

func (r *Recorder) edit(s sight) {
	r.read(s)
	r.touch(s, false)
}

// Adjust is to change its permissions, times or attributes.
func (r *Recorder) Adjust(name Name) {
	r.at(name, func(s sight) {
		if r.probe(s); s.info != nil {
			r.touch(s, false)
		}
	})
}

// Overwrite is to write a file whatever was there.
func (r *Recorder) Overwrite(name Name) { r.at(name, r.overwrite) }

func (r *Recorder) overwrite(s sight) {
	if !s.isFile() && !s.absent() {
		r.read(s)
	} else if n := r.note(s); n != nil && !n.touched {
		n.blind = true
	}
	r.touch(s, s.isFile() || s.is(fs.ModeSymlink))
}

// Create is to make something that must not be there yet.
func (r *Recorder) Create(name Name) { r.at(name, r.create) }

// Symlink is to create a link.
func (r *Recorder) Symlink(name Name) {
	r.Create(name)
	r.noteLink()
}

func (r *Recorder) noteLink() {
	r.linked = true
	clear(r.folders)
	clear(r.glanced)
}

// create forgets the names that a test finds taken as it looks for a free one in a temporary folder.
func (r *Recorder) create(s sight) {
	_, known := r.notes[s.path]
	if n := r.notes[r.taken]; n != nil && n.onlyProbed() && len(r.taken) == len(s.path) && path.Dir(r.taken) == path.Dir(s.path) && !known {
		delete(r.notes, r.taken)
		clear(r.glanced)
	}
	r.probe(s)
	if r.taken = ""; s.absent() {
		r.touch(s, true)
	} else if !known && isTemporary(path.Dir(s.path)) {
		r.taken = s.path
	}
}

// Remove is to delete it.
func (r *Recorder) Remove(name Name) {
	r.at(name, func(s sight) {
		if r.probe(s); s.is(fs.ModeDir) {
			r.look(s, List)
			delete(r.folders, s.path)
		}
		if s.info != nil {
			r.touch(s, !s.is(fs.ModeDir))
		}
		if n := r.notes[s.path]; n != nil {
			n.removed = true
		}
	})
}

// Link is to give a file another name, through which it may be read and changed.
func (r *Recorder) Link(from, to Name) {
	r.at(from, func(s sight) {
		if r.read(s); s.is(fs.ModeSymlink) {
			r.noteLink()
		} else if s.isFile() {
			r.touch(s, false)
		}
	})
	r.Create(to)
}

// Move is to rename it, over what is there unless keep is set.
func (r *Recorder) Move(from, to Name, keep bool) {
	source, found := r.resolve(from)
	target, reached := r.resolve(to)
	if found {
		r.read(source)
	}
	if !found || !reached || source.info == nil {
		return
	}
	if source.is(fs.ModeSymlink) {
		r.noteLink()
	} else if source.is(fs.ModeDir) {
		clear(r.folders)
		if !r.isOwn(source.path) || !target.absent() && !r.isOwn(target.path) {
			r.Refuse("it moves the folder " + source.path)
		}
	}
	if keep || source.is(fs.ModeDir) {
		r.create(target)
	} else {
		r.overwrite(target)
	}
	r.touch(source, !keep || target.absent())
}

// Connect is to reach a socket by its path. It reports whether that is the test's own.
func (r *Recorder) Connect(name Name) (own bool) {
	s, reached := r.resolve(name)
	if !reached {
		return false
	}
	n := r.look(s, Probe)
	if own = n == nil || n.replaced; !own && !s.absent() {
		r.Refuse("it talks to a process outside itself, through " + s.path)
	}
	return own
}

// Run is to start a program. The kernel then opens its interpreter or loader without a call. cwd is asked for if that is relative.
func (r *Recorder) Run(name Name, cwd func() string) {
	const deepest = 6
	for range deepest {
		s, reached := r.resolve(name)
		if !reached {
			return
		}
		if r.read(s); !s.isFile() {
			return
		}
		if s.grantsPrivileges() {
			r.result.Hampered = true
			r.Refuse("it runs " + s.path + ", which would lose its privileges if traced")
		}
		interpreter := r.files.interpreter(s)
		if interpreter == "" {
			return
		}
		if name = (Name{Thread: name.Thread, Path: interpreter, Follow: true}); !path.IsAbs(interpreter) {
			name.Dir = cwd()
		}
	}
}

func (f *Files) interpreter(s sight) string {
	v := s.version()
	if known, found := f.interpreters.Load(v); found {
		return known.(string)
	}
	settled, interpreter := v.settled(), interpreterOf(s.path)
	if settled {
		f.interpreters.Store(v, interpreter)
	}
	return interpreter
}

func interpreterOf(program string) string {
	file, err := os.Open(program)
	if err != nil {
		return ""
	}
	defer file.Close()
	head := make([]byte, 256) // the kernel reads no more
	n, _ := file.ReadAt(head, 0)
	if line, isScript := bytes.CutPrefix(head[:n], []byte("#!")); isScript {
		line = bytes.TrimLeft(line, " \t")
		return string(line[:bytes.IndexAny(append(line, 0), " \t\n\x00")])
	}
	if binary, err := elf.NewFile(file); err == nil {
		for _, segment := range binary.Progs {
			if segment.Type == elf.PT_INTERP {
				loader, _ := io.ReadAll(io.LimitReader(segment.Open(), 4096))
				return strings.TrimRight(string(loader), "\x00")
			}
		}
	}
	return ""
}
