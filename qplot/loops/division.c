/* Which of a function's codelets become rows, and which samples each gets. */
#include <stdlib.h>

#include "qplot/loops/survey.h"
#include "qplot/support/memory.h"

/* One function in one region, on its way to rows. A row is known by its codelet; -1 is the region's rest. */
struct division {
    const struct qplot_subject *subject;
    uint32_t region;
    struct qplot_execution execution;
    struct qplot_tally *totals; /* by codelet, as are the next two */
    int *row_of;
    int *timed_with; /* the row whose samples it shares; usually its own */
};

/* A cold loop goes to the loop or function around it, which several together may make hot. */
static void choose_rows(const struct qplot_survey *survey, struct division *division)
{
    const struct qplot_codelets *codelets = &division->subject->codelets;
    int *row_of = division->row_of;
    for (int codelet = codelets->count - 1; codelet >= 0; codelet--) {
        row_of[codelet] = qplot_is_hot(survey, division->region, &division->totals[codelet]) ? codelet : -1;
        if (codelet && row_of[codelet] < 0)
            qplot_tally_add(&division->totals[codelets->items[codelet].parent], &division->totals[codelet]);
    }
    for (int codelet = 1; codelet < codelets->count; codelet++)
        if (row_of[codelet] < 0)
            row_of[codelet] = row_of[codelets->items[codelet].parent];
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
    const struct qplot_codelets *codelets = &division->subject->codelets;
    division->timed_with[0] = division->row_of[0];
    for (int codelet = 1; codelet < codelets->count; codelet++) {
        int outer = codelets->items[codelet].parent;
        const struct qplot_tally *total = &division->totals[codelet];
        bool pooled = division->row_of[codelet] != codelet;
        if (!pooled && division->row_of[outer] > 0 && seems_too_fast(survey, total))
            pooled = total->counts[QPROF_TRACE_INSTRUCTIONS] <
                     QPLOT_WINDOW_INSTRUCTIONS *
                         qplot_count_trips(codelets, codelet, &division->execution).entries;
        division->timed_with[codelet] = pooled ? division->timed_with[outer] : codelet;
    }
}

static void take_samples(struct qplot_hot_spot *spot, const struct division *division, int codelet)
{
    const struct qplot_subject *subject = division->subject;
    double own = division->totals[codelet].counts[QPROF_TRACE_INSTRUCTIONS], others = 0;
    for (int other = 1; other < subject->codelets.count; other++)
        if (other != codelet && division->row_of[other] == other &&
            division->timed_with[other] == division->timed_with[codelet])
            others += division->totals[other].counts[QPROF_TRACE_INSTRUCTIONS];
    spot->shares_samples = others > 0;
    double share = others > 0 ? own / (own + others) : 1;

    for (size_t i = 0; i < subject->function.sample_count; i++) {
        struct qplot_sample sample = subject->function.samples[i];
        int index =
            sample.region == division->region ? qplot_instruction_at(&subject->function, sample.address) : -1;
        if (index < 0 ||
            division->timed_with[subject->codelets.of_instruction[index]] != division->timed_with[codelet])
            continue;
        sample.cpu_seconds *= share;
        sample.present_seconds *= share;
        sample.wall_seconds *= share;
        qplot_timing_add(&spot->timing, &sample);
        qplot_tally_add_sample(&spot->total, &sample);
    }
}

static void make_row(struct qplot_survey *survey, const struct division *division, int codelet)
{
    const struct qplot_subject *subject = division->subject;
    struct qplot_hot_spot *spot = &survey->regions[division->region].rest;
    if (division->row_of[codelet] >= 0) {
        survey->spots = qplot_grow(survey->spots, survey->spot_count, sizeof *survey->spots);
        spot = &survey->spots[survey->spot_count++];
        spot->region = division->region;
    }
    for (int count = 0; count < QPROF_TRACE_COUNT; count++)
        spot->total.counts[count] += division->totals[codelet].counts[count];
    spot->total.recounted_instructions += division->totals[codelet].recounted_instructions;
    take_samples(spot, division, codelet);
    if (division->row_of[codelet] < 0)
        return;
    bool *in_row = qplot_allocate(subject->function.instruction_count, sizeof *in_row);
    for (size_t i = 0; i < subject->function.instruction_count; i++)
        in_row[i] = division->row_of[subject->codelets.of_instruction[i]] == codelet;
    qplot_describe_spot(spot, survey, subject, codelet, in_row, &division->execution);
    free(in_row);
}

void qplot_divide_into_rows(struct qplot_survey *survey, const struct qplot_subject *subject, uint32_t region)
{
    const struct qplot_codelets *codelets = &subject->codelets;
    struct qplot_tally *tallies = qplot_function_tally(&subject->function, region);
    double *edge_counts = qplot_edge_counts(&subject->graph, tallies);
    struct division division = {
        .subject = subject,
        .region = region,
        .execution = {&subject->function, &subject->graph, tallies, edge_counts},
        .totals = qplot_allocate(codelets->count, sizeof *division.totals),
        .row_of = qplot_allocate(codelets->count, sizeof *division.row_of),
        .timed_with = qplot_allocate(codelets->count, sizeof *division.timed_with),
    };
    for (size_t i = 0; i < subject->function.instruction_count; i++)
        qplot_tally_add(&division.totals[codelets->of_instruction[i]], &tallies[i]);
    choose_rows(survey, &division);
    pool_short_loops(survey, &division);
    for (int codelet = 0; codelet < codelets->count; codelet++)
        if (codelet == 0 || division.row_of[codelet] == codelet)
            make_row(survey, &division, codelet);
    free(division.timed_with);
    free(division.row_of);
    free(division.totals);
    free(edge_counts);
    free(tallies);
}
