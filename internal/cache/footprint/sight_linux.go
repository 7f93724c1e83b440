package footprint

import (
	"os"
	"syscall"
)

func (s sight) version() version {
	if s.info == nil {
		return version{}
	}
	stat := s.info.Sys().(*syscall.Stat_t)
	return version{uint64(stat.Dev), stat.Ino, stat.Size, stat.Mtim.Nano(), stat.Ctim.Nano()} //nolint:unconvert // its type depends on the architecture
}

// grantsPrivileges reports whether running the file would give this user other ids or capabilities.
func (s sight) grantsPrivileges() bool {
	stat := s.info.Sys().(*syscall.Stat_t)
	if stat.Mode&syscall.S_ISUID != 0 && int(stat.Uid) != os.Geteuid() || stat.Mode&syscall.S_ISGID != 0 && int(stat.Gid) != os.Getegid() {
		return true
	}
	_, none := syscall.Getxattr(s.path, "security.capability", nil)
	return none == nil && os.Geteuid() != 0
}
