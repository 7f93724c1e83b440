package proc

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"os/exec"
	"slices"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/windows"

	"ctestrun/internal/result"
)

// Keeper starts processes and answers for all that descends from them.
type Keeper struct {
	// mu guards the list, and the job and the flags of each process.
	mu sync.Mutex
	// started holds each process whose job still has members.
	started []*Process
}

// Process is a started process in a job object of its own.
type Process struct {
	pid    int
	handle *os.Process
	keeper *Keeper
	done   chan struct{}
	exit   Exit

	job            job // 0 once it is empty and closed
	exited, spared bool
	signal         syscall.Signal // what we ended it in place of
}

func newKeeper() (*Keeper, error) { return &Keeper{}, nil }

// Start starts a process. It stays suspended until it is in its job, so no child of it can be outside.
func (k *Keeper) Start(spec Spec) (*Process, error) {
	cmd, err := spec.command()
	if err != nil {
		return nil, err
	}
	line, err := commandLine(cmd.Path, cmd.Args)
	if err != nil {
		return nil, err
	}
	// In a group of its own it does not get the Ctrl-C that is meant for us.
	cmd.SysProcAttr = &syscall.SysProcAttr{CmdLine: line, CreationFlags: windows.CREATE_SUSPENDED | windows.CREATE_NEW_PROCESS_GROUP}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	j, err := resumeInJob(cmd.Process.Pid)
	if err != nil {
		_ = cmd.Process.Kill()
		Await(cmd)
		return nil, fmt.Errorf("cannot put %s in a job object: %w", cmd.Path, err)
	}
	p := &Process{pid: cmd.Process.Pid, handle: cmd.Process, keeper: k, done: make(chan struct{}), job: j}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.started = append(k.started, p)
	go p.watch(cmd)
	return p, nil
}

func (p *Process) watch(cmd *exec.Cmd) {
	p.exit = Await(cmd)
	p.keeper.mu.Lock()
	defer p.keeper.mu.Unlock()
	if p.signal != 0 && p.exit.Code == codeFor(p.signal) {
		p.exit = Exit{Signal: int(p.signal)}
	}
	p.exited = true
	p.keeper.closeEmptyJobs()
	close(p.done)
}

func (k *Keeper) closeEmptyJobs() {
	k.started = slices.DeleteFunc(k.started, func(p *Process) bool {
		if p.exited && len(p.job.pids()) == 0 {
			p.job.close()
			p.job = 0
		}
		return p.job == 0
	})
}

// codeFor is the exit code of a process that we end in place of a signal.
func codeFor(sig syscall.Signal) int { return Exit{Signal: int(sig)}.Status() }

// Terminate ends the process and its job at once: Windows has no request that every program understands.
func (p *Process) Terminate() { p.end(syscall.SIGTERM) }

// Kill ends the process and its job.
func (p *Process) Kill() { p.end(syscall.SIGKILL) }

// KillAlone kills the process and leaves the rest of its job be.
func (p *Process) KillAlone() { _ = p.handle.Kill() }

func (p *Process) end(sig syscall.Signal) {
	p.keeper.mu.Lock()
	defer p.keeper.mu.Unlock()
	if p.job != 0 {
		p.signal = cmp.Or(p.signal, sig)
		p.job.terminate(codeFor(p.signal))
	}
}

func (p *Process) treeAlive() bool {
	p.keeper.mu.Lock()
	defer p.keeper.mu.Unlock()
	return p.job != 0 && len(p.job.pids()) > 0
}

// TerminateChildren ends the descendants of the process and spares the process itself.
func (p *Process) TerminateChildren() { p.endChildren(syscall.SIGTERM) }

// KillChildren is TerminateChildren with another exit code.
func (p *Process) KillChildren() { p.endChildren(syscall.SIGKILL) }

func (p *Process) endChildren(sig syscall.Signal) {
	members := p.members()
	defer members.close()
	for queue := members.childrenOf(p.pid); len(queue) > 0; queue = queue[1:] {
		queue = append(queue, members.childrenOf(queue[0].PID)...)
		_ = windows.TerminateProcess(queue[0].handle, uint32(codeFor(sig))) // it may have exited by now
	}
}

// KillOrphans kills the members of the job that began no earlier than the given child.
func (p *Process) KillOrphans(since Child) (killed []result.Leftover) {
	members := p.members()
	defer members.close()
	for _, m := range members {
		if m.PID != p.pid && !m.Started.Before(since.Started) && windows.TerminateProcess(m.handle, uint32(codeFor(syscall.SIGKILL))) == nil {
			_, _ = windows.WaitForSingleObject(m.handle, uint32(killPatience.Milliseconds())) // its files stay locked until it has gone
			killed = append(killed, result.Leftover{PID: m.PID, Name: m.name})
		}
	}
	return killed
}

// Writer is the eldest child of the process.
func (p *Process) Writer() (Child, bool) {
	if children := p.Children(); len(children) > 0 {
		return children[0], true
	}
	return Child{}, false
}

// Offspring serves only stacks, which are not taken on Windows.
func (*Process) Offspring(Child) []int { return nil }

// MostAtOnce is no limit on Windows.
func MostAtOnce() int { return math.MaxInt }

// Children lists the live direct children in the order of their launch.
func (p *Process) Children() []Child {
	members := p.members()
	defer members.close()
	var children []Child
	for _, m := range members.childrenOf(p.pid) {
		children = append(children, m.Child)
	}
	return children
}

func (p *Process) members() members {
	p.keeper.mu.Lock()
	defer p.keeper.mu.Unlock()
	if p.exited {
		return nil
	}
	return p.job.members()
}

// Spare lets what is alive now, and all that it starts, survive SweepNew.
func (k *Keeper) Spare() {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, p := range k.started {
		p.spared = true
	}
}

// SweepNew is Sweep for the time between passes. It leaves alone what was
// spared, and the job of every started process that still runs.
func (k *Keeper) SweepNew(time.Duration) []result.Leftover {
	return k.sweep(func(p *Process) bool { return p.spared || !p.exited })
}

// Sweep ends everything that is left, and returns what it found alive. Nothing can be asked to exit, so there is no grace.
func (k *Keeper) Sweep(time.Duration) []result.Leftover {
	return k.sweep(func(*Process) bool { return false })
}

func (k *Keeper) sweep(protected func(*Process) bool) []result.Leftover {
	k.mu.Lock()
	defer k.mu.Unlock()
	var leftovers []result.Leftover
	giveUp := time.Now().Add(killPatience)
	for _, p := range k.started {
		if protected(p) {
			continue
		}
		members := p.job.members()
		p.signal = cmp.Or(p.signal, syscall.SIGKILL)
		p.job.terminate(codeFor(p.signal))
		for _, m := range members {
			// Windows itself starts a console host for a command that has no console.
			if m.name != "conhost.exe" {
				leftovers = append(leftovers, result.Leftover{PID: m.PID, Name: m.name})
			}
			// Its files stay locked until it has gone.
			_, _ = windows.WaitForSingleObject(m.handle, uint32(max(0, time.Until(giveUp).Milliseconds())))
		}
		members.close()
	}
	k.closeEmptyJobs()
	return leftovers
}
