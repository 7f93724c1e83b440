/* The tests of the acceptance suite for `ctestrun why`: planted ROLE RESOURCE LEAD_MS USE_MS TAIL_MS.
   Each waits, uses a resource, and waits again. Only a victim ever fails. */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <glob.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { HOG_THREADS = 7, MOST_SIBLINGS = 64 };

static void nap(int ms) { usleep(ms * 1000); }

static double cpu_ms(clockid_t clock) {
  struct timespec t;
  return clock_gettime(clock, &t) ? 0 : t.tv_sec * 1e3 + t.tv_nsec / 1e6;
}

static int use_port(const char *port, int ms) {
  struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons(atoi(port)), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  int s = socket(AF_INET, SOCK_STREAM, 0), failed = bind(s, (struct sockaddr *)&address, sizeof address);
  if (failed) perror("bind");
  nap(ms);
  close(s);
  return failed;
}

/* Keeps rewriting a file, and fails if someone else does too. */
static int use_file(const char *path, int ms) {
  int failed = 0;
  for (; ms > 0; ms -= 10) {
    int read = 0;
    FILE *file = fopen(path, "w+");
    fprintf(file, "%d\n", getpid());
    fflush(file);
    nap(10);
    rewind(file);
    failed |= fscanf(file, "%d", &read) != 1 || read != getpid();
    fclose(file);
  }
  if (failed) puts("the scratch file was overwritten");
  return failed;
}

static void *spin(void *ms) {
  double end = cpu_ms(CLOCK_THREAD_CPUTIME_ID) + *(int *)ms;
  while (cpu_ms(CLOCK_THREAD_CPUTIME_ID) < end) {}
  return NULL;
}

static void share_one_core(void) {
  cpu_set_t allowed, one;
  int core = 0;
  sched_getaffinity(0, sizeof allowed, &allowed);
  while (!CPU_ISSET(core, &allowed)) core++;
  CPU_ZERO(&one);
  CPU_SET(core, &one);
  sched_setaffinity(0, sizeof one, &one);
}

static int hog(int ms) {
  pthread_t threads[HOG_THREADS];
  share_one_core();
  for (int i = 0; i < HOG_THREADS; i++) pthread_create(&threads[i], NULL, spin, &ms);
  for (int i = 0; i < HOG_THREADS; i++) pthread_join(threads[i], NULL);
  return 0;
}

/* Adds the children of a process, of any of its threads, to a list, and returns its new length. */
static int children_of(int pid, int *list, int count) {
  char pattern[64];
  glob_t threads = {0};
  snprintf(pattern, sizeof pattern, "/proc/%d/task/*/children", pid);
  glob(pattern, 0, NULL, &threads);
  for (size_t i = 0; i < threads.gl_pathc; i++) {
    FILE *children = fopen(threads.gl_pathv[i], "r");
    if (!children) continue;
    while (count < MOST_SIBLINGS && fscanf(children, "%d", &list[count]) == 1) count++;
    fclose(children);
  }
  globfree(&threads);
  return count;
}

/* The CPU time that the run's tests have used since the last call. Each is the child of a ctest, and those have one parent. */
static double tests_cpu_ms(void) {
  static struct { int pid; double ms; } before[MOST_SIBLINGS], now[MOST_SIBLINGS];
  int runner = 0, ctests[MOST_SIBLINGS], tests[MOST_SIBLINGS], count = 0;
  char path[64];
  double used = 0;
  clockid_t clock;
  snprintf(path, sizeof path, "/proc/%d/stat", getppid());
  FILE *stat = fopen(path, "r");
  if (fscanf(stat, "%*d %*s %*c %d", &runner) != 1) abort();
  fclose(stat);
  for (int i = children_of(runner, ctests, 0); i-- > 0;) count = children_of(ctests[i], tests, count);
  memset(now, 0, sizeof now);
  for (int i = 0; i < count; i++) {
    now[i].pid = tests[i];
    now[i].ms = clock_getcpuclockid(now[i].pid, &clock) ? 0 : cpu_ms(clock);
    for (int j = 0; j < MOST_SIBLINGS; j++)
      if (before[j].pid == now[i].pid && before[j].ms < now[i].ms) used += now[i].ms - before[j].ms;
  }
  memcpy(before, now, sizeof now);
  return used;
}

/* Fails if its work takes over three times as long as on a free core. Its clock counts
   only the time that goes to tests, so that other load on the machine changes nothing. */
static int use_cpu(int ms) {
  int slice = 2;
  double took = 0;
  share_one_core();
  tests_cpu_ms();
  for (int done = 0; done < ms; done += slice) {
    spin(&slice);
    took += tests_cpu_ms();
  }
  printf("%d ms of work took %.0f ms\n", ms, took);
  return took > 3 * ms;
}

int main(int argc, char **argv) {
  if (argc != 6) return 2;
  const char *resource = argv[2];
  int victim = !strcmp(argv[1], "victim"), ms = atoi(argv[4]), failed = 0;
  nap(atoi(argv[3]));
  if (!strncmp(resource, "port=", 5)) failed = use_port(resource + 5, ms);
  if (!strncmp(resource, "file=", 5)) failed = use_file(resource + 5, ms);
  if (!strcmp(resource, "cpu")) failed = victim ? use_cpu(ms) : hog(ms);
  nap(atoi(argv[5]));
  return victim && failed;
}
