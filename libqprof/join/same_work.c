#include "join/same_work.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"

static bool differ(double one, double other)
{
    return one != other && !(isnan(one) && isnan(other));
}

static enum qprof_difference compare_totals(const struct qprof_checkpoint *timed,
                                            const struct qprof_checkpoint *traced)
{
    if (!(traced->calls > 0))
        return QPROF_NOT_TRACED;
    if (differ(timed->calls, traced->calls))
        return QPROF_OTHER_CALLS;
    return differ(timed->iterations, traced->iterations) ? QPROF_OTHER_ITERATIONS : QPROF_SAME_WORK;
}

/* A process that was stopped reports the time of a call that is still open, and nothing else of it. */
static bool is_unfinished(const struct qprof_report *report, const struct qprof_row *row)
{
    return report->partial && (row->whole_run || isnan(row->figure[QPROF_THREADS]));
}

static enum qprof_difference compare_row(const struct qprof_report *timed, const struct qprof_row *row,
                                         const struct qprof_report *traced)
{
    const struct qprof_row *other = qprof_matching_row(traced, row);

    if (!other || isnan(other->figure[QPROF_FLOPS]))
        return QPROF_NOT_TRACED;
    if (is_unfinished(timed, row) || is_unfinished(traced, other))
        return QPROF_UNFINISHED;
    struct qprof_checkpoint timed_totals = qprof_row_totals(row), traced_totals = qprof_row_totals(other);
    return compare_totals(&timed_totals, &traced_totals);
}

static void blame_outer_regions(const struct qprof_report *timed, const char *parent,
                                enum qprof_difference *verdicts)
{
    for (const struct qprof_row *row; parent && (row = qprof_report_find_row(timed, parent));
         parent = row->parent) {
        if (verdicts[row - timed->rows] != QPROF_SAME_WORK)
            return;
        verdicts[row - timed->rows] = QPROF_OTHER_INNER_WORK;
    }
}

static void blame_for_inner_regions(const struct qprof_report *timed, const struct qprof_report *traced,
                                    enum qprof_difference *verdicts)
{
    for (size_t i = 0; i < timed->row_count; i++)
        if (verdicts[i] != QPROF_SAME_WORK &&
            (verdicts[i] != QPROF_NOT_TRACED || !qprof_matching_row(traced, &timed->rows[i])))
            blame_outer_regions(timed, timed->rows[i].parent, verdicts);
    for (size_t i = 0; i < traced->row_count; i++)
        if (!qprof_report_find_row(timed, traced->rows[i].region))
            blame_outer_regions(timed, traced->rows[i].parent, verdicts);
}

enum qprof_difference *qprof_compare_work(const struct qprof_report *timed, const struct qprof_report *traced,
                                          const struct qprof_recounts *recounts)
{
    enum qprof_difference *verdicts = calloc(timed->row_count + 1, sizeof *verdicts);

    if (!verdicts)
        return NULL;
    for (size_t i = 0; i < timed->row_count; i++)
        verdicts[i] = compare_row(timed, &timed->rows[i], traced);
    /* In a pass that was stopped, the calls that an inner region lacks may belong to a later outer one. */
    if (!traced->partial && !timed->partial)
        blame_for_inner_regions(timed, traced, verdicts);
    /* An outer region's counts include its inner ones', so the recounts judge each for itself. */
    for (size_t i = 0; i < timed->row_count; i++)
        if (verdicts[i] == QPROF_SAME_WORK &&
            qprof_recounted(recounts, qprof_matching_row(traced, &timed->rows[i])) == QPROF_NOTHING_AGREES)
            verdicts[i] = QPROF_VARIES;
    return verdicts;
}

int qprof_last_common_checkpoint(const struct qprof_row *timed, const struct qprof_row *traced,
                                 const struct qprof_recounts *recounts)
{
    size_t count = 0;

    for (; count < timed->checkpoint_count && count < traced->checkpoint_count && !timed->whole_run;
         count++) {
        const struct qprof_checkpoint *one = &timed->checkpoints[count], *other = &traced->checkpoints[count];
        /* If some threads did not get this far, the passes need not agree on which. */
        bool all_threads = count == 0 || one->calls == 2 * one[-1].calls;
        if (!all_threads || compare_totals(one, other) != QPROF_SAME_WORK)
            break;
    }
    return count && qprof_first_calls_recounted(recounts, traced, count - 1) ? (int)count - 1 : -1;
}

