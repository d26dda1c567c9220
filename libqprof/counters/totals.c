#include "counters/plan.h"

#include <math.h>

#include "counters/access.h"
#include "counters/node.h"

static const double least_share = 0.02, whole_share = 0.99;

/* A region has phases, which a group may miss if it ran for a fifth of the time, or had few turns. */
static const double reliable_share = 0.22, reliable_nanoseconds = 50e6;

static void add_group(const struct qprof_group *group, const uint64_t *begin, const uint64_t *end,
                      uint64_t *total)
{
    int64_t enabled = (int64_t)(end[QPROF_SLOT_ENABLED] - begin[QPROF_SLOT_ENABLED]);
    int64_t running = (int64_t)(end[QPROF_SLOT_RUNNING] - begin[QPROF_SLOT_RUNNING]);
    if (begin[QPROF_SLOT_MEMBERS] != group->size || end[QPROF_SLOT_MEMBERS] != group->size ||
        enabled < -QPROF_CLOCK_SLACK_NANOSECONDS || running < -QPROF_CLOCK_SLACK_NANOSECONDS) {
        total[QPROF_SLOT_MEMBERS]++;
        return;
    }
    enabled = enabled < 0 ? 0 : enabled;
    running = running < 0 ? 0 : running > enabled ? enabled : running;
    total[QPROF_SLOT_ENABLED] += (uint64_t)enabled;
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
    if (plan->leaps_word)
        total[plan->leaps_word] += end[plan->leaps_word] - begin[plan->leaps_word];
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

static double share_of(const struct filling *filling, const struct qprof_group *group)
{
    const uint64_t *words = filling->total + group->offset;
    return words[QPROF_SLOT_RUNNING] ? (double)words[QPROF_SLOT_RUNNING] / (double)words[QPROF_SLOT_ENABLED]
                                     : 0;
}

/* No two groups fit the counters at once, so their shares add up to the time on the cores that count. */
static bool left_its_cores(const struct filling *filling)
{
    const struct qprof_plan *plan = filling->plan;
    double sum = 0;
    for (const struct qprof_group *group = plan->groups; group < plan->groups + plan->group_count; group++)
        sum += qprof_group_takes_turns_at_core(group) ? share_of(filling, group) : 0;
    return sum < whole_share;
}

static bool has_leaps(const struct filling *filling)
{
    return filling->plan->leaps_word && filling->total[filling->plan->leaps_word];
}

/* What to multiply the group's counts by, or NAN, with a note, if they give no value. */
static double scale_of(const struct filling *filling, const struct qprof_group *group)
{
    const uint64_t *words = filling->total + group->offset;
    double enabled = (double)words[QPROF_SLOT_ENABLED], running = (double)words[QPROF_SLOT_RUNNING];
    double share = share_of(filling, group), node_scale = 1;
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
    bool too_little = share < least_share || running < QPROF_LEAST_RUNNING_MILLISECONDS * 1e6;
    bool elsewhere = filling->plan->hybrid && group->kind == QPROF_EVENT_CORE && left_its_cores(filling);
    if ((too_little || elsewhere) && has_leaps(filling))
        return withheld(filling, "a counter stepped back or leapt, so it gives no value; ",
                        "run the program again");
    if (elsewhere)
        return withheld(filling, "counters saw only one kind of core; ", qprof_hybrid_remedy);
    if (too_little)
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

/* An event that a cloud's hypervisor forbids opens, runs, and stays at zero; and so does a memory controller
 * that is given a wrong code, or that the traffic passes by. */
static size_t silent_terms(const struct filling *filling, const struct qprof_formula *formula)
{
    size_t silent = 0;
    for (size_t i = 0; i < formula->term_count; i++) {
        const struct qprof_event *event = formula->terms[i].event;
        silent += (event->kind == QPROF_EVENT_CORE || event->kind == QPROF_EVENT_NODE) && !event->proven &&
                  count_of(filling, event) == 0;
    }
    return silent;
}

static bool is_roughly_scaled(const struct filling *filling, const struct qprof_formula *formula)
{
    for (size_t i = 0; i < formula->term_count && !(filling->plan->flags & QPROF_PLAN_STEADY); i++) {
        const struct qprof_group *group = qprof_place_of(filling->plan, formula->terms[i].event).group;
        double share = share_of(filling, group),
               running = (double)filling->total[group->offset + QPROF_SLOT_RUNNING];
        if (share < whole_share && (share < reliable_share || running < reliable_nanoseconds))
            return true;
    }
    return false;
}

static struct figure figure_from(const struct filling *filling, const struct qprof_formula *formula)
{
    double value = value_of(filling, formula);
    if (isnan(value))
        return (struct figure){.value = NAN};
    size_t silent = silent_terms(filling, formula);
    if (silent == formula->term_count)
        value = withheld(filling,
                         formula->node_wide ? "the memory controllers never moved, so they give no value; "
                                            : "some events never moved, so they give no value; ",
                         "'qplot events --check' shows whether this machine counts them");
    /* Most vector widths are rightly idle in a region, and so is an empty channel; a stream of lines hardly
     * ever is. */
    bool lacks_lines = silent && formula->sum->quantity >= QPROF_L1_BYTES && !formula->node_wide;
    bool estimated = formula->sum->estimated || lacks_lines || is_roughly_scaled(filling, formula);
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
