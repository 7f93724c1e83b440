package proc

import (
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// snapshotInterval trades the cost of listing all processes against the chance
// that a daemon leaves its group and loses its parent unseen.
const snapshotInterval = 200 * time.Millisecond

// orphanage keeps records on macOS, where launchd adopts every orphan.
type orphanage struct{ lineage }

func (o *orphanage) started(pid int) {
	seen, _ := inspect(pid) // it has not been reaped yet
	o.expect(identity{pid, seen.born})
}

// survey returns all of our processes.
func (o *orphanage) survey() (roots []member, children census) {
	if len(o.known) == 0 {
		return nil, censusOf(nil)
	}
	all := snapshot()
	if all == nil {
		return nil, censusOf(nil) // the records stay for the next look
	}
	roots = o.update(all)
	return roots, censusOf(roots)
}

// childAttributes asks for a session: a mere group would be stopped when it
// read the terminal, and its members could join a group that is not ours.
func childAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

func (k *Keeper) watchOrphans() error {
	go func() {
		for range time.Tick(snapshotInterval) {
			k.starting.Lock()
			k.orphans.survey()
			k.starting.Unlock()
		}
	}()
	return nil
}

// reap leaves the dead to launchd.
func (*Keeper) reap([]member) {}

func takeCensus() census { return censusOf(snapshot()) }

func snapshot() []member {
	processes, _ := unix.SysctlKinfoProcSlice("kern.proc.all")
	var all []member
	for i := range processes {
		all = append(all, memberOf(&processes[i]))
	}
	return all
}

func inspect(pid int) (member, bool) {
	process, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return member{}, false
	}
	return memberOf(process), true
}

func memberOf(process *unix.KinfoProc) member {
	const zombie = 5 // SZOMB in <sys/proc.h>
	return member{
		identity: identity{int(process.Proc.P_pid), process.Proc.P_starttime.Nano()},
		parent:   int(process.Eproc.Ppid),
		group:    int(process.Eproc.Pgid),
		name:     unix.ByteSliceToString(process.Proc.P_comm[:]),
		dead:     process.Proc.P_stat == zombie,
	}
}

func (id identity) started() time.Time { return time.Unix(0, id.born) }
