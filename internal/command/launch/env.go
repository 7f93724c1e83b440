package launch

import (
	"regexp"
	"slices"
	"strings"

	"ctestrun/internal/proc/environ"
)

// noBinding is for Open MPI up to 4, Open MPI 5 and Intel MPI. MPICH binds only on request.
// These are defaults, which a launcher's own options such as --bind-to override.
func noBinding() []string {
	return []string{"OMPI_MCA_hwloc_base_binding_policy=none", "PRTE_MCA_hwloc_default_binding_policy=none", "I_MPI_PIN_DOMAIN=node"}
}

// Unbound returns an environment in which mpirun does not bind ranks to cores, unless
// env has a say in that already. Bound, launches that run at once all start at core 0.
func Unbound(env environ.List) environ.List {
	about := regexp.MustCompile(`(?i)^((OMPI|PRTE)_MCA_(hwloc_.*(bind|cpu_list|cpu_set).*=|rmaps_.*=.*(\bpe=|rankfile)|.*(rank_?file|cpus_per_).*=)|I_MPI_PIN\w*=)`)
	if slices.ContainsFunc(env, about.MatchString) {
		return env
	}
	return env.With(noBinding()...)
}

// bindAsAsked is Unbound for a launcher whose arguments are known. Some ask for cores without overriding the default.
func bindAsAsked(env environ.List, args []string) environ.List {
	about := regexp.MustCompile(`(?i)^--?(bind|cpus-per-|cpu-set|cpu-list|rankfile|rf$)|\bpe(-list)?=|^rankfile:|^I_MPI_PIN`)
	if !slices.ContainsFunc(args, about.MatchString) {
		return Unbound(env)
	}
	return slices.DeleteFunc(slices.Clone(env), func(pair string) bool { return slices.Contains(noBinding(), pair) })
}

// WithoutSrun drops the variables that make mpirun start its ranks with srun, which Slurm sets from 23.11 on.
func WithoutSrun(env environ.List) environ.List {
	prefixes := []string{"HYDRA_", "I_MPI_HYDRA_", "OMPI_MCA_", "PRTE_MCA_"}
	return slices.DeleteFunc(slices.Clone(env), func(pair string) bool {
		return strings.HasSuffix(pair, "=slurm") && slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(pair, prefix) })
	})
}
