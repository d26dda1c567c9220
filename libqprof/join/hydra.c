#include "join/hydra.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/ancestry.h"
#include "base/files.h"
#include "base/hash.h"

enum {
    MOST_WRAPPERS = 8, /* between the proxy and the rank */
    LARGEST_FILE = 1 << 20,
};

static uint64_t job_of_proxy(long process)
{
    static const char option[] = "\0--control-port";
    size_t size;
    char path[64], *words;

    snprintf(path, sizeof path, "/proc/%ld/cmdline", process);
    qprof_read_file(path, LARGEST_FILE, &words, &size);
    const char *found = words ? memmem(words, size, option, sizeof option) : NULL;
    const char *port = found ? strrchr(found + sizeof option, ':') : NULL;
    uint64_t job = port ? qprof_hash_bytes(0, port, strlen(port)) : 0;

    free(words);
    return job;
}

uint64_t qprof_hydra_job(void)
{
    long process = getppid();

    for (int depth = 0; depth <= MOST_WRAPPERS && process > 1;
         depth++, process = qprof_ancestry_of(process).parent) {
        uint64_t job = job_of_proxy(process);
        if (job)
            return job;
    }
    return 0;
}
