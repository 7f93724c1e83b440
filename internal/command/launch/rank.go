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

	"ctestrun/internal/node/gpu"
	"ctestrun/internal/proc"
	"ctestrun/internal/proc/environ"
	"ctestrun/internal/result"
)

// RankCommand is the hidden subcommand that calls Rank.Run.
const RankCommand = "__rank"

// Rank is what mpirun starts in place of the program. Launchers differ in how
// they report a rank, and would take a lone ":" among its arguments for their own.
type Rank struct {
	Launcher   string // its family
	Roll       string // a folder in which each rank signs for its start and its success
	Argv       []string
	LeaderArgs []string
}

func (r Rank) arguments() []string {
	args := []string{RankCommand, "--launcher=" + r.Launcher, "--roll=" + r.Roll}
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
	r.sign(startedPrefix + rank)
	var relay *pmiRelay
	if family(r.Launcher) == mpich {
		// Without a relay the program talks to Hydra itself.
		if relay, _ = newPMIRelay(); relay != nil {
			defer relay.hangUp()
		}
	}
	status, err := r.runProgram(gpu.ForRank(os.Environ(), local), relay)
	if err != nil {
		fmt.Fprintln(os.Stderr, "ctestrun:", err)
		status = StatusCannotRun
	}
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

func (r Rank) runProgram(env environ.List, relay *pmiRelay) (int, error) {
	for _, t := range trapsFor(family(r.Launcher)) {
		env = env.With(t.variable)
	}
	if relay != nil {
		env = env.With(fmt.Sprintf("%s=%d", pmiVariable, relay.theirs.Fd()))
	}
	program := exec.Command(r.Argv[0], r.Argv[1:]...)
	program.Env, program.Stdin, program.Stdout, program.Stderr = env, os.Stdin, os.Stdout, os.Stderr
	if err := program.Start(); err != nil {
		return 0, err
	}
	if relay == nil {
		return proc.Await(program).Status(), nil
	}
	go relay.run(r.noteJob, program.Process.Kill)
	status := proc.Await(program).Status()
	return cmp.Or(int(relay.abortStatus.Load()), status), nil
}

// noteJob never truncates, since every rank writes the same name and any may be killed while it does.
func (r Rank) noteJob(name []byte) {
	if file, err := os.OpenFile(filepath.Join(r.Roll, jobNameFile), os.O_WRONLY|os.O_CREATE, 0o600); err == nil {
		_, _ = file.Write(name)
		_ = file.Close()
	}
}

func (r Rank) sign(name string) {
	_ = os.WriteFile(filepath.Join(r.Roll, name), nil, 0o600) // only the launcher's node has the folder
}
