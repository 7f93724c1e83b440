//go:build unix

package proc

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// glanceEvery is how often we look at something that announces no change.
const glanceEvery = 50 * time.Millisecond

// Interact runs a process for the user until it exits or ctx ends, and then ends its tree.
// If our input is a terminal, the process gets one of its own that is relayed to ours, as under ssh.
// So every key is its to interpret, and it is still our descendant, to be ended like any other.
func (k *Keeper) Interact(ctx, hurry context.Context, grace time.Duration, spec Spec) (Exit, error) {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	spec.Stdin, spec.Stdout, spec.Stderr = os.Stdin, os.Stdout, os.Stderr
	if term.IsTerminal(syscall.Stdin) {
		for inBackground() && ctx.Err() == nil {
			time.Sleep(glanceEvery)
		}
		if ctx.Err() != nil {
			return Exit{}, context.Cause(ctx)
		}
		tty, release, err := k.relayTerminal(ctx, hangUp)
		if err != nil {
			return Exit{}, fmt.Errorf("cannot pass the terminal on: %w", err)
		}
		defer release()
		spec.Stdin, spec.Stdout, spec.Stderr, spec.ownsTerminal = tty, tty, tty, true
	}
	p, err := k.Start(spec)
	if err != nil {
		return Exit{}, err
	}
	select {
	case <-p.Done():
	case <-ctx.Done():
	}
	hangUp()
	return p.End(hurry, grace), nil
}

// relayTerminal makes a terminal like ours. It gets our keys until ctx ends, and its output is shown until release.
func (k *Keeper) relayTerminal(ctx context.Context, hangUp func()) (tty *os.File, release func(), err error) {
	relayed, tty, err := pty.Open()
	if err != nil {
		return nil, nil, err
	}
	modes, err := k.makeRaw()
	if err != nil {
		relayed.Close()
		tty.Close()
		return nil, nil, err
	}
	resized := make(chan os.Signal, 1)
	signal.Notify(resized, syscall.SIGWINCH)
	// Without these it has the system's defaults.
	_ = term.Restore(int(tty.Fd()), modes)
	_ = pty.InheritSize(os.Stdin, relayed)

	var relays sync.WaitGroup
	relays.Go(func() {
		passKeys(ctx, relayed, resized)
		hangUp()
	})
	relays.Go(func() {
		_, _ = io.Copy(os.Stdout, relayed)
		_, _ = io.Copy(io.Discard, relayed) // a writer must not hang because our reader has gone
	})
	return tty, func() {
		hangUp()
		signal.Stop(resized)
		tty.Close()
		drained := make(chan struct{})
		go func() { relays.Wait(); close(drained) }()
		select {
		case <-drained:
		case <-time.After(killPatience):
		}
		relayed.Close()
		k.starting.Lock()
		defer k.starting.Unlock()
		k.restoreTerminal()
	}, nil
}

// passKeys returns when ctx ends or our terminal has closed. It never waits in a read, which would take keys that are meant for the shell.
func passKeys(ctx context.Context, to *os.File, resized <-chan os.Signal) {
	keys := make([]byte, 4096)
	for ctx.Err() == nil {
		var input unix.FdSet
		input.Set(syscall.Stdin)
		ready, _ := unix.Select(1, &input, nil, nil, new(unix.NsecToTimeval(int64(glanceEvery)))) // macOS cannot poll a terminal
		select {
		case <-resized:
			_ = pty.InheritSize(os.Stdin, to) // it keeps the old size
		default:
		}
		if ready <= 0 || ctx.Err() != nil {
			continue
		}
		n, err := os.Stdin.Read(keys)
		if err != nil {
			return
		}
		_, _ = to.Write(keys[:n]) // it fails once nobody is left to read
	}
}

// rawTerminal holds the modes that our terminal had, and those that we gave it.
type rawTerminal struct{ before, raw *term.State }

func (k *Keeper) makeRaw() (before *term.State, err error) {
	k.starting.Lock()
	defer k.starting.Unlock()
	if before, err = term.MakeRaw(syscall.Stdin); err == nil {
		k.terminal.before = before
		k.terminal.raw, err = term.GetState(syscall.Stdin)
	}
	return before, err
}

// restoreTerminal undoes makeRaw, unless a shell has set its own modes since, as it may when the front is killed. The caller holds the starting lock.
func (k *Keeper) restoreTerminal() {
	if now, err := term.GetState(syscall.Stdin); err == nil && k.terminal.raw != nil && *now == *k.terminal.raw {
		_ = term.Restore(syscall.Stdin, k.terminal.before) // nothing else could
	}
	k.terminal = rawTerminal{}
}

// KeepTerminal notes the terminal's modes, so that the front can restore them if the inner process is killed during Interact.
func KeepTerminal() (restore func()) {
	before, err := term.GetState(syscall.Stdin)
	if err != nil || inBackground() {
		return func() {}
	}
	return func() {
		if !inBackground() {
			_ = term.Restore(syscall.Stdin, before) // it may have closed
		}
	}
}
