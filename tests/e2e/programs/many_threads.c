/* many_threads THREADS REGIONS CALLS ACCESSES: all threads run at once, and each calls every region. */
#include <pthread.h>
#include <qprof.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MOST_THREADS = 4096,
    WORDS = 1 << 16,
};

static long regions, calls, accesses;
static volatile long data[WORDS];
static pthread_barrier_t barrier;

static void *work(void *unused)
{
    char name[32];

    for (long call = 0; call < regions * calls; call++) {
        snprintf(name, sizeof name, "%ld", call % regions);
        QPROF_BEGIN(name);
        for (long i = 0; i < accesses; i++)
            (void)data[i * 9 % WORDS];
        QPROF_END(name);
    }
    pthread_barrier_wait(&barrier);
    return unused;
}

int main(int argc, char **argv)
{
    static pthread_t threads[MOST_THREADS];
    unsigned count = argc == 5 ? strtoul(argv[1], NULL, 10) : 0;

    if (count > MOST_THREADS || pthread_barrier_init(&barrier, NULL, count) != 0)
        return 2;
    regions = strtol(argv[2], NULL, 10);
    calls = strtol(argv[3], NULL, 10);
    accesses = strtol(argv[4], NULL, 10);
    for (long i = 0; i < WORDS; i++)
        data[i] = i;
    for (unsigned i = 0; i < count; i++)
        if (pthread_create(&threads[i], NULL, work, NULL) != 0)
            return 1;
    for (unsigned i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}
