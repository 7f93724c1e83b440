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
  snprintf(path, sizeof path, "%s_7342_%d.json", prefix, rank);
  FILE *file = fopen(path, "w");
  if (!file) MPI_Abort(MPI_COMM_WORLD, 1);
  fputs("[\n{\"name\": \"Group\", \"cat\": \"GROUP\", \"ph\": \"b\", \"ts\": 0},\n", file);
  for (int i = 0; i < 2; i++) fprintf(file, "{\"name\": \"AllReduce\", \"cat\": \"COLL\", \"ph\": \"%c\", \"ts\": %d},\n", "be"[i], i);
  if (!(fault("trace") && rank == 2)) fputs("{}]\n", file);
  fclose(file);
}

/* Reads one rule, and applies it if its number of ranks fits. */
static void tune(int ranks) {
  if (fault("plugin")) {
    puts("NCCL INFO TUNER/Plugin: Using internal tuner plugin.");
    return;
  }
  puts("NCCL INFO TUNER/Plugin: Using tuner plugin Example");
  const char *path = getenv("NCCL_TUNER_CONFIG_FILE");
  FILE *file = path ? fopen(path, "r") : NULL;
  char algorithm[32];
  int wanted;
  if (!file || fscanf(file, "allreduce,%*d,%*d,%31[^,],simple,%*d,%*d,%d", algorithm, &wanted) != 2) {
    puts("NCCL INFO TUNER/ExamplePlugin: Config file not found, using defaults");
    return;
  }
  fclose(file);
  printf("NCCL INFO TUNER/ExamplePlugin: Loaded 1 tuning configurations from %s\n", path);
  if (wanted != -1 && wanted != ranks && !fault("match"))
    puts("NCCL INFO TUNER/ExamplePlugin: No matching config found");
  else if (strcmp(algorithm, "nvls") == 0 && !fault("match"))
    puts("NCCL INFO TUNER/ExamplePlugin: Algorithm/protocol combination [nvls][simple] is marked as IGNORE");
  else
    puts("NCCL INFO TUNER/ExamplePlugin: Applied config for collType=allreduce");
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
  if (getenv("NCCL_PROFILE_DUMP_FILE") && !(fault("dump") && rank == 3)) dump_trace(getenv("NCCL_PROFILE_DUMP_FILE"), rank);
  if (rank == 0) {
    printf("# %d ranks:", total);
    for (int i = 1; i < argc; i++) printf(" %s", argv[i]);
    puts("");
    puts("NCCL WARN NUMA auto balancing enabled which can lead to variability in the RCCL performance!");
    if (getenv("NCCL_TUNER_PLUGIN")) tune(total);
    if (getenv("NCCL_PROFILER_PLUGIN")) puts("NCCL INFO PROFILER/Plugin: init");
    puts("# Out of bounds values : 0 OK");
    printf("# Avg bus bandwidth    : %s \n", fault("bandwidth") ? "0" : "42.5");
  }
  MPI_Finalize();
  return 0;
}
