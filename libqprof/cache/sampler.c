#include "cache/sampler.h"

#include <math.h>
#include <string.h>

#include "cache/pilots.h"

enum {
    WINDOW = 8 * QPROF_WATCH_STEP, /* accesses */
    WINDOW_LINES = 32768,          /* moved between L1 and L2: as many make a window too */
    WINDOW_CALLS = 16,             /* short calls make a window sooner, if spread over that many accesses */
    LOOK_BITS = 8,                 /* one access in 2^(LOOK_BITS - 1) is shown to the watch */
    SUSPECT_WINDOWS = 12,          /* L3 is so large that wrong contents outlast many windows */
    WIDEST_RULE = 2,               /* times the pilots' recent traffic */
    GRACE_SHARE = 8192,
};

static uint32_t next_random(struct qprof_sampler *sampler)
{
    sampler->random = sampler->random * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (uint32_t)(sampler->random >> 32);
}

static void set_weights(struct qprof_sampler *sampler)
{
    struct qprof_hierarchy *hierarchy = &sampler->feed.hierarchy;
    for (unsigned flow = 0; flow < QPROF_CACHE_LEVELS; flow++) {
        double scale = sampler->feed.asleep ? sampler->site->forecast.level[flow].rule.scale : 1;
        for (unsigned pilot = 0; pilot < QPROF_PILOTS; pilot++)
            hierarchy->owners.weight[flow][QPROF_PILOT(pilot)] = (int64_t)(scale * QPROF_LINE_BYTES + 0.5);
    }
}

static void wake(struct qprof_sampler *sampler)
{
    if (!sampler->feed.asleep)
        return;
    for (unsigned level = 0; level < QPROF_CACHE_LEVELS; level++)
        if (sampler->feed.hierarchy.cache[level])
            qprof_guess_contents(&sampler->guess[level], sampler->feed.hierarchy.cache[level]);
    if (qprof_recall_play(&sampler->feed.recall, sampler->feed.hierarchy.cache[0]))
        sampler->guess[0] = (struct qprof_guess){0};
    sampler->wakes++;
    sampler->feed.asleep = false;
    qprof_owners_forget(&sampler->feed.hierarchy.owners);
    set_weights(sampler);
}

static void raise_alarm(struct qprof_sampler *sampler)
{
    sampler->site->window.alarmed = true;
    sampler->site->credit = 0;
    wake(sampler);
}

/* The pilots' lines, without what one of them has beyond twice any other: when a program turns to a single
 * slice, that pilot stands for itself alone. */
