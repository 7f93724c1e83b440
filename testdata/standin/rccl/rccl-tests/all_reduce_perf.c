/* A real MPI program that prints and dumps as all_reduce_perf does with the example plugins. FAULT spoils one thing. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int fault(const char *name) {
  const char *asked = getenv("FAULT");
  return asked && strcmp(asked, name) == 0;
}

static void dump_trace(const char *prefix, int rank) {
  char path[4096];
  snprintf(path, sizeof path, "%s_%d.json", prefix, rank);
  FILE *file = fopen(path, "w");
  if (!file) MPI_Abort(MPI_COMM_WORLD, 1);
  fputs("[\n{\"name\": \"Group\", \"cat\": \"GROUP\", \"ph\": \"b\", \"ts\": 0},\n", file);
  for (int i = 0; i < 2; i++) fprintf(file, "{\"name\": \"AllReduce\", \"cat\": \"COLL\", \"ph\": \"%c\", \"ts\": %d},\n", "be"[i], i);
  if (!(fault("trace") && rank == 2)) fputs("{}]\n", file);
  fclose(file);
}

int main(int argc, char **argv) {
  int rank, one = 1, total;
  char host[256] = "";
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Allreduce(&one, &total, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  gethostname(host, sizeof host - 1);
  const char *network = getenv("NCCL_SOCKET_IFNAME");
  dprintf(STDOUT_FILENO, "# Rank %d on %s over %s\n", rank, host, network ? network : "shared memory");
  if (getenv("NCCL_PROFILE_DUMP_FILE")) dump_trace(getenv("NCCL_PROFILE_DUMP_FILE"), rank);
  if (rank == 0) {
    printf("# %d ranks:", total);
    for (int i = 1; i < argc; i++) printf(" %s", argv[i]);
    puts("");
    if (getenv("NCCL_TUNER_PLUGIN") && !fault("plugin")) puts("NCCL INFO TUNER/Plugin: Using Example");
    if (getenv("NCCL_PROFILER_PLUGIN")) puts("NCCL INFO PROFILER/Plugin: init");
    puts("# Out of bounds values : 0 OK");
    printf("# Avg bus bandwidth    : %s \n", fault("bandwidth") ? "0" : "42.5");
  }
  MPI_Finalize();
  return 0;
}
