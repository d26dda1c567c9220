#include "cache/sampler.h"

#include <math.h>
#include <string.h>

#include "cache/catchup.h"
#include "cache/pilots.h"

enum {
    WINDOW = 8 * QPROF_WATCH_STEP, /* accesses */
    WINDOW_LINES = 32768,          /* moved between L1 and L2: as many make a window too */
    WINDOW_CALLS = 16,             /* short calls make a window sooner, if spread over that many accesses */
    LOOK_BITS = 8,                 /* one access in 2^(LOOK_BITS - 1) is shown to the watch */
    GRACE_SHARE = 8192,
};

static bool is_asleep(const struct qprof_sampler *sampler)
{
    return qprof_feed_is_asleep(&sampler->feed);
}

static uint32_t next_random(struct qprof_sampler *sampler)
{
    sampler->random = sampler->random * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (uint32_t)(sampler->random >> 32);
}

static void set_weights(struct qprof_sampler *sampler)
{
    struct qprof_hierarchy *hierarchy = &sampler->feed.hierarchy;
    for (unsigned flow = 0; flow < QPROF_CACHE_LEVELS; flow++) {
        double scale = is_asleep(sampler) ? sampler->site->forecast.level[flow].evidence.rule.scale : 1;
        scale = scale > 0 ? scale : QPROF_SLICES_PER_PILOT;
        for (unsigned pilot = 0; pilot < QPROF_PILOTS; pilot++)
            hierarchy->owners.weight[flow][QPROF_PILOT(pilot)] = (int64_t)(scale * QPROF_LINE_BYTES + 0.5);
    }
}

static void wake(struct qprof_sampler *sampler, bool thorough)
{
    if (!is_asleep(sampler) && !(thorough && sampler->could_know_better))
        return;
    sampler->replayed += qprof_catch_up(&sampler->feed, thorough, sampler->guess);
    sampler->could_know_better = !thorough;
    sampler->wakes++;
    qprof_owners_forget(&sampler->feed.hierarchy.owners);
    set_weights(sampler);
}

static bool can_afford(const struct qprof_sampler *sampler)
{
    return sampler->replayed <= sampler->slept / 32 + 8 * sampler->feed.journal.last_level_lines;
}

static void raise_alarm(struct qprof_sampler *sampler)
{
    sampler->site->window.alarmed = true;
    sampler->site->credit = 0;
    wake(sampler, can_afford(sampler));
}

/* The parts of RAM traffic are taken to have the same shares in the estimate as in what was modelled. */
static void add_to_total(struct qprof_sampler *sampler, unsigned flow, double estimate, int64_t modelled)
{
    struct qprof_hierarchy *hierarchy = &sampler->feed.hierarchy;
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
    hierarchy->written = hierarchy->allocated = 0;
}

static void settle_asleep(struct qprof_sampler *sampler, enum qprof_news news)
{
    struct qprof_forecast *forecast = &sampler->site->forecast;
    for (unsigned flow = 0; flow < QPROF_CACHE_LEVELS; flow++) {
        int64_t *lines = sampler->feed.hierarchy.lines[flow];
        add_to_total(sampler, flow,
                     qprof_forecast_estimate(forecast, flow, lines, sampler->pending, sampler->probes, news),
                     qprof_sum_of_pilots(lines));
        for (unsigned pilot = 0; pilot < QPROF_PILOTS; pilot++)
            lines[QPROF_PILOT(pilot)] = 0;
    }
    forecast->slept += (double)sampler->pending;
    sampler->slept += sampler->pending;
}

static void add_to_window(struct qprof_sampler *sampler, unsigned flow)
{
    struct qprof_level_window *window = &sampler->site->window.level[flow];
    const int64_t *lines = sampler->feed.hierarchy.lines[flow];
    double before = window->total;
    int64_t modelled = qprof_window_add(window, lines);
    add_to_total(sampler, flow, window->total - before, modelled);
}

