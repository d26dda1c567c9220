#include "cache/ledger.h"

#include <string.h>

/* The parts of RAM traffic are taken to have the same shares in the estimate as in what was modelled. */
static void add_to_total(struct qprof_ledger *ledger, struct qprof_hierarchy *hierarchy,
                         struct qprof_site *site, unsigned flow, double estimate, int64_t modelled)
{
    ledger->total[flow] += estimate;
    if (flow != QPROF_TRAFFIC_RAM)
        return;
    if (modelled > 0) {
        site->written_share = (double)hierarchy->written / (double)modelled;
        site->allocated_share = (double)hierarchy->allocated / (double)modelled;
    }
    double unmodelled = estimate - (double)modelled;
    ledger->total[QPROF_TRAFFIC_RAM_WRITE] += (double)hierarchy->written + site->written_share * unmodelled;
    ledger->total[QPROF_TRAFFIC_ALLOCATE] +=
        (double)hierarchy->allocated + site->allocated_share * unmodelled;
    hierarchy->written = hierarchy->allocated = 0;
}

static void close_booking(struct qprof_ledger *ledger, struct qprof_hierarchy *hierarchy)
{
    for (unsigned flow = 0; flow < QPROF_CACHE_LEVELS; flow++)
        if (qprof_is_flowing(hierarchy, flow))
            memset(hierarchy->lines[flow], 0, sizeof hierarchy->lines[flow]);
    hierarchy->flowing = 0;
    qprof_owners_reconcile(&hierarchy->owners, ledger->total);
    ledger->accesses = 0;
    ledger->probes = (struct qprof_probes){0};
}

void qprof_ledger_book_exactly(struct qprof_ledger *ledger, struct qprof_hierarchy *hierarchy,
                               struct qprof_site *site)
{
    for (unsigned flow = 0; flow < QPROF_CACHE_LEVELS; flow++) {
        if (!qprof_is_flowing(hierarchy, flow))
            continue;
        int64_t lines = qprof_sum_of(hierarchy->lines[flow], QPROF_SLICES);
        add_to_total(ledger, hierarchy, site, flow, (double)lines, lines);
    }
    close_booking(ledger, hierarchy);
}

void qprof_ledger_book_awake(struct qprof_ledger *ledger, struct qprof_hierarchy *hierarchy,
                             struct qprof_site *site)
{
    for (unsigned flow = 0; flow < QPROF_CACHE_LEVELS; flow++) {
        if (!qprof_is_flowing(hierarchy, flow))
            continue;
        struct qprof_level_window *window = &site->window.level[flow];
        double before = window->total;
        int64_t modelled = qprof_window_add(window, hierarchy->lines[flow]);
        add_to_total(ledger, hierarchy, site, flow, window->total - before, modelled);
    }
    site->window.accesses += ledger->accesses;
    qprof_add_probes(&site->window.probes, ledger->probes);
    close_booking(ledger, hierarchy);
}

void qprof_ledger_book_asleep(struct qprof_ledger *ledger, struct qprof_hierarchy *hierarchy,
                              struct qprof_site *site, enum qprof_news news)
{
    for (unsigned flow = 0; flow < QPROF_CACHE_LEVELS; flow++) {
        const int64_t *lines = hierarchy->lines[flow];
        double estimate =
            qprof_forecast_estimate(&site->forecast, flow, lines, ledger->accesses, ledger->probes, news);
        add_to_total(ledger, hierarchy, site, flow, estimate, qprof_sum_of_pilots(lines));
    }
    close_booking(ledger, hierarchy);
}

void qprof_ledger_book_doubt(struct qprof_ledger *ledger, struct qprof_site *site)
{
    for (unsigned flow = 0; flow < QPROF_CACHE_LEVELS; flow++) {
        double doubt = qprof_site_doubt(site, flow);
        ledger->total[QPROF_TRAFFIC_DOUBT_L2 + flow] += doubt - site->doubt[flow];
        site->doubt[flow] = doubt;
    }
}
