package node

import (
	"bytes"
	"io"
	"os"
	"time"
)

const (
	// bookmark is our own place in the pipe. ctest never prints this byte.
	bookmark = 0
	// gather is how long output may pile up. Waking for each of ctest's many
	// small writes would take a sixth of the machine from quick tests.
	gather = 3 * time.Millisecond
)

// pipe carries what ctest prints. It has no end to wait for, since a test may leave a child that holds it open.
type pipe struct {
	output, input *os.File
	chunks        chan []byte
	hurry, closed chan struct{}
}

func openPipe() (p *pipe, err error) {
	p = &pipe{chunks: make(chan []byte), hurry: make(chan struct{}, 1), closed: make(chan struct{})}
	if p.output, p.input, err = quietPipe(); err != nil {
		return nil, err
	}
	go p.read()
	return p, nil
}

func (p *pipe) read() {
	defer p.output.Close()
	defer close(p.chunks)
	// One buffer is filled while the other is being looked at.
	for buffer, other := make([]byte, 32<<10), make([]byte, 32<<10); ; buffer, other = other, buffer {
		n, err := p.output.Read(buffer)
		if err != nil {
			return
		}
		select {
		case p.chunks <- buffer[:n]:
		case <-p.closed:
			return
		}
		if n < len(buffer)/4 {
			select {
			case <-time.After(gather):
			case <-p.hurry:
			case <-p.closed:
				return
			}
		}
	}
}

// catchUp passes on all that ctest has printed so far.
func (p *pipe) catchUp(to io.Writer) {
	go p.mark() // the pipe may be full
	for chunk := range p.chunks {
		before, after, reached := bytes.Cut(chunk, []byte{bookmark})
		_, _ = to.Write(before) // a stream never fails
		if _, _ = to.Write(after); reached {
			return
		}
	}
}

func (p *pipe) mark() {
	_, _ = p.input.Write([]byte{bookmark}) // it fails only once nobody reads
	select {
	case p.hurry <- struct{}{}:
	default:
	}
}

func (p *pipe) close() {
	close(p.closed)
	// The mark wakes the reader, whoever else holds the pipe.
	go func() {
		p.mark()
		_ = p.input.Close()
	}()
}
