//go:build !linux

package footprint

import "math"

// Only Linux records footprints. This version is never settled, so nothing is remembered by it.
func (sight) version() version { return version{changed: math.MaxInt64} }

func (sight) grantsPrivileges() bool { return false }
