/* Rank 1 never reaches the barrier at which the others wait. */
#include <mpi.h>
#include <unistd.h>

static void forget_the_barrier(void) {
  for (;;) pause();
}

int main(int argc, char **argv) {
  int rank;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 1) forget_the_barrier();
  MPI_Barrier(MPI_COMM_WORLD);
  return MPI_Finalize();
}
