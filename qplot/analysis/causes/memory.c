#include "qplot/analysis/causes/memory.h"

void qplot_blame(const struct qplot_blame *state, enum qplot_cause cause, const struct qplot_misses *without,
                 struct qplot_time after, const struct qplot_suggestion *suggestion)
{
    struct qplot_time with = qplot_time_of_misses(state->site, &state->left),
                      rest = qplot_time_of_misses(state->site, without);
    struct qplot_suggestion offer = *suggestion;

    /* Of code that is not the user's, only the data can be changed. */
    if (!state->spot->changeable && offer.cure != QPLOT_CURE_HUGE_PAGES && offer.cure != QPLOT_CURE_PAD)
        offer.cure = QPLOT_CURE_NONE;
    for (int part = QPLOT_PART_TRAFFIC; part <= QPLOT_PART_TLB; part++) {
        double seconds = with.part[part] - rest.part[part];
        if (seconds > 0)
            qplot_add_estimate(state->site, cause, part, seconds, &offer)->after = after;
    }
}

static void charge(const struct qplot_site *site, struct qplot_time *time)
{
    if (!site->spot)
        return;
    struct qplot_misses misses = qplot_misses_of(site->spot);
    struct qplot_time own = qplot_time_of_misses(site, &misses);
    for (int part = QPLOT_PART_TRAFFIC; part <= QPLOT_PART_TLB; part++)
        time->part[part] += own.part[part];
}

int qplot_costliest_cache(const struct qplot_blame *state, enum qplot_miss_sort sort)
{
    struct qprof_costs costs = qprof_machine_costs(state->site->machine);
    const double *behind = &costs.value[QPROF_COST_L2_LATENCY];
    int costliest = 0;

    for (int cache = 1; cache < QPROF_CACHE_LEVELS; cache++)
        if (state->all.lines[cache][sort] * behind[cache] >=
            state->all.lines[costliest][sort] * behind[costliest])
            costliest = cache;
    return costliest;
}

static void estimate(const struct qplot_site *site)
{
    if (!site->spot)
        return;
    struct qplot_misses misses = qplot_misses_of(site->spot);
    struct qplot_blame state = {site, site->spot, misses, misses};
    qplot_find_conflicts(&state);
    qplot_find_stride(&state);
    qplot_find_tlb_misses(&state);
    qplot_find_latency(&state);
    qplot_find_lost_reuse(&state);
    qplot_find_bandwidth(&state);
}

const struct qplot_estimator qplot_memory_estimator = {charge, estimate};
