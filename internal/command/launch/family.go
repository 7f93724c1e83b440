package launch

import (
	"debug/elf"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"ctestrun/internal/proc"
)

// family is a group of MPI libraries that share a launcher. A program that is
// started by another family's launcher runs N copies of rank 0 and exits 0.
type family string

const (
	unknownFamily family = ""
	openMPI       family = "Open MPI"
	mpich         family = "MPICH" // also Intel MPI and MVAPICH, which launch with Hydra too
	// The launcher of Open MPI 5 cannot serve an older library, although that has the same file name.
	openMPI5 family = "Open MPI 5"
	openMPI4 family = "Open MPI 4 or older"
)

// programFamily tells from the libraries that a program is linked to.
func programFamily(path string) family {
	file, err := elf.Open(path)
	if err != nil {
		return unknownFamily
	}
	defer file.Close()
	libraries, _ := file.ImportedLibraries()
	for _, name := range libraries {
		switch {
		case name == "libmpi.so.40", name == "libmpi.so.20":
			return openMPI
		case name == "libmpi.so.12", strings.HasPrefix(name, "libmpich.so"):
			return mpich
		}
	}
	return unknownFamily
}

func launcherFamily(version string) family {
	says := func(words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(version, word) })
	}
	switch {
	case regexp.MustCompile(`\(Open MPI\) ([5-9]|\d\d)`).MatchString(version):
		return openMPI5
	case says("Open MPI", "OpenRTE"):
		return openMPI
	case says("HYDRA", "Intel(R) MPI"):
		return mpich
	}
	return unknownFamily
}

// findLauncher returns the first launcher that fits the program, and its family.
func (m MPI) findLauncher() (string, family, error) {
	// Debian installs both families side by side, under the last two names.
	names := []string{"mpirun", "mpiexec", "mpirun.openmpi", "mpirun.mpich"}
	if len(m.Mpirun) > 0 && m.Mpirun[0] != "" {
		names = m.Mpirun[:1]
	}
	needed := programFamily(m.Argv[0])
	var failure error
	for i, name := range names {
		path, err := proc.LookPath(name, m.Dir, m.Env)
		if err != nil {
			if i == 0 {
				failure = err
			}
			continue
		}
		// A launcher that does not know the flag is of no family that we know.
		version, _ := m.Ask(Process{Argv: []string{path, "--version"}, Env: m.Env})
		found := launcherFamily(version)
		if found == needed || found == openMPI5 && needed == openMPI || found == unknownFamily || needed == unknownFamily {
			return path, found, nil
		}
		failure = fmt.Errorf("%s is linked to %s, but %s belongs to %s: %s", m.Argv[0], needed, path, found, adviceFor(needed))
	}
	return "", unknownFamily, failure
}

func adviceFor(needed family) string {
	return "name the launcher of " + string(needed) + " with the mpirun setting"
}
