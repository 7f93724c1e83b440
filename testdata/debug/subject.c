/* A program to debug. It notes its folder, arguments and environment in $NOTES/seen, and with "spin" leaves a daemon and never ends. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

extern char **environ;

static void spin(void) {
	if (fork() == 0) {
		setsid();
		for (;;) pause();
	}
	puts("spinning");
	fflush(stdout);
	for (;;) pause();
}

int main(int argc, char **argv) {
	char path[4096];
	snprintf(path, sizeof path, "%s/seen", getenv("NOTES"));
	FILE *seen = fopen(path, "w");
	fprintf(seen, "folder %s%c", getcwd(path, sizeof path), 0);
	for (int i = 1; i < argc; i++) fprintf(seen, "argument %d %s%c", i, argv[i], 0);
	for (char **pair = environ; *pair; pair++) fprintf(seen, "%s%c", *pair, 0);
	fclose(seen);
	if (argc > 1 && strcmp(argv[1], "spin") == 0) spin();
	puts("noted all");
	return 0;
}
