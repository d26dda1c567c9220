#include "cache/sample/catchup.h"

#include <string.h>

#include "cache/sample/pilots.h"

enum {
    L3 = QPROF_CACHE_LEVELS - 1,
    LARGEST_KEPT_L1 = 32 * QPROF_ALL_SLICES, /* entries */
    /* Work, for each line of the last level. */
    CHEAP = 4,
    ALWAYS_AFFORDABLE = 16,
    AFFORDABLE_SHARE = 64, /* of all work so far */
};

static void feed_all_slices(struct qprof_feed *feed)
{
    qprof_exact_reroute(feed->exact, QPROF_COUNTING, &feed->exact->direct, &feed->to_twins);
}

void qprof_feed_init(struct qprof_feed *feed, struct qprof_exact *exact, struct qprof_segment_pool *pool)
{
    feed->exact = exact;
    qprof_route_init(&feed->to_pilots, true);
    qprof_route_init(&feed->to_twins, true);
    qprof_route_init(&feed->to_sleepers, false);
    for (unsigned pilot = 0; pilot < QPROF_PILOTS; pilot++) {
        qprof_route_choose(&feed->to_pilots, QPROF_PILOT(pilot), QPROF_PILOT(pilot), QPROF_UNSHARED);
        qprof_route_choose(&feed->to_twins, QPROF_PILOT(pilot), QPROF_TWIN(pilot), 0);
        qprof_route_choose(&feed->to_sleepers, QPROF_PILOT(pilot), QPROF_TWIN(pilot), 0);
    }
    qprof_journal_init(&feed->journal, pool, exact);
    feed_all_slices(feed);
}

/* The pilots have had these accesses already. */
static void refeed(struct qprof_feed *feed, const struct qprof_segment *first, enum qprof_exact_mode mode)
{
    qprof_exact_reroute(feed->exact, mode, &feed->to_sleepers, NULL);
    for (const struct qprof_segment *segment = first; segment; segment = segment->newer)
        qprof_segment_feed(segment, feed->exact);
    qprof_exact_drain(feed->exact);
    qprof_exact_clear_lines(feed->exact);
    feed_all_slices(feed);
}

/* Feeding accesses to a cache that has had them can push out a dirty line, which then comes back clean. So
 * an L1 that is right is put back afterwards. */
static void refeed_keeping_l1(const struct qprof_catch_up *state, struct qprof_feed *feed,
                              const struct qprof_segment *first, enum qprof_exact_mode mode)
{
    struct qprof_cache *l1 = feed->exact->hierarchy.cache[0];
    uint32_t kept[LARGEST_KEPT_L1];
    size_t bytes = qprof_cache_bytes(l1);
    bool keeps = bytes <= sizeof kept && l1->users == 1 && !qprof_guess_is_doubtful(&state->guess[0]);
    if (keeps)
        memcpy(kept, l1->entries, bytes);
    refeed(feed, first, mode);
    if (keeps)
        memcpy(l1->entries, kept, bytes);
}

static void for_each_cache(struct qprof_feed *feed, void (*act)(struct qprof_cache *cache))
{
    for (unsigned level = 0; level < QPROF_CACHE_LEVELS; level++)
        if (feed->exact->hierarchy.cache[level])
            act(feed->exact->hierarchy.cache[level]);
}

static void assess(struct qprof_catch_up *state, struct qprof_feed *feed)
{
    for (unsigned level = 0; level < QPROF_CACHE_LEVELS; level++)
        if (feed->exact->hierarchy.cache[level])
            qprof_guess_assess(&state->guess[level], feed->exact->hierarchy.cache[level]);
}

static int64_t max_work(const struct qprof_catch_up *state, const struct qprof_journal *journal,
                        enum qprof_effort effort)
{
    int64_t left = ALWAYS_AFFORDABLE * journal->last_level_lines +
                   qprof_journal_work(journal, NULL) / AFFORDABLE_SHARE - state->spent;
    int64_t cheap = CHEAP * journal->last_level_lines;
    switch (effort) {
    case QPROF_GUESS:
    case QPROF_EXACT_IF_CHEAP:
        return left < cheap ? left : cheap;
    case QPROF_THOROUGH_IF_AFFORDABLE:
        return left;
    default:
        return INT64_MAX;
    }
}