static void update_doubt(struct qprof_sampler *sampler)
{
    struct qprof_site *site = sampler->site;
    for (unsigned flow = 0; flow < QPROF_CACHE_LEVELS; flow++) {
        double doubt = qprof_forecast_doubt(&site->forecast, &site->window, flow) +
                       qprof_exposure_doubt(&site->exposure[flow]);
        sampler->total[QPROF_TRAFFIC_DOUBT_L2 + flow] += doubt - site->doubt[flow];
        site->doubt[flow] = doubt;
    }
}

static void close_window(struct qprof_sampler *sampler)
{
    struct qprof_site *site = sampler->site;
    site->forecast.bytes_per_access = site->sampled ? (double)site->sampled_bytes / (double)site->sampled : 1;
    if (!qprof_forecast_learn(&site->forecast, &site->window))
        memset(&site->watch, 0, sizeof site->watch);
    for (unsigned flow = 0; flow < QPROF_CACHE_LEVELS; flow++)
        site->watch.strict[flow] =
            fabs(site->forecast.level[flow].evidence.rule.scale / QPROF_SLICES_PER_PILOT - 1) > 0.02;
    qprof_watch_age(&site->watch, site->forecast.level[0].evidence.accesses < 16 * site->window.accesses);
    /* At random, so that windows do not keep time with the program. */
    site->credit = (int64_t)((double)qprof_forecast_sleep(&site->forecast, &site->window) *
                             (1 - next_random(sampler) * 0x1p-33));
    memset(&site->calls, 0, offsetof(struct qprof_site, watch) - offsetof(struct qprof_site, calls));
    site->opened_at = sampler->awake_for;
}

static bool window_is_full(const struct qprof_sampler *sampler)
{
    const struct qprof_site *site = sampler->site;
    unsigned first_flow = sampler->feed.hierarchy.flow_below[0];
    return site->window.accesses >= WINDOW ||
           (site->window.accesses >= QPROF_WATCH_STEP &&
            site->window.level[first_flow].total >= WINDOW_LINES) ||
           (site->calls >= WINDOW_CALLS && site->window.accesses > 0 &&
            sampler->awake_for - site->opened_at >= WINDOW);
}

static void settle_awake(struct qprof_sampler *sampler)
{
    struct qprof_hierarchy *hierarchy = &sampler->feed.hierarchy;
    for (unsigned flow = 0; flow < QPROF_CACHE_LEVELS; flow++) {
        if (!(hierarchy->flowing >> flow & 1))
            continue;
        if (sampler->enabled) {
            add_to_window(sampler, flow);
        } else {
            int64_t lines = qprof_sum_of(hierarchy->lines[flow], QPROF_SLICES);
            add_to_total(sampler, flow, (double)lines, lines);
        }
        memset(hierarchy->lines[flow], 0, sizeof hierarchy->lines[flow]);
    }
    sampler->site->window.accesses += sampler->pending;
    sampler->site->window.probes.all += sampler->probes.all;
    sampler->site->window.probes.pilots += sampler->probes.pilots;
    sampler->awake_for += sampler->pending;
}

/* The pilots are never guessed, so only code that is awake can be misled. */
static void meet_guesses(struct qprof_sampler *sampler)
{
    const struct qprof_hierarchy *hierarchy = &sampler->feed.hierarchy;
    struct qprof_site *site = sampler->site;
    for (unsigned flow = 0; site->wakes != sampler->wakes && flow < QPROF_CACHE_LEVELS; flow++)
        site->exposure[flow].requests = site->exposure[flow].misses = 0;
    site->wakes = sampler->wakes;
    double requests = (double)sampler->pending;
    for (unsigned level = 0; level < QPROF_CACHE_LEVELS && requests > 0; level++) {
        if (!hierarchy->cache[level])
            continue;
        unsigned flow = hierarchy->flow_below[level];
        site->window.level[flow].guessed |= !is_asleep(sampler) && qprof_guess_is_doubtful(&sampler->guess[level]);
        const int64_t *lines = hierarchy->lines[flow];
        if (!is_asleep(sampler))
            qprof_exposure_add(&site->exposure[flow], &sampler->guess[level], hierarchy->cache[level],
                               requests, lines);
        double moved = (double)(is_asleep(sampler) ? qprof_sum_of_pilots(lines) * QPROF_SLICES_PER_PILOT
                                                     : qprof_sum_of(lines, QPROF_SLICES));
        qprof_guess_fade(&sampler->guess[level], moved);
        requests = moved;
    }
}

