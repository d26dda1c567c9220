/* The core that qplot runs on. */
#include <math.h>

#include "base/clock.h"
#include "machine/cpu_id.h"
#include "qplot/loops/core.h"

void qplot_core_of_host(struct qplot_core *core)
{
    struct qprof_cpu_id id = qprof_cpu_id();
    qplot_core_for(id.vendor, (int)id.family, (int)id.model, core);
    core->vector_bytes = __builtin_cpu_supports("avx512f") ? 64 : __builtin_cpu_supports("avx") ? 32 : 16;
    core->has_fma = __builtin_cpu_supports("fma");
    qplot_core_recall_costs(core);
}

/* A chain of multiplications takes three cycles a link on every core since Nehalem and Zen. Additions would
 * not do: the latest cores fold some of them away. The fastest try is the one that nothing interrupted. */
struct qplot_rates qplot_measure_rates(void)
{
    const int tries = 40, links = 50000, cycles_per_link = 3;
    struct qprof_moment start = qprof_moment_now();
    double fastest = INFINITY;
    for (int try = 0; try < tries; try++) {
        uint64_t before = qprof_nanoseconds(CLOCK_MONOTONIC_RAW), value = 3;
        for (int link = 0; link < links; link += 4)
            __asm__ volatile("imul %0, %0; imul %0, %0; imul %0, %0; imul %0, %0" : "+r"(value));
        fastest = fmin(fastest, qprof_nanoseconds(CLOCK_MONOTONIC_RAW) - before);
    }
    return (struct qplot_rates){.core = 1e9 * links * cycles_per_link / fastest,
                                .reference = 1 / qprof_seconds_per_tick(start, qprof_moment_now())};
}
