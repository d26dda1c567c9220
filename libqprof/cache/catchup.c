#include "cache/catchup.h"

#include <string.h>

#include "cache/wake.h"

static void read_batch(void *feed, const struct qprof_batch *batch)
{
    qprof_feed_batch(feed, batch);
}

static void read_sweep(void *feed, const struct qprof_sweep *sweep)
{
    qprof_feed_sweep(feed, sweep);
}

static void play(struct qprof_feed *feed, const struct qprof_leaf *first, enum qprof_feeding feeding)
{
    struct qprof_hierarchy *hierarchy = &feed->hierarchy;
    int64_t(*owners)[QPROF_FLOWS] = hierarchy->owners.table;
    hierarchy->owners.table = NULL;
    feed->feeding = feeding;
    for (const struct qprof_leaf *leaf = first; leaf; leaf = leaf->newer)
        qprof_leaf_read(leaf, &(struct qprof_journal_reader){read_batch, read_sweep, feed});
    qprof_feed_drain(feed);
    feed->feeding = QPROF_FEED_WITH_TWINS;
    hierarchy->owners.table = owners;
    memset(hierarchy->lines, 0, sizeof hierarchy->lines);
    hierarchy->written = hierarchy->allocated = hierarchy->flowing = 0;
}

static void for_each_cache(struct qprof_feed *feed, void (*act)(struct qprof_cache *cache))
{
    for (unsigned level = 0; level < QPROF_CACHE_LEVELS; level++)
        if (feed->hierarchy.cache[level])
            act(feed->hierarchy.cache[level]);
}

static bool assess(struct qprof_feed *feed, struct qprof_guess guess[QPROF_CACHE_LEVELS])
{
    bool doubtful = false;
    for (unsigned level = 0; level < QPROF_CACHE_LEVELS; level++) {
        if (feed->hierarchy.cache[level])
            qprof_guess_assess(&guess[level], feed->hierarchy.cache[level]);
        doubtful |= qprof_guess_is_doubtful(&guess[level]);
    }
    return doubtful;
}

int64_t qprof_catch_up(struct qprof_feed *feed, bool thorough, struct qprof_guess guess[QPROF_CACHE_LEVELS])
{
    const struct qprof_journal *journal = &feed->journal;
    const struct qprof_leaf *recent = qprof_journal_recent(journal);
    const struct qprof_leaf *slept = journal->bookmark;
    int64_t played = 0;

    if (!qprof_feed_is_asleep(feed)) {
    } else if (slept && (thorough || slept->start.accesses >= recent->start.accesses)) {
        for_each_cache(feed, qprof_forget_unshared);
        play(feed, slept, QPROF_FEED_SLEEPERS);
        played = journal->now.accesses - slept->start.accesses;
    } else {
        for_each_cache(feed, qprof_wake_slices);
        play(feed, recent, QPROF_FEED_TOPPING_UP);
    }
    if (!assess(feed, guess) || !thorough)
        return played;
    const struct qprof_leaf *first = qprof_guess_is_doubtful(&guess[2]) ? qprof_journal_renewing(journal, 2) : NULL;
    enum qprof_feeding feeding = first ? QPROF_FEED_SLEEPERS : QPROF_FEED_TOPPING_UP;
    if (!first && (qprof_guess_is_doubtful(&guess[0]) || qprof_guess_is_doubtful(&guess[1])))
        first = qprof_journal_renewing(journal, 1);
    if (!first)
        return played;
    play(feed, first, feeding);
    assess(feed, guess);
    return played + journal->now.accesses - first->start.accesses;
}
