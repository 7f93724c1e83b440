// Package command runs one supervised command: for `ctestrun exec`, and as a
// test of a suite that CMake does not know.
package command

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"ctestrun/internal/command/check"
)

// ArtifactsVariable names the fresh folder of an attempt. Written as $NAME or
// ${NAME} it is also replaced in Argv, LeaderArgs and the values of Env.
const ArtifactsVariable = "CTESTRUN_ARTIFACTS"

// The ways to start ranks.
const (
	LauncherMPI = "mpi" // through mpirun
	LauncherEnv = "env" // a process for each rank, with RANK and WORLD_SIZE
)

// maxRanks is far above any test's need, and stops a typing error from filling the process table.
const maxRanks = 4096

// Spec is a command and how to judge it.
type Spec struct {
	Name string `json:"name,omitempty"`
	// Exactly one of Argv and Shell is set. Shell is a line for the system's shell.
	Argv   []string `json:"argv,omitempty"`
	Shell  string   `json:"shell,omitempty"`
	Dir    string   `json:"dir,omitempty"`
	Env    []string `json:"env,omitempty"` // KEY=VALUE, on top of the inherited environment
	Labels []string `json:"labels,omitempty"`
	Wrap   []string `json:"wrap,omitempty"` // a command to start each rank's program under

	Timeout       time.Duration `json:"timeout,omitempty"` // 0 means no limit
	Grace         time.Duration `json:"grace,omitempty"`   // from TERM to KILL
	ExpectFailure bool          `json:"expectFailure,omitempty"`
	Requires      Requirements  `json:"requires,omitzero"`
	Checks        check.Rules   `json:"checks,omitzero"`

	Ranks      int      `json:"ranks,omitempty"`      // 0 runs the command without a launcher
	Launcher   string   `json:"launcher,omitempty"`   // LauncherMPI unless set
	LeaderArgs []string `json:"leaderArgs,omitempty"` // appended for rank 0 alone
	// Mpirun is the launcher and any arguments of the user's. If absent or
	// empty, the launcher is the one on PATH that fits the program.
	Mpirun []string `json:"mpirun,omitempty"`

	// Nodes above 1 spreads MPI ranks over that many of Hosts, which the runner
	// fills in from the allocation, its own node first.
	Nodes int      `json:"nodes,omitempty"`
	Hosts []string `json:"hosts,omitempty"`
	// Interfaces are candidates: the first that has an address on every host is used.
	Interfaces []string `json:"interfaces,omitempty"`
}

// Validate returns the first mistake in the spec.
func (s Spec) Validate() error {
	badEnv := slices.IndexFunc(s.Env, func(pair string) bool { return strings.Index(pair, "=") < 1 })
	switch {
	case s.Shell == "" && (len(s.Argv) == 0 || s.Argv[0] == ""):
		return errors.New("there is no command to run")
	case badEnv >= 0:
		return fmt.Errorf("environment entry %q is not KEY=VALUE", s.Env[badEnv])
	case s.Ranks < 0 || s.Ranks > maxRanks:
		return fmt.Errorf("ranks must be from 1 to %d", maxRanks)
	case s.Launcher != "" && s.Launcher != LauncherMPI && s.Launcher != LauncherEnv:
		return fmt.Errorf("launcher must be mpi or env, not %q", s.Launcher)
	case s.Ranks == 0 && (s.Launcher != "" || len(s.LeaderArgs)+len(s.Mpirun) > 0):
		return errors.New("a launcher, mpirun and leader arguments need a number of ranks")
	case !s.usesMPI() && (len(s.Mpirun) > 0 || s.Nodes > 1):
		return errors.New("mpirun and nodes need ranks with the mpi launcher")
	case len(s.Interfaces) > 0 && s.Nodes < 2:
		return errors.New("interfaces need more than one node")
	case s.Nodes < 0 || s.Nodes > max(s.Ranks, 1):
		return errors.New("nodes must be from 1 to the number of ranks")
	case s.Shell != "" && len(s.LeaderArgs) > 0:
		return errors.New("leader arguments need the command as a list, not as a line for the shell")
	}
	return s.Checks.Validate()
}

func (s Spec) usesMPI() bool { return s.Ranks > 0 && s.Launcher != LauncherEnv }

// LocalRanks is how many processes the command keeps busy on one node.
func (s Spec) LocalRanks() int {
	nodes := max(s.Nodes, 1)
	return max((s.Ranks+nodes-1)/nodes, 1)
}

// GPUs is how many devices the command wants on its node: as many as it
// requires, or else one for each rank.
func (s Spec) GPUs() int {
	if s.Requires.GPUs > 0 {
		return s.Requires.GPUs
	}
	return s.LocalRanks()
}

// Unmet is the reason to skip the command, or "". It counts Nodes as a
// requirement, and looks at the command's own variables too.
func (s Spec) Unmet(have Have) string {
	needs := s.Requires
	needs.Nodes = max(needs.Nodes, s.Nodes)
	if have.SplitGPUs {
		have.GPUs = min(have.GPUs, s.LocalRanks())
	}
	have.Env = slices.Concat(have.Env, s.Env)
	return needs.Unmet(have)
}
