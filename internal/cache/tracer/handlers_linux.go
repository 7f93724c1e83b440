//go:build amd64 || arm64

package tracer

import (
	"encoding/binary"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"sync"

	"golang.org/x/sys/unix"

	"ctestrun/internal/cache/footprint"
)

// The numbers in the handlers are the places of a call's arguments, as in its manual page.

type handlerTable = map[int32]func(*call)

// action is one of the things that a test can do to a path.
type action func(*footprint.Recorder, footprint.Name)

// following and direct handle a call by whether it follows a link at the end of its path, and flagged one whose flags may forbid that.
func following(act action, folder, path int) func(*call) {
	return func(c *call) { act(c.Recorder, c.name(folder, path, true)) }
}

func direct(act action, folder, path int) func(*call) {
	return func(c *call) { act(c.Recorder, c.name(folder, path, false)) }
}

func flagged(act action, flags int) func(*call) {
	return func(c *call) { act(c.Recorder, c.name(0, 1, !c.has(flags, unix.AT_SYMLINK_NOFOLLOW))) }
}

func handlers() handlerTable {
	probe, adjust, create := (*footprint.Recorder).Probe, (*footprint.Recorder).Adjust, (*footprint.Recorder).Create
	const setxattrat, getxattrat, listxattrat, removexattrat, openTreeAttr, fileGetattr, fileSetattr = 463, 464, 465, 466, 467, 468, 469
	table := handlerTable{
		unix.SYS_OPENAT: func(c *call) { c.open(0, 1, c.arguments[2]) },
		unix.SYS_OPENAT2: func(c *call) {
			if how, _ := c.memory(2, 24); len(how) < 24 || binary.NativeEndian.Uint64(how[16:])&unix.RESOLVE_IN_ROOT != 0 {
				escape(c)
			} else {
				c.open(0, 1, binary.NativeEndian.Uint64(how))
			}
		},
		unix.SYS_EXECVE:     func(c *call) { c.run(cwd, 0) },
		unix.SYS_EXECVEAT:   func(c *call) { c.run(0, 1) },
		unix.SYS_GETDENTS64: list,

		unix.SYS_NEWFSTATAT: flagged((*footprint.Recorder).Stat, 3), unix.SYS_STATX: flagged((*footprint.Recorder).Stat, 2),
		unix.SYS_FACCESSAT: following(probe, 0, 1), unix.SYS_FACCESSAT2: flagged(probe, 3),
		unix.SYS_READLINKAT: direct(probe, 0, 1), unix.SYS_CHDIR: following(probe, cwd, 0), unix.SYS_STATFS: following(probe, cwd, 0),
		unix.SYS_GETXATTR: following(probe, cwd, 0), unix.SYS_LGETXATTR: direct(probe, cwd, 0), getxattrat: flagged(probe, 2),
		unix.SYS_LISTXATTR: following(probe, cwd, 0), unix.SYS_LLISTXATTR: direct(probe, cwd, 0), listxattrat: flagged(probe, 2),
		unix.SYS_INOTIFY_ADD_WATCH: following(probe, cwd, 1), unix.SYS_NAME_TO_HANDLE_AT: following(probe, 0, 1), fileGetattr: flagged(probe, 4),

		unix.SYS_FCHMODAT: following(adjust, 0, 1), unix.SYS_FCHMODAT2: flagged(adjust, 3), unix.SYS_FCHOWNAT: flagged(adjust, 4),
		unix.SYS_UTIMENSAT: flagged(adjust, 3), fileSetattr: flagged(adjust, 4),
		unix.SYS_SETXATTR: following(adjust, cwd, 0), unix.SYS_LSETXATTR: direct(adjust, cwd, 0), setxattrat: flagged(adjust, 2),
		unix.SYS_REMOVEXATTR: following(adjust, cwd, 0), unix.SYS_LREMOVEXATTR: direct(adjust, cwd, 0), removexattrat: flagged(adjust, 2),
		unix.SYS_TRUNCATE: following((*footprint.Recorder).Edit, cwd, 0),

		unix.SYS_MKDIRAT: direct(create, 0, 1), unix.SYS_MKNODAT: direct(create, 0, 1), unix.SYS_SYMLINKAT: direct((*footprint.Recorder).Symlink, 1, 2),
		unix.SYS_UNLINKAT: direct((*footprint.Recorder).Remove, 0, 1),
		unix.SYS_LINKAT:   func(c *call) { c.Link(c.name(0, 1, c.has(4, unix.AT_SYMLINK_FOLLOW)), c.name(2, 3, false)) },
		unix.SYS_RENAMEAT: func(c *call) { c.Move(c.name(0, 1, false), c.name(2, 3, false), false) },
		unix.SYS_RENAMEAT2: func(c *call) {
			if c.Move(c.name(0, 1, false), c.name(2, 3, false), c.has(4, unix.RENAME_NOREPLACE)); c.has(4, unix.RENAME_EXCHANGE) {
				escape(c)
			}
		},

		unix.SYS_SOCKET: socket, unix.SYS_BIND: bind, unix.SYS_LISTEN: listen, unix.SYS_CONNECT: connect,
		unix.SYS_ACCEPT: accept, unix.SYS_ACCEPT4: accept,
		unix.SYS_SHMGET: share, unix.SYS_SEMGET: share, unix.SYS_MSGGET: share, unix.SYS_MQ_OPEN: share,
		unix.SYS_KILL: signal, unix.SYS_RT_SIGQUEUEINFO: signal, unix.SYS_PIDFD_OPEN: signal,

		unix.SYS_IO_URING_SETUP: func(c *call) {
			// CMake's libuv makes a ring for its event loop, and opens no file through it.
			if !slices.Contains([]string{"cmake", "ctest"}, filepath.Base(c.link("exe"))) {
				escape(c)
			}
		},
	}
	for _, number := range []int32{
		unix.SYS_MOUNT, unix.SYS_MOVE_MOUNT, unix.SYS_OPEN_TREE, openTreeAttr, unix.SYS_FSOPEN, unix.SYS_CHROOT, unix.SYS_PIVOT_ROOT,
		unix.SYS_SETNS, unix.SYS_OPEN_BY_HANDLE_AT, unix.SYS_FANOTIFY_INIT, unix.SYS_PIDFD_GETFD,
	} {
		table[number] = escape
	}
	maps.Copy(table, olderHandlers())
	return table
}

