// Package launch works out the processes that start a command on several ranks.
package launch

import (
	"fmt"
	"net"
	"slices"
	"strconv"

	"ctestrun/internal/node/gpu"
	"ctestrun/internal/proc/environ"
)

// Process is one program to start.
type Process struct {
	Argv []string
	Env  environ.List
}

// Program is what to run on several ranks.
type Program struct {
	Process
	Dir        string
	Ranks      int
	LeaderArgs []string // appended for rank 0 alone
	Wrap       []string // a command to start it under
}

// Wrapped is the command line of each rank.
func (p Program) Wrapped() []string { return slices.Concat(p.Wrap, p.Argv) }

// EnvRanks returns a process for each rank, with the variables that torchrun would give it.
func (p Program) EnvRanks() ([]Process, error) {
	port, err := freePort()
	if err != nil {
		return nil, fmt.Errorf("finding a free MASTER_PORT: %w", err)
	}
	size := strconv.Itoa(p.Ranks)
	shared := p.Env.With("WORLD_SIZE="+size, "LOCAL_WORLD_SIZE="+size, "MASTER_ADDR="+loopback, "MASTER_PORT="+port)
	ranks := make([]Process, p.Ranks)
	for i := range ranks {
		ranks[i] = Process{Argv: p.Wrapped(), Env: gpu.ForRank(shared.With("RANK="+strconv.Itoa(i)), i)}
	}
	ranks[0].Argv = slices.Concat(p.Wrapped(), p.LeaderArgs)
	return ranks, nil
}

const loopback = "127.0.0.1"

func freePort() (string, error) {
	listener, err := net.Listen("tcp", loopback+":0")
	if err != nil {
		return "", err
	}
	defer listener.Close()
	_, port, err := net.SplitHostPort(listener.Addr().String())
	return port, err
}
