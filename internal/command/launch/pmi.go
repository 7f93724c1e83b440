package launch

import (
	"io"
	"os"
	"regexp"
	"strconv"
	"sync/atomic"
	"time"
)

const (
	// pmiVariable names the socket over which an MPICH program talks to Hydra.
	pmiVariable = "PMI_FD"
	// hydraPatience is how long a rank that has left its job waits to be killed for that.
	hydraPatience = 2 * time.Second
)

// pmiRelay stands between a program and Hydra, and keeps an MPI_Abort to itself. Hydra
// would answer that by killing every rank, and drop the output that it had not read yet.
// When a rank merely hangs up, it reads to the end.
type pmiRelay struct {
	hydra, ours *os.File
	// theirs is for the program to inherit.
	theirs *os.File

	// joined holds from MPI_Init to MPI_Finalize.
	joined atomic.Bool
	// abortStatus is 0 unless the program has called MPI_Abort.
	abortStatus atomic.Int32
}

// run passes messages on until the program is done. It calls named with Hydra's name
// for the job, and kill after an MPI_Abort.
func (p *pmiRelay) run(named func(job []byte), kill func() error) {
	_ = p.theirs.Close()
	go func() {
		_, _ = io.Copy(p.ours, p.hydra)
		_ = p.ours.Close() // or the program would wait for an answer for ever
	}()
	// A request is one write, and the next waits for the answer.
	fields := regexp.MustCompile(`^[ \d]*cmd=(\w+)(?: exitcode=(-?\d+)| kvsname=(\S+))?`)
	for request := make([]byte, 64<<10); ; {
		n, err := p.ours.Read(request)
		if err != nil {
			return
		}
		match := fields.FindSubmatch(request[:n])
		switch {
		case match == nil:
		case string(match[1]) == "abort":
			code, _ := strconv.Atoi(string(match[2]))
			p.abortStatus.Store(max(int32(uint8(code)), 1))
			_ = kill()
			return
		case string(match[1]) == "init", string(match[1]) == "finalize":
			p.joined.Store(string(match[1]) == "init")
		case match[3] != nil && named != nil:
			named(match[3])
			named = nil
		}
		_, _ = p.hydra.Write(request[:n]) // a failure shows in the other direction
	}
}

// hangUp has Hydra end the job if the program has left it without MPI_Finalize. When a node's
// last rank exits and hangs up at once, Hydra misses that, and the other nodes wait for ever.
func (p *pmiRelay) hangUp() {
	if p.joined.Load() {
		_ = p.hydra.Close()
		time.Sleep(hydraPatience)
	}
}
