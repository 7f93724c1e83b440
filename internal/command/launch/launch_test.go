package launch

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"ctestrun/internal/proc/environ"

	"github.com/google/go-cmp/cmp"
)

func TestChooseInterface(t *testing.T) {
	hosts := []host{
		{Addresses: map[string]string{"lo": "127.0.0.1", "docker0": "172.17.0.1", "eth0": "192.0.2.1", "eth1": "198.51.100.1"}},
		{Addresses: map[string]string{"lo": "127.0.0.1", "docker0": "172.17.0.1", "eth1": "198.51.100.2"}},
	}
	for _, candidates := range [][]string{{"eth0", "eth1", "lo"}, nil} {
		if got, err := chooseInterface(candidates, hosts); got != "eth1" || err != nil {
			t.Errorf("among %q: got %q, %v", candidates, got, err)
		}
	}
	if _, err := chooseInterface([]string{"eth0"}, hosts); !errors.Is(err, ErrNoInterface) {
		t.Errorf("got %v for an interface that one host lacks", err)
	}
}

func TestHostSlots(t *testing.T) {
	if got, want := hostSlots([]string{"a", "b", "c"}, 7), "a:3,b:2,c:2"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

// The survey is faked, since a test cluster cannot lose a node at this very moment.
func TestSurvey(t *testing.T) {
	answers := "srun: a remark\n" + `{"name":"n10","place":1}` + "\n"
	m := MPI{Hosts: []string{"n10", "n9"}, Ask: func(Process) (string, error) { return answers, nil }}
	m.Env = environ.List{"PATH=" + folderWithProgram(t, "srun")}
	if _, err := m.spread(); err == nil || !strings.Contains(err.Error(), "1 answered") {
		t.Errorf("got %v, though a node did not answer", err)
	}
	answers += `{"name":"n9","place":0}` + "\n"
	if _, err := m.spread(); err != nil || !slices.Equal(m.Hosts, []string{"n9", "n10"}) {
		t.Errorf("got %q, %v; want Slurm's order", m.Hosts, err)
	}
}

func TestOneNodeLaunchSeesNoSlurmJob(t *testing.T) {
	got := forHosts(environ.List{"SLURM_JOB_ID=7", "A=1", "SLURM_CONF=/c", "SLURM_NODELIST=n1"}, nil, 2)
	if diff := cmp.Diff(environ.List{"A=1", "SLURM_CONF=/c"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestBothOpenMPIsAreToldTheInterface(t *testing.T) {
	var l Launch
	l.forOpenMPI(MPI{Hosts: []string{"a", "b"}}, "ib0")
	for _, name := range []string{"OMPI_MCA_oob_tcp_if_include", "PRTE_MCA_prte_if_include"} {
		if got := l.Env.Get(name); got != "ib0" {
			t.Errorf("%s is %q", name, got)
		}
	}
}

func TestUsersOptionWins(t *testing.T) {
	l := Launch{Process: Process{Argv: []string{"mpirun", "-iface", "ib0"}}}
	l.unlessGiven("--iface", "lo")
	l.unlessGiven("--oversubscribe")
	if diff := cmp.Diff([]string{"mpirun", "-iface", "ib0", "--oversubscribe"}, l.Argv); diff != "" {
		t.Error(diff)
	}
}

func TestFailedRankCountsThoughMpirunExitsZero(t *testing.T) {
	w := watch{roll: t.TempDir(), expected: 2, patterns: failureLines()}
	fmt.Fprintf(&w, "[1,3]<stderr>:"+failureFormat, "3", 7)
	got, err := w.Failures(0)
	if diff := cmp.Diff([]Failure{{Rank: 3, Status: 7}}, got); diff != "" || err != nil {
		t.Error(diff, err)
	}
}

func TestEveryRankMustFinish(t *testing.T) {
	w := watch{roll: t.TempDir(), expected: 2}
	for _, name := range []string{startedPrefix + "0", startedPrefix + "1", passedPrefix + "1"} {
		Rank{Roll: w.roll}.sign(name)
	}
	if _, err := w.Failures(0); err == nil || !strings.Contains(err.Error(), "only 1 of the ranks") {
		t.Errorf("got %v", err)
	}
}

func folderWithProgram(t *testing.T, name string) string {
	dir := t.TempDir()
	for _, file := range []string{name, name + ".exe"} {
		if err := os.WriteFile(filepath.Join(dir, file), nil, 0o777); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}
