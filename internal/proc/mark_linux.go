package proc

import (
	"math/rand/v2"
	"os/exec"
	"runtime"
	"slices"

	"golang.org/x/sys/unix"
)

// mark tells from which started process another descends, even after it has left the session, the environment
// and its parent behind. It is kept in the limit on file locks, which is inherited and which Linux does not enforce.
type mark uint64

// markOf is 0 where it cannot be told.
func markOf(pid int) mark {
	var limit unix.Rlimit
	if unix.Prlimit(pid, unix.RLIMIT_LOCKS, nil, &limit) != nil || limit.Cur == limit.Max {
		return 0
	}
	return mark(limit.Cur)
}

// startMarked lends this process a new mark, and this thread the CPUs, for the child to inherit. Only one may call it at a time.
func startMarked(cmd *exec.Cmd, cpus []int) (m mark, err error) {
	var own unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_LOCKS, &own) == nil {
		marked := unix.Rlimit{Cur: 1<<62 | rand.Uint64()>>2, Max: own.Max}
		if unix.Setrlimit(unix.RLIMIT_LOCKS, &marked) == nil {
			m = mark(marked.Cur)
			defer unix.Setrlimit(unix.RLIMIT_LOCKS, &own) //nolint:errcheck // it was allowed before
		}
	}
	var usable, chosen unix.CPUSet
	if len(cpus) > 0 {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		_ = unix.SchedGetaffinity(0, &usable) // with none known, none is chosen
		for cpu, place := 0, 0; place < usable.Count(); cpu++ {
			if usable.IsSet(cpu) {
				if slices.Contains(cpus, place) {
					chosen.Set(cpu)
				}
				place++
			}
		}
		if unix.SchedSetaffinity(0, &chosen) == nil {
			defer unix.SchedSetaffinity(0, &usable) //nolint:errcheck // it was allowed before
		}
	}
	return m, cmd.Start()
}
