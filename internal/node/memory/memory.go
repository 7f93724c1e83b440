// Package memory tells how much memory tests may use on this machine, how much one has used,
// and whether the kernel has killed for want of it. Where there is no /proc as on Linux, all of that is unknown.
package memory

import (
	"io/fs"
	"math"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"

	"ctestrun/internal/result"
)

// Machine reads the accounts that bind this process. Goroutines may share one.
type Machine struct {
	root   fs.FS
	getenv func(string) string
	// cgroups are the folders of our memory cgroup and of those above it, from the inside out.
	cgroups func() []string

	mu      sync.Mutex
	claimed map[int64]bool // the kills that have been put down to a process, by number
}

// Here is the machine on which we run.
func Here() *Machine { return newMachine(os.DirFS("/"), os.Getenv) }

func newMachine(root fs.FS, getenv func(string) string) *Machine {
	m := &Machine{root: root, getenv: getenv, claimed: map[int64]bool{}}
	m.cgroups = sync.OnceValue(m.findCgroups)
	return m
}

// read is empty for a file that this system lacks, or whose process has gone.
func (m *Machine) read(elements ...string) string {
	text, _ := fs.ReadFile(m.root, strings.TrimPrefix(path.Join(elements...), "/"))
	return string(text)
}

// field finds the number in a line such as "anon 4096" or "MemAvailable:  4 kB". With no name it is the text's first word.
func field(text, name string) (n int64, found bool) {
	for line := range strings.Lines(text) {
		if rest, named := strings.CutPrefix(line, name); named {
			digits, kibibytes := strings.CutSuffix(strings.TrimSpace(rest), " kB")
			if n, err := strconv.ParseInt(digits, 10, 64); err == nil && kibibytes {
				return n << 10, true
			} else if err == nil {
				return n, true
			}
		}
	}
	return 0, false
}

func sum(text string, names ...string) (total result.Bytes) {
	for _, name := range names {
		n, _ := field(text, name)
		total += result.Bytes(n)
	}
	return total
}

func (m *Machine) findCgroups() (dirs []string) {
	var own, system string
	for line := range strings.Lines(m.read("/proc/self/cgroup")) {
		switch parts := strings.SplitN(strings.TrimSpace(line), ":", 3); {
		case len(parts) < 3:
		case hasMemory(parts[1]):
			own, system = parts[2], "cgroup"
		case parts[1] == "" && system == "": // where both versions are mounted, a controller belongs to the first
			own, system = parts[2], "cgroup2"
		}
	}
	for line := range strings.Lines(m.read("/proc/self/mountinfo")) {
		before, after, _ := strings.Cut(line, " - ")
		mount, source := strings.Fields(before), strings.Fields(after)
		if len(mount) < 5 || len(source) < 3 || source[0] != system || system == "cgroup" && !hasMemory(source[2]) {
			continue
		}
		// A container may see only its own part of the hierarchy.
		unescape := strings.NewReplacer(`\040`, " ", `\134`, `\`).Replace
		below, visible := strings.CutPrefix(own+"/", strings.TrimSuffix(unescape(mount[3]), "/")+"/")
		if !visible || strings.HasPrefix(below, "../") {
			continue
		}
		for dir := path.Join("/", below); dir != "/"; dir = path.Dir(dir) {
			dirs = append(dirs, path.Join(unescape(mount[4]), dir))
		}
		return append(dirs, unescape(mount[4]))
	}
	return nil
}

func hasMemory(options string) bool { return slices.Contains(strings.Split(options, ","), "memory") }

// Room is what tests may use together from now on, or 0 if that is unknown.
func (m *Machine) Room() result.Bytes {
	const unlimited = math.MaxInt64 / 2 // version 1 writes no limit as a number near the greatest
	room := result.Bytes(unlimited)
	bound := func(text, name string, used result.Bytes) {
		if limit, found := field(text, name); found && limit < unlimited {
			room = min(room, result.Bytes(limit)-max(used, 0))
		}
	}
	bound(m.read("/proc/meminfo"), "MemAvailable:", 0)
	for _, dir := range m.cgroups() {
		// The kernel takes back cached files before it kills.
		if stat := m.read(dir, "memory.stat"); strings.Contains(stat, "hierarchical_memory_limit") {
			bound(stat, "hierarchical_memory_limit ", sum(m.read(dir, "memory.usage_in_bytes"), "")-sum(stat, "total_active_file ", "total_inactive_file "))
		} else {
			used := sum(m.read(dir, "memory.current"), "") - sum(stat, "active_file ", "inactive_file ", "slab_reclaimable ")
			bound(m.read(dir, "memory.max"), "", used)
			bound(m.read(dir, "memory.high"), "", used) // above it tests crawl
		}
	}
	if room == unlimited {
		return 0
	}
	if room = lessMargin(room); m.getenv("SLURMD_NODENAME") == "" {
		return room // the shell of salloc has the job's variables too, on another machine
	}
	cpus, _ := strconv.Atoi(m.getenv("SLURM_CPUS_ON_NODE"))
	return WithinJob(room, m.getenv, cpus)
}

// lessMargin keeps a tenth back, for short tests, their ctests and the programs' code.
func lessMargin(free result.Bytes) result.Bytes { return max(free-free/10, 1) }

// WithinJob bounds the room of a node by what a Slurm job, given by its variables, has asked for. Not every site enforces that with a cgroup.
func WithinJob(room result.Bytes, getenv func(string) string, cpus int) result.Bytes {
	asked := max(sum(getenv("SLURM_MEM_PER_NODE"), ""), sum(getenv("SLURM_MEM_PER_CPU"), "")*result.Bytes(cpus)) * result.MiB
	if asked > 0 && (room == 0 || lessMargin(asked) < room) {
		return lessMargin(asked)
	}
	return room
}

// Kills counts the processes that the kernel has killed for memory: in our cgroup if that tells, or else on the machine.
func (m *Machine) Kills() int64 {
	for _, dir := range m.cgroups() {
		for _, file := range []string{"memory.events", "memory.oom_control"} {
			if kills, found := field(m.read(dir, file), "oom_kill "); found {
				return kills
			}
		}
	}
	kills, _ := field(m.read("/proc/vmstat"), "oom_kill ")
	return kills
}

// Claim reports whether there has been a kill since Kills gave that count. Each explains only one death.
func (m *Machine) Claim(since int64) bool {
	kills := m.Kills()
	m.mu.Lock()
	defer m.mu.Unlock()
	for kill := since; kill < kills; kill++ {
		if !m.claimed[kill] {
			m.claimed[kill] = true
			return true
		}
	}
	return false
}
