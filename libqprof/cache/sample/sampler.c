#include "cache/sample/sampler.h"

#include <string.h>

enum {
    WINDOW = 8 * QPROF_DETECTOR_STEP, /* accesses */
    WINDOW_LINES = 32768,             /* moved between L1 and L2: as many make a window too */
    WINDOW_CALLS = 16, /* short calls make a window sooner, if spread over that many accesses */
    LONG_CALL = 4 * WINDOW,
    ACCESSES_PER_MARK = 64, /* that take about as long */
    GRACE_SHARE = 8192,
    KNOWN_GRACE_SHARE = 512,
    NOTICE = 3 * QPROF_DETECTOR_STEP, /* accesses that the journal needs before a wake */
    DOUBT_SHARE = 4,                  /* of the allowance, from which guesses are worth clearing up */
};

static bool is_asleep(const struct qprof_sampler *sampler)
{
    return qprof_feed_is_asleep(&sampler->feed);
}

static void set_weights(struct qprof_sampler *sampler)
{
    struct qprof_hierarchy *hierarchy = &sampler->feed.exact->hierarchy;
    for (unsigned flow = 0; flow < QPROF_CACHE_LEVELS; flow++) {
        double scale = sampler->site->forecast.level[flow].rule.scale;
        scale = !is_asleep(sampler) ? 1 : scale > 0 ? scale : QPROF_SLICES_PER_PILOT;
        for (unsigned pilot = 0; pilot < QPROF_PILOTS; pilot++)
            hierarchy->weight[flow][QPROF_PILOT(pilot)] =
                (int64_t)(scale * (double)qprof_hierarchy_line_bytes(hierarchy) + 0.5);
    }
}

static void restart_observers(const struct qprof_sampler *sampler)
{
    for (const struct qprof_observer *observer = sampler->feed.exact->observers; observer;
         observer = observer->next)
        if (observer->restart)
            observer->restart(observer->data);
}

static void fall_asleep(struct qprof_sampler *sampler)
{
    qprof_exact_reroute(sampler->feed.exact, QPROF_COUNTING, &sampler->feed.to_pilots, NULL);
    sampler->skips_journal = false;
    sampler->catch_up.must_not_guess = sampler->site->forecast.is_sparse;
    if (sampler->catch_up.must_not_guess)
        sampler->catch_up.others_requests = qprof_exact_others_requests(sampler->feed.exact);
    qprof_journal_set_bookmark(&sampler->feed.journal);
    set_weights(sampler);
}

static void wake(struct qprof_sampler *sampler, enum qprof_effort effort)
{
    if (!qprof_catch_up(&sampler->catch_up, &sampler->feed, effort))
        return;
    restart_observers(sampler);
    set_weights(sampler);
}

static void raise_alarm(struct qprof_sampler *sampler, int64_t delay)
{
    sampler->site->window.alarm_delay = delay;
    sampler->site->sleep_left = 0;
    wake(sampler, QPROF_EXACT_IF_CHEAP);
}

/* The pilots are never guessed, so only code that is awake can be misled. */
static void meet_guesses(struct qprof_sampler *sampler)
{
    const struct qprof_hierarchy *hierarchy = &sampler->feed.exact->hierarchy;
    struct qprof_site *site = sampler->site;
    for (unsigned flow = 0; site->wakes != sampler->catch_up.count && flow < QPROF_CACHE_LEVELS; flow++)
        site->exposure[flow].requests = site->exposure[flow].misses = 0;
    site->wakes = sampler->catch_up.count;
    double requests = (double)sampler->feed.exact->accesses;
    struct qprof_misled misled = {0};
    for (unsigned level = 0; level < QPROF_CACHE_LEVELS; level++) {
        if (!hierarchy->cache[level])
            continue;
        struct qprof_guess *guess = &sampler->catch_up.guess[level];
        unsigned flow = hierarchy->flow_below[level];
        site->window.level[flow].guessed |= qprof_guess_is_doubtful(guess);
        qprof_guess_meet(guess, hierarchy->cache[level], requests, hierarchy->lines[flow], &misled,
                         &site->exposure[flow]);
        requests = qprof_is_flowing(hierarchy, flow)
                       ? (double)qprof_sum_of(hierarchy->lines[flow], QPROF_SLICES)
                       : 0;
    }
}

