#include "cache/sampler.h"

#include <string.h>

enum {
    WINDOW = 8 * QPROF_WATCH_STEP, /* accesses */
    WINDOW_LINES = 32768,          /* moved between L1 and L2: as many make a window too */
    WINDOW_CALLS = 16,             /* short calls make a window sooner, if spread over that many accesses */
    LONG_CALL = 4 * WINDOW,
    ACCESSES_PER_MARK = 64, /* that take about as long */
    GRACE_SHARE = 8192,
    KNOWN_GRACE_SHARE = 512,
    NOTICE = 3 * QPROF_WATCH_STEP, /* accesses that the journal needs before a wake */
    DOUBT_SHARE = 4,               /* of the allowance, from which guesses are worth clearing up */
};

static bool is_asleep(const struct qprof_sampler *sampler)
{
    return qprof_feed_is_asleep(&sampler->feed);
}

static void set_weights(struct qprof_sampler *sampler)
{
    struct qprof_owners *owners = &sampler->feed.hierarchy.owners;
    for (unsigned flow = 0; flow < QPROF_CACHE_LEVELS; flow++) {
        double scale = sampler->site->forecast.level[flow].rule.scale;
        scale = !is_asleep(sampler) ? 1 : scale > 0 ? scale : QPROF_SLICES_PER_PILOT;
        for (unsigned pilot = 0; pilot < QPROF_PILOTS; pilot++)
            owners->weight[flow][QPROF_PILOT(pilot)] = (int64_t)(scale * QPROF_LINE_BYTES + 0.5);
    }
}

static void fall_asleep(struct qprof_sampler *sampler)
{
    sampler->feed.feeding = QPROF_FEED_PILOTS;
    sampler->feed.skips_journal = false;
    sampler->catch_up.must_not_guess = sampler->site->forecast.is_sparse;
    if (sampler->catch_up.must_not_guess)
        sampler->catch_up.others_requests = qprof_feed_others_requests(&sampler->feed);
    qprof_journal_set_bookmark(&sampler->feed.journal);
    set_weights(sampler);
}

static void wake(struct qprof_sampler *sampler, enum qprof_effort effort)
{
    if (!qprof_catch_up(&sampler->catch_up, &sampler->feed, effort))
        return;
    qprof_owners_forget(&sampler->feed.hierarchy.owners);
    set_weights(sampler);
}

static void raise_alarm(struct qprof_sampler *sampler, int64_t delay)
{
    sampler->site->window.alarm_delay = delay;
    sampler->site->credit = 0;
    wake(sampler, QPROF_EXACT_IF_CHEAP);
}

