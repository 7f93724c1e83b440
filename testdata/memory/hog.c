/* usage: hog STEP...   A number holds so many more MiB, "free" gives the last back,
   "fork" doubles the processes, and anything else is a shell command. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv) {
  void *block = NULL;
  size_t size = 0;
  for (int i = 1; i < argc; i++) {
    if (atoi(argv[i]) > 0) {
      size = (size_t)atoi(argv[i]) << 20;
      block = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
      memset(block, 1, size);
    } else if (strcmp(argv[i], "free") == 0) {
      munmap(block, size);
    } else if (strcmp(argv[i], "fork") == 0) {
      if (fork() < 0) return 1;
    } else if (system(argv[i]) != 0) {
      return 1;
    }
  }
  while (wait(NULL) > 0) {}
  return 0;
}
