/* A program that uses PAPI itself, around and inside regions, and prints its own count of page faults. */
#include <papi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include <qprof.h>

static void touch_in_region(const char *region, size_t pages)
{
    size_t page = (size_t)getpagesize();
    volatile char *memory =
        mmap(NULL, pages * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise((void *)memory, pages * page, MADV_NOHUGEPAGE);
    QPROF_BEGIN(region);
    for (size_t i = 0; i < pages; i++)
        memory[i * page] = 1;
    QPROF_END(region);
}

static void *work(void *unused)
{
    int set = PAPI_NULL;
    long long count;

    touch_in_region("before", 1000);
    if (PAPI_is_initialized() != PAPI_NOT_INITED || PAPI_library_init(PAPI_VER_CURRENT) != PAPI_VER_CURRENT ||
        PAPI_create_eventset(&set) != PAPI_OK || PAPI_add_named_event(set, "perf::PAGE-FAULTS") != PAPI_OK ||
        PAPI_start(set) != PAPI_OK)
        exit(3);
    touch_in_region("during", 2000);
    if (PAPI_stop(set, &count) != PAPI_OK)
        exit(4);
    PAPI_shutdown();
    touch_in_region("after", 3000);
    printf("%lld\n", count);
    return unused;
}

int main(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, work, NULL);
    return pthread_join(thread, NULL);
}
