#include "region/kernel_use.h"

#include <math.h>
#include <unistd.h>

#include "report/report.h"

/* Threads with no markers slept for as long as they did not run, and a thread that sleeps while another does
 * its work is not waiting. */
static double asleep_seconds(const struct qprof_row *row, const struct qprof_kernel_use *use)
{
    double unmarked = row->process_wide ? (row->figure[QPROF_THREADS] - 1) * qprof_running_seconds(row) : 0;

    return use->sleeps ? fmax(unmarked + 1e-9 * (double)(use->asleep - use->others_cpu), 0) : 0;
}

void qprof_fill_kernel_use(struct qprof_row *row, const struct qprof_kernel_use *use)
{
    double *figure = row->figure, new_pages = 1024 * (double)use->grown_kibibytes / getpagesize();

    figure[QPROF_SYSTEM_SECONDS] =
        fmin(1e-9 * (double)use->system, figure[QPROF_SECONDS] * figure[QPROF_THREADS]);
    figure[QPROF_PAGE_FAULTS] = (double)use->faults;
    figure[QPROF_REPEATED_FAULTS] = round(fmax((double)use->faults - new_pages, 0));
    figure[QPROF_SLEEPS] = (double)use->sleeps;
    figure[QPROF_ASLEEP_SECONDS] = asleep_seconds(row, use);
}