static void count_lines(struct qprof_sampler *sampler, bool burst)
{
    struct qprof_site *site = sampler->site;
    struct qprof_exact *exact = sampler->feed.exact;
    bool piled_up = burst || qprof_detector_is_piled_up(&site->detector);
    int64_t delay =
        qprof_detector_advance(&site->detector, exact->accesses, exact->hierarchy.lines, !is_asleep(sampler));
    site->sleep_left -= exact->accesses;
    site->call_accesses += exact->accesses;
    if (!is_asleep(sampler)) {
        if (sampler->catch_up.count > 0)
            meet_guesses(sampler);
        sampler->awake_for += exact->accesses;
        qprof_sampler_count_awake(sampler);
    } else if (burst || delay > 0) {
        qprof_sampler_count_asleep(sampler, piled_up ? QPROF_ALARM_IN_ONE_SLICE : QPROF_ALARM);
        raise_alarm(sampler, burst ? QPROF_CHUNK : delay);
    } else {
        qprof_sampler_count_asleep(sampler, QPROF_NO_ALARM);
    }
}

/* Bring the totals up to date. */
static void settle(struct qprof_sampler *sampler, bool burst)
{
    if (sampler->feed.exact->accesses == 0) {
        if (burst)
            raise_alarm(sampler, QPROF_CHUNK);
        return;
    }
    qprof_exact_drain(sampler->feed.exact);
    count_lines(sampler, burst);
}

void qprof_sampler_look(struct qprof_sampler *sampler, const struct qprof_looks *looks)
{
    struct qprof_site *site = sampler->site;
    unsigned ways = sampler->feed.exact->hierarchy.cache[0]->plan.ways;
    site->window.looks += looks->count;
    site->window.bytes_looked_at += looks->bytes;
    if (qprof_detector_probe(&site->detector, &sampler->probe_cache, ways, looks->address, looks->new_lines,
                             !is_asleep(sampler)))
        settle(sampler, true);
    if (is_asleep(sampler) && site->sleep_left < sampler->feed.exact->accesses)
        qprof_sampler_step(sampler);
}

void qprof_sampler_keep_awake(struct qprof_sampler *sampler, bool awake)
{
    sampler->stays_awake = awake;
    if (!awake || !is_asleep(sampler))
        return;
    settle(sampler, false);
    wake(sampler, QPROF_GUESS);
}

void qprof_sampler_stop(struct qprof_sampler *sampler)
{
    settle(sampler, false);
    wake(sampler, QPROF_GUESS);
}

static bool window_is_full(const struct qprof_sampler *sampler)
{
    const struct qprof_window *window = &sampler->site->window;
    unsigned first_flow = sampler->feed.exact->hierarchy.flow_below[0];
    return window->accesses >= WINDOW ||
           (window->accesses >= QPROF_DETECTOR_STEP && window->level[first_flow].total >= WINDOW_LINES) ||
           (window->calls >= WINDOW_CALLS && window->accesses > 0 &&
            sampler->awake_for - sampler->site->opened_at >= WINDOW);
}

/* The journal has enough to renew the last level, or that stays as it is. Refeeding it repays only long
 * calls. */
static bool journal_suffices(const struct qprof_sampler *sampler)
{
    const struct qprof_site *site = sampler->site;
    const struct qprof_journal *journal = &sampler->feed.journal;
    return site->call_accesses >= LONG_CALL &&
           qprof_exact_others_requests(sampler->feed.exact) == journal->oldest->start.others_requests &&
           (site->window.level[QPROF_TRAFFIC_RAM].total <= QPROF_SLICES ||
            qprof_journal_renewing_last_level(journal));
}

/* The sleep's length is partly random, so that windows do not keep time with the program. */
static void close_window(struct qprof_sampler *sampler)
{
    sampler->skips_journal = false;
    sampler->site->window.journal_suffices = journal_suffices(sampler);
    qprof_site_close_window(sampler->site, sampler->awake_for, qprof_sampler_random(sampler) * 0x1p-33);
}

static bool is_troubled_by_guesses(const struct qprof_site *site)
{
    for (unsigned flow = 0; flow < QPROF_CACHE_LEVELS; flow++) {
        const struct qprof_level_forecast *level = &site->forecast.level[flow];
        if (site->window.level[flow].guessed &&
            DOUBT_SHARE * qprof_site_doubt(site, flow) > level->budget.allowance)
            return true;
    }
    return false;
}

/* While the last level moves much, guesses leave it by themselves and the journal can always clear them up.
 */
static void end_window(struct qprof_sampler *sampler)
{
    const struct qprof_level_window *ram = &sampler->site->window.level[QPROF_TRAFFIC_RAM];
    bool troubled = is_troubled_by_guesses(sampler->site);
    bool last_chance =
        ram->guessed && !qprof_journal_would_keep(sampler->site->window.accesses, (int64_t)ram->total);
    close_window(sampler);
    if (last_chance || (troubled && sampler->site->sleep_left <= 0))
        wake(sampler, QPROF_THOROUGH_IF_AFFORDABLE);
}

static bool is_guessed(const struct qprof_sampler *sampler)
{
    bool doubtful = false;
    for (unsigned level = 0; level < QPROF_CACHE_LEVELS; level++)
        doubtful |= qprof_guess_is_doubtful(&sampler->catch_up.guess[level]);
    return doubtful;
}

