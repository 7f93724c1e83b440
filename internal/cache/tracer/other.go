//go:build !linux || !(amd64 || arm64)

package tracer

import (
	"context"
	"errors"
	"os"

	"ctestrun/internal/cache/footprint"
)

var errSystem = errors.New("it needs Linux on amd64 or arm64")

// Tracer cannot be had on this system.
type Tracer struct{ Stdin *os.File }

// Enter says why not.
func Enter([]string) error { return errSystem }

// New says why not.
func New() (*Tracer, error) { return nil, errSystem }

// Follow is never called.
func (*Tracer) Follow(context.Context, Job) {}

// Footprint is never called.
func (*Tracer) Footprint(int) *footprint.Footprint { return nil }
