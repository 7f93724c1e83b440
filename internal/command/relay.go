package command

import (
	"bytes"
	"context"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"
)

const (
	bufferSize = 64 << 10
	// quietTime is how long a pipe may stay open and silent after the command's
	// tree has ended, or a reader of ours may stall after its time is up.
	quietTime = time.Second
)

// relay passes the output of processes on, and shows it to those who watch it.
type relay struct {
	witness  io.Writer
	mu       sync.Mutex // keeps the pieces of different pipes apart
	pipes    []*os.File
	pumps    sync.WaitGroup
	draining atomic.Bool
	// abandoned keeps a pump that was stalled from writing to watchers who have moved on.
	abandoned atomic.Bool
}

// connect returns the streams to give a process, and a function to call once it
// has started. If lines is set it gets the output, and all is passed on in whole lines.
func (r *relay) connect(stdout, stderr *os.File, lines io.Writer) (out, errs *os.File, release func(), err error) {
	if r.witness == nil && lines == nil {
		return stdout, stderr, func() {}, nil
	}
	if out, err = r.pipe(stdout, lines); err != nil {
		return nil, nil, nil, err
	}
	// One pipe keeps the order of both streams.
	errs = out
	if !sameFile(stdout, stderr) {
		if errs, err = r.pipe(stderr, lines); err != nil {
			out.Close()
			return nil, nil, nil, err
		}
	}
	return out, errs, func() { out.Close(); errs.Close() }, nil
}

func sameFile(a, b *os.File) bool {
	infoA, errA := a.Stat()
	infoB, errB := b.Stat()
	return a == b || errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

func (r *relay) pipe(to *os.File, lines io.Writer) (*os.File, error) {
	from, end, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	r.pipes = append(r.pipes, from)
	r.pumps.Go(func() { r.pump(from, to, lines) })
	return end, nil
}

func (r *relay) pump(from, to *os.File, lines io.Writer) {
	defer from.Close()
	buffer := make([]byte, 0, bufferSize)
	for {
		if r.draining.Load() {
			_ = from.SetReadDeadline(time.Now().Add(quietTime))
		}
		n, err := from.Read(buffer[len(buffer):cap(buffer)])
		buffer = buffer[:len(buffer)+n]
		ready := len(buffer)
		if lines != nil && ready > 0 {
			whole := bytes.LastIndexByte(buffer, '\n') + 1
			if err != nil && whole < ready {
				buffer = append(buffer, '\n') // or it would run into another rank's line
				ready++
			} else if whole > 0 || ready < cap(buffer) {
				ready = whole
			}
		}
		if ready > 0 {
			r.deliver(buffer[:ready], to, lines)
			buffer = append(buffer[:0], buffer[ready:]...)
		}
		if err != nil {
			return
		}
	}
}

// deliver ignores a closed console, so that the log and the checks still see everything.
func (r *relay) deliver(piece []byte, to *os.File, lines io.Writer) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.abandoned.Load() {
		return
	}
	for _, w := range []io.Writer{r.witness, lines} {
		if w != nil {
			_, _ = w.Write(piece)
		}
	}
	_, _ = to.Write(piece)
}

// drain waits for the rest of the output, and reports whether it all got through.
// A process outside the tree may hold a pipe open, and our own reader may have stalled.
func (r *relay) drain(ctx context.Context) bool {
	r.draining.Store(true)
	for _, pipe := range r.pipes {
		_ = pipe.SetReadDeadline(time.Now().Add(quietTime))
	}
	done := make(chan struct{})
	go func() {
		r.pumps.Wait()
		close(done)
	}()
	select {
	case <-done:
		return true
	case <-ctx.Done():
	}
	select {
	case <-done:
		return true
	case <-time.After(2 * quietTime):
		r.abandoned.Store(true)
		return false
	}
}
