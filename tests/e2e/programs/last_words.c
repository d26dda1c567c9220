/* A preloaded library that, like a profiler, writes a file as each process ends. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

static void sign(int status, void *unused)
{
    FILE *file = fopen("words", "a");

    (void)status;
    (void)unused;
    fprintf(file, "%s\n", program_invocation_short_name);
    fclose(file);
}

__attribute__((constructor)) static void start(void)
{
    on_exit(sign, NULL);
}
