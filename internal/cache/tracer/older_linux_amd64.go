package tracer

import (
	"golang.org/x/sys/unix"

	"ctestrun/internal/cache/footprint"
)

const ownArch = unix.AUDIT_ARCH_X86_64

func olderProbes() []int32 { return []int32{unix.SYS_ACCESS, unix.SYS_STAT} }

// olderHandlers are for the calls that later architectures do without.
func olderHandlers() handlerTable {
	probe, stat, adjust := (*footprint.Recorder).Probe, (*footprint.Recorder).Stat, (*footprint.Recorder).Adjust
	create, remove := (*footprint.Recorder).Create, (*footprint.Recorder).Remove
	return handlerTable{
		unix.SYS_OPEN:     func(c *call) { c.open(cwd, 0, c.arguments[1]) },
		unix.SYS_CREAT:    func(c *call) { c.open(cwd, 0, unix.O_CREAT|unix.O_TRUNC) },
		unix.SYS_GETDENTS: list,

		unix.SYS_STAT: following(stat, cwd, 0), unix.SYS_LSTAT: direct(stat, cwd, 0),
		unix.SYS_ACCESS: following(probe, cwd, 0), unix.SYS_READLINK: direct(probe, cwd, 0),

		unix.SYS_CHMOD: following(adjust, cwd, 0), unix.SYS_CHOWN: following(adjust, cwd, 0), unix.SYS_LCHOWN: direct(adjust, cwd, 0),
		unix.SYS_UTIME: following(adjust, cwd, 0), unix.SYS_UTIMES: following(adjust, cwd, 0), unix.SYS_FUTIMESAT: following(adjust, 0, 1),

		unix.SYS_MKDIR: direct(create, cwd, 0), unix.SYS_MKNOD: direct(create, cwd, 0), unix.SYS_SYMLINK: direct((*footprint.Recorder).Symlink, cwd, 1),
		unix.SYS_UNLINK: direct(remove, cwd, 0), unix.SYS_RMDIR: direct(remove, cwd, 0),
		unix.SYS_LINK:   func(c *call) { c.Link(c.name(cwd, 0, false), c.name(cwd, 1, false)) },
		unix.SYS_RENAME: func(c *call) { c.Move(c.name(cwd, 0, false), c.name(cwd, 1, false), false) },
	}
}
