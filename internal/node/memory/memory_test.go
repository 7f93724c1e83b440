package memory

import (
	"fmt"
	"maps"
	"testing"
	"testing/fstest"

	"ctestrun/internal/result"
)

// system holds files by path, and variables by name.
type system map[string]string

func (s system) with(more system) system {
	all := maps.Clone(s)
	maps.Copy(all, more)
	return all
}

func (s system) machine() *Machine {
	files := fstest.MapFS{}
	for path, text := range s {
		files[path] = &fstest.MapFile{Data: []byte(text)}
	}
	return newMachine(files, func(name string) string { return s[name] })
}

func bare() system {
	return system{"proc/meminfo": "MemTotal: 99999999 kB\nMemAvailable:   10240000 kB\n", "proc/vmstat": "pgfault 9\noom_kill 7\n"}
}

func version2() system {
	return bare().with(system{
		"proc/self/cgroup":              "0::/a/b\n",
		"proc/self/mountinfo":           "1 0 8:1 / / rw - ext4 /dev/sda rw\n2 1 0:2 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw\n",
		"sys/fs/cgroup/a/memory.max":    "max\n",
		"sys/fs/cgroup/a/memory.events": "oom 5\noom_kill 2\noom_group_kill 0\n",
	})
}

// version1 is a container's view, beside a version 2 without controllers.
func version1() system {
	return bare().with(system{
		"proc/self/cgroup": "5:cpu:/\n4:memory:/docker/x\n0::/\n",
		"proc/self/mountinfo": "1 0 0:1 / /cg/unified rw - cgroup2 cgroup2 rw\n2 0 0:2 / /cg/cpu rw - cgroup cgroup rw,cpu\n" +
			`3 0 0:3 /docker/x /cg/my\040memory rw - cgroup cgroup rw,memory` + "\n",
		"cg/my memory/memory.stat":           "hierarchical_memory_limit 9223372036854771712\n",
		"cg/my memory/memory.usage_in_bytes": "700\n",
		"cg/my memory/memory.oom_control":    "oom_kill_disable 0\nunder_oom 0\noom_kill 3\n",
	})
}

func TestRoom(t *testing.T) {
	const a, b, machine = "sys/fs/cgroup/a/memory.", "sys/fs/cgroup/a/b/memory.", 9000 * result.MiB
	slurm := bare().with(system{"SLURMD_NODENAME": "n1", "SLURM_CPUS_ON_NODE": "4"})
	for name, c := range map[string]struct {
		system
		want result.Bytes
	}{
		"not Linux":             {system{}, 0},
		"no cgroup":             {bare(), machine},
		"no limit":              {version2(), machine},
		"a limit beyond it":     {version2().with(system{b + "max": "99999999999\n"}), machine},
		"our own limit":         {version2().with(system{b + "max": "1100\n", b + "current": "100\n"}), 900},
		"throttled":             {version2().with(system{b + "max": "5000\n", b + "high": "1000\n"}), 900},
		"others fill the outer": {version2().with(system{b + "max": "5000\n", a + "max": "9000\n", a + "current": "8000\n"}), 900},
		"files give way":        {version2().with(system{b + "max": "1200\n", b + "current": "1200\n", b + "stat": "shmem 200\ninactive_file 600\nactive_file 300\nslab_reclaimable 100\n"}), 900},
		"full":                  {version2().with(system{b + "max": "100\n", b + "current": "200\n"}), 1},
		"a cgroup namespace":    {version2().with(system{"proc/self/cgroup": "0::/\n", "sys/fs/cgroup/memory.max": "1000\n"}), 900},
		"outside of that":       {version2().with(system{"proc/self/cgroup": "0::/../c\n", "sys/fs/cgroup/memory.max": "1000\n"}), machine},
		"version 1, no limit":   {version1(), machine},
		"version 1":             {version1().with(system{"cg/my memory/memory.stat": "hierarchical_memory_limit 1200\ntotal_inactive_file 400\ntotal_active_file 100\n"}), 900},
		"--mem":                 {slurm.with(system{"SLURM_MEM_PER_NODE": "1000"}), 900 * result.MiB},
		"--mem=0":               {slurm.with(system{"SLURM_MEM_PER_NODE": "0"}), machine},
		"--mem-per-cpu":         {slurm.with(system{"SLURM_MEM_PER_CPU": "250"}), 900 * result.MiB},
		"the shell of salloc":   {bare().with(system{"SLURM_MEM_PER_NODE": "1000"}), machine},
	} {
		if got := c.machine().Room(); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}

func TestKillsAreCountedInTheNearestAccount(t *testing.T) {
	for want, s := range map[int64]system{0: {}, 7: bare(), 2: version2(), 3: version1()} {
		if got := s.machine().Kills(); got != want {
			t.Errorf("got %d, want %d", got, want)
		}
	}
}

func TestAKillExplainsOneDeath(t *testing.T) {
	m := bare().machine()
	if got := fmt.Sprint(m.Claim(7), m.Claim(6), m.Claim(6), m.Claim(5), m.Claim(5)); got != "false true false true false" {
		t.Error(got)
	}
}

func TestPeakLeavesOutFiles(t *testing.T) {
	status := &fstest.MapFile{}
	peak := newMachine(fstest.MapFS{"proc/1/status": status}, nil).NewPeak()
	peak.Follow([]int{1, 2})
	for _, step := range []struct{ highWater, anon, files, want result.Bytes }{
		{900, 100, 800, 100},
		{900, 100, 0, 100}, // unmapped
		{950, 50, 10, 940}, // a spike between samples
	} {
		status.Data = fmt.Appendf(nil, "VmHWM:\t%d kB\nRssAnon:\t%d kB\nRssFile:\t%d kB\n", step.highWater, step.anon, step.files)
		if peak.Sample(); peak.Bytes() != step.want<<10 {
			t.Errorf("after %v it is %d", step, peak.Bytes()>>10)
		}
	}
}
