/* The core that qplot runs on. */
#include <math.h>
#include <sys/param.h>

#include "base/clock.h"
#include "machine/aarch64/sve.h"
#include "machine/cpu_id.h"
#include "qplot/ceilings/kernels.h"
#include "qplot/loops/core.h"

void qplot_core_of_host(struct qplot_core *core)
{
    struct qprof_cpu_id id = qprof_cpu_id();
    qplot_core_for(id.vendor, (int)id.family, (int)id.model, core);
    core->vector_bytes = MIN(MAX(qprof_sve_bytes(), 16), 64);
    qplot_core_recall_costs(core);
}

/* The fastest try is the one that nothing interrupted. */
struct qplot_rates qplot_measure_rates(void)
{
    const int tries = 40, trips = 10000;
    double fastest = INFINITY;
    for (int try = 0; try < tries; try++) {
        uint64_t before = qprof_nanoseconds(CLOCK_MONOTONIC_RAW);
        qplot_count_cycles(trips);
        fastest = fmin(fastest, qprof_nanoseconds(CLOCK_MONOTONIC_RAW) - before);
    }
    return (struct qplot_rates){.core = 1e9 * trips * QPLOT_CYCLES_A_TRIP / fastest,
                                .reference = 1e9 * qprof_cycles_per_tick()};
}