/* Bring the totals up to date. */
static void settle(struct qprof_sampler *sampler, bool alarm)
{
    struct qprof_feed *feed = &sampler->feed;
    if (sampler->pending == 0) {
        if (alarm)
            raise_alarm(sampler);
        return;
    }
    qprof_feed_drain(feed);
    bool piled_up = alarm || qprof_watch_is_piled_up(&sampler->site->watch);
    if (sampler->enabled)
        alarm |= qprof_watch_advance(&sampler->site->watch, sampler->pending, feed->hierarchy.lines,
                                     !is_asleep(sampler));
    sampler->site->window.alarmed |= alarm;
    sampler->site->credit -= sampler->pending;
    if (sampler->wakes > 0)
        meet_guesses(sampler);
    if (is_asleep(sampler))
        settle_asleep(sampler, !alarm ? QPROF_AS_USUAL : piled_up ? QPROF_PILED_UP : QPROF_UNUSUAL);
    else
        settle_awake(sampler);
    qprof_owners_reconcile(&feed->hierarchy.owners, sampler->total);
    feed->hierarchy.flowing = 0;
    sampler->site->call_accesses += sampler->pending;
    sampler->pending = 0;
    sampler->probes = (struct qprof_probes){0};
    if (alarm && is_asleep(sampler))
        raise_alarm(sampler);
}

unsigned qprof_sampler_look(struct qprof_sampler *sampler, uint64_t address, uint8_t kind, bool new_line)
{
    if (!sampler->enabled)
        return QPROF_CHUNK;
    struct qprof_site *site = sampler->site;
    site->sampled++;
    site->sampled_bytes += (kind & QPROF_ACCESS_SIZE_MASK) + 1;
    bool misses = new_line && qprof_toy_misses(&sampler->toy, address);
    sampler->probes.all += misses;
    sampler->probes.pilots += misses & QPROF_PILOT_MASK >> (address >> QPROF_LINE_BITS) % QPROF_SLICES;
    if (misses && qprof_watch_access(&site->watch, &sampler->toy, address, !is_asleep(sampler))) {
        site->window.alarmed = true;
        if (is_asleep(sampler))
            settle(sampler, true);
    }
    if (is_asleep(sampler) && site->credit < sampler->pending)
        qprof_sampler_step(sampler);
    return 1 + (next_random(sampler) >> (32 - LOOK_BITS));
}

void qprof_sampler_stop(struct qprof_sampler *sampler)
{
    settle(sampler, false);
    wake(sampler, false);
}

void qprof_sampler_step(struct qprof_sampler *sampler)
{
    settle(sampler, false);
    if (sampler->enabled && !is_asleep(sampler) && window_is_full(sampler)) {
        bool guessed = false;
        for (unsigned flow = 0; flow < QPROF_CACHE_LEVELS; flow++)
            guessed |= sampler->site->window.level[flow].guessed;
        close_window(sampler);
        if (guessed && sampler->site->credit <= 0)
            wake(sampler, can_afford(sampler));
    }
    if (is_asleep(sampler) && qprof_forecast_is_failing(&sampler->site->forecast))
        sampler->site->credit = 0;
    if (sampler->site->credit <= 0) {
        if (is_asleep(sampler))
            wake(sampler, false);
    } else if (!is_asleep(sampler) && sampler->awake_for >= sampler->awake_until) {
        sampler->feed.feeding = QPROF_FEED_PILOTS;
        qprof_journal_set_bookmark(&sampler->feed.journal);
        set_weights(sampler);
    }
}