static int64_t without_outlier(const int64_t *lines)
{
    int64_t sum = 0;
    int64_t most = 0;
    int64_t second = 0;
    for (unsigned pilot = 0; pilot < QPROF_PILOTS; pilot++) {
        int64_t count = lines[QPROF_PILOT(pilot)];
        sum += count;
        second = count > most ? most : count > second ? count : second;
        most = count > most ? count : most;
    }
    return most > 2 * second + QPROF_ARRAY_ENDS ? sum - most + second : sum;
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

/* A rule is for the traffic that it was learnt on. What comes on top of that is taken to be even. */
static double estimate_of(const struct qprof_level_forecast *forecast, const int64_t *lines, double accesses,
                          bool unusual, bool piled_up)
{
    double pilots = (double)qprof_sum_of_pilots(lines);
    double usual = qprof_profile_pilots(&forecast->recent) * accesses;
    double ruled = qprof_smaller(pilots, unusual ? usual : WIDEST_RULE * (usual + sqrt(usual)));
    double outlier = unusual && piled_up ? pilots - (double)without_outlier(lines) : 0;
    double even = qprof_larger(pilots - outlier - ruled, 0);
    return forecast->rule.rate * accesses + forecast->rule.scale * ruled + QPROF_SLICES_PER_PILOT * even +
           (pilots - ruled - even);
}

static void settle_asleep(struct qprof_sampler *sampler, bool unusual, bool piled_up)
{
    struct qprof_site *site = sampler->site;
    struct qprof_hierarchy *hierarchy = &sampler->feed.hierarchy;
    double accesses = (double)sampler->pending;
    for (unsigned flow = 0; flow < QPROF_CACHE_LEVELS; flow++) {
        int64_t *lines = hierarchy->lines[flow];
        int64_t pilots = qprof_sum_of_pilots(lines);
        double estimate = estimate_of(&site->forecast.level[flow], lines, accesses, unusual, piled_up);
        add_to_total(sampler, flow, estimate, pilots);
        site->window.level[flow].slept_total += estimate;
        for (unsigned pilot = 0; pilot < QPROF_PILOTS; pilot++) {
            if (!(unusual && piled_up))
                site->window.level[flow].slept_pilot[pilot] += lines[QPROF_PILOT(pilot)];
            lines[QPROF_PILOT(pilot)] = 0;
        }
    }
    site->window.slept += sampler->pending;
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

static void close_window(struct qprof_sampler *sampler, bool ends_call)
{
    struct qprof_site *site = sampler->site;
    site->window.ends_call = ends_call;
    site->window.bytes_per_access = site->sampled ? (double)site->sampled_bytes / (double)site->sampled : 1;
    double before[QPROF_CACHE_LEVELS];
    for (unsigned flow = 0; flow < QPROF_CACHE_LEVELS; flow++)
        before[flow] = site->window.level[flow].total;
    if (!qprof_forecast_learn(&site->forecast, &site->window))
        memset(&site->watch, 0, sizeof site->watch);
    bool evens_out = false;
    for (unsigned flow = 0; flow < QPROF_CACHE_LEVELS; flow++) {
        add_to_total(sampler, flow, site->window.level[flow].total - before[flow], 0);
        site->watch.strict[flow] = site->forecast.level[flow].uneven;
        evens_out |= site->forecast.level[flow].rule.error.at_ends > 0;
    }
    qprof_watch_age(&site->watch, !evens_out);
    qprof_owners_reconcile(&sampler->feed.hierarchy.owners, sampler->total);
    site->suspicion -= site->suspicion > 0;
    if (site->window.level[QPROF_TRAFFIC_RAM].conflicting)
        site->suspicion = SUSPECT_WINDOWS;
    /* At random, so that windows do not keep time with the program. */
    site->credit = (int64_t)((double)site->forecast.sleep * (1 - next_random(sampler) * 0x1p-33));
    memset(&site->calls, 0, offsetof(struct qprof_site, watch) - offsetof(struct qprof_site, calls));
    site->opened_at = sampler->awake_for;
    site->window.level[QPROF_TRAFFIC_RAM].suspect = site->suspicion > 0;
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
        const int64_t *lines = hierarchy->lines[flow];
        if (!sampler->feed.asleep)
            qprof_exposure_add(&site->exposure[flow], &sampler->guess[level], hierarchy->cache[level],
                               requests, lines);
        double moved = (double)(sampler->feed.asleep ? qprof_sum_of_pilots(lines) * QPROF_SLICES_PER_PILOT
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
                                     !feed->asleep);
    sampler->site->window.alarmed |= alarm;
    sampler->site->credit -= sampler->pending;
    if (sampler->wakes > 0)
        meet_guesses(sampler);
    if (feed->asleep)
        settle_asleep(sampler, alarm, piled_up);
    else
        settle_awake(sampler);
    qprof_owners_reconcile(&feed->hierarchy.owners, sampler->total);
    feed->hierarchy.flowing = 0;
    sampler->site->call_accesses += sampler->pending;
    sampler->pending = 0;
    if (alarm && feed->asleep)
        raise_alarm(sampler);
}

unsigned qprof_sampler_look(struct qprof_sampler *sampler, uint64_t address, uint8_t kind, bool new_line)
{
    if (!sampler->enabled)
        return QPROF_CHUNK;
    struct qprof_site *site = sampler->site;
    site->sampled++;
    site->sampled_bytes += (kind & QPROF_ACCESS_SIZE_MASK) + 1;
    if (new_line && qprof_watch_access(&site->watch, &sampler->toy, address, !sampler->feed.asleep)) {
        site->window.alarmed = true;
        if (sampler->feed.asleep)
            settle(sampler, true);
    }
    if (sampler->feed.asleep && site->credit < sampler->pending)
        qprof_sampler_step(sampler);
    return 1 + (next_random(sampler) >> (32 - LOOK_BITS));
}

void qprof_sampler_stop(struct qprof_sampler *sampler)
{
    settle(sampler, false);
    wake(sampler);
}

void qprof_sampler_step(struct qprof_sampler *sampler)
{
    settle(sampler, false);
    if (sampler->enabled && !sampler->feed.asleep && window_is_full(sampler))
        close_window(sampler, false);
    if (sampler->feed.asleep && qprof_forecast_is_failing(&sampler->site->forecast, &sampler->site->window))
        raise_alarm(sampler);
    if (sampler->site->credit <= 0) {
        if (sampler->feed.asleep)
            wake(sampler);
    } else if (!sampler->feed.asleep && sampler->awake_for >= sampler->awake_until) {
        sampler->feed.asleep = true;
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
    for (unsigned flow = 0; flow < QPROF_CACHE_LEVELS; flow++)
        site->forecast.level[flow].rule.scale = QPROF_SLICES_PER_PILOT;
    return site;
}

void qprof_sampler_init(struct qprof_sampler *sampler, bool enabled)
{
    memset(sampler, 0, offsetof(struct qprof_sampler, feed));
    sampler->enabled = sampler->feed.with_twins = enabled;
    sampler->site = find_site(sampler, 0);
}

/* A long call takes its last window with it, even a short one, so that calls can be compared whole. */
static void end_call(struct qprof_sampler *sampler)
{
    struct qprof_site *site = sampler->site;
    bool long_call = site->call_accesses >= WINDOW && site->window.accesses >= QPROF_WATCH_STEP / 2;
    if (!sampler->feed.asleep && (window_is_full(sampler) || long_call))
        close_window(sampler, true);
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
    sampler->site->calls += !sampler->feed.asleep;
    /* Code after a region counts only together with it, so a little is not worth waking for. */
    struct qprof_site *now = sampler->site;
    int64_t grace = before / GRACE_SHARE;
    if (now->credit <= 0 && site % 2 == 0 && now->last_call_accesses <= grace)
        now->credit = grace + 1;
    if (now->credit <= 0 && now->calls > 1)
        sampler->awake_until = sampler->awake_for + WINDOW; /* it will be back before a sleep pays */
    if (sampler->site->credit <= 0)
        wake(sampler);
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
