package launch

import "testing"

func TestOpenMPIIsRecognisedWhenItLosesItsComplaint(t *testing.T) {
	const output = "[host:7] *** An error occurred in MPI_Init\nctestrun: rank 0 exited with status 1\n"
	for launcher, wrong := range map[family]bool{mpich: true, openMPI: false, openMPI5: false} {
		w := watch{traps: trapsFor(launcher), roll: t.TempDir(), patterns: failureLines()}
		_, _ = w.Write([]byte(output))
		if _, err := w.Failures(1); (err != nil) != wrong {
			t.Errorf("under the launcher of %s: %v", launcher, err)
		}
	}
}

func TestAnAbortNamesItsRankUnderMPICH(t *testing.T) {
	w := watch{roll: t.TempDir(), patterns: failureLines()}
	_, _ = w.Write([]byte("Abort(6) on node 1 (rank 1 in comm 0): application called MPI_Abort(MPI_COMM_WORLD, 6) - process 1\n"))
	if failures, err := w.Failures(6); err != nil || len(failures) != 1 || failures[0] != (Failure{Rank: 1, Status: 6}) {
		t.Errorf("got %v, %v", failures, err)
	}
}
