//go:build unix

package proc

import (
	"cmp"
	"errors"
	"math"
	"os"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"time"

	"ctestrun/internal/result"

	"golang.org/x/sys/unix"
)

// Keeper starts processes and answers for all that descends from them.
type Keeper struct {
	// starting is held from a fork until the child is in running, and by whoever
	// tells orphans from started processes. It guards the other fields.
	starting     sync.Mutex
	running      map[int]bool
	spared       map[identity]bool
	sparedGroups map[int]bool
	sparedMarks  map[mark]bool
	orphans      orphanage
	terminal     rawTerminal
	// firstFreeFD lies above every descriptor that we inherited.
	firstFreeFD int
}

// Process is a started process, the leader of its own process group.
type Process struct {
	pid    int
	mark   mark
	handle *os.Process
	keeper *Keeper
	done   chan struct{}
	exit   Exit
	state  *os.ProcessState
	// reached holds all that tree has found, so that Kill reaches those that
	// Terminate made orphans. The keeper's starting lock guards it.
	reached map[identity]bool
}

func newKeeper() (*Keeper, error) {
	k := &Keeper{running: map[int]bool{}, spared: map[identity]bool{}, sparedGroups: map[int]bool{}, sparedMarks: map[mark]bool{}}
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
	if spec.ownsTerminal {
		cmd.SysProcAttr.Setpgid, cmd.SysProcAttr.Setsid, cmd.SysProcAttr.Setctty = false, true, true
	}
	k.starting.Lock()
	defer k.starting.Unlock()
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

	mark, err := startMarked(cmd, spec.CPUs)
	if err != nil {
		return nil, err
	}
	pid := cmd.Process.Pid
	p := &Process{pid: pid, mark: mark, handle: cmd.Process, keeper: k, done: make(chan struct{}), reached: map[identity]bool{}}
	k.running[pid] = true
	delete(k.sparedGroups, pid)
	k.orphans.started(pid)

	go func() {
		p.exit = Await(cmd)
		p.state = cmd.ProcessState
		k.starting.Lock()
		delete(k.running, pid)
		k.starting.Unlock()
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

// KillOrphans kills what has broken away from the process's tree and began no earlier than the given child, and waits for it to die.
func (p *Process) KillOrphans(since Child) (killed []result.Leftover) {
	return p.keeper.sweep(0, func(m member) bool { return m.pid == p.pid || m.precedes(since) || !p.owns(m, false) })
}

// Offspring lists the live descendants, parents first, and what KillOrphans would kill.
func (p *Process) Offspring(since Child) (pids []int) {
	ours, known := map[int]bool{}, map[int]bool{}
	for _, m := range p.tree() {
		switch {
		case m.pid == p.pid:
		case m.parent == p.pid, ours[m.parent], !known[m.parent] && !m.precedes(since):
			if ours[m.pid] = true; !m.dead {
				pids = append(pids, m.pid)
			}
		}
		known[m.pid] = true
	}
	return pids
}

func (m member) precedes(c Child) bool {
	const blur = 5 * time.Millisecond // start times come in ticks, and within one the ids tell the order
	age := m.started().Sub(c.Started)
	return age < -blur || age < blur && m.pid < c.PID
}

func (p *Process) owns(m member, pidReused bool) bool {
	return p.reached[m.identity] || !pidReused && (m.pid == p.pid || m.group == p.pid) || p.mark != 0 && markOf(m.pid) == p.mark
}

// Writer is the eldest of what the process has started that still runs as its child, or else still writes to a pipe of its.
func (p *Process) Writer() (Child, bool) {
	if children := p.Children(); len(children) > 0 {
		return children[0], true
	}
	writers := slices.DeleteFunc(p.tree(), func(m member) bool { return m.pid == p.pid || !writesTo(m.pid, p.pid) })
	if len(writers) == 0 {
		return Child{}, false
	}
	eldest := slices.MinFunc(writers, func(a, b member) int { return cmp.Or(cmp.Compare(a.born, b.born), a.pid-b.pid) })
	return Child{PID: eldest.pid, Started: eldest.started()}, true
}

// MostAtOnce is how many processes, each with a pipe to us, fit the limit on open files.
func MostAtOnce() int {
	const reserve, each = 48, 3
	limit := unix.Rlimit{Cur: math.MaxInt32}
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) // an unknown limit is none
	return max(1, (int(min(limit.Cur, math.MaxInt32))-reserve)/each)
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
	tree := children.trees(slices.DeleteFunc(roots, func(m member) bool { return !p.owns(m, reused) }))
	for _, m := range tree {
		p.reached[m.identity] = true
	}
	return tree
}
