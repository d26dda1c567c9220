#include "cache/journal.h"

#include <errno.h>
#include <string.h>

#include "base/system.h"

enum {
    POOL_BYTES = 40 << 20,
    POOL_LEAVES = POOL_BYTES / sizeof(struct qprof_leaf),
    LEAF_WORDS = QPROF_LEAF_BYTES / sizeof(uint64_t),
    LEAF_ACCESSES = 16384,   /* so that a leaf of affine loops is not much more work than one of batches */
    RECENT_ACCESSES = 24576, /* as many floats fill a large L1 twice */
    SHORTEST_PART = 64,      /* of a batch that does not fit in its leaf */
    BYTES_PER_ACCESS = sizeof(uint64_t) + 1,
    WORK_PER_MOVE = 6, /* in accesses that hit */

    /* More than this is too slow to keep or to play again. */
    BYTES_PER_FILL = 40, /* of the last level */
    ACCESSES_PER_FILL = 64,
    BYTES_PER_MOVE = 12,    /* of L2, beyond one for each access */
    ACCESSES_PER_LINE = 16, /* that the last level holds */
    ACCESSES_PER_L2_LINE = 64,
    OTHERS_SHARE = 64, /* other threads' accesses cannot be fitted in between, so they must be few */
};

/* In cache sizes. Half of the moves may be write-backs, and the last level's sets are loaded unevenly. */
static const double moves_to_renew = 2.25, fills_to_renew = 1.75;

/* A batch's addresses and kinds follow it, or an affine loop's streams. */
struct entry {
    uint32_t length;       /* accesses or trips */
    uint32_t stream_count; /* 0 for a batch */
};

int qprof_leaf_pool_init(struct qprof_leaf_pool *pool)
{
    pool->leaves = qprof_pages_new(POOL_BYTES);
    return pool->leaves ? 0 : -ENOMEM;
}

void qprof_leaf_pool_destroy(struct qprof_leaf_pool *pool)
{
    qprof_pages_free(pool->leaves, POOL_BYTES);
}

static void drop_oldest(struct qprof_journal *journal)
{
    struct qprof_leaf *leaf = journal->oldest;
    if (leaf == journal->bookmark)
        journal->bookmark = NULL;
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a journal with no spare leaf has some in use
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

static struct qprof_milestone since(const struct qprof_journal *journal, const struct qprof_leaf *leaf)
{
    const struct qprof_milestone *now = &journal->now;
    const struct qprof_milestone *then = &leaf->start;
    return (struct qprof_milestone){
        now->accesses - then->accesses, now->bytes - then->bytes, now->l2_moves - then->l2_moves,
        now->last_level_fills - then->last_level_fills, now->others_requests - then->others_requests};
}

static bool renews_l2(const struct qprof_journal *journal, const struct qprof_leaf *leaf)
{
    return (double)since(journal, leaf).l2_moves >= moves_to_renew * (double)journal->l2_lines;
}

static bool renews_last_level(const struct qprof_journal *journal, const struct qprof_leaf *leaf)
{
    return (double)since(journal, leaf).last_level_fills >=
           fills_to_renew * (double)journal->last_level_lines;
}

static bool starts_recent(const struct qprof_journal *journal, const struct qprof_leaf *leaf)
{
    struct qprof_milestone kept = since(journal, leaf);
    return kept.accesses >= RECENT_ACCESSES ||
           kept.bytes >= (QPROF_OWN_LEAVES - 2) * (int64_t)QPROF_LEAF_BYTES || renews_l2(journal, leaf);
}

bool qprof_journal_would_keep(int64_t accesses, int64_t fills)
{
    return accesses <= ACCESSES_PER_FILL * fills;
}

bool qprof_journal_would_keep_batches(double fills_per_access)
{
    return BYTES_PER_ACCESS <= BYTES_PER_FILL * fills_per_access;
}

static bool is_worth_keeping(const struct qprof_journal *journal, const struct qprof_leaf *leaf)
{
    struct qprof_milestone kept = since(journal, leaf);
    if (renews_last_level(journal, leaf->newer) || kept.others_requests * OTHERS_SHARE > kept.l2_moves)
        return false;
    return (kept.accesses <= ACCESSES_PER_LINE * journal->last_level_lines &&
            kept.bytes <= kept.accesses + BYTES_PER_MOVE * kept.l2_moves) ||
           (kept.bytes <= BYTES_PER_FILL * kept.last_level_fills &&
            qprof_journal_would_keep(kept.accesses, kept.last_level_fills));
}

static bool is_needed(const struct qprof_journal *journal, const struct qprof_leaf *leaf)
{
    return !leaf->newer || !starts_recent(journal, leaf->newer) || is_worth_keeping(journal, leaf);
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
    journal->pool = pool;
    journal->l2_lines = l2_lines;
    journal->last_level_lines = last_level_lines;
    journal->now = (struct qprof_milestone){0};
    qprof_journal_skip(journal, 0);
}

void qprof_journal_skip(struct qprof_journal *journal, size_t accesses)
{
    while (journal->oldest)
        drop_oldest(journal);
    journal->now.accesses += (int64_t)accesses;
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
    if (leaf->used + words_of(entry) > LEAF_WORDS ||
        journal->now.accesses - leaf->start.accesses >= LEAF_ACCESSES)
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
        size_t room = (LEAF_WORDS - journal->newest->used - 1) / BYTES_PER_ACCESS * sizeof(uint64_t);
        count = batch->count - done < room ? batch->count - done : room;
        uint64_t *at = append(journal, (struct entry){(uint32_t)count, 0}, count);
        memcpy(at, batch->address + done, count * sizeof *at);
        memcpy(at + count, batch->kind + done, count);
    }
}

void qprof_journal_add_affine_loop(struct qprof_journal *journal, const struct qprof_affine_loop *affine)
{
    struct entry entry = {(uint32_t)affine->trips, affine->stream_count};
    make_room(journal, entry);
    memcpy(append(journal, entry, affine->trips * affine->stream_count), affine->streams,
           affine->stream_count * sizeof *affine->streams);
}

const struct qprof_leaf *qprof_journal_recent(const struct qprof_journal *journal)
{
    const struct qprof_leaf *leaf = journal->newest;
    while (leaf->older && !starts_recent(journal, leaf))
        leaf = leaf->older;
    return leaf;
}

const struct qprof_leaf *qprof_journal_renewing_l2(const struct qprof_journal *journal)
{
    const struct qprof_leaf *leaf = journal->newest;
    while (leaf->older && !renews_l2(journal, leaf) &&
           since(journal, leaf).accesses < ACCESSES_PER_L2_LINE * journal->l2_lines)
        leaf = leaf->older;
    return leaf;
}

const struct qprof_leaf *qprof_journal_renewing_last_level(const struct qprof_journal *journal)
{
    if (!renews_last_level(journal, journal->oldest))
        return NULL;
    const struct qprof_leaf *leaf = journal->oldest;
    while (leaf->newer && renews_last_level(journal, leaf->newer))
        leaf = leaf->newer;
    return leaf;
}

int64_t qprof_journal_work(const struct qprof_journal *journal, const struct qprof_leaf *leaf)
{
    struct qprof_milestone done = leaf ? since(journal, leaf) : journal->now;
    return done.accesses + WORK_PER_MOVE * done.l2_moves;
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
            reader->affine(reader->data, &(struct qprof_affine_loop){(const struct qprof_stream *)contents,
                                                                     entry.stream_count, 0, entry.length});
        else
            reader->batch(reader->data,
                          &(struct qprof_batch){contents, (const uint8_t *)(contents + entry.length), NULL,
                                                entry.length});
    }
}
