//go:build unix

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"ctestrun/internal/testkit"
)

// useMPI builds testdata/mpi/ranks.c with one MPI as NAME/ranks, offers its launcher as
// NAME/mpirun, and keeps its traffic on loopback. NAME is openmpi, mpich, openmpi5 or mpich5.
func useMPI(t *testing.T, ts *testscript.TestScript, name string) {
	compiler, launcher := "mpicc."+name, "mpirun."+name
	args := []string{filepath.Join(testkit.Root(t), "testdata", "mpi", "ranks.c"), "-g", "-o", name + "/ranks"}
	if strings.HasSuffix(name, "5") {
		variable := "CTESTRUN_TEST_" + strings.ToUpper(name)
		prefix := os.Getenv(variable)
		if prefix == "" {
			testkit.Missing(t, variable)
		}
		compiler, launcher = filepath.Join(prefix, "bin", "mpicc"), filepath.Join(prefix, "bin", "mpirun")
		args = append(args, "-Wl,-rpath,"+filepath.Join(prefix, "lib"))
	}
	for pair := range strings.FieldsSeq(`OMPI_CC=cc MPICH_CC=cc OMPI_MCA_btl=self,vader,tcp OMPI_MCA_btl_tcp_if_include=lo
		OMPI_MCA_oob_tcp_if_include=lo UCX_TLS=self,sm FI_PROVIDER=tcp FI_TCP_IFACE=lo`) {
		variable, value, _ := strings.Cut(pair, "=")
		ts.Setenv(variable, value)
	}
	ts.Check(os.MkdirAll(ts.MkAbs(name), 0o755))
	ts.Check(ts.Exec(testkit.Need(t, compiler), args...))
	// A link would not do: a launcher finds its helpers beside the path that it was called by.
	script := "#!/bin/sh\nexec " + testkit.Need(t, launcher) + ` "$@"` + "\n"
	ts.Check(os.WriteFile(ts.MkAbs(name+"/mpirun"), []byte(script), 0o755))
}
