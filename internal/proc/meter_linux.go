package proc

import (
	"strconv"
	"strings"
	"syscall"
	"time"

	"ctestrun/internal/result"
)

// Meter measures what a process and its descendants ask of the processors.
// It is not safe for concurrent use.
type Meter struct {
	root    identity
	began   time.Time
	elapsed time.Duration
	threads map[int]schedule // each thread as last seen
	total   schedule
	// charged is the kernel's coarser account of running time, which also
	// covers threads and children that came and went between two samples.
	charged time.Duration
}

// schedule is how long a thread has run, and how long it has waited for a core.
type schedule struct{ ran, waited time.Duration }

// NewMeter returns a meter that counts from the start of the process.
func NewMeter(pid int) *Meter {
	root, _ := inspect(pid) // a process that has gone yields no sample
	return &Meter{root: root.identity, began: root.started(), threads: map[int]schedule{}}
}

// Sample reads the counters, and returns the processes that it found. It changes nothing once the first has exited.
func (m *Meter) Sample() (pids []int) {
	root, ok := inspect(m.root.pid)
	if !ok || root.identity != m.root || root.dead {
		return nil
	}
	var charged time.Duration
	// Parents come first, so a child that is reaped meanwhile is not charged twice.
	for _, process := range takeCensus().trees([]member{root}) {
		_, used, _ := parseStat(readProc(procPath(process.pid, "stat")))
		charged, pids = charged+used, append(pids, process.pid)
		for _, thread := range numberedIn(procPath(process.pid, "task")) {
			m.record(thread, readProc(procPath(process.pid, "task/"+strconv.Itoa(thread)+"/schedstat")))
		}
	}
	m.charged = max(m.charged, charged)
	m.elapsed = time.Since(m.began)
	return pids
}

func (m *Meter) record(thread int, schedstat string) {
	fields := strings.Fields(schedstat)
	if len(fields) < 2 {
		return
	}
	ran, _ := strconv.ParseInt(fields[0], 10, 64)
	waited, _ := strconv.ParseInt(fields[1], 10, 64)
	now, before := schedule{time.Duration(ran), time.Duration(waited)}, m.threads[thread]
	if now.ran < before.ran || now.waited < before.waited {
		before = schedule{} // the id has passed to a new thread
	}
	m.total.ran += now.ran - before.ran
	m.total.waited += now.waited - before.waited
	m.threads[thread] = now
}

// CPU is the average from the start of the process to the last sample.
func (m *Meter) CPU() result.CPU {
	if m.elapsed <= 0 {
		return result.CPU{}
	}
	return result.CPU{
		Used:   max(m.total.ran, m.charged).Seconds() / m.elapsed.Seconds(),
		Waited: m.total.waited.Seconds() / m.elapsed.Seconds(),
	}
}

// Largest waits for the process, and returns the most that was resident in it or in any one descendant that was waited for.
func (p *Process) Largest() result.Bytes {
	if <-p.done; p.state == nil {
		return 0
	}
	return result.Bytes(p.state.SysUsage().(*syscall.Rusage).Maxrss) << 10
}
