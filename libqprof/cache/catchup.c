#include "cache/catchup.h"

#include <string.h>

#include "cache/wake.h"

enum {
    L3 = QPROF_CACHE_LEVELS - 1,
    LARGEST_KEPT_L1 = 32 * QPROF_ALL_SLICES, /* entries */
    /* Work, for each line of the last level. */
    CHEAP = 4,
    ALWAYS_AFFORDABLE = 16,
    AFFORDABLE_SHARE = 64, /* of all work so far */
};

static void read_batch(void *feed, const struct qprof_batch *batch)
{
    qprof_feed_batch(feed, batch);
}

static void read_affine_loop(void *feed, const struct qprof_affine_loop *affine)
{
    qprof_feed_affine_loop(feed, affine);
}

static void play(struct qprof_feed *feed, const struct qprof_leaf *first, enum qprof_feeding feeding)
{
    struct qprof_hierarchy *hierarchy = &feed->hierarchy;
    int64_t(*owners)[QPROF_FLOWS] = hierarchy->owners.table;
    hierarchy->owners.table = NULL;
    feed->feeding = feeding;
    for (const struct qprof_leaf *leaf = first; leaf; leaf = leaf->newer)
        qprof_leaf_read(leaf, &(struct qprof_journal_reader){read_batch, read_affine_loop, feed});
    qprof_feed_drain(feed);
    feed->feeding = QPROF_FEED_WITH_TWINS;
    hierarchy->owners.table = owners;
    memset(hierarchy->lines, 0, sizeof hierarchy->lines);
    hierarchy->written = hierarchy->allocated = hierarchy->flowing = 0;
}

/* Playing accesses into a cache that has had them can push out a dirty line, which then comes back clean. So
 * an L1 that is right is put back afterwards. */
static void play_again(const struct qprof_catch_up *state, struct qprof_feed *feed,
                       const struct qprof_leaf *first, enum qprof_feeding feeding)
{
    struct qprof_cache *l1 = feed->hierarchy.cache[0];
    uint32_t kept[LARGEST_KEPT_L1];
    size_t bytes = qprof_cache_bytes(l1);
    bool keeps = bytes <= sizeof kept && l1->users == 1 && !qprof_guess_is_doubtful(&state->guess[0]);
    if (keeps)
        memcpy(kept, l1->entries, bytes);
    play(feed, first, feeding);
    if (keeps)
        memcpy(l1->entries, kept, bytes);
}

static void for_each_cache(struct qprof_feed *feed, void (*act)(struct qprof_cache *cache))
{
    for (unsigned level = 0; level < QPROF_CACHE_LEVELS; level++)
        if (feed->hierarchy.cache[level])
            act(feed->hierarchy.cache[level]);
}

static void assess(struct qprof_catch_up *state, struct qprof_feed *feed)
{
    for (unsigned level = 0; level < QPROF_CACHE_LEVELS; level++)
        if (feed->hierarchy.cache[level])
            qprof_guess_assess(&state->guess[level], feed->hierarchy.cache[level]);
}

static int64_t most_work(const struct qprof_catch_up *state, const struct qprof_journal *journal,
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

/* Returns whether the work from this leaf on is within the effort, and if so, books it. */
static bool undertake(struct qprof_catch_up *state, const struct qprof_journal *journal,
                      const struct qprof_leaf *first, enum qprof_effort effort)
{
    if (!first || qprof_journal_work(journal, first) > most_work(state, journal, effort))
        return false;
    state->spent += effort == QPROF_THOROUGH ? 0 : qprof_journal_work(journal, first);
    return true;
}

/* Other threads' accesses are not in the journal. */
static void end_sleep(struct qprof_catch_up *state, struct qprof_feed *feed, enum qprof_effort effort,
                      bool shared)
{
    const struct qprof_journal *journal = &feed->journal;
    const struct qprof_leaf *recent = qprof_journal_recent(journal);
    const struct qprof_leaf *slept = journal->bookmark;
    if (slept && !shared &&
        (slept->start.accesses >= recent->start.accesses ||
         (effort > QPROF_GUESS && undertake(state, journal, slept, effort)))) {
        for_each_cache(feed, qprof_forget_unshared);
        play(feed, slept, QPROF_FEED_SLEEPERS);
    } else if (state->must_not_guess && !shared) {
        const struct qprof_leaf *for_all = qprof_journal_renewing_last_level(journal);
        for_each_cache(feed, qprof_forget_unshared);
        play(feed, slept ? slept : for_all ? for_all : journal->oldest, QPROF_FEED_SLEEPERS);
    } else {
        for_each_cache(feed, qprof_wake_slices);
        play(feed, recent, QPROF_FEED_TOPPING_UP);
    }
}

/* What a cache holds after enough accesses to renew it hardly depends on what it held before. Fewer would
 * only upset the order in L3. Returns false if doubts remain that more effort could clear up. */
static bool renew(struct qprof_catch_up *state, struct qprof_feed *feed, enum qprof_effort effort)
{
    const struct qprof_journal *journal = &feed->journal;
    const struct qprof_guess *guess = state->guess;
    const struct qprof_leaf *for_all =
        effort >= QPROF_THOROUGH_IF_AFFORDABLE && qprof_guess_is_doubtful(&guess[L3])
            ? qprof_journal_renewing_last_level(journal)
            : NULL;
    const struct qprof_leaf *for_l2 = qprof_guess_is_doubtful(&guess[0]) || qprof_guess_is_doubtful(&guess[1])
                                          ? qprof_journal_renewing_l2(journal)
                                          : NULL;
    if (undertake(state, journal, for_all, effort)) {
        play_again(state, feed, for_all, QPROF_FEED_SLEEPERS);
        assess(state, feed);
        return true;
    }
    if (for_l2 == qprof_journal_recent(journal) || !undertake(state, journal, for_l2, effort))
        return effort == QPROF_THOROUGH;
    play_again(state, feed, for_l2, QPROF_FEED_TOPPING_UP);
    assess(state, feed);
    return effort == QPROF_THOROUGH;
}

bool qprof_catch_up(struct qprof_catch_up *state, struct qprof_feed *feed, enum qprof_effort effort)
{
    bool thorough = effort >= QPROF_THOROUGH_IF_AFFORDABLE;
    int64_t others_requests = qprof_feed_others_requests(feed);
    bool shared = others_requests != state->others_requests;
    if (qprof_feed_is_asleep(feed)) {
        end_sleep(state, feed, effort, shared || feed->hierarchy.cache[0]->users > 1);
    } else if (shared && effort == QPROF_THOROUGH) {
        /* Those threads may be asleep. */
        qprof_wake_slices(qprof_hierarchy_last_level(&feed->hierarchy));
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
