//go:build amd64 || arm64

package tracer

import (
	"context"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"ctestrun/internal/cache/footprint"
)

// notification and response are struct seccomp_notif and seccomp_notif_resp: see seccomp_unotify(2).
type notification struct {
	id        uint64
	thread, _ uint32
	number    int32
	arch      uint32
	_         uint64
	arguments [6]uint64
}

type response struct {
	id    uint64
	_     int64
	_     int32
	flags uint32
}

// Tracer follows one ctest, which is started under Command with Stdin as its standard input.
type Tracer struct {
	Stdin  *os.File
	socket *os.File

	mu       sync.Mutex
	job      Job
	ctx      context.Context
	ctest    int // the first thread that we hear of
	running  *test
	finished map[int]*footprint.Footprint
}

// test is one that has had its cue.
type test struct {
	*footprint.Recorder
	position int
	// launched is set once ctest's own calls are about the next test.
	launched bool
	sockets
}

// New returns a tracer on which Follow must be called.
func New() (*Tracer, error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, os.NewSyscallError("socketpair", err)
	}
	return &Tracer{Stdin: os.NewFile(uintptr(pair[0]), "tracer"), socket: os.NewFile(uintptr(pair[1]), "tracer"), finished: map[int]*footprint.Footprint{}}, nil
}

// Follow serves the calls of ctest and of all that it starts, until the last of those has gone. Files are read until ctx ends.
func (t *Tracer) Follow(ctx context.Context, job Job) {
	t.ctx, t.job = ctx, job
	t.job.Private, _ = filepath.EvalSymlinks(job.Private) // it has just been written to
	_ = t.Stdin.Close()
	go func() {
		control := make([]byte, unix.CmsgSpace(4))
		_, size, _, _, _ := unix.Recvmsg(int(t.socket.Fd()), make([]byte, 1), control, unix.MSG_CMSG_CLOEXEC) // then no message has come
		_ = t.socket.Close()
		if messages, _ := unix.ParseSocketControlMessage(control[:size]); len(messages) == 1 {
			if fds, _ := unix.ParseUnixRights(&messages[0]); len(fds) == 1 {
				t.listen(fds[0])
			}
		}
	}()
}

func (t *Tracer) listen(listener int) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	defer unix.Close(listener)
	// From Linux 6.6 on, the caller and this thread can take turns on one core.
	_ = unix.IoctlSetInt(listener, unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP)
	c, table := &call{}, handlers()
	for ready := []unix.PollFd{{Fd: int32(listener), Events: unix.POLLIN}}; ; {
		if await(ready) != nil {
			continue
		} else if ready[0].Revents&unix.POLLIN == 0 && ready[0].Revents != unix.POLLERR {
			return
		}
		c.notification = notification{}
		if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(listener), unix.SECCOMP_IOCTL_NOTIF_RECV, uintptr(unsafe.Pointer(&c.notification))); errno != 0 {
			continue // the caller has had a signal, or died
		}
		answer := response{id: c.id, flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}
		if t.serve(c, table[c.number]) {
			answer.flags = 0
		}
		_, _, _ = unix.Syscall(unix.SYS_IOCTL, uintptr(listener), unix.SECCOMP_IOCTL_NOTIF_SEND, uintptr(unsafe.Pointer(&answer))) // likewise
	}
}

// await waits for a call. They come in bursts, between which it does not pay to hand this thread's turn back to Go's scheduler.
func await(ready []unix.PollFd) error {
	moment := unix.NsecToTimespec(int64(time.Millisecond))
	if n, _, _ := unix.RawSyscall6(unix.SYS_PPOLL, uintptr(unsafe.Pointer(&ready[0])), 1, uintptr(unsafe.Pointer(&moment)), 0, 0, 0); n == 1 {
		return nil
	}
	_, err := unix.Poll(ready, -1)
	return err
}

// serve reports whether the call was a cue.
func (t *Tracer) serve(c *call, handle func(*call)) (cue bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	thread := int(c.thread)
	if t.ctest == 0 && c.number == unix.SYS_EXECVE {
		t.ctest, _ = footprint.ProcessOf(thread)
	}
	if thread == t.ctest {
		if position, isCue := t.cueIn(c); isCue {
			t.begin(position)
			return true
		}
	}
	if c.test = t.running; c.test == nil || thread == t.ctest && c.launched {
		return false
	}
	if thread != t.ctest {
		c.launched = true
		c.NoteThread(thread)
	}
	if handle == nil || c.arch != ownArch {
		handle = escape
	}
	handle(c)
	return false
}

func (t *Tracer) cueIn(c *call) (position int, isCue bool) {
	argument, probes := probeArguments()[c.number]
	if !probes {
		return 0, false
	}
	path, _ := c.text(argument)
	digits, isCue := strings.CutPrefix(path, t.job.Cue)
	position, err := strconv.Atoi(digits)
	return position, isCue && err == nil && position < len(t.job.Dirs)
}

func (t *Tracer) begin(position int) {
	t.finish()
	t.running = &test{Recorder: footprint.NewRecorder(t.ctx, t.job.Files, t.job.Private), position: position}
	t.running.Probe(footprint.Name{Dir: "/", Path: t.job.Dirs[position], Follow: true})
}

func (t *Tracer) finish() {
	if over := t.running; over != nil {
		if t.running = nil; t.job.LeftProcess() {
			over.Refuse("it leaves a process running")
		} else if over.accepted && !over.connected {
			over.Refuse("it waits for a process outside itself")
		}
		t.finished[over.position] = over.Finish()
	}
}

// Footprint is that of a test which ctest has judged, or nil.
func (t *Tracer) Footprint(position int) *footprint.Footprint {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.running != nil && t.running.position == position {
		t.finish()
	}
	defer delete(t.finished, position)
	return t.finished[position]
}
