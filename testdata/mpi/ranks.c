/* An MPI program that says who it is, and whose rank 1 misbehaves as its first argument asks. */
#define _GNU_SOURCE
#include <mpi.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *variable(const char *name) {
  const char *value = getenv(name);
  return value ? value : "";
}

static int usable_cores(void) {
#ifdef __linux__
  cpu_set_t set;
  if (sched_getaffinity(0, sizeof set, &set) == 0) return CPU_COUNT(&set);
#endif
  return (int)sysconf(_SC_NPROCESSORS_ONLN);
}

static void forget_the_barrier(void) {
  for (;;) pause();
}

int main(int argc, char **argv) {
  const char *mode = argc > 1 ? argv[1] : "";
  char host[256] = "", line[4096];
  int rank, size, one = 1, total;
  MPI_Init(&argc, &argv);
  int cores = usable_cores(); /* Intel MPI binds in MPI_Init */
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  MPI_Allreduce(&one, &total, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);

  gethostname(host, sizeof host - 1);
  int n = snprintf(line, sizeof line, "rank %d of %d sum=%d local=%s host=%s cores=%d gpus=%s net=%s args=", rank, size, total,
                   variable("LOCAL_RANK"), host, cores, variable("CUDA_VISIBLE_DEVICES"), variable("NCCL_SOCKET_IFNAME"));
  for (int i = 1; i < argc && n < (int)sizeof line; i++) n += snprintf(line + n, sizeof line - n, "[%s]", argv[i]);
  dprintf(STDOUT_FILENO, "%s\n", line);
  MPI_Barrier(MPI_COMM_WORLD);

  if (strcmp(mode, "hang") == 0) {
    FILE *pids = fopen("ranks.pid", "a");
    fprintf(pids, "%d\n", (int)getpid());
    fclose(pids);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) {
      FILE *ready = fopen("ready", "w");
      fputs("yes\n", ready);
      fclose(ready);
    }
    sleep(600);
  }
  if (rank == 1) {
    if (strcmp(mode, "stray") == 0) forget_the_barrier();
    if (strcmp(mode, "exit") == 0) exit(7);
    if (strcmp(mode, "leave") == 0) exit(0);
    if (strcmp(mode, "crash") == 0) abort();
    if (strcmp(mode, "abort") == 0) {
      fputs("giving up\n", stderr);
      MPI_Abort(MPI_COMM_WORLD, 9);
    }
  }
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Finalize();
  return rank == 1 && strcmp(mode, "late") == 0 ? 5 : 0;
}
