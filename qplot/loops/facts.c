/* A row's instructions and the model's verdict, in words. */
#include <math.h>

#include "base/array.h"
#include "qplot/loops/quality.h"
#include "qplot/loops/text.h"
#include "qplot/support/quantity.h"

/* "80% 256-bit, 20% scalar", leaving out what rounds to nothing. */
static void add_shares(json_t *facts, const char *title, const double *counts, const char *const *names,
                       int count, double total)
{
    char *text = NULL;
    for (int i = count - 1; i >= 0; i--)
        if (*names[i] && counts[i] > 0.005 * total)
            qplot_append(&text, ", ", "%s %s", QPLOT_SHARE(counts[i] / total), names[i]);
    if (text)
        qplot_add_remark(facts, title, "%s", text);
    free(text);
}

static void add_flow(json_t *facts, const struct qplot_quality *quality)
{
    const struct qplot_body *main = quality->main;
    qplot_add_remark(facts, "Instructions", "%s in each %s",
                     QPLOT_FIGURE(main->instructions / main->iterations),
                     main->is_loop ? "iteration" : "pass");
    if (!main->is_loop)
        return;
    qplot_add_remark(facts, "Trip count", "%s on average", QPLOT_FIGURE(main->iterations / main->entries));
    qplot_add_remark(facts, "Paths", "%s%s", main->paths > 2 ? "up to " : "",
                     qplot_quantity(main->paths, QPLOT_COUNT).text);
    if (main->instructions < 0.99 * quality->mix.instructions)
        qplot_add_remark(facts, "Versions", "the main one runs %s of the instructions",
                         QPLOT_SHARE(main->instructions / quality->mix.instructions));
}

static void add_mix(json_t *facts, const struct qplot_quality *quality)
{
    static const char *const widths[] = {"scalar", "128-bit", "256-bit", "512-bit"};
    const struct qplot_mix *mix = &quality->mix;
    add_shares(facts, "Arithmetic", mix->arithmetic_by_width, widths, 4, mix->arithmetic);
    if (mix->arithmetic)
        qplot_add_remark(facts, "FMA", "%s of the arithmetic", QPLOT_SHARE(mix->fused / mix->arithmetic));
    add_shares(facts, "Loads and stores", mix->accesses_by_width, widths, 4, mix->accesses);

    const char *patterns[QPLOT_PATTERN_COUNT];
    for (int pattern = 0; pattern < QPLOT_PATTERN_COUNT; pattern++)
        patterns[pattern] = qplot_pattern_name(pattern);
    add_shares(facts, "Access", mix->pattern, patterns, QPLOT_PATTERN_COUNT, mix->accesses);

    const struct {
        const char *title;
        double count;
    } costly[] = {
        {"Divides", mix->divides},
        {"Square roots", mix->square_roots},
        {"Integer divides", mix->integer_divides},
        {"Conversions", mix->conversions},
        {"Stack loads", mix->stack_loads},
        {"Stack stores", mix->stack_stores},
        {"Calls", mix->calls},
    };
    for (size_t i = 0; i < QPROF_COUNT_OF(costly); i++)
        if (costly[i].count >= 0.05 * quality->main->iterations)
            qplot_add_remark(facts, costly[i].title, "%s in each %s",
                             QPLOT_FIGURE(costly[i].count / quality->main->iterations),
                             quality->main->is_loop ? "iteration" : "pass");
}

static void add_model(json_t *facts, const struct qplot_quality *quality)
{
    const struct qplot_throughput *throughput = &quality->throughput;
    qplot_add_remark(facts, "Cycles in L1", "%s predicted for %s%s; bottleneck: %s",
                     QPLOT_FIGURE(throughput->cycles), quality->core->name,
                     quality->core->assumed ? ", which stands in for this unknown CPU" : "",
                     qplot_limit_name(throughput->bottleneck));
    char *others = NULL;
    for (int limit = 0; limit < QPLOT_LIMIT_COUNT; limit++)
        if (limit != (int)throughput->bottleneck && throughput->limit[limit] >= throughput->cycles / 2)
            qplot_append(&others, ", ", "%s %s", qplot_limit_name(limit),
                         QPLOT_FIGURE(throughput->limit[limit]));
    if (others)
        qplot_add_remark(facts, "Next limits", "%s", others);
    free(others);
    /* The row's other code takes its predicted share of the time. */
    if (!isnan(quality->measured_cycles))
        qplot_add_remark(facts, "Cycles measured", "about %s, on the core's clock",
                         QPLOT_FIGURE(throughput->cycles * quality->measured_cycles / quality->cycles));
}

json_t *qplot_list_facts(const struct qplot_quality *quality)
{
    json_t *facts = json_array();
    add_flow(facts, quality);
    add_mix(facts, quality);
    add_model(facts, quality);
    return facts;
}
