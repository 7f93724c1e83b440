package slurm

import (
	"slices"
	"strings"

	"ctestrun/internal/environ"
	"ctestrun/internal/launch"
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

// changes lists what turns base into env: NAME to unset a variable, and then NAME=VALUE to set one.
func changes(base, env []string) []string {
	unmatched := map[string]int{}
	for _, pair := range base {
		unmatched[pair]++
	}
	var unset, set []string
	for _, pair := range env {
		unmatched[pair]--
		if unmatched[pair] < 0 {
			set = append(set, pair)
		}
	}
	for _, pair := range base {
		if name, _, _ := strings.Cut(pair, "="); unmatched[pair] > 0 {
			unset = append(unset, name)
		}
	}
	return append(unset, set...)
}

// changed applies changes to another base.
func changed(base, changes []string) []string {
	env := environ.List(slices.Clone(base))
	for _, change := range changes {
		if strings.Contains(change, "=") {
			env = env.With(change)
		} else {
			env = env.Without(func(name string) bool { return name == change })
		}
	}
	return env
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
