#include "qplot/analysis/estimates.h"

#include <stdarg.h>
#include <stdlib.h>

#include "base/array.h"
#include "machine/costs.h"
#include "qplot/analysis/model.h"
#include "qplot/support/memory.h"

static const struct qplot_estimator *const estimators[] = {
#define QPLOT_ESTIMATOR(name) &qplot_##name##_estimator,
#include "qplot/analysis/causes/list.h"
#undef QPLOT_ESTIMATOR
};

struct qplot_estimate *qplot_add_estimate(const struct qplot_site *site, enum qplot_cause cause,
                                          enum qplot_part part, double seconds,
                                          const struct qplot_suggestion *suggestion)
{
    static const char *const languages[QPLOT_LANGUAGE_COUNT] = {[QPLOT_LANGUAGE_C] = "c",
                                                                [QPLOT_LANGUAGE_CPP] = "c++",
                                                                [QPLOT_LANGUAGE_FORTRAN] = "fortran",
                                                                [QPLOT_LANGUAGE_RUST] = "rust"};
    struct qplot_estimates *list = site->estimates;
    const struct qplot_spot *spot = site->spot ? site->spot : site->codelet->spots;
    struct qplot_estimate estimate = {
        .cause = cause, .part = part, .seconds = seconds, .after = site->time, .suggestion = *suggestion};

    estimate.after.part[part] = fmax(site->time.part[part] - seconds, 0);
    if (spot && !suggestion->language)
        estimate.suggestion.language = languages[spot->language];
    if (site->spot && *spot->file && !suggestion->file) {
        estimate.suggestion.file = spot->file;
        estimate.suggestion.line = spot->line;
    }
    list->items = qplot_grow(list->items, list->count, sizeof *list->items);
    list->items[list->count] = (struct qplot_placed_estimate){estimate, (size_t)(site - list->sites)};
    return &list->items[list->count++].estimate;
}

struct qplot_time *qplot_follow_cure(const struct qplot_site *site, enum qplot_cause cause,
                                     enum qplot_cure cure)
{
    const struct qplot_estimates *list = site->estimates;

    for (size_t i = 0; site->spot && i < list->count; i++) {
        struct qplot_estimate row = list->items[i].estimate;
        if (list->items[i].site == 0 && row.cause == cause && row.suggestion.cure == cure)
            return &qplot_add_estimate(site, cause, row.part, 0, &row.suggestion)->after;
    }
    return NULL;
}

const char *qplot_site_text(const struct qplot_site *site, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    json_t *text = json_vsprintf(format, arguments);
    va_end(arguments);
    return json_array_append_new(site->estimates->texts, text) == 0 ? json_string_value(text) : NULL;
}

double qplot_charged(const struct qplot_estimates *estimates, enum qplot_part part)
{
    double sum = 0;

    for (size_t i = 0; i < estimates->site_count; i++)
        sum += fmax(estimates->sites[i].time.part[part], 0);
    return sum;
}

/* Threads beyond the cores add no cycles. */
static double cycle_seconds(const struct qprof_machine *machine, const struct qprof_row *row)
{
    double threads = row->figure[QPROF_THREADS], nodes = fmax(row->figure[QPROF_NODES], 1);
    double cores = qplot_busy_cores(machine, threads, nodes) * nodes;

    return 1e-9 / qprof_machine_costs(machine).ghz / fmax(cores > 0 ? fmin(cores, threads) : threads, 1);
}

void qplot_charge_sites(struct qplot_estimates *estimates, const struct qplot_analysis *analysis,
                        const struct qplot_codelet *codelet)
{
    const struct qprof_machine *machine = analysis->ceilings->machine;
    const struct qplot_time whole = qplot_time_uniform(1);
    double cycle = cycle_seconds(machine, codelet->row);

    *estimates = (struct qplot_estimates){.site_count = 1 + codelet->spot_count, .texts = analysis->texts};
    estimates->sites = qplot_allocate(estimates->site_count, sizeof *estimates->sites);
    for (size_t i = 0; i < estimates->site_count; i++)
        estimates->sites[i] = (struct qplot_site){.codelet = codelet,
                                                  .machine = machine,
                                                  .spot = i ? &codelet->spots[i - 1] : NULL,
                                                  .cycle_seconds = cycle,
                                                  .estimates = estimates};
    for (size_t family = 0; family < QPROF_COUNT_OF(estimators); family++) {
        for (size_t i = 0; estimators[family]->charge && i < estimates->site_count; i++) {
            struct qplot_site *site = &estimates->sites[i];
            estimators[family]->charge(site, &site->time);
            site->time = qplot_time_scaled(&site->time, &whole);
        }
    }
}

void qplot_gather_estimates(struct qplot_estimates *estimates)
{
    for (size_t family = 0; family < QPROF_COUNT_OF(estimators); family++) {
        for (size_t i = 0; estimators[family]->estimate && i < estimates->site_count; i++)
            estimators[family]->estimate(&estimates->sites[i]);
    }
}

void qplot_estimates_free(struct qplot_estimates *estimates)
{
    free(estimates->sites);
    free(estimates->items);
}
