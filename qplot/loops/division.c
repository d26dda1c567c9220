/* Which of a function's source loops become rows, and which samples each gets. */
#include <stdlib.h>

#include "qplot/loops/survey.h"
#include "qplot/support/memory.h"

/* One function in one region, on its way to rows. A row is known by its source loop; -1 is the region's rest.
 */
struct division {
    const struct qplot_subject *subject;
    uint32_t region;
    struct qplot_execution execution;
    struct qplot_tally *totals; /* by source loop, as are the next two */
    int *row_of;
    int *timed_with; /* the row whose samples it shares; usually its own */
};

/* Whether the loops that are too cold to time alone would have a time together. */
static bool can_time_together(const struct qplot_survey *survey, const struct division *division)
{
    double samples = 0;
    for (int source_loop = 1; source_loop < division->subject->source_loops.count; source_loop++)
        if (qplot_is_too_cold_to_time(survey, division->region, &division->totals[source_loop]))
            samples += division->totals[source_loop].samples;
    return samples >= QPLOT_ENOUGH_SAMPLES;
}

/* A cold loop goes to the loop or function around it, which several together may make hot. */
static void choose_rows(const struct qplot_survey *survey, struct division *division)
{
    const struct qplot_source_loops *source_loops = &division->subject->source_loops;
    int *row_of = division->row_of;
    bool sums_untimed = can_time_together(survey, division);
    for (int source_loop = source_loops->count - 1; source_loop >= 0; source_loop--) {
        const struct qplot_tally *total = &division->totals[source_loop];
        bool is_summed =
            source_loop && sums_untimed && qplot_is_too_cold_to_time(survey, division->region, total);
        row_of[source_loop] = !is_summed && qplot_is_hot(survey, division->region, total) ? source_loop : -1;
        if (source_loop && row_of[source_loop] < 0)
            qplot_tally_add(&division->totals[source_loops->items[source_loop].parent],
                            &division->totals[source_loop]);
    }
    for (int source_loop = 1; source_loop < source_loops->count; source_loop++)
        if (row_of[source_loop] < 0)
            row_of[source_loop] = row_of[source_loops->items[source_loop].parent];
}

static bool seems_too_fast(const struct qplot_survey *survey, const struct qplot_tally *total)
{
    return total->counts[QPROF_TRACE_INSTRUCTIONS] >
           survey->core.issue_width * survey->rates.core * total->cpu_seconds;
}

/* A short loop runs in the shadow of the code around it, and samples fall on whichever instruction retires
 * late. Where that leaves it less time than the core needs to issue it, the two share their samples. */
static void pool_short_loops(const struct qplot_survey *survey, struct division *division)
{
    const struct qplot_source_loops *source_loops = &division->subject->source_loops;
    division->timed_with[0] = division->row_of[0];
    for (int source_loop = 1; source_loop < source_loops->count; source_loop++) {
        int outer = source_loops->items[source_loop].parent;
        const struct qplot_tally *total = &division->totals[source_loop];
        bool pooled = division->row_of[source_loop] != source_loop;
        if (!pooled && division->row_of[outer] > 0 && seems_too_fast(survey, total))
            pooled = total->counts[QPROF_TRACE_INSTRUCTIONS] <
                     QPLOT_WINDOW_INSTRUCTIONS *
                         qplot_count_trips(source_loops, source_loop, &division->execution).entries;
        division->timed_with[source_loop] = pooled ? division->timed_with[outer] : source_loop;
    }
}

static void take_samples(struct qplot_hot_spot *spot, const struct division *division, int source_loop)
{
    const struct qplot_subject *subject = division->subject;
    double own = division->totals[source_loop].counts[QPROF_TRACE_INSTRUCTIONS], others = 0;
    for (int other = 1; other < subject->source_loops.count; other++)
        if (other != source_loop && division->row_of[other] == other &&
            division->timed_with[other] == division->timed_with[source_loop])
            others += division->totals[other].counts[QPROF_TRACE_INSTRUCTIONS];
    spot->shares_samples = others > 0;
    double share = others > 0 ? own / (own + others) : 1;

    for (size_t i = 0; i < subject->function.sample_count; i++) {
        struct qplot_sample sample = subject->function.samples[i];
        int index =
            sample.region == division->region ? qplot_instruction_at(&subject->function, sample.address) : -1;
        if (index < 0 || division->timed_with[subject->source_loops.of_instruction[index]] !=
                             division->timed_with[source_loop])
            continue;
        sample.cpu_seconds *= share;
        sample.present_seconds *= share;
        sample.wall_seconds *= share;
        qplot_timing_add(&spot->timing, &sample);
        qplot_tally_add_sample(&spot->total, &sample);
    }
}

static void make_row(struct qplot_survey *survey, const struct division *division, int source_loop)
{
    const struct qplot_subject *subject = division->subject;
    struct qplot_hot_spot *spot = &survey->regions[division->region].rest;
    if (division->row_of[source_loop] >= 0) {
        survey->spots = qplot_grow(survey->spots, survey->spot_count, sizeof *survey->spots);
        spot = &survey->spots[survey->spot_count++];
        spot->region = division->region;
    }
    for (int count = 0; count < QPROF_TRACE_COUNT; count++)
        spot->total.counts[count] += division->totals[source_loop].counts[count];
    qprof_add_evidence(spot->total.evidence, division->totals[source_loop].evidence);
    spot->total.recounted_instructions += division->totals[source_loop].recounted_instructions;
    take_samples(spot, division, source_loop);
    if (division->row_of[source_loop] < 0)
        return;
    spot->subject = subject;
    bool *in_row = spot->in_row = qplot_allocate(subject->function.instruction_count, sizeof *in_row);
    for (size_t i = 0; i < subject->function.instruction_count; i++)
        in_row[i] = division->row_of[subject->source_loops.of_instruction[i]] == source_loop;
    qplot_describe_spot(spot, survey, subject, source_loop, in_row, &division->execution);
}

void qplot_divide_into_rows(struct qplot_survey *survey, const struct qplot_subject *subject, uint32_t region)
{
    const struct qplot_source_loops *source_loops = &subject->source_loops;
    struct qplot_tally *tallies = qplot_function_tally(&subject->function, region);
    double *edge_counts = qplot_edge_counts(&subject->graph, tallies);
    struct division division = {
        .subject = subject,
        .region = region,
        .execution = {&subject->function, &subject->graph, tallies, edge_counts},
        .totals = qplot_allocate(source_loops->count, sizeof *division.totals),
        .row_of = qplot_allocate(source_loops->count, sizeof *division.row_of),
        .timed_with = qplot_allocate(source_loops->count, sizeof *division.timed_with),
    };
    for (size_t i = 0; i < subject->function.instruction_count; i++)
        qplot_tally_add(&division.totals[source_loops->of_instruction[i]], &tallies[i]);
    choose_rows(survey, &division);
    pool_short_loops(survey, &division);
    for (int source_loop = 0; source_loop < source_loops->count; source_loop++)
        if (source_loop == 0 || division.row_of[source_loop] == source_loop)
            make_row(survey, &division, source_loop);
    free(division.timed_with);
    free(division.row_of);
    free(division.totals);
    free(edge_counts);
    free(tallies);
}
