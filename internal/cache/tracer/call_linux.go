//go:build amd64 || arm64

package tracer

import (
	"bytes"
	"errors"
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

// link reads one in the caller's folder under /proc.
func (c *call) link(name string) string {
	n, err := unix.Readlink("/proc/"+strconv.Itoa(int(c.thread))+"/"+name, c.buffer[:])
	c.check(err)
	return string(c.buffer[:max(0, n)])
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
	name := footprint.Name{Thread: int(c.thread), Path: path, Follow: follow}
	if !strings.HasPrefix(path, "/") {
		if name.Dir = c.link(c.descriptor(folder)); !strings.HasPrefix(name.Dir, "/") {
			name.Dir, name.Path = "/proc/self", "" // a pipe or no descriptor at all, and so no input
		}
	}
	return name
}

func (c *call) has(argument int, flag uint64) bool { return c.arguments[argument]&flag != 0 }
