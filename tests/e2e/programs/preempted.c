/* Regions that print how long they really ran, for tests that make them share a core. */
#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>

#include <dlfcn.h>
#include <qprof.h>

#ifdef NO_SCHEDSTAT
long syscall(long number, ...)
{
    long (*real)(long, ...) = (long (*)(long, ...))dlsym(RTLD_NEXT, "syscall");
    void *argument[6];
    va_list list;

    va_start(list, number);
    for (int i = 0; i < 6; i++)
        argument[i] = va_arg(list, void *);
    va_end(list);
    if (number == SYS_openat && strstr(argument[1], "schedstat")) {
        errno = ENOENT;
        return -1;
    }
    return real(number, argument[0], argument[1], argument[2], argument[3], argument[4], argument[5]);
}
#endif

enum {
    STEPS = 40000000,
    SHORT_STEPS = 2000,
};

static pthread_barrier_t barrier;

__attribute__((noinline)) static void work(long steps)
{
    static _Thread_local volatile double kept;
    double x = kept;

    for (long i = 0; i < steps; i++)
        x = x * 0.5 + 1;
    kept = x;
}

static double cpu_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static void one_call(const char *name, long sleep_nanoseconds)
{
    double began = cpu_seconds();

    QPROF_BEGIN(name);
    work(STEPS);
    if (sleep_nanoseconds)
        nanosleep(&(struct timespec){.tv_nsec = sleep_nanoseconds}, NULL);
    QPROF_END(name);
    printf("%s %f\n", name, cpu_seconds() - began + 1e-9 * (double)sleep_nanoseconds);
}

/* Half of the work is between the calls, and so are half of the preemptions. */
static void short_calls(void)
{
    double began = cpu_seconds();

    QPROF_BEGIN("outer");
    for (long call = 0; call < STEPS / SHORT_STEPS; call++) {
        QPROF_BEGIN("short");
        work(SHORT_STEPS);
        QPROF_END("short");
        work(SHORT_STEPS);
    }
    QPROF_END("outer");
    double used = cpu_seconds() - began;
    printf("outer %f\nshort %f\n", used, used / 2);
}

static void *work_in_step(void *name)
{
    for (int step = 0; step < 2; step++) {
        pthread_barrier_wait(&barrier);
        if (name)
            QPROF_BEGIN(name);
        work(STEPS / 2);
        if (name)
            QPROF_END(name);
        pthread_barrier_wait(&barrier);
    }
    return NULL;
}

/* The main thread only waits: for threads that mark, for some that outlive the call, and for some that end in
 * it.
 */
static void team(const char *inside, const char *around, const char *whole)
{
    pthread_t threads[2];

    pthread_barrier_init(&barrier, NULL, 3);
    if (whole)
        QPROF_BEGIN(whole);
    for (int i = 0; i < 2; i++)
        pthread_create(&threads[i], NULL, work_in_step, (void *)inside);
    for (int wait = 0; wait < 4; wait++) {
        if (around && wait == 0)
            QPROF_BEGIN(around);
        pthread_barrier_wait(&barrier);
        if (around && wait == 1)
            QPROF_END(around);
    }
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    if (whole)
        QPROF_END(whole);
    pthread_barrier_destroy(&barrier);
}

int main(int argc, char **argv)
{
    if (argc > 1 && strcmp(argv[1], "threads") == 0) {
        team("inside", "around", NULL);
        team(NULL, NULL, "ended");
    } else if (argc > 1 && strcmp(argv[1], "rival") == 0) { /* takes the core often, and briefly */
        for (time_t began = time(NULL); time(NULL) < began + 120;) {
            work(10 * SHORT_STEPS);
            nanosleep(&(struct timespec){.tv_nsec = 20000}, NULL);
        }
    } else if (argc > 1) {
        work(atol(argv[1]) * STEPS);
        fprintf(stderr, "ran %f\n", cpu_seconds());
    } else {
        one_call("long", 0);
        one_call("sleepy", 200000000);
        short_calls();
    }
    return 0;
}
