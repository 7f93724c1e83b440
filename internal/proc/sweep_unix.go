//go:build unix

package proc

import (
	"slices"
	"time"

	"ctestrun/internal/result"
)

// maxLeftovers keeps a fork loop from filling the report.
const maxLeftovers = 1000

// Spare lets what is alive now, and all that it starts, survive SweepNew.
func (k *Keeper) Spare() {
	k.starting.Lock()
	defer k.starting.Unlock()
	roots, children := k.orphans.survey()
	for _, m := range children.trees(roots) {
		k.spared[m.identity] = true
		k.sparedGroups[m.group] = true
		if mark := markOf(m.pid); mark != 0 {
			k.sparedMarks[mark] = true
		}
	}
}

// SweepNew is Sweep for the time between passes. It leaves alone what was
// spared, and every started process that still runs, with its group and their descendants.
func (k *Keeper) SweepNew(grace time.Duration) []result.Leftover {
	return k.sweep(grace, func(m member) bool {
		return k.spared[m.identity] || k.sparedGroups[m.group] || k.running[m.pid] || k.running[m.group] || k.sparedMarks[markOf(m.pid)]
	})
}

// Sweep ends everything that is left, with SIGTERM and after the grace with
// SIGKILL, and returns what it found alive.
func (k *Keeper) Sweep(grace time.Duration) []result.Leftover {
	return k.sweep(grace, func(member) bool { return false })
}

func (k *Keeper) sweep(grace time.Duration, protected func(member) bool) []result.Leftover {
	var leftovers []result.Leftover
	asked := map[identity]bool{}
	began := time.Now()
	for pause := 100 * time.Microsecond; ; pause = min(2*pause, 10*time.Millisecond) {
		elapsed := time.Since(began)
		found := k.endStrays(protected, func(strays []member, protectedGroups map[int]bool) {
			for _, m := range toAsk(strays, asked) {
				asked[m.identity] = true
				if len(leftovers) < maxLeftovers {
					leftovers = append(leftovers, result.Leftover{PID: m.pid, Name: m.name})
				}
				if elapsed < grace {
					m.terminate()
				}
			}
			if elapsed >= grace {
				killAll(strays, protectedGroups)
			}
		})
		if !found || elapsed > grace+killPatience {
			return leftovers
		}
		time.Sleep(pause)
	}
}

// toAsk picks the strays that have not been asked to exit. What an asked one
// starts is part of its shutdown, and is left to it for as long as it lives.
func toAsk(strays []member, asked map[identity]bool) []member {
	var fresh []member
	shuttingDown := map[int]bool{}
	for _, m := range strays {
		switch {
		case m.dead:
		case asked[m.identity] || shuttingDown[m.parent]:
			shuttingDown[m.pid] = true
		default:
			fresh = append(fresh, m)
		}
	}
	return fresh
}

// endStrays hands the processes outside the protected trees to end, and reports
// whether there were any. The dead count too: each may have left a child that this look missed.
func (k *Keeper) endStrays(protected func(member) bool, end func(strays []member, protectedGroups map[int]bool)) bool {
	k.starting.Lock()
	defer k.starting.Unlock()
	roots, children := k.orphans.survey()
	all := children.trees(roots)
	safe, safeGroups := map[int]bool{}, map[int]bool{}
	for _, m := range children.trees(slices.DeleteFunc(slices.Clone(all), func(m member) bool { return !protected(m) })) {
		safe[m.pid], safeGroups[m.group] = true, true
	}
	strays := slices.DeleteFunc(all, func(m member) bool { return safe[m.pid] })
	end(strays, safeGroups)
	k.reap(roots)
	return len(strays) > 0
}

func killAll(members []member, protectedGroups map[int]bool) {
	killed := map[int]bool{}
	for _, m := range members {
		if !protectedGroups[m.group] && !killed[m.group] {
			killed[m.group] = true
			killGroup(m.group)
		}
	}
	for _, m := range members {
		m.kill()
	}
}
