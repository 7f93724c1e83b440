package node

import "golang.org/x/sys/unix"

func loadAverage() float64 {
	var info unix.Sysinfo_t
	_ = unix.Sysinfo(&info) // it fails only for a bad address
	return float64(info.Loads[0]) / (1 << unix.SI_LOAD_SHIFT)
}
