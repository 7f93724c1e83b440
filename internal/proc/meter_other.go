//go:build !linux

package proc

import "ctestrun/internal/result"

// Meter measures nothing here: only Linux tells how long a thread waited for a core.
type Meter struct{}

// NewMeter returns a meter that reads zero.
func NewMeter(int) *Meter { return &Meter{} }

// Sample does nothing.
func (*Meter) Sample() []int { return nil }

// CPU is zero.
func (*Meter) CPU() result.CPU { return result.CPU{} }

// Largest is unknown.
func (*Process) Largest() result.Bytes { return 0 }
