/* The tests of the demo project. The first argument picks one. */
#include <stdio.h>
#include <string.h>
#include <time.h>

enum { PASS = 0, FAIL = 1, SKIP = 77, LINE = 128 };

static const char vocabulary[] = "every test ran and passed";

/* Stands in for waiting on a GPU. */
static void compute(long milliseconds) {
  struct timespec span = {milliseconds / 1000, milliseconds % 1000 * 1000000};
  nanosleep(&span, NULL);
}

static int save(const char *path, const char *text) {
  FILE *file = fopen(path, "w");
  if (!file || fputs(text, file) == EOF || fclose(file) == EOF) {
    perror(path);
    return FAIL;
  }
  return PASS;
}

static int expect(const char *path, const char *want) {
  char got[LINE];
  FILE *file = fopen(path, "r");
  if (!file) {
    perror(path);
    return FAIL;
  }
  got[fread(got, 1, LINE - 1, file)] = '\0';
  fclose(file);
  if (strcmp(got, want) != 0) {
    printf("%s: expected \"%s\", found \"%s\"\n", path, want, got);
    return FAIL;
  }
  return PASS;
}

static int generate(const char *model) {
  compute(20 * (long)strlen(model));
  return expect("vocabulary.txt", vocabulary);
}

static int cache(const char *model) {
  if (save("kv.cache", model) != PASS) return FAIL;
  compute(1000);
  return expect("kv.cache", model);
}

int main(int argc, char **argv) {
  if (argc == 2 && strcmp(argv[1], "write-vocabulary") == 0) return save("vocabulary.txt", vocabulary);
  if (argc == 3 && strcmp(argv[1], "generate") == 0) return generate(argv[2]);
  if (argc == 3 && strcmp(argv[1], "cache") == 0) return cache(argv[2]);
  if (argc == 2 && strcmp(argv[1], "needs-gpus") == 0) {
    puts("this test needs two GPUs");
    return SKIP;
  }
  fputs("usage: model_test write-vocabulary | generate MODEL | cache MODEL | needs-gpus\n", stderr);
  return FAIL;
}
