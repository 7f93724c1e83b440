package node

import (
	"context"
	"os"
	"sync"

	"ctestrun/internal/ctest"
)

// knock tells the reader of ctest's output that an order waits. ctest never prints this byte.
const knock = 0

// Orders that a job gives itself.
const (
	tick OrderKind = -iota - 1
	exited
)

// inbox brings orders to a job through the pipe that carries ctest's output.
// So the job takes each order after all that ctest printed before it: once it
// sees a recall, it has seen every test that got through the gate.
type inbox struct {
	// halted ends with the first order to start no more tests.
	halted context.Context
	halt   context.CancelFunc

	mu     sync.Mutex
	orders []Order
	dir    *ctest.Directory
	pipe   *os.File
}

// open connects the inbox, unless the job was halted first.
func (in *inbox) open(dir *ctest.Directory, pipe *os.File) bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.halted.Err() != nil {
		return false
	}
	in.dir, in.pipe = dir, pipe
	for range in.orders {
		in.knock()
	}
	return true
}

func (in *inbox) post(order Order) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if order.Kind == Recall || order.Kind == Terminate || order.Kind == Kill {
		in.halt()
		if in.dir != nil {
			in.dir.CloseGate()
		}
	}
	in.orders = append(in.orders, order)
	if in.pipe != nil {
		in.knock()
	}
}

func (in *inbox) knock() {
	// The pipe may be full, or closed because the job is over.
	go func(pipe *os.File) { _, _ = pipe.Write([]byte{knock}) }(in.pipe)
}

// take returns the order for one knock.
func (in *inbox) take() (order Order) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if len(in.orders) > 0 {
		order, in.orders = in.orders[0], in.orders[1:]
	}
	return order
}