static const struct {
    enum qprof_figure part, whole;
} proportions[] = {
    {QPROF_CORE_CYCLES, QPROF_REF_CYCLES},
    {QPROF_INSTRUCTIONS, QPROF_L1_BYTES},
    {QPROF_FLOPS_DP, QPROF_FLOPS},
    {QPROF_FLOPS_SP, QPROF_FLOPS},
    {QPROF_VECTOR_FLOPS, QPROF_FLOPS},
    {QPROF_FMA_FLOPS, QPROF_FLOPS},
    {QPROF_STORE_BYTES, QPROF_L1_BYTES},
    {QPROF_STREAMED_BYTES, QPROF_L1_BYTES},
    {QPROF_RAM_WRITE_BYTES, QPROF_RAM_BYTES},
    {QPROF_ALLOCATE_BYTES, QPROF_RAM_BYTES},
    {QPROF_THREAD_FOOTPRINT_BYTES, QPROF_CALLS},
    {QPROF_FOOTPRINT_BYTES, QPROF_CALLS},
    {QPROF_LAUNCHES, QPROF_CALLS},
    {QPROF_TEAM_LAUNCHES, QPROF_CALLS},
    {QPROF_TO_DEVICE_BYTES, QPROF_CALLS},
    {QPROF_FROM_DEVICE_BYTES, QPROF_CALLS},
    {QPROF_DECLARED_FLOPS, QPROF_CALLS},
    {QPROF_DECLARED_RAM_BYTES, QPROF_CALLS},
};

void qprof_keep_first_calls(double figure[QPROF_FIGURE_COUNT], const struct qprof_checkpoint *checkpoint)
{
    double all[QPROF_FIGURE_COUNT];

    memcpy(all, figure, sizeof all);
    figure[QPROF_CALLS] = checkpoint->calls;
    figure[QPROF_ITERATION_COUNT] = checkpoint->iterations;
    figure[QPROF_SECONDS] = checkpoint->seconds;
    figure[QPROF_ALL_PREEMPTED_SECONDS] = all[QPROF_PREEMPTED_SECONDS];
    figure[QPROF_PREEMPTED_SECONDS] =
        isnan(all[QPROF_PREEMPTED_SECONDS]) ? NAN : checkpoint->preempted_seconds;
    figure[QPROF_REF_CYCLES] = checkpoint->ref_cycles;
    figure[QPROF_FLOPS] = isnan(all[QPROF_FLOPS]) ? NAN : checkpoint->flops;
    for (enum qprof_level level = 0; level < QPROF_LEVEL_COUNT; level++)
        figure[QPROF_L1_BYTES + level] = isnan(all[QPROF_L1_BYTES + level]) ? NAN : checkpoint->bytes[level];

    for (size_t i = 0; i < QPROF_COUNT_OF(proportions); i++) {
        enum qprof_figure part = proportions[i].part, whole = proportions[i].whole;
        /* Iterations, where they are given, are the better measure of how much the calls did. */
        if (whole == QPROF_CALLS && all[QPROF_ITERATION_COUNT] > 0)
            whole = QPROF_ITERATION_COUNT;
        figure[part] = all[part] == 0 ? 0 : round(all[part] / all[whole] * figure[whole]);
    }
    for (enum qprof_figure part = QPROF_SYSTEM_CALLS; part <= QPROF_TRANSFER_SECONDS; part++) {
        enum qprof_figure whole = part < QPROF_SYSTEM_SECONDS ? QPROF_CALLS : QPROF_SECONDS;
        bool is_time = part == QPROF_SYSTEM_SECONDS || part >= QPROF_ASLEEP_SECONDS;
        double share = all[part] == 0 ? 0 : all[part] / all[whole] * figure[whole];
        figure[part] = is_time ? share : round(share);
    }
}

void qprof_describe_difference(enum qprof_difference difference, const struct qprof_row *timed,
                               const struct qprof_row *traced, char *text, size_t size)
{
    enum qprof_figure figure = difference == QPROF_OTHER_CALLS ? QPROF_CALLS : QPROF_ITERATION_COUNT;

    if (difference == QPROF_NOT_TRACED)
        snprintf(text, size, "the traced pass counted no whole call of it");
    else if (difference == QPROF_OTHER_INNER_WORK)
        snprintf(text, size, "a region within it did different work in the two passes");
    else if (difference == QPROF_VARIES)
        snprintf(text, size,
                 "its work changed when it was counted again under another clock and other seeds");
    else if (difference == QPROF_UNFINISHED)
        snprintf(text, size, "a pass stopped before its end");
    else
        snprintf(text, size, "its %s differ between the passes (%.0f timed, %.0f traced)",
                 qprof_figure_name(figure), fmax(timed->figure[figure], 0), fmax(traced->figure[figure], 0));
}
