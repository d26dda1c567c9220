/* Diagnoses, gains and bounds in words. */
#include <math.h>

#include "qplot/analysis/cost.h"
#include "qplot/present/describe.h"
#include "qplot/support/memory.h"
#include "qplot/support/quantity.h"

static const double noticeable_gain = 1.02;
static const double telling_bound = 100; /* a greater one says only that the limit is elsewhere */

char *qplot_describe_verdict(const struct qplot_codelet *codelet)
{
    const struct qplot_diagnosis *diagnosis = &codelet->diagnosis;
    const char *cause = qplot_cause_name(diagnosis->cause);

    if (!cause)
        return qplot_format("%s", "");
    if (qplot_is_settled(diagnosis))
        return qplot_format("%s, nothing worth changing", cause);
    if (isnan(diagnosis->expected_gain) || diagnosis->cured->cause != diagnosis->cause)
        return qplot_format("%s", cause);
    return qplot_format("%s, expected gain %s%s", cause, QPLOT_TIMES(diagnosis->expected_gain),
                        diagnosis->cured->gain_is_measured ? " (measured)" : "");
}

char *qplot_describe_model(const struct qplot_codelet *codelet)
{
    static const char *const names[QPLOT_PART_COUNT] = {
        [QPLOT_PART_KERNEL] = "kernel",
        [QPLOT_PART_IDLE] = "idle",
        [QPLOT_PART_CORE] = "core",
        [QPLOT_PART_TRAFFIC] = "traffic",
        [QPLOT_PART_LATENCY] = "latency",
        [QPLOT_PART_TLB] = "TLB",
        [QPLOT_PART_MISPREDICTION] = "mispredictions",
        [QPLOT_PART_LOCKED] = "locked updates",
        [QPLOT_PART_COHERENCE] = "coherence",
    };
    const struct qplot_diagnosis *diagnosis = &codelet->diagnosis;
    struct qprof_buffer text;
    FILE *out = qplot_string_begin(&text);
    int listed = 0;

    for (int part = 0; codelet->bound != QPLOT_BOUND_UNKNOWN && part < QPLOT_PART_COUNT; part++) {
        if (!(diagnosis->modelled.part[part] >= 0.01 * diagnosis->own_seconds))
            continue;
        if (listed++ == 0)
            fprintf(out, "Against its %s, the model gives:", QPLOT_DURATION(diagnosis->own_seconds));
        fprintf(out, "%s %s %s", listed > 1 ? "," : "", names[part],
                QPLOT_DURATION(diagnosis->modelled.part[part]));
    }
    fputs(listed ? ".\n" : "", out);
    return qplot_string_end(&text);
}

static void list_gains(FILE *out, const char *lead, const double gain[QPLOT_WHAT_IF_COUNT])
{
    const char *separator = lead;

    for (int what_if = 0; what_if < QPLOT_WHAT_IF_COUNT; what_if++) {
        bool repeats =
            what_if == QPLOT_IF_ADVISED && gain[what_if] < noticeable_gain * gain[QPLOT_IF_AT_ROOF];
        if (gain[what_if] >= noticeable_gain && gain[what_if] <= telling_bound && !repeats) {
            fprintf(out, "%s%s %s", separator, QPLOT_TIMES(gain[what_if]), qplot_what_if_name(what_if));
            separator = ", ";
        }
    }
    if (separator != lead)
        fputs(".\n", out);
}

char *qplot_describe_program_gain(const struct qplot_analysis *analysis)
{
    struct qprof_buffer text;
    FILE *out = qplot_string_begin(&text);
    size_t leading = analysis->regions_for_most_gain;

    if (!(analysis->program_expected_gain >= noticeable_gain && analysis->count > 1))
        return qplot_string_end(&text);
    fprintf(out, "With every cure, expect the program to gain %s.",
            QPLOT_TIMES(analysis->program_expected_gain));
    fprintf(out, " %zu region%s of %zu give%s 80%% of the gain.\n", leading, leading == 1 ? "" : "s",
            analysis->count, leading == 1 ? "s" : "");
    return qplot_string_end(&text);
}

char *qplot_describe_program_bounds(const struct qplot_analysis *analysis)
{
    struct qprof_buffer text;

    list_gains(qplot_string_begin(&text), "Upper bounds on the program's speed-up: ", analysis->program_gain);
    return qplot_string_end(&text);
}

char *qplot_describe_gains(const struct qplot_codelet *codelet)
{
    struct qprof_buffer text;
    FILE *out = qplot_string_begin(&text);
    struct qplot_cost cost = qplot_cost_as_compiled(codelet, &codelet->roofs);
    double rise = qplot_longest(&cost) / codelet->advised_seconds;

    list_gains(out, "Upper bounds on its speed-up: ", codelet->gain);
    if (isnan(codelet->seconds) && rise >= noticeable_gain && rise <= telling_bound)
        fprintf(out, "The advice could raise the ceiling that holds it by at most %s.\n", QPLOT_TIMES(rise));
    return qplot_string_end(&text);
}
