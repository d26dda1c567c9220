#include "cache/journal.h"

#include <errno.h>
#include <string.h>

#include "cache/system.h"

enum {
    POOL_LEAVES = 1280,
    LEAF_WORDS = QPROF_LEAF_BYTES / sizeof(uint64_t),
    LEAF_ACCESSES = 16384,   /* so that a leaf of sweeps is not much more work than one of batches */
    RECENT_ACCESSES = 24576, /* as many floats fill a large L1 twice */
    SHORTEST_PART = 64,      /* of a batch that does not fit in its leaf */
    /* For each line that the last level takes in, more than this is too slow to keep or to play again. */
    BYTES_PER_FILL = 48,
    ACCESSES_PER_FILL = 64,
    ACCESSES_PER_LINE = 16, BYTES_PER_MOVE = 32,
    OTHERS_SHARE = 64, /* other threads' accesses cannot be fitted in between, so they must be few */
};

/* In cache sizes. Half of the moves may be write-backs, and the last level's sets are loaded unevenly. */
static const double moves_to_renew = 2.25, fills_to_renew = 1.75;

/* A batch's addresses and kinds follow it, or a sweep's streams. */
struct entry {
    uint32_t length;       /* accesses or trips */
    uint32_t stream_count; /* 0 for a batch */
};

int qprof_leaf_pool_init(struct qprof_leaf_pool *pool)
{
    pool->leaves = qprof_pages_new(POOL_LEAVES * sizeof *pool->leaves);
    return pool->leaves ? 0 : -ENOMEM;
}

void qprof_leaf_pool_destroy(struct qprof_leaf_pool *pool)
{
    qprof_pages_free(pool->leaves, POOL_LEAVES * sizeof *pool->leaves);
}

static void drop_oldest(struct qprof_journal *journal)
{
    struct qprof_leaf *leaf = journal->oldest;
    if (leaf == journal->bookmark)
        journal->bookmark = NULL;
    journal->oldest = leaf->newer;
    if (journal->oldest)
        journal->oldest->older = NULL;
    leaf->newer = journal->spare;
    journal->spare = leaf;
}

/* The leaf that was dropped last is used first, as the host may still have it in a cache. */
static struct qprof_leaf *take_leaf(struct qprof_journal *journal)
{
    if (!journal->spare && journal->own_taken < QPROF_OWN_LEAVES)
        return &journal->own[journal->own_taken++];
    if (!journal->spare && journal->pool->taken < POOL_LEAVES) {
        unsigned number = journal->pool->taken++;
        if (number < POOL_LEAVES)
            return &journal->pool->leaves[number];
    }
    if (!journal->spare)
        drop_oldest(journal);
    struct qprof_leaf *leaf = journal->spare;
    journal->spare = leaf->newer;
    return leaf;
}

static bool is_enough_for_l2(const struct qprof_journal *journal, const struct qprof_milestone *from)
{
    const struct qprof_milestone *now = &journal->now;
    return now->accesses - from->accesses >= RECENT_ACCESSES ||
           now->bytes - from->bytes >= (QPROF_OWN_LEAVES - 2) * (int64_t)QPROF_LEAF_BYTES ||
           (double)(now->l2_moves - from->l2_moves) >= moves_to_renew * (double)journal->l2_lines;
}

static bool is_worth_keeping(const struct qprof_journal *journal, const struct qprof_leaf *leaf)
{
    const struct qprof_milestone *now = &journal->now;
    const struct qprof_milestone *from = &leaf->start;
    int64_t accesses = now->accesses - from->accesses;
    int64_t bytes = now->bytes - from->bytes;
    int64_t moves = now->l2_moves - from->l2_moves;
    int64_t fills = now->last_level_fills - from->last_level_fills;
    int64_t later_fills = now->last_level_fills - leaf->newer->start.last_level_fills;
    if ((double)later_fills >= fills_to_renew * (double)journal->last_level_lines ||
        (now->others_requests - from->others_requests) * OTHERS_SHARE > moves)
        return false;
    if (accesses <= ACCESSES_PER_LINE * journal->last_level_lines &&
        bytes <= accesses + BYTES_PER_MOVE * moves)
        return true;
    return bytes <= BYTES_PER_FILL * fills && accesses <= ACCESSES_PER_FILL * fills;
}

static bool is_needed(const struct qprof_journal *journal, const struct qprof_leaf *leaf)
{
    return !leaf->newer || !is_enough_for_l2(journal, &leaf->newer->start) || is_worth_keeping(journal, leaf);
}

