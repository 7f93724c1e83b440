//go:build unix

package proc

import (
	"cmp"
	"errors"
	"os"
	"slices"
	"strconv"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// Keeper starts processes and answers for all that descends from them.
type Keeper struct {
	// starting is held shared from a fork until the child is in running, and
	// exclusively by whoever tells orphans from started processes.
	starting sync.RWMutex
	// mu orders the holders of starting that share it.
	mu           sync.Mutex
	running      map[int]bool
	spared       map[identity]bool
	sparedGroups map[int]bool
	orphans      orphanage
	// firstFreeFD lies above every descriptor that we inherited.
	firstFreeFD int
}

// Process is a started process, the leader of its own process group.
type Process struct {
	pid    int
	handle *os.Process
	keeper *Keeper
	done   chan struct{}
	exit   Exit
	// reached holds all that tree has found, so that Kill reaches those that
	// Terminate made orphans. The keeper's starting lock guards it.
	reached map[identity]bool
}

func newKeeper() (*Keeper, error) {
	k := &Keeper{running: map[int]bool{}, spared: map[identity]bool{}, sparedGroups: map[int]bool{}}
	open, _ := os.ReadDir("/dev/fd") // without the list, none is known to be in the way
	for _, entry := range open {
		fd, _ := strconv.Atoi(entry.Name())
		k.firstFreeFD = max(k.firstFreeFD, fd+1)
	}
	if err := k.watchOrphans(); err != nil {
		return nil, err
	}
	return k, nil
}

// Shell returns the argv that runs a line in the system's shell.
func Shell(line string) []string { return []string{"/bin/sh", "-c", line} }

// Start starts a process. Descriptors that we inherited, such as a make
// jobserver's, pass to it under their own numbers.
func (k *Keeper) Start(spec Spec) (*Process, error) {
	cmd, err := spec.command()
	if err != nil {
		return nil, err
	}
	cmd.SysProcAttr = childAttributes()
	// Go's fork uses the numbers just above the child's highest file as scratch,
	// whatever they hold. One high file moves that clear of what we inherited.
	if highest := cmp.Or(spec.Stderr, spec.Stdout); highest != nil {
		if fd, err := unix.FcntlInt(highest.Fd(), unix.F_DUPFD_CLOEXEC, k.firstFreeFD); err == nil {
			raised := os.NewFile(uintptr(fd), highest.Name())
			defer raised.Close()
			if spec.Stderr != nil {
				cmd.Stderr = raised
			} else {
				cmd.Stdout = raised
			}
		}
	}

	k.starting.RLock()
	defer k.starting.RUnlock()
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	pid := cmd.Process.Pid
	p := &Process{pid: pid, handle: cmd.Process, keeper: k, done: make(chan struct{}), reached: map[identity]bool{}}
	k.mu.Lock()
	k.running[pid] = true
	delete(k.sparedGroups, pid)
	k.orphans.started(pid)
	k.mu.Unlock()

	go func() {
		p.exit = Await(cmd)
		k.starting.RLock()
		k.mu.Lock()
		delete(k.running, pid)
		k.mu.Unlock()
		k.starting.RUnlock()
		close(p.done)
	}()
	return p, nil
}

// Terminate sends SIGTERM to the process, its group and all their descendants.
// After the process has exited it still reaches what is left of the group.
func (p *Process) Terminate() {
	for _, m := range p.tree() {
		m.terminate()
	}
}

// Kill is Terminate with SIGKILL.
func (p *Process) Kill() {
	tree := p.tree()
	if slices.ContainsFunc(tree, func(m member) bool { return m.group == p.pid }) {
		killGroup(p.pid)
	}
	for _, m := range tree {
		m.kill()
	}
}

// KillAlone kills the process and leaves its group and descendants be.
func (p *Process) KillAlone() { _ = p.handle.Kill() }

// TerminateChildren sends SIGTERM to the descendants of the process and spares the process itself.
func (p *Process) TerminateChildren() {
	for _, m := range p.descendants() {
		m.terminate()
	}
}

// KillChildren is TerminateChildren with SIGKILL.
func (p *Process) KillChildren() {
	for _, m := range p.descendants() {
		m.kill()
	}
}

// Children lists the live direct children in the order of their launch.
func (p *Process) Children() []Child {
	members := takeCensus()(p.pid)
	if p.reaped() {
		return nil
	}
	slices.SortStableFunc(members, func(a, b member) int { return cmp.Compare(a.born, b.born) })
	var children []Child
	for _, m := range members {
		if !m.dead {
			children = append(children, Child{PID: m.pid, Started: m.started()})
		}
	}
	return children
}

// reaped reports whether the pid may have passed to another process.
func (p *Process) reaped() bool {
	return errors.Is(p.handle.Signal(syscall.Signal(0)), os.ErrProcessDone)
}

func (p *Process) descendants() []member {
	children := takeCensus()
	members := children.trees(children(p.pid))
	if p.reaped() {
		return nil
	}
	return members
}

func (p *Process) treeAlive() bool {
	return slices.ContainsFunc(p.tree(), func(m member) bool { return !m.dead })
}

func (p *Process) tree() []member {
	// A pid is not handed out while a group bears it. If it was, our group is gone.
	reused := false
	if p.reaped() {
		_, reused = inspect(p.pid)
	}

	p.keeper.starting.Lock()
	defer p.keeper.starting.Unlock()
	roots, children := p.keeper.orphans.survey()
	tree := children.trees(slices.DeleteFunc(roots, func(m member) bool {
		return !p.reached[m.identity] && (reused || m.pid != p.pid && m.group != p.pid)
	}))
	for _, m := range tree {
		p.reached[m.identity] = true
	}
	return tree
}
