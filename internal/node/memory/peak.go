package memory

import (
	"strconv"
	"time"

	"ctestrun/internal/result"
)

const (
	// large is the size from which it matters what a process shares with others.
	large = 8 * result.MiB
	// walkShare keeps the walks through page tables, which take milliseconds for each gigabyte, to one part in so many of the time.
	walkShare = 100
)

// Peak follows the most that some processes have held together. Pages of files do not count, since the kernel can take them back.
type Peak struct {
	machine   *Machine
	processes map[int]*process
	most      result.Bytes
	nextWalk  time.Time
}

type process struct {
	// held is its anonymous and shared memory, and shared the part of that which counts for other processes.
	held, shared result.Bytes
	// highWater is the kernel's mark, which includes the pages of files.
	highWater, files result.Bytes
	walked           bool
}

// NewPeak returns a peak of no processes.
func (m *Machine) NewPeak() *Peak { return &Peak{machine: m} }

// Follow replaces the processes.
func (p *Peak) Follow(pids []int) {
	known := p.processes
	p.processes = make(map[int]*process, len(pids))
	for _, pid := range pids {
		if p.processes[pid] = known[pid]; known[pid] == nil {
			p.processes[pid] = &process{}
		}
	}
}

// Sample looks at the processes.
func (p *Peak) Sample() {
	var total, spike result.Bytes
	big := map[int]*process{}
	for pid, process := range p.processes {
		spike = max(spike, process.update(p.read(pid, "status")))
		if p.most = max(p.most, process.held); process.held >= large {
			big[pid] = process
		}
		total += process.held
	}
	if len(big) > 1 && total+spike > p.most {
		total -= p.countedTwice(big)
	}
	p.most = max(p.most, total+spike)
}

// update returns how much more than now the process has held since the last sample.
func (p *process) update(status string) (spike result.Bytes) {
	highWater, files := sum(status, "VmHWM:"), sum(status, "RssFile:")
	p.held = heldIn(status)
	if highWater > p.highWater {
		spike = max(0, highWater-max(files, p.files)-p.held)
	}
	p.highWater, p.files = highWater, files
	return spike
}

// countedTwice is by how much the sum of the processes overstates them, as when they are forks of one or ranks that map one segment.
func (p *Peak) countedTwice(processes map[int]*process) (total result.Bytes) {
	if began := time.Now(); began.After(p.nextWalk) {
		p.walk(processes)
		p.nextWalk = began.Add(time.Since(began) * walkShare)
	}
	for _, process := range processes {
		if process.walked {
			total += min(process.shared, process.held)
		} else {
			total += process.held // it may be a fork with nothing of its own yet
		}
	}
	return total
}

// walk has the kernel divide each page among those that map it.
func (p *Peak) walk(processes map[int]*process) {
	for pid, process := range processes {
		rollup := p.read(pid, "smaps_rollup")
		process.shared, process.walked = 0, true
		if _, told := field(rollup, "Pss_Anon:"); told {
			process.shared = max(0, process.held-sum(rollup, "Pss_Anon:", "Pss_Shmem:", "SwapPss:"))
		}
	}
	// One that has ended meanwhile may have left its share to those that were read after it.
	for pid, process := range processes {
		if heldIn(p.read(pid, "status")) < process.held/2 {
			process.shared = process.held
		}
	}
}

func (p *Peak) read(pid int, file string) string {
	return p.machine.read("/proc", strconv.Itoa(pid), file)
}

func heldIn(status string) result.Bytes { return sum(status, "RssAnon:", "RssShmem:", "VmSwap:") }

// Bytes is the peak so far.
func (p *Peak) Bytes() result.Bytes { return p.most }
