package console

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"ctestrun/internal/result/phrase"
)

const (
	// backlogLimit is how far a reader may fall behind before lines are dropped.
	// It holds the result lines of 100,000 tests.
	backlogLimit = 16 << 20
	// A stream is written when this much waits, or after batchInterval.
	batchSize     = 64 << 10
	batchInterval = 20 * time.Millisecond
)

// outbox takes lines without ever waiting and writes them in batches from its
// own goroutine.
type outbox struct {
	wake, full    chan struct{}
	closing, done chan struct{}

	mu       sync.Mutex
	pending  []byte
	dropped  int
	lossy    bool // it has dropped a line at some time
	lossless bool
	closed   bool
}

// newOutbox starts writing to w. If frame is set, w is a terminal and frame's
// lines are kept below what has been written.
func newOutbox(w io.Writer, frame func() []string) *outbox {
	o := &outbox{
		wake: make(chan struct{}, 1), full: make(chan struct{}, 1),
		closing: make(chan struct{}), done: make(chan struct{}),
	}
	go func() {
		defer close(o.done)
		if frame == nil {
			o.stream(w)
		} else {
			o.draw(w, frame)
		}
	}()
	return o
}

func (o *outbox) add(line string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.pending) >= backlogLimit && !o.lossless {
		o.dropped, o.lossy = o.dropped+1, true
		return
	}
	if len(o.pending) == 0 {
		signal(o.wake)
	}
	o.pending = append(append(o.pending, line...), '\n')
	if len(o.pending) >= batchSize {
		signal(o.full)
	}
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// keepAll lifts the limit, for the summary: that has its own bound and must not be lost.
// It reports whether all lines so far were kept.
func (o *outbox) keepAll() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.admitLoss()
	o.lossless = true
	return !o.lossy
}

func (o *outbox) admitLoss() {
	if o.dropped > 0 {
		o.pending = fmt.Appendf(o.pending, "[%s left out: the reader of this output was too slow]\n", phrase.Count(o.dropped, "line"))
		o.dropped = 0
	}
}

// take returns what waits, and reuses spare for what comes next.
func (o *outbox) take(spare []byte) (text []byte, last bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.admitLoss()
	text, o.pending = o.pending, spare[:0]
	return text, o.closed
}

// stream writes to a file or pipe. A failed write is not the run's failure: the reports hold the results.
func (o *outbox) stream(w io.Writer) {
	var text []byte
	for last := false; !last; {
		select {
		case <-o.wake:
		case <-o.closing:
		}
		select {
		case <-time.After(batchInterval):
		case <-o.full:
		case <-o.closing:
		}
		text, last = o.take(text)
		if len(text) > 0 {
			_, _ = w.Write(text)
		}
	}
}

// draw writes to a terminal.
func (o *outbox) draw(w io.Writer, frame func() []string) {
	var text []byte
	var shown []string
	for last := false; !last; {
		select {
		case <-time.After(redrawInterval):
		case <-o.closing:
		}
		text, last = o.take(text)
		next := frame()
		if len(text) > 0 || !slices.Equal(next, shown) {
			_, _ = w.Write(repaint(shown, text, next))
		}
		shown = next
	}
}

// repaint replaces the shown frame with text and the next frame. The cursor
// rests on a frame's first row, so erasing needs no count of rows, which would
// be wrong after a resize has rewrapped them.
func repaint(shown []string, text []byte, next []string) []byte {
	const (
		// The space keeps the erasure off the screen's corner, where some
		// terminals take it for "clear" and copy the frame to their history.
		eraseBelow = "\r \x1b[J\r"
		// Without wrapping a row stays one row, however wide the terminal thinks an emoji is.
		wrapOff, wrapOn = "\x1b[?7l", "\x1b[?7h"
	)
	var b []byte
	if len(shown) > 0 {
		b = append(b, eraseBelow...)
	}
	b = append(b, text...)
	if len(next) > 0 {
		b = append(b, wrapOff+strings.Join(next, "\n")+wrapOn+"\r"...)
	}
	if len(next) > 1 {
		b = fmt.Appendf(b, "\x1b[%dA", len(next)-1)
	}
	return b
}

// finish asks for the last write.
func (o *outbox) finish() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.closed {
		o.closed = true
		close(o.closing)
	}
}

// wait returns after the last write or when ctx ends. Even if ctx has ended
// already, a reader that keeps up is given the moment it needs.
func (o *outbox) wait(ctx context.Context) {
	select {
	case <-o.done:
		return
	case <-time.After(redrawInterval):
	}
	select {
	case <-o.done:
	case <-ctx.Done():
	}
}
