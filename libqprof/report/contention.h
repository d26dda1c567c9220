/* What preemption means for a row, once all of its threads and processes are known.
 *
 * One thread's time on its core is exact. Several may have waited for one another, spinning or asleep, while
 * one was off its core, and nothing tells for how long: such a row is `disturbed`. */
#pragma once

#include <stdint.h>
#include <sys/resource.h>

#include "machine/allowance.h"
#include "report/report.h"

enum {
    QPROF_SLICE_NANOSECONDS =
        4000000 /* what an involuntary switch is taken to cost, where that is not known */
};

static inline int64_t qprof_usage_nanoseconds(const struct rusage *usage)
{
    return (usage->ru_utime.tv_sec + usage->ru_stime.tv_sec) * INT64_C(1000000000) +
           (usage->ru_utime.tv_usec + usage->ru_stime.tv_usec) * 1000;
}

/* Whether a wait of unknown effect is enough to spoil a time. */
bool qprof_is_notable_wait(double wait_seconds, double seconds);

/* Give a row that has its seconds the shares of them for which its threads waited: on average, at most, and
 * by a guess. */
void qprof_set_preemption(struct qprof_row *row, double share, double longest_share, double guessed_share);

/* For threads that have just ended and left only their CPU time and their involuntary switches: whether other
 * programs are likely to have held them up. Uses no floating point. */
bool qprof_seems_contended(int64_t nanoseconds, int64_t cpu_nanoseconds, int64_t switches);

/* Add a CPU, a set or all of another report's, to those that a report's threads may use. Return 0 or -ENOMEM.
 */
int qprof_allow_cpu(struct qprof_report *report, size_t cpu);
int qprof_allow_cpu_set(struct qprof_report *report, const struct qprof_cpu_set *cpus);
int qprof_allow_cpus_of(struct qprof_report *report, const struct qprof_report *other);

/* Take out of the preempted time what the program's own threads caused by outnumbering its CPUs, and decide
 * whether the row is disturbed. A second call changes nothing. */
void qprof_settle_row_contention(const struct qprof_report *report, struct qprof_row *row);
void qprof_settle_contention(struct qprof_report *report);
