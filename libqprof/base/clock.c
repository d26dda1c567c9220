#include "base/clock.h"

#include <math.h>
#include <stdlib.h>

#include "base/files.h"

enum {
    PAIRING_ATTEMPTS = 4
};

/* An interrupt between the two clocks' readings would skew the rate, so keep the tightest pair. */
struct qprof_moment qprof_moment_now(void)
{
    struct qprof_moment best = {0};
    uint64_t least_gap = UINT64_MAX;

    for (int attempt = 0; attempt < PAIRING_ATTEMPTS; attempt++) {
        uint64_t before = qprof_ticks();
        uint64_t nanoseconds = qprof_nanoseconds(CLOCK_MONOTONIC_RAW);
        uint64_t gap = qprof_ticks() - before;
        if (gap < least_gap) {
            least_gap = gap;
            best = (struct qprof_moment){before + gap / 2, nanoseconds};
        }
    }
    return best;
}

double qprof_seconds_per_tick(struct qprof_moment earlier, struct qprof_moment later)
{
    if (later.ticks <= earlier.ticks)
        return NAN;
    return 1e-9 * (double)(later.nanoseconds - earlier.nanoseconds) / (double)(later.ticks - earlier.ticks);
}

double qprof_cycles_per_tick(void)
{
    if (QPROF_TICKS_ARE_CYCLES)
        return 1;
    char *text;
    if (qprof_read_file("/sys/devices/system/cpu/cpu0/cpufreq/cpuinfo_max_freq", 64, &text, NULL) < 0)
        return NAN;
    long kilohertz = strtol(text, NULL, 10);
    free(text);
    return kilohertz > 0 ? 1e-6 * (double)kilohertz : NAN;
}
