package slurm

import (
	"bufio"
	"bytes"
	"context"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/vmihailenco/msgpack/v5"

	"ctestrun/internal/node"
	"ctestrun/internal/node/gpu"
	"ctestrun/internal/result"
)

const (
	// A message is one line, since Slurm passes output on in lines. Its mark sets
	// it off from what a site's prolog prints, and the number is the format's version.
	markStem = "@ctestrun-link "
	mark     = markStem + "1 "

	// Slurm takes minutes to notice a dead node, so each end listens for the other's heartbeat.
	heartbeat   = time.Second
	silentBeats = 30
)

var errOtherFormat = errors.New("it has another version of ctestrun")

// message has one field set, or none if it is a heartbeat. It travels as
// MessagePack, which keeps bytes that are not UTF-8 and pointers to zero.
type message struct {
	Granted  []string // the environment of a new allocation
	Greeting *greeting
	Order    *node.Order
	Report   *node.Report
	// Signal is one that the worker got.
	Signal int
}

// greeting is a worker's first message.
type greeting struct {
	Version string
	Clock   time.Time
	CPUs    int
	Memory  result.Bytes
	GPUs    gpu.Pool
	// Failure says why the node cannot work, and Exit is the code for that.
	Failure string
	Exit    int
}

func (m message) line() ([]byte, error) {
	var packed bytes.Buffer
	encoder := msgpack.NewEncoder(&packed)
	encoder.UseArrayEncodedStructs(true)
	encoder.UseCompactInts(true)
	err := encoder.Encode(m)
	return append(base64.StdEncoding.AppendEncode([]byte(mark), append(packed.Bytes(), checksum(packed.Bytes())...)), '\n'), err
}

// checksum keeps a damaged line from the decoder, which could misread it or panic.
func checksum(packed []byte) []byte {
	return binary.BigEndian.AppendUint32(nil, crc32.ChecksumIEEE(packed))
}

// parseLine takes a line that is not ours for a heartbeat.
func parseLine(line []byte) (m message, err error) {
	start := bytes.Index(line, []byte(markStem))
	if start < 0 {
		return m, nil
	}
	text, known := bytes.CutPrefix(line[start:], []byte(mark))
	if !known {
		return m, errOtherFormat
	}
	packed, err := base64.StdEncoding.AppendDecode(nil, text)
	end := len(packed) - crc32.Size
	if err != nil || end <= 0 || !bytes.Equal(packed[end:], checksum(packed[:end])) {
		return m, errors.New("its message is garbled")
	}
	err = msgpack.Unmarshal(packed[:end], &m)
	return m, err
}

// link is one end of the conversation between the coordinator and a worker.
type link struct {
	in       io.Reader
	heard    atomic.Bool
	received chan message
	err      error // set before received is closed

	writing sync.Mutex
	out     io.Writer
}

// newLink reads until the input or ctx ends.
func newLink(ctx context.Context, in io.Reader, out io.Writer) *link {
	l := &link{in: in, out: out, received: make(chan message, 64)}
	go func() {
		defer close(l.received)
		for lines := bufio.NewReaderSize(l, 64<<10); l.err == nil; {
			l.err = l.passOn(ctx, lines)
		}
	}()
	return l
}

// Read notes every sign of life, so that a long message is not taken for silence.
func (l *link) Read(buffer []byte) (int, error) {
	defer l.heard.Store(true)
	return l.in.Read(buffer)
}

func (l *link) passOn(ctx context.Context, lines *bufio.Reader) error {
	line, err := lines.ReadBytes('\n')
	if err != nil {
		return err
	}
	m, err := parseLine(line)
	if err != nil || m.Granted == nil && m.Greeting == nil && m.Order == nil && m.Report == nil && m.Signal == 0 {
		return err
	}
	select {
	case l.received <- m:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// receive waits for a message, through at most so many beats of silence. It
// counts beats and not time, so a job that was suspended as a whole carries on.
func (l *link) receive(ctx context.Context, patience int) (message, error) {
	beats := time.NewTicker(heartbeat)
	defer beats.Stop()
	for silent := 0; silent < patience; {
		select {
		case m, open := <-l.received:
			if !open {
				return m, l.err
			}
			return m, nil
		case <-ctx.Done():
			return message{}, context.Cause(ctx)
		case <-beats.C:
			silent++
			if l.heard.Swap(false) {
				silent = 0
			}
		}
	}
	return message{}, fmt.Errorf("no word from it for %s", time.Duration(patience)*heartbeat)
}

func (l *link) send(m message) error {
	line, err := m.line()
	if err != nil {
		return err
	}
	l.writing.Lock()
	defer l.writing.Unlock()
	_, err = l.out.Write(line)
	return err
}

// keepBeating sends heartbeats until ctx or the output ends.
func (l *link) keepBeating(ctx context.Context) error {
	beats := time.NewTicker(heartbeat)
	defer beats.Stop()
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-beats.C:
			if err := l.send(message{}); err != nil {
				return err
			}
		}
	}
}
