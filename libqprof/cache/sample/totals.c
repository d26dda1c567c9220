/* A thread's running totals under sampling: what the model has moved, or what the pilots' lines stand for. */
#include "cache/sample/sampler.h"

/* The parts of RAM traffic are taken to have the same shares in the estimate as in what was modelled. */
static void add_to_total(struct qprof_sampler *sampler, unsigned flow, double estimate, int64_t modelled)
{
    const struct qprof_hierarchy *hierarchy = &sampler->feed.exact->hierarchy;
    struct qprof_site *site = sampler->site;
    sampler->total[flow] += estimate;
    if (flow != QPROF_TRAFFIC_RAM)
        return;
    if (modelled > 0) {
        site->written_share = (double)hierarchy->written / (double)modelled;
        site->allocated_share = (double)hierarchy->allocated / (double)modelled;
    }
    double unmodelled = estimate - (double)modelled;
    sampler->total[QPROF_TRAFFIC_RAM_WRITE] += (double)hierarchy->written + site->written_share * unmodelled;
    sampler->total[QPROF_TRAFFIC_ALLOCATE] +=
        (double)hierarchy->allocated + site->allocated_share * unmodelled;
}

void qprof_sampler_totals(const struct qprof_sampler *sampler, int64_t traffic[QPROF_TRAFFIC_COUNT])
{
    double line_bytes = (double)qprof_hierarchy_line_bytes(&sampler->feed.exact->hierarchy);
    for (unsigned i = 0; i < QPROF_TRAFFIC_COUNT; i++)
        traffic[i] = (int64_t)(sampler->total[i] * line_bytes);
    for (unsigned flow = 0; flow < QPROF_FLOWS; flow++)
        traffic[flow] += sampler->feed.exact->total[flow];
}

static void finish_counting(struct qprof_sampler *sampler)
{
    struct qprof_exact *exact = sampler->feed.exact;
    qprof_exact_clear_lines(exact);
    for (const struct qprof_observer *observer = exact->observers; observer; observer = observer->next) {
        if (observer->correct) {
            int64_t traffic[QPROF_TRAFFIC_COUNT];
            qprof_sampler_totals(sampler, traffic);
            observer->correct(observer->data, traffic, exact->owner);
        }
    }
}

void qprof_sampler_count_awake(struct qprof_sampler *sampler)
{
    const struct qprof_exact *exact = sampler->feed.exact;
    for (unsigned flow = 0; flow < QPROF_CACHE_LEVELS; flow++) {
        if (!qprof_is_flowing(&exact->hierarchy, flow))
            continue;
        struct qprof_level_window *window = &sampler->site->window.level[flow];
        double before = window->total;
        int64_t modelled = qprof_window_add(window, exact->hierarchy.lines[flow]);
        add_to_total(sampler, flow, window->total - before, modelled);
    }
    sampler->site->window.accesses += exact->accesses;
    finish_counting(sampler);
}

void qprof_sampler_count_asleep(struct qprof_sampler *sampler, enum qprof_alarm alarm)
{
    const struct qprof_exact *exact = sampler->feed.exact;
    for (unsigned flow = 0; flow < QPROF_CACHE_LEVELS; flow++) {
        const int64_t *lines = exact->hierarchy.lines[flow];
        double estimate =
            qprof_forecast_estimate(&sampler->site->forecast, flow, lines, exact->accesses, alarm);
        add_to_total(sampler, flow, estimate, qprof_sum_of_pilots(lines));
    }
    finish_counting(sampler);
}
