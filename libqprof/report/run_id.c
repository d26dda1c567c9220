#include "report/run_id.h"

#include <string.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#include "base/hash.h"

enum {
    DIGITS = 12
};

static const char hexadecimal[] = "0123456789abcdef";

void qprof_run_id_from(uint64_t hash, char id[QPROF_RUN_ID_SIZE])
{
    hash ^= hash >> 4 * DIGITS;
    id[0] = 'r';
    for (int i = 1; i <= DIGITS; i++, hash >>= 4)
        id[i] = hexadecimal[hash & 15];
    id[DIGITS + 1] = '\0';
}

uint64_t qprof_node_identity(void)
{
    struct utsname system = {0};

    uname(&system);
    return qprof_hash_bytes(0, system.nodename, strlen(system.nodename));
}

void qprof_new_run_id(char id[QPROF_RUN_ID_SIZE])
{
    struct timespec now = {0};
    pid_t process = getpid();

    syscall(SYS_clock_gettime, CLOCK_REALTIME, &now);
    uint64_t hash = qprof_hash_bytes(qprof_node_identity(), &now, sizeof now);
    qprof_run_id_from(qprof_hash_bytes(hash, &process, sizeof process), id);
}

size_t qprof_run_id_length(const char *text)
{
    return text[0] == 'r' && strspn(text + 1, hexadecimal) == DIGITS ? DIGITS + 1 : 0;
}