/* Returns whether the work from this segment on is within the effort, and if so, counts it as spent. */
static bool undertake(struct qprof_catch_up *state, const struct qprof_journal *journal,
                      const struct qprof_segment *first, enum qprof_effort effort)
{
    if (!first || qprof_journal_work(journal, first) > max_work(state, journal, effort))
        return false;
    state->spent += effort == QPROF_THOROUGH ? 0 : qprof_journal_work(journal, first);
    return true;
}

/* Other threads' accesses are not in the journal. */
static void end_sleep(struct qprof_catch_up *state, struct qprof_feed *feed, enum qprof_effort effort,
                      bool shared)
{
    const struct qprof_journal *journal = &feed->journal;
    const struct qprof_segment *recent = qprof_journal_recent(journal);
    const struct qprof_segment *slept = journal->bookmark;
    if (slept && !shared &&
        (slept->start.accesses >= recent->start.accesses ||
         (effort > QPROF_GUESS && undertake(state, journal, slept, effort)))) {
        for_each_cache(feed, qprof_forget_unshared);
        refeed(feed, slept, QPROF_WARMING);
    } else if (state->must_not_guess && !shared) {
        const struct qprof_segment *for_all = qprof_journal_renewing_last_level(journal);
        for_each_cache(feed, qprof_forget_unshared);
        refeed(feed, slept ? slept : for_all ? for_all : journal->oldest, QPROF_WARMING);
    } else {
        for_each_cache(feed, qprof_wake_slices);
        refeed(feed, recent, QPROF_TOPPING_UP);
    }
}

/* What a cache holds after enough accesses to renew it hardly depends on what it held before. Fewer would
 * only upset the order in L3. Returns false if doubts remain that more effort could clear up. */
static bool renew(struct qprof_catch_up *state, struct qprof_feed *feed, enum qprof_effort effort)
{
    const struct qprof_journal *journal = &feed->journal;
    const struct qprof_guess *guess = state->guess;
    const struct qprof_segment *for_all =
        effort >= QPROF_THOROUGH_IF_AFFORDABLE && qprof_guess_is_doubtful(&guess[L3])
            ? qprof_journal_renewing_last_level(journal)
            : NULL;
    const struct qprof_segment *for_l2 =
        qprof_guess_is_doubtful(&guess[0]) || qprof_guess_is_doubtful(&guess[1])
            ? qprof_journal_renewing_l2(journal)
            : NULL;
    if (undertake(state, journal, for_all, effort)) {
        refeed_keeping_l1(state, feed, for_all, QPROF_WARMING);
        assess(state, feed);
        return true;
    }
    if (for_l2 == qprof_journal_recent(journal) || !undertake(state, journal, for_l2, effort))
        return effort == QPROF_THOROUGH;
    refeed_keeping_l1(state, feed, for_l2, QPROF_TOPPING_UP);
    assess(state, feed);
    return effort == QPROF_THOROUGH;
}

bool qprof_catch_up(struct qprof_catch_up *state, struct qprof_feed *feed, enum qprof_effort effort)
{
    bool thorough = effort >= QPROF_THOROUGH_IF_AFFORDABLE;
    int64_t others_requests = qprof_exact_others_requests(feed->exact);
    bool shared = others_requests != state->others_requests;
    if (qprof_feed_is_asleep(feed)) {
        end_sleep(state, feed, effort, shared || feed->exact->hierarchy.cache[0]->users > 1);
    } else if (shared && effort == QPROF_THOROUGH) {
        /* Those threads may be asleep. */
        qprof_wake_slices(qprof_hierarchy_last_level(&feed->exact->hierarchy));
    } else if (thorough && state->could_do_better) {
        state->could_do_better = !renew(state, feed, effort);
        return false;
    } else {
        return false;
    }
    assess(state, feed);
    state->could_do_better = !renew(state, feed, effort);
    state->others_requests = others_requests;
    state->count++;
    return true;
}
