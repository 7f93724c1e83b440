package footprint

import "syscall"

func (s sight) version() version {
	if s.info == nil {
		return version{}
	}
	stat := s.info.Sys().(*syscall.Stat_t)
	return version{uint64(stat.Dev), stat.Ino, stat.Size, stat.Mtim.Nano(), stat.Ctim.Nano()} //nolint:unconvert // its type depends on the architecture
}
