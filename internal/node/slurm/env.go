package slurm

import (
	"slices"
	"strings"

	"ctestrun/internal/command/launch"
	"ctestrun/internal/proc/environ"
)

// withoutShape drops the variables that give the size, place and binding of a
// job or step. srun would take them for options, and an mpirun or MPI program
// for its own share of the cluster. What is left lets srun find the job.
func withoutShape(env []string) []string {
	kept := []string{
		"SLURM_CONF", "SLURM_JWT=", "SLURM_CLUSTER_NAME=", "SLURM_WORKING_CLUSTER=", "SLURM_NODE_ALIASES=", "SLURM_MPI_TYPE=",
		"SLURM_JOB_ID=", "SLURM_ARRAY_", "SLURM_SUBMIT_", "SLURM_TMPDIR=",
	}
	return slices.DeleteFunc(slices.Clone(env), func(pair string) bool {
		starts := func(prefix string) bool { return strings.HasPrefix(pair, prefix) }
		return (starts("SLURM_") || starts("SRUN_")) && !slices.ContainsFunc(kept, starts)
	})
}

// testEnv is what tests start from on a node, given the environment of its step.
func testEnv(step environ.List, host string) []string {
	// A test's own srun must not wait for the CPUs that the worker holds.
	env := launch.WithoutSrun(withoutShape(step)).With("SLURM_OVERLAP=1")
	if _, set := env.Lookup("HOSTNAME"); set {
		env = env.With("HOSTNAME=" + host)
	}
	return env
}
