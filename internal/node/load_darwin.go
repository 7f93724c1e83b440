package node

import (
	"encoding/binary"

	"golang.org/x/sys/unix"
)

func loadAverage() float64 {
	const scale = 2048 // FSCALE in <sys/param.h>
	loads, err := unix.SysctlRaw("vm.loadavg")
	if err != nil {
		return 0
	}
	return float64(binary.NativeEndian.Uint32(loads)) / scale
}
