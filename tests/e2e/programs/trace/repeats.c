/* Runs that repeat for a long time, and then may do something else with the same code. */
#include <qprof.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../apart.h"

enum {
    SMALL = 2048, /* doubles, that fit in L1 */
    LARGE = 128 * SMALL,
    STEPS = 12000,
};

static double data[LARGE];
static int places[SMALL];
static volatile double sink;

APART static void scale(double *values, long count)
{
    for (long i = 0; i < count; i++)
        values[i] = 0.5 * values[i] + 1;
}

APART static void gather(void)
{
    double sum = 0;
    for (int i = 0; i < SMALL; i++)
        sum += data[places[i]];
    sink = sum;
}

static void spread_places(int stride)
{
    for (int i = 0; i < SMALL; i++)
        places[i] = i * stride % LARGE;
}

/* Levels of a multigrid cycle, each in its own region if `marks`. */
static void cycle(int marks)
{
    for (long count = LARGE / 2; count >= SMALL; count /= 4) {
        if (marks)
            QPROF_BEGIN(count > 8 * SMALL ? "fine" : "coarse");
#pragma omp parallel for
        for (int half = 0; half < 2; half++)
            scale(data + half * (LARGE / 2), count);
        if (marks)
            QPROF_END(count > 8 * SMALL ? "fine" : "coarse");
    }
}

static void step(const char *scenario, int number)
{
    if (strcmp(scenario, "moves_on") == 0) { /* near the end, with the same counts */
        scale(data + (number > STEPS / 20 * 19 ? number % 128 * SMALL : 0), SMALL);
    } else if (strcmp(scenario, "scatters") == 0) { /* for a short while */
        if (number == STEPS / 50 * 40 || number == STEPS / 50 * 41)
            spread_places(number == STEPS / 50 * 40 ? 1031 : 1);
        gather();
        gather();
    } else if (strcmp(scenario, "grows") == 0) { /* out of a 32 KiB L1, near the end */
        scale(data, 64 + number * 4600L / STEPS);
    } else if (strcmp(scenario, "shrinks") == 0) {
        scale(data, 8 * SMALL - number * 8L * SMALL / STEPS);
    } else if (strcmp(scenario, "copies_once") == 0) {
        scale(data, SMALL);
        memmove(data, data + 8, number == STEPS / 10 * 9 ? sizeof data - 64 : 64 + number % 2);
    } else if (number % 100 == 0) {
        cycle(strcmp(scenario, "marked_cycles") == 0);
    }
}

int main(int argc, char **argv)
{
    memset(data, 0, sizeof data);
    spread_places(1);
    QPROF_BEGIN("steps");
    for (int number = 0; number < STEPS; number++)
        step(argv[argc - 1], number);
    QPROF_END("steps");
    QPROF_BEGIN("last");
    for (int i = 0; i < LARGE; i += 8)
        sink += data[i];
    QPROF_END("last");
    if (fork() == 0) {
        scale(data, LARGE);
        _exit(data[0] > 0 ? 0 : 1);
    }
    int status;
    wait(&status);
    printf("%g %d\n", sink, status);
    return 0;
}
