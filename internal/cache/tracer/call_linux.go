//go:build amd64 || arm64

package tracer

import (
	"bytes"
	"errors"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"ctestrun/internal/cache/footprint"
)

// call is a system call that waits for us.
type call struct {
	notification
	*test
	buffer [unix.PathMax]byte
}

// cwd stands for the place of a folder among the arguments of a call that has none.
const cwd = -1

// memory reads up to size bytes at which an argument points.
func (c *call) memory(argument, size int) ([]byte, error) {
	local := []unix.Iovec{{Base: &c.buffer[0], Len: uint64(min(size, len(c.buffer)))}}
	n, err := unix.ProcessVMReadv(int(c.thread), local, []unix.RemoteIovec{{Base: uintptr(c.arguments[argument]), Len: int(local[0].Len)}}, 0)
	return c.buffer[:max(0, n)], err
}

func (c *call) text(argument int) (string, error) {
	const usual = 256
	data, err := c.memory(argument, usual)
	if len(data) == usual && bytes.IndexByte(data, 0) < 0 {
		data, err = c.memory(argument, len(c.buffer))
	}
	text, _, _ := bytes.Cut(data, []byte{0})
	return string(text), err
}

func (c *call) inProc(name string) string { return "/proc/" + strconv.Itoa(int(c.thread)) + "/" + name }

// link reads one in the caller's folder under /proc.
func (c *call) link(name string) (target string, err error) {
	n, err := unix.Readlink(c.inProc(name), c.buffer[:])
	return string(c.buffer[:max(0, n)]), err
}

// check lets pass the errors that the call itself will meet, and that of a caller that has died.
func (c *call) check(err error) {
	if err != nil && !errors.Is(err, unix.EFAULT) && !errors.Is(err, unix.ENOENT) && !errors.Is(err, unix.ESRCH) {
		c.Refuse("it escapes tracing: " + err.Error())
	}
}

// descriptor names the link to what an argument, or cwd, has open.
func (c *call) descriptor(argument int) string {
	if argument == cwd || int32(c.arguments[argument]) == unix.AT_FDCWD {
		return "cwd"
	}
	return "fd/" + strconv.Itoa(int(int32(c.arguments[argument])))
}

// name reads the path in an argument, which may start at the folder in another.
func (c *call) name(folder, argument int, follow bool) footprint.Name {
	path, err := c.text(argument)
	c.check(err)
	return c.nameOf(folder, path, follow)
}

func (c *call) nameOf(folder int, path string, follow bool) footprint.Name {
	name, err := c.locate(folder, path, follow)
	c.check(err)
	return name
}

// nowhere is a folder that is no input.
const nowhere = "/proc/self"

func (c *call) locate(folder int, path string, follow bool) (name footprint.Name, err error) {
	name = footprint.Name{Thread: int(c.thread), Path: path, Follow: follow}
	if !strings.HasPrefix(path, "/") {
		if name.Dir, err = c.link(c.descriptor(folder)); !strings.HasPrefix(name.Dir, "/") {
			name.Dir, name.Path = nowhere, "" // a pipe, or no descriptor at all
		}
	}
	return name, err
}

// do tells the recorder of an action on the path in an argument, unless that stays within a folder that the test has made.
func (c *call) do(act action, folder, argument int, follow bool) {
	path, err := c.text(argument)
	c.check(err)
	name, err := c.locate(folder, path, follow)
	tooDeep := errors.Is(err, unix.ENAMETOOLONG)
	if c.StaysInside(name) || (tooDeep && c.deepInside(folder) || c.IsOwn(name.Dir)) && c.staysBeneath(folder, path, follow) {
		return
	}
	c.check(err)
	act(c.Recorder, name)
}

// staysBeneath has the kernel say whether a path, with its links, keeps to its folder.
func (c *call) staysBeneath(folder int, path string, follow bool) bool {
	dir, err := unix.Open(c.inProc(c.descriptor(folder)), unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer unix.Close(dir)
	how := unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_BENEATH}
	if !follow {
		how.Flags |= unix.O_NOFOLLOW
	}
	fd, err := unix.Openat2(dir, path, &how)
	if err == nil {
		return unix.Close(fd) == nil
	}
	return errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENAMETOOLONG)
}

// deepInside reports whether a folder that lies too deep to have a name is in one that the test has made.
func (c *call) deepInside(folder int) bool {
	up := c.inProc(c.descriptor(folder))
	for steps := 1; len(up) < unix.PathMax; steps *= 2 {
		up += strings.Repeat("/..", steps)
		fd, err := unix.Open(up, unix.O_PATH|unix.O_CLOEXEC, 0)
		if err != nil {
			return false
		}
		dir, err := os.Readlink("/proc/self/fd/" + strconv.Itoa(fd))
		if _ = unix.Close(fd); err == nil {
			return c.IsOwn(dir)
		}
	}
	return false
}

func (c *call) has(argument int, flag uint64) bool { return c.arguments[argument]&flag != 0 }
