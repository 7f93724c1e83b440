package launch

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"

	"ctestrun/internal/gpu"
	"ctestrun/internal/proc"
	"ctestrun/internal/result"
)

// RankCommand is the hidden subcommand that calls Rank.Run.
const RankCommand = "__rank"

// Rank is what mpirun starts in place of the program. Launchers differ in how
// they report a rank, and would take a lone ":" among its arguments for their own.
type Rank struct {
	Roll       string // a folder in which each rank signs for its start and its success
	Argv       []string
	LeaderArgs []string
}

func (r Rank) arguments() []string {
	args := []string{RankCommand, "--roll=" + r.Roll}
	for _, arg := range r.Argv {
		args = append(args, "--arg="+arg)
	}
	for _, arg := range r.LeaderArgs {
		args = append(args, "--leader-arg="+arg)
	}
	return args
}

// Run runs the program as this process's rank, and returns its exit status.
func (r Rank) Run() (int, error) {
	rank := cmp.Or(os.Getenv("OMPI_COMM_WORLD_RANK"), os.Getenv("PMI_RANK"), os.Getenv("PMIX_RANK"))
	if rank == "" || len(r.Argv) == 0 {
		return 0, errors.New("the launcher did not say which rank this is")
	}
	if rank == "0" {
		r.Argv = slices.Concat(r.Argv, r.LeaderArgs)
	}
	local, _ := strconv.Atoi(cmp.Or(os.Getenv("OMPI_COMM_WORLD_LOCAL_RANK"), os.Getenv("MPI_LOCALRANKID"), rank))

	// The program stays in our process group, which is what the launcher signals.
	ended := make(chan os.Signal, 1)
	signal.Notify(ended, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
	defer signal.Stop(ended)
	program := exec.Command(r.Argv[0], r.Argv[1:]...)
	program.Env = gpu.ForRank(os.Environ(), local)
	program.Stdin, program.Stdout, program.Stderr = os.Stdin, os.Stdout, os.Stderr
	r.sign(startedPrefix + rank)
	if err := program.Start(); err != nil {
		fmt.Fprintln(os.Stderr, "ctestrun:", err)
		fmt.Fprintf(os.Stderr, failureFormat, rank, StatusCannotRun)
		return StatusCannotRun, nil
	}
	status := proc.Await(program).Status()
	switch {
	case len(ended) > 0, status == result.ExitSignal+int(syscall.SIGTERM):
		// A rank that the launcher ended is not the cause.
	case status == 0:
		r.sign(passedPrefix + rank)
	default:
		fmt.Fprintf(os.Stderr, failureFormat, rank, status)
	}
	return status, nil
}

func (r Rank) sign(name string) {
	_ = os.WriteFile(filepath.Join(r.Roll, name), nil, 0o600) // only the launcher's node has the folder
}
