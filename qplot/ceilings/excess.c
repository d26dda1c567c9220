#include "qplot/ceilings/measure.h"

#include <math.h>

#include "qplot/ceilings/ceilings.h"

#define ABOVE_ROOF 1.1 /* less is within the error of a rate and a roof */

static unsigned cores_of(const struct qprof_machine *machine, const struct qprof_row *row)
{
    return qplot_busy_cores(machine, row->figure[QPROF_THREADS], row->figure[QPROF_NODES]);
}

/* The row's greatest share of a roof, or NAN. */
static double share_of_roofs(const struct qprof_report *report, const struct qprof_machine *machine,
                             const struct qprof_row *row)
{
    const struct qprof_roofs roofs = qplot_row_roofs(machine, row);
    const double *figure = row->figure, *value = roofs.value;
    double singles = fmax(figure[QPROF_FLOPS_SP], 0);
    double least = (figure[QPROF_FLOPS] - singles) / value[QPROF_PEAK_DP] +
                   (singles > 0 ? singles / value[QPROF_PEAK_SP] : 0);

    for (int level = 0; level < QPROF_LEVEL_COUNT; level++)
        least = fmax(least, figure[QPROF_L1_BYTES + level] / value[QPROF_BANDWIDTH + level]);
    /* Every machine has RAM, so a measurement that lacks it was short of memory or of time. */
    if (figure[QPROF_RAM_BYTES] > 0 && isnan(value[QPROF_BANDWIDTH + QPROF_RAM]))
        least = INFINITY;
    return least / 1e9 / qprof_rate_seconds(report, row);
}

bool qplot_exceeds_roofs(const struct qprof_report *report, const struct qprof_machine *machine,
                         unsigned cores)
{
    for (const struct qprof_row *row = report->rows; row < report->rows + report->row_count; row++)
        if (cores_of(machine, row) == cores && share_of_roofs(report, machine, row) > ABOVE_ROOF)
            return true;
    return false;
}

unsigned qplot_most_exceeded(const struct qprof_report *report, const struct qprof_machine *machine)
{
    double most = ABOVE_ROOF;
    unsigned cores = 0;

    for (const struct qprof_row *row = report->rows; row < report->rows + report->row_count; row++) {
        double share = share_of_roofs(report, machine, row);
        if (share > most) {
            most = share;
            cores = cores_of(machine, row);
        }
    }
    return cores;
}
