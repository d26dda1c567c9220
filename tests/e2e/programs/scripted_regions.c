/* Regions whose work is done by scripted_pmu.c. Each argument is KIND:CALLS:MILLISECONDS, and names its
 * region. A kind is "process", "thread" (in each of two threads), or "leap" (the counts jump in two calls).
 * With "nested" in a kind, the region "outer" is around all its calls.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <qprof.h>

void scripted_work(long milliseconds) __attribute__((weak));
void scripted_leap(long amount) __attribute__((weak));
long scripted_rdpmc_calls(void) __attribute__((weak));

enum {
    OUTER_MILLISECONDS = 1000
};

static void *run_region(void *name)
{
    char *end;
    long calls = strtol(strchr(name, ':') + 1, &end, 10), milliseconds = strtol(end + 1, NULL, 10);
    if (strstr(name, "nested"))
        QPROF_BEGIN("outer");
    for (long call = 0; call < calls; call++) {
        QPROF_BEGIN(name);
        scripted_work(milliseconds);
        usleep(milliseconds);
        if (strstr(name, "leap") && call < 2)
            scripted_leap(call ? 1L << 48 : -(1L << 48));
        QPROF_END(name);
    }
    if (strstr(name, "nested")) {
        scripted_work(OUTER_MILLISECONDS);
        QPROF_END("outer");
    }
    return NULL;
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        pthread_t thread;
        int threads = strstr(argv[i], "thread") ? 2 : 0;
        if (threads == 0)
            run_region(argv[i]);
        for (int each = 0; each < threads; each++) {
            pthread_create(&thread, NULL, run_region, argv[i]);
            pthread_join(thread, NULL);
        }
    }
    printf("%ld\n", scripted_rdpmc_calls());
    return 0;
}
