#include "counters/plan.h"

#include <math.h>

#include "counters/access.h"
#include "counters/node.h"

enum {
    /* Several times what any core event reaches: 64 flops a cycle at 5 GHz make 320. */
    MOST_PER_NANOSECOND = 2048,
    /* Times worked out from the TSC differ a little from the kernel's. */
    CLOCK_SLACK_NANOSECONDS = 10000,
};

static const double least_share = 0.02, whole_share = 0.99;

static bool counts_are_plausible(const struct qprof_group *group, const uint64_t *begin, const uint64_t *end,
                                 int64_t running)
{
    uint64_t most = INT64_MAX;
    if (group->kind == QPROF_EVENT_CORE)
        most = (uint64_t)(running + CLOCK_SLACK_NANOSECONDS) * MOST_PER_NANOSECOND;
    for (size_t slot = QPROF_SLOT_COUNTS; slot < qprof_group_words(group); slot++)
        if (end[slot] - begin[slot] > most)
            return false;
    return true;
}

/* A call whose counts are absurd is taken as one during which the group did not run. */
static void add_group(const struct qprof_group *group, const uint64_t *begin, const uint64_t *end,
                      uint64_t *total)
{
    int64_t enabled = (int64_t)(end[QPROF_SLOT_ENABLED] - begin[QPROF_SLOT_ENABLED]);
    int64_t running = (int64_t)(end[QPROF_SLOT_RUNNING] - begin[QPROF_SLOT_RUNNING]);
    if (begin[QPROF_SLOT_MEMBERS] != group->size || end[QPROF_SLOT_MEMBERS] != group->size ||
        enabled < -CLOCK_SLACK_NANOSECONDS || running < -CLOCK_SLACK_NANOSECONDS) {
        total[QPROF_SLOT_MEMBERS]++;
        return;
    }
    enabled = enabled < 0 ? 0 : enabled;
    running = running < 0 ? 0 : running > enabled ? enabled : running;
    total[QPROF_SLOT_ENABLED] += (uint64_t)enabled;
    if (!counts_are_plausible(group, begin, end, running))
        return;
    total[QPROF_SLOT_RUNNING] += (uint64_t)running;
    for (size_t slot = QPROF_SLOT_COUNTS; slot < qprof_group_words(group); slot++)
        total[slot] += end[slot] - begin[slot];
}

void qprof_totals_add(const struct qprof_plan *plan, const uint64_t *begin, const uint64_t *end,
                      uint64_t *total)
{
    bool node_serves = plan->has_node_groups && qprof_node_accumulate(begin, end, total);
    total[QPROF_WORD_CHILDREN] +=
        begin[QPROF_WORD_CHILDREN] != end[QPROF_WORD_CHILDREN] || end[QPROF_WORD_CHILDREN] == UINT64_MAX;
    for (const struct qprof_group *group = plan->groups; group < plan->groups + plan->group_count; group++)
        if (group->kind != QPROF_EVENT_NODE || node_serves)
            add_group(group, begin + group->offset, end + group->offset, total + group->offset);
}

struct filling {
    const struct qprof_plan *plan;
    const uint64_t *total;
    struct qprof_row *row;
    char **note;
};

static double withheld(const struct filling *filling, const char *why, const char *more)
{
    if (filling->note)
        qprof_add_note(filling->note, "%s%s", why, more);
    return NAN;
}

/* What to multiply the group's counts by, or NAN, with a note, if they give no value. */
static double scale_of(const struct filling *filling, const struct qprof_group *group)
{
    const uint64_t *words = filling->total + group->offset;
    double enabled = (double)words[QPROF_SLOT_ENABLED], running = (double)words[QPROF_SLOT_RUNNING];
    double share = running > 0 ? running / enabled : 0, node_scale = 1;
    const char *why = "";

    if (group->kind == QPROF_EVENT_NODE && isnan(node_scale = qprof_node_scale(filling->total, &why)))
        return withheld(filling, "the memory controllers were not used: ", why);
    if (words[QPROF_SLOT_MEMBERS] && group->kind == QPROF_EVENT_SHARED)
        return withheld(filling, "PAPI's other components serve only regions of the whole process", "");
    if (words[QPROF_SLOT_MEMBERS])
        return withheld(filling, "some counters could not be read, so they give no value", "");
    if (filling->total[QPROF_WORD_CHILDREN] && qprof_group_follows_threads(group))
        return withheld(filling, "counts are withheld because they include a child process's; ",
                        "Linux 5.13 and later leave it out, but for events that PAPI counts");
    if (enabled == 0)
        return NAN;

    double *least = &filling->row->figure[QPROF_COUNTED_SHARE];
    *least = fmin(*least, share);
    if (share >= whole_share)
        return node_scale / share;
    if (filling->plan->hybrid && group->kind == QPROF_EVENT_CORE)
        return withheld(filling, "counters saw only one kind of core; ", qprof_hybrid_remedy);
    if (share < least_share || running < QPROF_LEAST_RUNNING_MILLISECONDS * 1e6)
        return withheld(filling, "some counters take turns and ran too little here to give a value; ",
                        "run the region for longer");
    return node_scale / share;
}