// probeArguments holds the calls by which ctest may look for a file, each with the place of the path.
var probeArguments = sync.OnceValue(func() map[int32]int {
	places := map[int32]int{unix.SYS_FACCESSAT: 1, unix.SYS_FACCESSAT2: 1, unix.SYS_NEWFSTATAT: 1, unix.SYS_STATX: 1}
	for _, number := range olderProbes() {
		places[number] = 0
	}
	return places
})

func escape(c *call) { c.Refuse("it escapes tracing, by system call " + strconv.Itoa(int(c.number))) }

func signal(c *call) { c.Signal(int(int32(c.arguments[0]))) }

func list(c *call) { c.List(c.nameOf(0, "", true)) }

func (c *call) run(folder, path int) {
	c.Run(c.name(folder, path, true), func() string { return c.nameOf(cwd, "", true).Dir })
}

func (c *call) open(folder, path int, flags uint64) {
	has := func(wanted uint64) bool { return flags&wanted == wanted }
	act := (*footprint.Recorder).Read
	switch {
	case has(unix.O_PATH), has(unix.O_DIRECTORY):
		act = (*footprint.Recorder).Stat // fstat, which we do not see, may follow
	case has(unix.O_CREAT | unix.O_EXCL):
		act = (*footprint.Recorder).Create
	case has(unix.O_CREAT | unix.O_TRUNC):
		act = (*footprint.Recorder).Overwrite
	case flags&(unix.O_ACCMODE|unix.O_CREAT|unix.O_TRUNC) != 0:
		act = (*footprint.Recorder).Edit
	}
	act(c.Recorder, c.name(folder, path, !has(unix.O_NOFOLLOW) && !has(unix.O_CREAT|unix.O_EXCL)))
}
