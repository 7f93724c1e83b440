//go:build unix

package proc

import (
	"os"
	"slices"
	"syscall"
)

// identity tells a process from a later one with the same pid.
type identity struct {
	pid  int
	born int64 // in the system's own unit
}

// member is a process as it was seen at one moment.
type member struct {
	identity
	parent, group int
	name          string
	dead          bool // it has exited and waits to be reaped
}

// census lists the children of a process.
type census func(pid int) []member

// trees returns the roots and their descendants, each once, parents first.
func (children census) trees(roots []member) []member {
	var all []member
	seen := map[int]bool{}
	for queue := slices.Clone(roots); len(queue) > 0; queue = queue[1:] {
		if m := queue[0]; !seen[m.pid] {
			seen[m.pid] = true
			all = append(all, m)
			queue = append(queue, children(m.pid)...)
		}
	}
	return all
}

// censusOf answers from a snapshot of all processes.
func censusOf(snapshot []member) census {
	byParent := map[int][]member{}
	for _, m := range snapshot {
		byParent[m.parent] = append(byParent[m.parent], m)
	}
	return func(pid int) []member { return slices.Clone(byParent[pid]) }
}

// exists reports whether the pid still belongs to this process.
func (id identity) exists() bool {
	now, ok := inspect(id.pid)
	return ok && now.identity == id
}

// send signals the process unless its pid has passed to another. On Linux
// FindProcess takes a pidfd, which leaves no gap between the check and the signal.
func (id identity) send(signals ...syscall.Signal) {
	process, err := os.FindProcess(id.pid)
	if err != nil {
		return
	}
	if id.exists() {
		for _, sig := range signals {
			_ = process.Signal(sig) // it may have exited by now
		}
	}
	_ = process.Release()
}

func (id identity) kill() { id.send(syscall.SIGKILL) }

// terminate also wakes the process, since a stopped one cannot act on SIGTERM.
func (id identity) terminate() { id.send(syscall.SIGTERM, syscall.SIGCONT) }

// killGroup ends a group in one stroke, which no fork can outrun. The caller
// has just seen a member, so the number still means that group.
func killGroup(group int) {
	if group > 1 && group != syscall.Getpgrp() {
		_ = syscall.Kill(-group, syscall.SIGKILL) // it may be empty by now
	}
}
