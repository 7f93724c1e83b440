package launch

import "regexp"

// A trap is a variable that makes MPI_Init fail in a library that the launcher cannot
// serve, and that no other reads. It catches what programFamily cannot see, such as a script.
type trap struct {
	variable string
	catches  family
	// complaint has several signs, since under load Open MPI loses some of its messages.
	complaint *regexp.Regexp
}

func trapsFor(launcher family) []trap {
	const (
		component  = "this_program_needs_another_mpirun"
		descriptor = "2147480001" // no process has it
	)
	forMPICH := trap{pmiVariable + "=" + descriptor, mpich,
		regexp.MustCompile(`fd=` + descriptor + `|Fatal error in (internal|P?MPI)_Init`)}
	switch launcher {
	case openMPI:
		return []trap{forMPICH}
	case openMPI5:
		return []trap{forMPICH, {"OMPI_MCA_routed=" + component, openMPI4,
			regexp.MustCompile(`Component: ` + component + `|ORTE_ERROR_LOG|orte_init failed|orte_routed_base_open failed`)}}
	case mpich:
		return []trap{{"OMPI_MCA_pml=" + component, openMPI,
			regexp.MustCompile(`Component: ` + component + `|ORTE_ERROR_LOG|mca_pml_base_open\(\) failed|\*\*\* An error occurred in MPI_Init`)}}
	default:
		return nil
	}
}