/* When the table is full, all is forgotten; unknown code is modelled in full. */
static struct qprof_site *find_site(struct qprof_sampler *sampler, uint64_t key)
{
    size_t home = key * UINT64_C(0x9e3779b97f4a7c15) >> (63 - QPROF_SITE_BITS);
    size_t slot = home;
    for (; sampler->numbers[slot]; slot = (slot + 1) % (2 * (size_t)QPROF_SITES))
        if (sampler->keys[slot] == key)
            return &sampler->sites[sampler->numbers[slot] - 1];
    if (sampler->site_count == QPROF_SITES) {
        memset(sampler->numbers, 0, sizeof sampler->numbers);
        sampler->site_count = 0;
        slot = home;
    }
    struct qprof_site *site = &sampler->sites[sampler->site_count++];
    sampler->keys[slot] = key;
    sampler->numbers[slot] = (uint16_t)sampler->site_count;
    memset(site, 0, sizeof *site);
    site->opened_at = sampler->awake_for;
    return site;
}

void qprof_sampler_init(struct qprof_sampler *sampler, bool enabled)
{
    memset(sampler, 0, offsetof(struct qprof_sampler, feed));
    sampler->enabled = enabled;
    sampler->feed.feeding = enabled ? QPROF_FEED_WITH_TWINS : QPROF_FEED_ALL;
    sampler->site = find_site(sampler, 0);
}

/* A long call takes its last window with it, even a short one, so that calls can be compared whole. */
static void end_call(struct qprof_sampler *sampler)
{
    struct qprof_site *site = sampler->site;
    bool long_call = site->call_accesses >= WINDOW && site->window.accesses >= QPROF_WATCH_STEP / 2;
    if (!is_asleep(sampler) && (window_is_full(sampler) || long_call))
        close_window(sampler);
    site->last_call_accesses = site->call_accesses;
    site->call_accesses = 0;
}

void qprof_sampler_mark(struct qprof_sampler *sampler, uint64_t site)
{
    settle(sampler, false);
    qprof_feed_clear_footprint(&sampler->feed);
    if (!sampler->enabled)
        return;
    int64_t before = sampler->site->call_accesses;
    end_call(sampler);
    qprof_owners_forget(&sampler->feed.hierarchy.owners);
    sampler->site = find_site(sampler, site);
    sampler->site->calls += !is_asleep(sampler);
    /* Code after a region counts only together with it, so a little is not worth waking for. */
    struct qprof_site *now = sampler->site;
    int64_t grace = before / GRACE_SHARE;
    if (now->credit <= 0 && site % 2 == 0 && now->last_call_accesses <= grace)
        now->credit = grace + 1;
    if (now->credit <= 0 && now->calls > 1)
        sampler->awake_until = sampler->awake_for + WINDOW; /* it will be back before a sleep pays */
    if (sampler->site->credit <= 0)
        wake(sampler, site % 2 && (now->thorough_wakes++ < 1 || can_afford(sampler)));
    else if (sampler->feed.hierarchy.owners.table)
        set_weights(sampler);
}

void qprof_sampler_read(struct qprof_sampler *sampler, int64_t traffic[QPROF_TRAFFIC_COUNT])
{
    settle(sampler, false);
    if (sampler->enabled)
        update_doubt(sampler);
    sampler->total[QPROF_TRAFFIC_FOOTPRINT] = sampler->feed.distinct;
    for (unsigned i = 0; i < QPROF_TRAFFIC_COUNT; i++)
        traffic[i] = (int64_t)(sampler->total[i] * QPROF_LINE_BYTES);
    traffic[QPROF_TRAFFIC_RAM] += sampler->feed.streamed;
    traffic[QPROF_TRAFFIC_RAM_WRITE] += sampler->feed.streamed;
}
