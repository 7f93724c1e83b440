package launch

import (
	"errors"
	"fmt"
	"hash/fnv"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"ctestrun/internal/disk/scratch"
	"ctestrun/internal/proc"
)

// sharedMemory is where MPI keeps files that it removes only after a clean end.
const sharedMemory = "/dev/shm"

// MPI is a program for mpirun.
type MPI struct {
	Program
	Mpirun     []string // the launcher, or "" to find one, and the user's arguments for it
	Hosts      []string // several nodes of a Slurm allocation, or none
	Interfaces []string // candidates for the network between Hosts
	Self       string   // ctestrun, at a path that every host has
	// Ask runs a short command and returns what it printed.
	Ask func(Process) (string, error)
}

// Launch is a planned call of mpirun. It learns how the ranks fared from the
// output, which is written to it in whole lines.
type Launch struct {
	Process
	watch
	folders []*scratch.Dir
}

// Plan works out the call. The caller closes the launch once its processes have ended.
func (m MPI) Plan() (*Launch, error) {
	program, err := proc.LookPath(m.Argv[0], m.Dir, m.Env)
	if err != nil {
		return nil, err
	}
	m.Argv = slices.Concat([]string{program}, m.Argv[1:])
	launcher, family, err := m.findLauncher()
	if err != nil {
		return nil, err
	}
	network, err := m.spread()
	if err != nil {
		return nil, err
	}
	private, err := scratch.New("")
	if err != nil {
		return nil, err
	}
	l := &Launch{Process: Process{Argv: []string{launcher}, Env: m.Env}, folders: []*scratch.Dir{private}}
	if len(m.Mpirun) > 0 {
		l.Argv = append(l.Argv, m.Mpirun[1:]...)
	}
	l.Env = bindAsAsked(l.Env, l.Argv[1:])
	switch family {
	case openMPI, openMPI5:
		l.forOpenMPI(m, network)
	case mpich:
		l.forMPICH(m, network)
	default:
		if len(m.Hosts) > 0 {
			l.Close()
			return nil, fmt.Errorf("%s belongs to neither Open MPI nor MPICH, so it cannot be given hosts", launcher)
		}
	}
	rank := Rank{Launcher: string(family), Roll: private.Path, Argv: m.Wrapped(), LeaderArgs: m.LeaderArgs}
	l.Argv = slices.Concat(l.Argv, []string{"-n", strconv.Itoa(m.Ranks), m.Self}, rank.arguments())
	l.watch = watch{traps: trapsFor(family), roll: private.Path, expected: m.Ranks, patterns: failureLines()}
	if len(m.Hosts) > 0 {
		l.expected = 1 // other nodes cannot reach the roll
	}
	return l, nil
}

func (l *Launch) forOpenMPI(m MPI, network string) {
	l.unlessGiven("--allow-run-as-root")
	if network != "" {
		l.Env = l.Env.WithDefaults("OMPI_MCA_btl_tcp_if_include="+network, "OMPI_MCA_oob_tcp_if_include="+network, "PRTE_MCA_prte_if_include="+network)
	}
	if len(m.Hosts) > 0 {
		l.Argv = append(l.Argv, "--host", hostSlots(m.Hosts, m.Ranks))
		return
	}
	// With this option Open MPI 5 would put every rank on the first host, and pass over a number of cores for each.
	if !slices.ContainsFunc(l.Argv, func(arg string) bool { return strings.Contains(strings.ToLower(arg), ":pe=") }) {
		l.unlessGiven("--oversubscribe")
	}
	// Concurrent launches would race to create and remove one session folder.
	l.Env = l.Env.WithDefaults("OMPI_MCA_orte_tmpdir_base="+l.folders[0].Path, "PRTE_MCA_prte_tmpdir_base="+l.folders[0].Path)
	if memory, err := newSharedMemory(); err == nil {
		l.folders = append(l.folders, memory)
		for _, component := range []string{"btl_vader", "btl_sm", "osc_sm", "osc_rdma"} {
			l.Env = l.Env.WithDefaults("OMPI_MCA_" + component + "_backing_directory=" + memory.Path)
		}
	}
}

func (l *Launch) forMPICH(m MPI, network string) {
	if network != "" {
		l.unlessGiven("-iface", network)
	}
	if len(m.Hosts) > 0 {
		l.unlessGiven("-launcher", "slurm")
		l.Argv = append(l.Argv, "-hosts", hostSlots(m.Hosts, m.Ranks))
	}
}

// unlessGiven adds an option that the user has not set, with one dash or with two.
func (l *Launch) unlessGiven(option ...string) {
	given := slices.ContainsFunc(l.Argv, func(arg string) bool {
		name, _, _ := strings.Cut(arg, "=")
		return strings.TrimLeft(name, "-") == strings.TrimLeft(option[0], "-")
	})
	if !given {
		l.Argv = append(l.Argv, option...)
	}
}

// Close removes the files of the launch, which mpirun leaves behind when it is killed.
func (l *Launch) Close() {
	if name, err := os.ReadFile(filepath.Join(l.folders[0].Path, jobNameFile)); err == nil {
		removeMPICHMemory(name)
	}
	for _, folder := range l.folders {
		folder.Remove()
	}
}

// removeMPICHMemory removes the files that MPICH 5 names after a job. It cannot be given a folder for them.
func removeMPICHMemory(jobName []byte) {
	hash := fnv.New32a()
	hash.Write(jobName)
	files, _ := filepath.Glob(fmt.Sprintf("%s/mpich_*_%x_*", sharedMemory, hash.Sum32()))
	for _, file := range files {
		_ = os.Remove(file)
	}
}

// RemoveAbandoned removes the shared memory of launches whose supervisor was killed.
func RemoveAbandoned() {
	if memory, err := newSharedMemory(); err == nil {
		memory.Remove()
	}
}

func newSharedMemory() (*scratch.Dir, error) {
	if info, err := os.Stat(sharedMemory); err != nil || !info.IsDir() {
		return nil, errors.ErrUnsupported
	}
	return scratch.New(sharedMemory)
}
