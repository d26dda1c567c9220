#include "cache/sample/journal.h"

#include <errno.h>
#include <string.h>

#include "base/system.h"

enum {
    POOL_BYTES = 40 << 20,
    POOL_SEGMENTS = POOL_BYTES / sizeof(struct qprof_segment),
    SEGMENT_WORDS = QPROF_SEGMENT_BYTES / sizeof(uint64_t),
    SEGMENT_ACCESSES =
        16384,               /* so that a segment of affine loops is not much more work than one of batches */
    RECENT_ACCESSES = 24576, /* as many floats fill a large L1 twice */
    SHORTEST_PART = 64,      /* of a batch that does not fit in its segment */
    BYTES_PER_ACCESS = sizeof(uint64_t) + 1,
    WORK_PER_MOVE = 6, /* in accesses that hit */

    /* More than this is too slow to keep or to refeed. */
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

int qprof_segment_pool_init(struct qprof_segment_pool *pool)
{
    pool->segments = qprof_pages_new(POOL_BYTES);
    return pool->segments ? 0 : -ENOMEM;
}

void qprof_segment_pool_destroy(struct qprof_segment_pool *pool)
{
    qprof_pages_free(pool->segments, POOL_BYTES);
}

static void drop_oldest(struct qprof_journal *journal)
{
    struct qprof_segment *segment = journal->oldest;
    if (segment == journal->bookmark)
        journal->bookmark = NULL;
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a journal with no spare segment has some in use
    journal->oldest = segment->newer;
    if (journal->oldest)
        journal->oldest->older = NULL;
    segment->newer = journal->spare;
    journal->spare = segment;
}

/* The segment that was dropped last is used first, as the host may still have it in a cache. */
static struct qprof_segment *take_segment(struct qprof_journal *journal)
{
    if (!journal->spare && journal->own_taken < QPROF_OWN_SEGMENTS)
        return &journal->own[journal->own_taken++];
    if (!journal->spare && journal->pool->taken < POOL_SEGMENTS) {
        unsigned number = journal->pool->taken++;
        if (number < POOL_SEGMENTS)
            return &journal->pool->segments[number];
    }
    if (!journal->spare)
        drop_oldest(journal);
    struct qprof_segment *segment = journal->spare;
    journal->spare = segment->newer;
    return segment;
}

static struct qprof_journal_position position_of(const struct qprof_journal *journal)
{
    const struct qprof_last_level_use *use = journal->use;
    return (struct qprof_journal_position){journal->accesses, journal->bytes, use->requests, use->fills,
                                           use->others_requests};
}

static struct qprof_journal_position since(const struct qprof_journal *journal,
                                           const struct qprof_segment *segment)
{
    const struct qprof_journal_position now = position_of(journal);
    const struct qprof_journal_position *then = &segment->start;
    return (struct qprof_journal_position){
        now.accesses - then->accesses, now.bytes - then->bytes, now.l2_moves - then->l2_moves,
        now.last_level_fills - then->last_level_fills, now.others_requests - then->others_requests};
}

static bool renews_l2(const struct qprof_journal *journal, const struct qprof_segment *segment)
{
    return (double)since(journal, segment).l2_moves >= moves_to_renew * (double)journal->l2_lines;
}

static bool renews_last_level(const struct qprof_journal *journal, const struct qprof_segment *segment)
{
    return (double)since(journal, segment).last_level_fills >=
           fills_to_renew * (double)journal->last_level_lines;
}

static bool starts_recent(const struct qprof_journal *journal, const struct qprof_segment *segment)
{
    struct qprof_journal_position kept = since(journal, segment);
    return kept.accesses >= RECENT_ACCESSES ||
           kept.bytes >= (QPROF_OWN_SEGMENTS - 2) * (int64_t)QPROF_SEGMENT_BYTES ||
           renews_l2(journal, segment);
}

bool qprof_journal_would_keep(int64_t accesses, int64_t fills)
{
    return accesses <= ACCESSES_PER_FILL * fills;
}

bool qprof_journal_would_keep_batches(double fills_per_access)
{
    return BYTES_PER_ACCESS <= BYTES_PER_FILL * fills_per_access;
}

static bool is_worth_keeping(const struct qprof_journal *journal, const struct qprof_segment *segment)
{
    struct qprof_journal_position kept = since(journal, segment);
    if (renews_last_level(journal, segment->newer) || kept.others_requests * OTHERS_SHARE > kept.l2_moves)
        return false;
    return (kept.accesses <= ACCESSES_PER_LINE * journal->last_level_lines &&
            kept.bytes <= kept.accesses + BYTES_PER_MOVE * kept.l2_moves) ||
           (kept.bytes <= BYTES_PER_FILL * kept.last_level_fills &&
            qprof_journal_would_keep(kept.accesses, kept.last_level_fills));
}

static bool is_needed(const struct qprof_journal *journal, const struct qprof_segment *segment)
{
    return !segment->newer || !starts_recent(journal, segment->newer) || is_worth_keeping(journal, segment);
}

static void start_segment(struct qprof_journal *journal)
{
    while (journal->oldest && !is_needed(journal, journal->oldest))
        drop_oldest(journal);
    struct qprof_segment *segment = take_segment(journal);
    segment->older = journal->oldest ? journal->newest : NULL;
    segment->newer = NULL;
    segment->start = position_of(journal);
    segment->used = 0;
    *(segment->older ? &segment->older->newer : &journal->oldest) = segment;
    journal->newest = segment;
}

void qprof_journal_init(struct qprof_journal *journal, struct qprof_segment_pool *pool,
                        const struct qprof_exact *exact)
{
    struct qprof_cache *const *caches = exact->hierarchy.cache;
    journal->pool = pool;
    journal->l2_lines = qprof_cache_lines(caches[caches[1] ? 1 : 0]);
    journal->last_level_lines = qprof_cache_lines(qprof_hierarchy_last_level(&exact->hierarchy));
    journal->accesses = journal->bytes = 0;
    journal->use = &exact->last_level;
    qprof_journal_skip(journal, 0);
}

void qprof_journal_skip(struct qprof_journal *journal, size_t accesses)
{
    while (journal->oldest)
        drop_oldest(journal);
    journal->accesses += (int64_t)accesses;
    start_segment(journal);
}

static size_t words_of(struct entry entry)
{
    if (entry.stream_count)
        return 1 + entry.stream_count * sizeof(struct qprof_stream) / sizeof(uint64_t);
    return 1 + entry.length + (entry.length + sizeof(uint64_t) - 1) / sizeof(uint64_t);
}

static void make_room(struct qprof_journal *journal, struct entry entry)
{
    const struct qprof_segment *segment = journal->newest;
    if (segment->used + words_of(entry) > SEGMENT_WORDS ||
        journal->accesses - segment->start.accesses >= SEGMENT_ACCESSES)
        start_segment(journal);
}

/* Returns where the entry's contents go. */
static uint64_t *append(struct qprof_journal *journal, struct entry entry, uint64_t accesses)
{
    uint64_t *at = journal->newest->words + journal->newest->used;
    memcpy(at, &entry, sizeof entry);
    journal->newest->used += words_of(entry);
    journal->bytes += (int64_t)(words_of(entry) * sizeof(uint64_t));
    journal->accesses += (int64_t)accesses;
    return at + 1;
}

void qprof_journal_add_batch(struct qprof_journal *journal, const struct qprof_batch *batch)
{
    for (size_t done = 0, count; done < batch->count; done += count) {
        make_room(journal, (struct entry){SHORTEST_PART, 0});
        size_t room = (SEGMENT_WORDS - journal->newest->used - 1) / BYTES_PER_ACCESS * sizeof(uint64_t);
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

const struct qprof_segment *qprof_journal_recent(const struct qprof_journal *journal)
{
    const struct qprof_segment *segment = journal->newest;
    while (segment->older && !starts_recent(journal, segment))
        segment = segment->older;
    return segment;
}

const struct qprof_segment *qprof_journal_renewing_l2(const struct qprof_journal *journal)
{
    const struct qprof_segment *segment = journal->newest;
    while (segment->older && !renews_l2(journal, segment) &&
           since(journal, segment).accesses < ACCESSES_PER_L2_LINE * journal->l2_lines)
        segment = segment->older;
    return segment;
}

const struct qprof_segment *qprof_journal_renewing_last_level(const struct qprof_journal *journal)
{
    if (!renews_last_level(journal, journal->oldest))
        return NULL;
    const struct qprof_segment *segment = journal->oldest;
    while (segment->newer && renews_last_level(journal, segment->newer))
        segment = segment->newer;
    return segment;
}

int64_t qprof_journal_work(const struct qprof_journal *journal, const struct qprof_segment *segment)
{
    struct qprof_journal_position done = segment ? since(journal, segment) : position_of(journal);
    return done.accesses + WORK_PER_MOVE * done.l2_moves;
}

void qprof_journal_set_bookmark(struct qprof_journal *journal)
{
    start_segment(journal);
    journal->bookmark = journal->newest;
}

void qprof_segment_feed(const struct qprof_segment *segment, struct qprof_exact *exact)
{
    struct entry entry;
    for (size_t at = 0; at < segment->used; at += words_of(entry)) {
        memcpy(&entry, segment->words + at, sizeof entry);
        const uint64_t *contents = segment->words + at + 1;
        if (entry.stream_count)
            qprof_exact_affine_loop(exact, &(struct qprof_affine_loop){(const struct qprof_stream *)contents,
                                                                       entry.stream_count, 0, entry.length});
        else
            qprof_exact_batch(exact,
                              &(struct qprof_batch){contents, (const uint8_t *)(contents + entry.length),
                                                    NULL, entry.length});
    }
}
