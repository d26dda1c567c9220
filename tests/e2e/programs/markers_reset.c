/* Warm-up calls that LIKWID's markers reset, and what its query says afterwards. */
#include <qprof-likwid/likwid-marker.h>

#include "scenario.h"

static void calls_of(const char *region, int calls)
{
    for (int call = 0; call < calls; call++) {
        LIKWID_MARKER_START(region);
        do_flops(1000);
        LIKWID_MARKER_STOP(region);
    }
}

static void warm_up(const char *region)
{
    LIKWID_MARKER_START(region);
    sleep_milliseconds(600);
    LIKWID_MARKER_STOP(region);
    calls_of(region, 40);
}

static void print_query(const char *region)
{
    int events = 1, calls = 0;
    double event, seconds = 0;

    LIKWID_MARKER_GET(region, &events, &event, &seconds, &calls);
    printf("%d %d %.9f\n", events, calls, seconds);
}

/* Work whose amount follows from a measured time. */
static int calibrate(void)
{
    double seconds;

    QPROF_BEGIN("trial");
    sleep_milliseconds(20);
    QPROF_END("trial");
    qprof_query("trial", &seconds);
    flops_in("calibrated", (long)(1000 / seconds));
    return 0;
}

int main(int argc, char **argv)
{
    if (argc > 1 && strcmp(argv[1], "calibrate") == 0)
        return calibrate();
#pragma omp parallel num_threads(2)
    {
        warm_up("both");
        LIKWID_MARKER_RESET("both");
        calls_of("both", 3);

        calls_of("one", 5);
#pragma omp master
        LIKWID_MARKER_RESET("one");
        calls_of("one", 1);
    }

    calls_of("gone", 1);
    LIKWID_MARKER_RESET("gone");
    LIKWID_MARKER_RESET("never begun");

    warm_up("serial");
    print_query("serial");
    LIKWID_MARKER_RESET("serial");
    calls_of("serial", 20);
    print_query("serial");
    return 0;
}