/* The pilots are never guessed, so only code that is awake can be misled. */
static void meet_guesses(struct qprof_sampler *sampler)
{
    const struct qprof_hierarchy *hierarchy = &sampler->feed.hierarchy;
    struct qprof_site *site = sampler->site;
    for (unsigned flow = 0; site->wakes != sampler->catch_up.count && flow < QPROF_CACHE_LEVELS; flow++)
        site->exposure[flow].requests = site->exposure[flow].misses = 0;
    site->wakes = sampler->catch_up.count;
    double requests = (double)sampler->ledger.accesses;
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

static void book(struct qprof_sampler *sampler, bool burst)
{
    struct qprof_site *site = sampler->site;
    struct qprof_ledger *ledger = &sampler->ledger;
    struct qprof_hierarchy *hierarchy = &sampler->feed.hierarchy;
    bool piled_up = burst || qprof_watch_is_piled_up(&site->watch);
    int64_t delay =
        qprof_watch_advance(&site->watch, ledger->accesses, hierarchy->lines, !is_asleep(sampler));
    site->credit -= ledger->accesses;
    site->call_accesses += ledger->accesses;
    if (!is_asleep(sampler)) {
        if (sampler->catch_up.count > 0)
            meet_guesses(sampler);
        sampler->awake_for += ledger->accesses;
        qprof_ledger_book_awake(ledger, hierarchy, site);
    } else if (burst || delay > 0) {
        qprof_ledger_book_asleep(ledger, hierarchy, site, piled_up ? QPROF_PILED_UP : QPROF_UNUSUAL);
        raise_alarm(sampler, burst ? QPROF_CHUNK : delay);
    } else {
        qprof_ledger_book_asleep(ledger, hierarchy, site, QPROF_AS_USUAL);
    }
}

/* Bring the totals up to date. */
static void settle(struct qprof_sampler *sampler, bool burst)
{
    if (sampler->ledger.accesses == 0) {
        if (burst)
            raise_alarm(sampler, QPROF_CHUNK);
        return;
    }
    qprof_feed_drain(&sampler->feed);
    if (sampler->enabled)
        book(sampler, burst);
    else
        qprof_ledger_book_exactly(&sampler->ledger, &sampler->feed.hierarchy, sampler->site);
}

void qprof_sampler_look(struct qprof_sampler *sampler, const struct qprof_looks *looks)
{
    if (!sampler->enabled)
        return;
    struct qprof_site *site = sampler->site;
    unsigned ways = sampler->feed.hierarchy.cache[0]->plan.ways;
    site->window.looks += looks->count;
    site->window.bytes_looked_at += looks->bytes;
    if (qprof_watch_probe(&site->watch, &sampler->toy, ways, looks->address, looks->new_lines,
                          &sampler->ledger.probes, !is_asleep(sampler)))
        settle(sampler, true);
    if (is_asleep(sampler) && site->credit < sampler->ledger.accesses)
        qprof_sampler_step(sampler);
}

void qprof_sampler_stop(struct qprof_sampler *sampler)
{
    settle(sampler, false);
    wake(sampler, QPROF_GUESS);
}

static bool window_is_full(const struct qprof_sampler *sampler)
{
    const struct qprof_window *window = &sampler->site->window;
    unsigned first_flow = sampler->feed.hierarchy.flow_below[0];
    return window->accesses >= WINDOW ||
           (window->accesses >= QPROF_WATCH_STEP && window->level[first_flow].total >= WINDOW_LINES) ||
           (window->calls >= WINDOW_CALLS && window->accesses > 0 &&
            sampler->awake_for - sampler->site->opened_at >= WINDOW);
}

/* The journal has enough to renew the last level, or that stays as it is. Playing it again repays only long
 * calls. */
static bool can_be_replayed(const struct qprof_sampler *sampler)
{
    const struct qprof_site *site = sampler->site;
    const struct qprof_journal *journal = &sampler->feed.journal;
    return site->call_accesses >= LONG_CALL &&
           qprof_feed_others_requests(&sampler->feed) == journal->oldest->start.others_requests &&
           (site->window.level[QPROF_TRAFFIC_RAM].total <= QPROF_SLICES ||
            qprof_journal_renewing_last_level(journal));
}

/* The sleep's length is partly random, so that windows do not keep time with the program. */
static void close_window(struct qprof_sampler *sampler)
{
    sampler->feed.skips_journal = false;
    sampler->site->window.can_be_replayed = can_be_replayed(sampler);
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
    if (last_chance || (troubled && sampler->site->credit <= 0))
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
    return site->finished_calls == 0 || site->credit < NOTICE ||
           site->last_call_accesses - site->call_accesses < NOTICE;
}

void qprof_sampler_step(struct qprof_sampler *sampler)
{
    struct qprof_site *site = sampler->site;
    settle(sampler, false);
    if (!sampler->enabled)
        return;
    if (!is_asleep(sampler) && window_is_full(sampler))
        end_window(sampler);
    if (is_asleep(sampler) && qprof_forecast_is_failing(&site->forecast))
        site->credit = 0;
    if (is_asleep(sampler) && site->credit <= 0)
        wake(sampler, QPROF_GUESS);
    else if (!is_asleep(sampler) && site->credit > 0 && sampler->awake_for >= sampler->awake_until)
        fall_asleep(sampler);
    sampler->feed.skips_long_batches = !needs_journal(sampler);
}

void qprof_sampler_init(struct qprof_sampler *sampler, bool enabled, struct qprof_site_room site_room)
{
    memset(sampler, 0, offsetof(struct qprof_sampler, feed));
    memset(&sampler->sites, 0, offsetof(struct qprof_sites, site));
    sampler->enabled = enabled;
    sampler->site_room = site_room;
    sampler->feed.skips_journal = site_room.most < QPROF_SITES; /* until it could sleep */
    sampler->feed.feeding = enabled ? QPROF_FEED_WITH_TWINS : QPROF_FEED_ALL;
    sampler->site = qprof_site_for(&sampler->sites, 1, 0, 0);
}

static struct qprof_site *enter_site(struct qprof_sampler *sampler, uint64_t key)
{
    const struct qprof_site_room *room = &sampler->site_room;
    int64_t work = sampler->feed.journal.now.accesses + ACCESSES_PER_MARK * ++sampler->marks;
    int64_t earned = room->first + work / WINDOW;

    return qprof_site_for(&sampler->sites, earned < room->most ? (unsigned)earned : room->most, key,
                          sampler->awake_for);
}

static void end_call(struct qprof_sampler *sampler)
{
    struct qprof_site *site = sampler->site;
    if (!is_asleep(sampler) && window_is_full(sampler))
        close_window(sampler);
    if (site->forecast.is_sparse) {
        site->credit = 0;
        wake(sampler, QPROF_EXACT_IF_CHEAP);
    }
    site->finished_calls++;
    site->last_call_accesses = site->call_accesses;
    site->call_accesses = 0;
}

void qprof_sampler_mark(struct qprof_sampler *sampler, uint64_t key)
{
    settle(sampler, false);
    if (!sampler->enabled)
        return;
    int64_t before = sampler->site->call_accesses;
    end_call(sampler);
    qprof_owners_forget(&sampler->feed.hierarchy.owners);
    sampler->feed.skips_long_batches = false;

    struct qprof_site *site = sampler->site = enter_site(sampler, key);
    bool begins_region = key % 2;
    site->window.calls += !is_asleep(sampler);
    /* Code after a region counts only together with it, so a little is not worth waking for. */
    int64_t grace = before / (site->finished_calls > 0 ? KNOWN_GRACE_SHARE : GRACE_SHARE);
    if (site->credit <= 0 && !begins_region && site->last_call_accesses <= grace)
        site->credit = grace + 1;
    if (site->credit <= 0 && site->window.calls > 1)
        sampler->awake_until = sampler->awake_for + WINDOW; /* it will be back before a sleep pays */
    if (site->credit <= 0)
        wake(sampler, !begins_region              ? QPROF_EXACT_IF_CHEAP
                      : site->finished_calls == 0 ? QPROF_THOROUGH
                                                  : QPROF_THOROUGH_IF_AFFORDABLE);
    else if (sampler->feed.hierarchy.owners.table)
        set_weights(sampler);
}

void qprof_sampler_read(struct qprof_sampler *sampler, int64_t traffic[QPROF_TRAFFIC_COUNT])
{
    settle(sampler, false);
    if (sampler->enabled)
        qprof_ledger_book_doubt(&sampler->ledger, sampler->site);
    for (unsigned i = 0; i < QPROF_TRAFFIC_COUNT; i++)
        traffic[i] = (int64_t)(sampler->ledger.total[i] * QPROF_LINE_BYTES);
    traffic[QPROF_TRAFFIC_RAM] += sampler->feed.streamed;
    traffic[QPROF_TRAFFIC_RAM_WRITE] += sampler->feed.streamed;
}
