//go:build !linux

package stack

import (
	"context"
	"errors"

	"ctestrun/internal/proc"
)

// Supported says that this system lets us copy stacks.
const Supported = false

// Take needs Linux.
func Take([]int) Picture { return nil }

// Watch needs Linux.
func Watch([]string) (Picture, error) { return nil, errors.ErrUnsupported }

func (*tool) run(context.Context, *proc.Keeper, *process) (string, error) {
	return "", errors.ErrUnsupported
}
