/* Four instructions a trip, in the main thread and in another. */
#include <pthread.h>
#include <qprof.h>

static void *count(void *name)
{
    long trips = 50000000;

    QPROF_BEGIN(name);
    __asm__ volatile("1: nop\n nop\n subs %0, %0, #1\n b.ne 1b" : "+r"(trips) : : "cc");
    QPROF_END(name);
    return NULL;
}

int main(void)
{
    pthread_t thread;

    count("main");
    return pthread_create(&thread, NULL, count, "thread") || pthread_join(thread, NULL);
}
