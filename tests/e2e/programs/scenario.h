/* What the programs that test markers share. Each runs the scenario that its first argument names. */
#ifndef TESTS_SCENARIO_H
#define TESTS_SCENARIO_H

#include <qprof.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

struct scenario {
    const char *name;
    void (*run)(char **arguments);
};

#define RUN_SCENARIO(scenarios, argv) run_scenario(scenarios, sizeof(scenarios) / sizeof(scenarios)[0], argv)

static inline int run_scenario(const struct scenario *scenarios, size_t count, char **argv)
{
    for (size_t i = 0; argv[1] && i < count; i++) {
        if (strcmp(argv[1], scenarios[i].name) == 0) {
            scenarios[i].run(argv + 2);
            return 0;
        }
    }
    fputs("no such scenario\n", stderr);
    return 2;
}

/* Does exactly `count` flops, each with one load and one store of 8 bytes. */
static inline void do_flops(long count)
{
    volatile double sum = 0;
    for (long i = 0; i < count; i++)
        sum = sum + 1;
}

static inline void flops_in(const char *region, long count)
{
    QPROF_BEGIN(region);
    do_flops(count);
    QPROF_END(region);
}

static inline void sleep_milliseconds(long milliseconds)
{
    nanosleep(&(struct timespec){milliseconds / 1000, milliseconds % 1000 * 1000000}, NULL);
}

static inline long number(const char *text)
{
    return strtol(text, NULL, 10);
}

static inline void require(int condition)
{
    if (!condition)
        abort();
}

#endif
