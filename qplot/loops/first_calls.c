#include "qplot/loops/first_calls.h"

#include <math.h>
#include <stdlib.h>

#include "qplot/support/memory.h"

static const double typical_within = 0.15;

double qplot_described_share(const struct qprof_row *row, const struct qprof_report *counts)
{
    const struct qprof_row *traced = qprof_report_find_row(counts, row->region);
    double share = traced ? row->figure[QPROF_INSTRUCTIONS] / traced->figure[QPROF_INSTRUCTIONS] : NAN;
    return !isnan(row->figure[QPROF_TRACED_SHARE]) && share > 0 && share < 1 ? share : 1;
}

bool qplot_first_calls_are_typical(const struct qprof_row *row)
{
    const double *figure = row->figure, share_of_calls = figure[QPROF_CALLS] / figure[QPROF_ALL_CALLS];

    return !row->rate_withheld && fabs(figure[QPROF_TRACED_SHARE] / share_of_calls - 1) < typical_within;
}

static void scale_block(struct qplot_block *block, double share)
{
    block->executions = round(block->executions * share);
    block->evidence[QPROF_EVIDENCE_MISPREDICTIONS] *= share;
    for (int count = 0; count < QPROF_TRACE_COUNT; count++)
        block->counts[count] *= share;
}

/* Its count stays, as that says how well the time is known. */
static void scale_sample(struct qplot_sample *sample, double share)
{
    sample->cpu_seconds *= share;
    sample->present_seconds *= share;
    sample->wall_seconds *= share;
    sample->system_seconds *= share;
    sample->page_faults *= share;
    sample->new_pages *= share;
}

void qplot_keep_first_calls(struct qplot_recording *recording, const struct qprof_report *report,
                            const struct qprof_report *counts)
{
    struct {
        double work, time;
    } *shares = qplot_allocate(recording->region_count, sizeof *shares);

    for (size_t region = 0; region < recording->region_count; region++) {
        const struct qprof_row *row =
            region ? qprof_report_find_row(report, recording->regions[region]) : NULL;
        bool is_scaled = row && qplot_first_calls_are_typical(row);
        shares[region].work = is_scaled ? qplot_described_share(row, counts) : 1;
        shares[region].time = is_scaled ? row->figure[QPROF_TRACED_SHARE] : 1;
        if (recording->waiting_seconds)
            recording->waiting_seconds[region] *= shares[region].time;
    }
    for (struct qplot_object *object = recording->objects;
         object < recording->objects + recording->object_count; object++) {
        for (size_t i = 0; i < object->block_count; i++)
            scale_block(&object->blocks[i], shares[object->blocks[i].region].work);
        for (size_t i = 0; i < object->sample_count; i++)
            scale_sample(&object->samples[i], shares[object->samples[i].region].time);
    }
    free(shares);
}
