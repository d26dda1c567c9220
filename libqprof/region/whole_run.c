#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/proc.h"
#include "machine/allowance.h"
#include "region/host.h"
#include "region/records.h"
#include "region/rows.h"
#include "report/contention.h"

/* Zeros, but in a traced child of fork(). */
static struct qprof_census first_census;
static uint64_t *first_reading;

static struct qprof_preemption_state first_check;
static int64_t first_idle_time, first_cpu_nanoseconds;

void qprof_start_whole_run(bool forked)
{
    first_check = (struct qprof_preemption_state){0};
    if (!qprof_records.traced) {
        first_idle_time = qprof_cpu_times().idle;
        first_cpu_nanoseconds = (int64_t)qprof_nanoseconds(CLOCK_PROCESS_CPUTIME_ID);
        if (syscall(SYS_gettid) == getpid())
            qprof_preemption_check(&first_check, qprof_ticks(), true);
    }
    if (!qprof_records.traced || !forked)
        return;
    if (!first_reading)
        first_reading = calloc(qprof_records.source->words, sizeof(uint64_t));
    if (first_reading)
        qprof_records.source->read_process(first_reading, &first_census);
}

void qprof_check_whole_run(struct qprof_span *span)
{
    if (!first_check.ticks)
        return;
    if (syscall(SYS_gettid) != getpid()) {
        int64_t delay = first_check.delay < 0 ? 0 : qprof_run_delay(getpid()) - first_check.delay;
        span->wait.ticks = fmax(1e-9 * (double)delay / span->seconds_per_tick, 0);
        return;
    }
    struct qprof_preemption_state state = first_check;
    struct qprof_preemption found = qprof_preemption_check(&state, span->now.ticks, true);
    struct rusage children = {0};
    span->wait = (struct qprof_main_wait){(double)found.ticks, found.guessed ? (double)found.ticks : 0};
    span->kernel = found.process;
    span->knows_kernel = getrusage(RUSAGE_CHILDREN, &children) == 0;
    span->kernel.others_cpu += qprof_usage_nanoseconds(&children);
}

static double others_seconds(double run_seconds, size_t online_cpus)
{
    if (qprof_single_threaded() || !first_idle_time || isfinite(qprof_cpu_quota("")))
        return 0;
    double idle = fmax((double)(qprof_cpu_times().idle - first_idle_time), 0) / (double)sysconf(_SC_CLK_TCK);
    double own =
        1e-9 * (double)((int64_t)qprof_nanoseconds(CLOCK_PROCESS_CPUTIME_ID) - first_cpu_nanoseconds);

    return fmax(run_seconds * (double)online_cpus - idle - own, 1e-9);
}

int qprof_describe_contention(struct qprof_report *report, const struct qprof_span *span)
{
    if (qprof_records.traced)
        return 0;
    report->preempted_seconds = span->wait.ticks * span->seconds_per_tick;
    report->others_seconds = others_seconds(report->run_seconds, span->online_cpus);
    return qprof_allow_cpu_set(report, qprof_job_cpus());
}

static void count_whole_run(struct qprof_row *row, struct qprof_census *census)
{
    const struct qprof_count_source *source = qprof_records.source;
    uint64_t reading[source->words];

    source->read_process(reading, census);
    for (size_t i = 0; first_reading && i < source->words; i++)
        reading[i] -= first_reading[i];
    source->fill_row(reading, row);
}

int qprof_add_whole_run_row(struct qprof_report *report, const struct qprof_span *span)
{
    struct qprof_row *row = qprof_report_add_row(report, "(whole run)");
    struct qprof_census census = {0};
    struct qprof_workers workers = {0};
    double ticks = (double)(span->now.ticks - span->start.ticks);

    if (!row)
        return -ENOMEM;
    row->whole_run = row->process_wide = true;
    if (qprof_records.traced)
        count_whole_run(row, &census);
    else
        qprof_census_take(&census, qprof_single_threaded());
    first_census.nanoseconds = (int64_t)span->start.nanoseconds;
    qprof_workers_add_call(&workers, &first_census, &census);
    qprof_workers_add_waits(&workers, &first_census, &census, (uint64_t)ticks, true);

    row->figure[QPROF_CALLS] = row->figure[QPROF_COVERAGE] = 1;
    row->figure[QPROF_THREADS] = (double)qprof_worker_count(&workers);
    qprof_fill_footprints(row, NULL);
    qprof_fill_uneven_work(row, &workers);
    qprof_fill_offload(report, NULL, row);
    row->figure[QPROF_SECONDS] = ticks * span->seconds_per_tick;
    if (!qprof_records.traced)
        qprof_fill_workers_preemption(row, &workers.waits, ticks, span->wait);
    if (span->knows_kernel)
        qprof_fill_kernel_use(row, &span->kernel);
    double running =
        qprof_workers_mean(&workers, SIZE_MAX) * qprof_running_seconds(row) / row->figure[QPROF_SECONDS];
    row->figure[QPROF_REF_CYCLES] = ticks * span->cycles_per_tick * fmin(running, (double)span->online_cpus);
    return 0;
}