static void turn_leaf(struct qprof_journal *journal)
{
    while (journal->oldest && !is_needed(journal, journal->oldest))
        drop_oldest(journal);
    struct qprof_leaf *leaf = take_leaf(journal);
    leaf->older = journal->oldest ? journal->newest : NULL;
    leaf->newer = NULL;
    leaf->start = journal->now;
    leaf->used = 0;
    *(leaf->older ? &leaf->older->newer : &journal->oldest) = leaf;
    journal->newest = leaf;
}

void qprof_journal_init(struct qprof_journal *journal, struct qprof_leaf_pool *pool, int64_t l2_lines,
                        int64_t last_level_lines)
{
    while (journal->oldest)
        drop_oldest(journal);
    journal->pool = pool;
    journal->l2_lines = l2_lines;
    journal->last_level_lines = last_level_lines;
    journal->now = (struct qprof_milestone){0};
    turn_leaf(journal);
}

static size_t words_of(struct entry entry)
{
    if (entry.stream_count)
        return 1 + entry.stream_count * sizeof(struct qprof_stream) / sizeof(uint64_t);
    return 1 + entry.length + (entry.length + sizeof(uint64_t) - 1) / sizeof(uint64_t);
}

static void make_room(struct qprof_journal *journal, struct entry entry)
{
    const struct qprof_leaf *leaf = journal->newest;
    if (leaf->used + words_of(entry) > LEAF_WORDS || journal->now.accesses - leaf->start.accesses >= LEAF_ACCESSES)
        turn_leaf(journal);
}

/* Returns where the entry's contents go. */
static uint64_t *append(struct qprof_journal *journal, struct entry entry, uint64_t accesses)
{
    uint64_t *at = journal->newest->words + journal->newest->used;
    memcpy(at, &entry, sizeof entry);
    journal->newest->used += words_of(entry);
    journal->now.bytes += (int64_t)(words_of(entry) * sizeof(uint64_t));
    journal->now.accesses += (int64_t)accesses;
    return at + 1;
}

void qprof_journal_add_batch(struct qprof_journal *journal, const struct qprof_batch *batch)
{
    for (size_t done = 0, count; done < batch->count; done += count) {
        make_room(journal, (struct entry){SHORTEST_PART, 0});
        size_t room = (LEAF_WORDS - journal->newest->used - 1) / (sizeof(uint64_t) + 1) * sizeof(uint64_t);
        count = batch->count - done < room ? batch->count - done : room;
        uint64_t *at = append(journal, (struct entry){(uint32_t)count, 0}, count);
        memcpy(at, batch->address + done, count * sizeof *at);
        memcpy(at + count, batch->kind + done, count);
    }
}

void qprof_journal_add_sweep(struct qprof_journal *journal, const struct qprof_sweep *sweep)
{
    struct entry entry = {(uint32_t)sweep->trips, sweep->stream_count};
    make_room(journal, entry);
    memcpy(append(journal, entry, sweep->trips * sweep->stream_count), sweep->streams,
           sweep->stream_count * sizeof *sweep->streams);
}

const struct qprof_leaf *qprof_journal_recent(const struct qprof_journal *journal)
{
    const struct qprof_leaf *leaf = journal->newest;
    while (leaf->older && !is_enough_for_l2(journal, &leaf->start))
        leaf = leaf->older;
    return leaf;
}

const struct qprof_leaf *qprof_journal_renewing(const struct qprof_journal *journal, unsigned level)
{
    const struct qprof_milestone *now = &journal->now;
    const struct qprof_leaf *leaf = journal->newest;
    if (level == 2) {
    while (leaf && (double)(now->last_level_fills - leaf->start.last_level_fills) < fills_to_renew * (double)journal->last_level_lines)
        leaf = leaf->older;
        return leaf;
    }
    while (leaf->older && (double)(now->l2_moves - leaf->start.l2_moves) < moves_to_renew * (double)journal->l2_lines && now->accesses - leaf->start.accesses < 64 * journal->l2_lines)
        leaf = leaf->older;
    return leaf;
}

void qprof_journal_set_bookmark(struct qprof_journal *journal)
{
    turn_leaf(journal);
    journal->bookmark = journal->newest;
}

void qprof_leaf_read(const struct qprof_leaf *leaf, const struct qprof_journal_reader *reader)
{
        struct entry entry;
        for (size_t at = 0; at < leaf->used; at += words_of(entry)) {
            memcpy(&entry, leaf->words + at, sizeof entry);
            const uint64_t *contents = leaf->words + at + 1;
            if (entry.stream_count)
                reader->sweep(reader->data, &(struct qprof_sweep){(const struct qprof_stream *)contents,
                                                                  entry.stream_count, 0, entry.length});
            else
                reader->batch(reader->data, &(struct qprof_batch){contents, (const uint8_t *)(contents + entry.length),
                                                                  NULL, entry.length});
        }
}
