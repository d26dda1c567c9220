#include "join/device_rows.h"

#include <math.h>
#include <string.h>

#include "base/array.h"
#include "join/same_work.h"

/* Of a row's time. One that sleeps so long may be waiting for a thread that drives the GPU. */
static const double notable_sleep = 0.1;

static const char uncounted[] = "it may have waited for a GPU, whose work is not counted, so it gets no host "
                                "roofline: declare that work with QPROF_MODEL";
static const char declared[] = "it may have waited for a GPU, so it gets no host roofline, and its flops and "
                               "bytes are those of QPROF_MODEL";
static const char from_host[] = "it offloads to a GPU, so it gets no host roofline, and its flops were "
                                "counted with its kernels on the host";
static const char skipped[] = "it offloads to a GPU, and its kernels have no host version to count: build it "
                              "without -fopenmp-offload-mandatory, or use QPROF_MODEL";

static void remove_remark(char **note, const char *remark)
{
    char *start = *note ? strstr(*note, remark) : NULL;

    if (!start)
        return;
    char *end = start + strlen(remark);
    if (start > *note)
        start -= strlen("; ");
    else if (*end)
        end += strlen("; ");
    memmove(start, end, strlen(end) + 1);
    if (!**note)
        qprof_set_text(note, NULL);
}

/* Some run-times have entries that the tracer does not know, and load no driver with offload disabled. */
static bool saw_the_way_to_the_device(const struct qprof_report *traced)
{
    for (size_t i = 0; i < traced->row_count; i++)
        if (traced->rows[i].figure[QPROF_TARGET_CONSTRUCTS] > 0)
            return true;
    return traced->device != NULL;
}

static bool may_have_waited(const struct qprof_report *report, const struct qprof_row *row, bool trace_tells)
{
    const double *figure = row->figure;

    if (figure[QPROF_DRIVER_CALLS] > 0 || (figure[QPROF_TARGET_CONSTRUCTS] > 0 && report->device) ||
        figure[QPROF_DEVICE_SECONDS] > 0 || figure[QPROF_TRANSFER_SECONDS] > 0)
        return true;
    if (!row->on_device || !trace_tells || isnan(figure[QPROF_DRIVER_CALLS]))
        return row->on_device;
    /* Work that varies may be polling. */
    return row->varies ||
           (isnan(figure[QPROF_LAUNCHES]) &&
            figure[QPROF_ASLEEP_SECONDS] > notable_sleep * figure[QPROF_SECONDS] * figure[QPROF_THREADS]);
}

static void mark_outer_regions(struct qprof_report *report, const struct qprof_row *inner)
{
    for (struct qprof_row *row;
         inner->parent && (row = qprof_report_find_row(report, inner->parent)) && !row->on_device;
         inner = row)
        row->on_device = true;
}

/* Where the row's flops come from, as a remark. */
static const char *judge_flops(const struct qprof_row *row)
{
    const double *figure = row->figure;

    if (!isnan(figure[QPROF_DECLARED_FLOPS]))
        return declared;
    if (!(figure[QPROF_TARGET_CONSTRUCTS] > 0) || figure[QPROF_DRIVER_CALLS] > 0)
        return uncounted;
    if (figure[QPROF_PARALLEL_REGIONS] < figure[QPROF_TEAM_LAUNCHES] / 2)
        return skipped;
    /* With no launches seen, a lack of flops cannot be told from kernels that were skipped. */
    bool none_due = figure[QPROF_LAUNCHES] == 0;
    return none_due || figure[QPROF_FLOPS] > 0 ? from_host : figure[QPROF_LAUNCHES] > 0 ? skipped : uncounted;
}

/* Of the host's counts, only the flops and the footprint are the algorithm's own. */
static int keep_device_figures(struct qprof_row *row)
{
    static const enum qprof_figure kept[] = {QPROF_FLOPS, QPROF_FLOPS_DP, QPROF_FLOPS_SP,
                                             QPROF_FOOTPRINT_BYTES};
    const struct qprof_row before = *row;
    const char *remark = judge_flops(row);

    qprof_forget_counts(row);
    for (enum qprof_figure i = QPROF_COUNTED_FLOPS; i < QPROF_ALL_CALLS; i++)
        row->figure[i] = NAN;
    for (size_t i = 0; remark == from_host && i < QPROF_COUNT_OF(kept); i++)
        row->figure[kept[i]] = before.figure[kept[i]];
    if (remark == declared) /* which belong to the timed pass, whatever the traced one did */
        row->rate_withheld = row->varies = false;
    return qprof_add_note(&row->note, "%s", remark);
}

int qprof_settle_device_rows(struct qprof_report *report, const struct qprof_report *traced)
{
    struct qprof_row *end = report->rows + report->row_count;
    bool trace_tells = traced && saw_the_way_to_the_device(traced);
    int status = 0;

    for (struct qprof_row *row = report->rows; row < end; row++) {
        if (row->on_device) {
            remove_remark(&row->note, uncounted);
            remove_remark(&row->note, declared);
        }
        row->on_device = may_have_waited(report, row, trace_tells);
    }
    for (const struct qprof_row *row = report->rows; row < end; row++)
        if (row->on_device)
            mark_outer_regions(report, row);
    for (struct qprof_row *row = report->rows; row < end && status == 0; row++) {
        if (row->on_device && !report->device)
            status =
                qprof_set_text(&report->device, traced && traced->device ? traced->device : "an unnamed GPU");
        if (row->on_device && status == 0)
            status = keep_device_figures(row);
    }
    return status;
}