/* Code that has run before is taken to run as long again, so no marker is near. */
static bool needs_journal(const struct qprof_sampler *sampler)
{
    const struct qprof_site *site = sampler->site;
    if (site->forecast.is_sparse ||
        qprof_journal_would_keep_batches(site->forecast.level[QPROF_TRAFFIC_RAM].rule.rate))
        return true;
    if (!is_asleep(sampler))
        return sampler->catch_up.could_do_better && is_guessed(sampler);
    return site->finished_calls == 0 || site->sleep_left < NOTICE ||
           site->last_call_accesses - site->call_accesses < NOTICE;
}

void qprof_sampler_step(struct qprof_sampler *sampler)
{
    struct qprof_site *site = sampler->site;
    settle(sampler, false);
    if (!is_asleep(sampler) && window_is_full(sampler))
        end_window(sampler);
    if (is_asleep(sampler) && qprof_forecast_is_failing(&site->forecast))
        site->sleep_left = 0;
    if (is_asleep(sampler) && site->sleep_left <= 0)
        wake(sampler, QPROF_GUESS);
    else if (!is_asleep(sampler) && !sampler->stays_awake && site->sleep_left > 0 &&
             sampler->awake_for >= sampler->awake_until)
        fall_asleep(sampler);
    sampler->skips_long_batches = !needs_journal(sampler);
}

void qprof_sampler_init(struct qprof_sampler *sampler, struct qprof_exact *exact,
                        struct qprof_segment_pool *pool, struct qprof_site_room site_room)
{
    memset(sampler, 0, offsetof(struct qprof_sampler, feed));
    memset(&sampler->sites, 0, offsetof(struct qprof_sites, site));
    qprof_feed_init(&sampler->feed, exact, pool);
    sampler->site_room = site_room;
    sampler->skips_journal = site_room.max < QPROF_SITES; /* until it could sleep */
    sampler->site = qprof_site_for(&sampler->sites, 1, 0, 0);
}

static struct qprof_site *enter_site(struct qprof_sampler *sampler, uint64_t key)
{
    const struct qprof_site_room *room = &sampler->site_room;
    int64_t work = sampler->feed.journal.accesses + ACCESSES_PER_MARK * ++sampler->marks;
    int64_t earned = room->first + work / WINDOW;

    return qprof_site_for(&sampler->sites, earned < room->max ? (unsigned)earned : room->max, key,
                          sampler->awake_for);
}

static void end_call(struct qprof_sampler *sampler)
{
    struct qprof_site *site = sampler->site;
    if (!is_asleep(sampler) && window_is_full(sampler))
        close_window(sampler);
    if (site->forecast.is_sparse) {
        site->sleep_left = 0;
        wake(sampler, QPROF_EXACT_IF_CHEAP);
    }
    site->finished_calls++;
    site->last_call_accesses = site->call_accesses;
    site->call_accesses = 0;
}

void qprof_sampler_mark(struct qprof_sampler *sampler, uint64_t key)
{
    settle(sampler, false);
    int64_t before = sampler->site->call_accesses;
    end_call(sampler);
    restart_observers(sampler);
    sampler->skips_long_batches = false;

    struct qprof_site *site = sampler->site = enter_site(sampler, key);
    bool begins_region = key % 2;
    site->window.calls += !is_asleep(sampler);
    /* Code after a region counts only together with it, so a little is not worth waking for. */
    int64_t grace = before / (site->finished_calls > 0 ? KNOWN_GRACE_SHARE : GRACE_SHARE);
    if (site->sleep_left <= 0 && !begins_region && site->last_call_accesses <= grace)
        site->sleep_left = grace + 1;
    if (site->sleep_left <= 0 && site->window.calls > 1)
        sampler->awake_until = sampler->awake_for + WINDOW; /* it will be back before a sleep pays */
    if (site->sleep_left <= 0)
        wake(sampler, !begins_region              ? QPROF_EXACT_IF_CHEAP
                      : site->finished_calls == 0 ? QPROF_THOROUGH
                                                  : QPROF_THOROUGH_IF_AFFORDABLE);
    else
        set_weights(sampler);
}

void qprof_sampler_read(struct qprof_sampler *sampler, int64_t traffic[QPROF_TRAFFIC_COUNT])
{
    settle(sampler, false);
    for (unsigned flow = 0; flow < QPROF_CACHE_LEVELS; flow++) {
        double doubt = qprof_site_doubt(sampler->site, flow);
        sampler->total[QPROF_TRAFFIC_DOUBT_L2 + flow] += doubt - sampler->site->doubt[flow];
        sampler->site->doubt[flow] = doubt;
    }
    qprof_sampler_totals(sampler, traffic);
}