static uint64_t count_of(const struct filling *filling, const struct qprof_event *event)
{
    struct qprof_place place = qprof_place_of(filling->plan, event);
    return filling->total[place.group->offset + QPROF_SLOT_COUNTS + place.member];
}

static double value_of(const struct filling *filling, const struct qprof_formula *formula)
{
    double sum = 0;
    if (formula->state != QPROF_FORMULA_COUNTED)
        return NAN;
    for (const struct qprof_term *term = formula->terms; term < formula->terms + formula->term_count;
         term++) {
        const struct qprof_group *group = qprof_place_of(filling->plan, term->event).group;
        sum += term->weight * (double)count_of(filling, term->event) * scale_of(filling, group);
        if (isnan(sum))
            return NAN;
    }
    return sum > 0 ? round(sum) : 0; /* a difference of events can fall just below zero */
}

struct figure {
    double value;
    enum qprof_source source;
    bool node_wide;
};

/* Cloud hypervisors filter events: one that they forbid opens, runs, and stays at zero. */
static size_t silent_terms(const struct filling *filling, const struct qprof_formula *formula)
{
    size_t silent = 0;
    for (size_t i = 0; i < formula->term_count; i++) {
        const struct qprof_event *event = formula->terms[i].event;
        silent += event->kind == QPROF_EVENT_CORE && !event->proven && count_of(filling, event) == 0;
    }
    return silent;
}

/* Most vector widths are rightly idle in a region, but a stream of lines hardly ever is. */
static struct figure figure_from(const struct filling *filling, const struct qprof_formula *formula)
{
    double value = value_of(filling, formula);
    size_t silent = isnan(value) ? 0 : silent_terms(filling, formula);
    if (silent && silent == formula->term_count)
        value = withheld(filling, "some events never moved, so they give no value; ",
                         "'qplot events --check' shows whether this machine counts them");
    bool estimated = formula->sum->estimated || (silent && formula->sum->quantity >= QPROF_L1_BYTES);
    return (struct figure){value, estimated ? QPROF_SOURCE_ESTIMATED : QPROF_SOURCE_COUNTERS,
                           formula->node_wide};
}

/* From the first of the quantity's formulas that gives a value. */
static struct figure figure_of(const struct filling *filling, enum qprof_figure quantity)
{
    const struct qprof_formula *formula = filling->plan->formulas,
                               *end = formula + filling->plan->first_column;
    struct figure figure = {.value = NAN};
    for (; formula < end && isnan(figure.value); formula++)
        if (formula->sum->quantity == quantity)
            figure = figure_from(filling, formula);
    return figure;
}

/* One precision alone says nothing of the total, so it is given only beside a total. */
static void fill_flops(const struct filling *filling)
{
    struct qprof_row *row = filling->row;
    struct figure all = figure_of(filling, QPROF_FLOPS);
    struct figure doubles = figure_of(filling, QPROF_FLOPS_DP), singles = figure_of(filling, QPROF_FLOPS_SP);
    if (isnan(all.value)) {
        all.value = doubles.value + singles.value;
        all.source = doubles.source == singles.source ? doubles.source : QPROF_SOURCE_ESTIMATED;
    }
    if (isnan(all.value))
        return;
    row->figure[QPROF_FLOPS] = all.value;
    row->figure[QPROF_FLOPS_DP] = doubles.value;
    row->figure[QPROF_FLOPS_SP] = singles.value;
    row->flops_source = all.source;
}

void qprof_totals_fill_row(const struct qprof_plan *plan, const uint64_t *total, struct qprof_row *row,
                           char **note)
{
    const struct filling filling = {plan, total, row, note};
    for (enum qprof_figure quantity = QPROF_REF_CYCLES; quantity <= QPROF_INSTRUCTIONS; quantity++) {
        double value = figure_of(&filling, quantity).value;
        if (!isnan(value))
            row->figure[quantity] = value;
    }
    fill_flops(&filling);
    for (enum qprof_level level = 0; level < QPROF_LEVEL_COUNT; level++) {
        struct figure bytes = figure_of(&filling, QPROF_L1_BYTES + level);
        if (isnan(bytes.value))
            continue;
        row->figure[QPROF_L1_BYTES + level] = bytes.value;
        row->bytes_source[level] = bytes.source;
        row->node_wide[level] = bytes.node_wide;
    }
    for (size_t i = plan->first_column; i < plan->formula_count; i++)
        row->events[i - plan->first_column] = value_of(&filling, &plan->formulas[i]);
}
