package proc

import (
	"context"
	"errors"
	"time"
)

// Interact needs a pseudo-terminal.
func (*Keeper) Interact(_, _ context.Context, _ time.Duration, _ Spec) (Exit, error) {
	return Exit{}, errors.ErrUnsupported
}

// KeepTerminal has nothing to restore without Interact.
func KeepTerminal() (restore func()) { return func() {} }
