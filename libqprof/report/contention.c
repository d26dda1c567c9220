#include "report/contention.h"

#include <errno.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/proc.h"

/* The kernel's housekeeping on a quiet machine stays below one of these. */
enum {
    NOTABLE_PARTS = 10,
    NOTABLE_NANOSECONDS = QPROF_SLICE_NANOSECONDS / 2,
};

bool qprof_is_notable_wait(double wait_seconds, double seconds)
{
    return isgreater(wait_seconds, fmax(seconds / NOTABLE_PARTS, 1e-9 * NOTABLE_NANOSECONDS));
}

void qprof_set_preemption(struct qprof_row *row, double share, double longest_share, double guessed_share)
{
    double seconds = row->figure[QPROF_SECONDS];

    row->figure[QPROF_PREEMPTED_SECONDS] = seconds * fmin(share, 1);
    row->figure[QPROF_LONGEST_PREEMPTED] = seconds * fmin(longest_share, 1);
    row->disturbed = qprof_is_notable_wait(seconds * guessed_share, qprof_running_seconds(row));
}

/* Threads that outnumber the CPUs switch too, but they leave none idle and no other program need be there. */
bool qprof_seems_contended(int64_t nanoseconds, int64_t cpu_nanoseconds, int64_t switches)
{
    int64_t notable = nanoseconds / NOTABLE_PARTS + QPROF_SLICE_NANOSECONDS;
    int count = MAX(qprof_job_cpu_count(), 1);

    return switches * QPROF_SLICE_NANOSECONDS > notable && nanoseconds - cpu_nanoseconds / count > notable &&
           qprof_runnable_threads() != 1;
}

int qprof_allow_cpu(struct qprof_report *report, size_t cpu)
{
    size_t length = report->allowed_cpus ? strlen(report->allowed_cpus) : 0;

    if (cpu >= length) {
        char *longer = realloc(report->allowed_cpus, cpu + 2);
        if (!longer)
            return -ENOMEM;
        memset(longer + length, '0', cpu - length);
        longer[cpu + 1] = '\0';
        report->allowed_cpus = longer;
    }
    report->allowed_cpus[cpu] = '1';
    return 0;
}

int qprof_allow_cpu_set(struct qprof_report *report, const struct qprof_cpu_set *cpus)
{
    for (size_t cpu = CHAR_BIT * sizeof *cpus; cpu-- > 0;)
        if (CPU_ISSET_S(cpu, sizeof *cpus, cpus->part) && qprof_allow_cpu(report, cpu) < 0)
            return -ENOMEM;
    return 0;
}

int qprof_allow_cpus_of(struct qprof_report *report, const struct qprof_report *other)
{
    for (size_t cpu = other->allowed_cpus ? strlen(other->allowed_cpus) : 0; cpu-- > 0;)
        if (other->allowed_cpus[cpu] == '1' && qprof_allow_cpu(report, cpu) < 0)
            return -ENOMEM;
    return 0;
}

static double threads_per_cpu(const struct qprof_report *report, const struct qprof_row *row)
{
    double cpus = 0;

    for (const char *cpu = report->allowed_cpus; cpu && *cpu; cpu++)
        cpus += *cpu == '1';
    return cpus > 0 ? ceil(row->figure[QPROF_THREADS] / fmax(row->figure[QPROF_NODES], 1)) / cpus : 1;
}

/* With k threads to a CPU, a second on a core for each takes k seconds even on a machine of their own. */
static double caused_by_others(double preempted, double seconds, double crowding)
{
    return crowding > 1 && preempted > 0 ? fmax(seconds - (seconds - preempted) * crowding, 0) : preempted;
}

void qprof_settle_row_contention(const struct qprof_report *report, struct qprof_row *row)
{
    double *figure = row->figure, seconds = figure[QPROF_SECONDS], longest = figure[QPROF_LONGEST_PREEMPTED];

    figure[QPROF_LONGEST_PREEMPTED] = NAN;
    if (isnan(longest) || !isgreater(figure[QPROF_THREADS], 1) || !isgreater(seconds, 0))
        return;
    double crowding = threads_per_cpu(report, row);
    double preempted = caused_by_others(fmin(figure[QPROF_PREEMPTED_SECONDS], seconds), seconds, crowding);
    /* Even a few threads may take turns on one CPU. They cannot have lost more to others than those ran for.
     */
    if (report->others_seconds > 0) {
        preempted = fmin(preempted, report->others_seconds);
        longest = fmin(longest, report->others_seconds);
    }
    figure[QPROF_PREEMPTED_SECONDS] = preempted;
    row->disturbed |= qprof_is_notable_wait(crowding > 1 ? preempted : longest, seconds);
    for (size_t i = 0; i < row->checkpoint_count; i++) {
        struct qprof_checkpoint *first = &row->checkpoints[i];
        first->preempted_seconds =
            fmin(caused_by_others(first->preempted_seconds, first->seconds, crowding), preempted);
    }
}

void qprof_settle_contention(struct qprof_report *report)
{
    double crowding = 1;

    for (struct qprof_row *row = report->rows; row < report->rows + report->row_count; row++) {
        if (!isnan(row->figure[QPROF_LONGEST_PREEMPTED]))
            crowding = fmax(crowding, threads_per_cpu(report, row));
        qprof_settle_row_contention(report, row);
    }
    report->preempted_seconds = caused_by_others(report->preempted_seconds, report->run_seconds, crowding);
    if (report->others_seconds > 0)
        report->preempted_seconds = fmin(report->preempted_seconds, report->others_seconds);
}
