#include "cache/wake.h"

#include <string.h>

#include "cache/pilots.h"

enum {
    MOST_WAYS = 64, /* a larger set passes on only its newest lines */
    BLOCK = 16,     /* sets done together, so that each slice's memory is written in long runs */
};

/* Entries from the newest to the oldest. */
struct list {
    unsigned count;
    uint32_t entry[MOST_WAYS];
    const uint32_t *before_sleep; /* a pilot's set, as its twin still has it */
};

static unsigned place_in(const struct list *list, uint32_t entry)
{
    return qprof_set_place(list->entry, list->count, entry);
}

static bool holds(const struct list *list, uint32_t entry)
{
    return place_in(list, entry) < list->count;
}

static void take_unshared(uint32_t *set, unsigned ways, struct list *list)
{
    list->count = 0;
    for (unsigned way = 0; way < ways; way++) {
        bool unshared = set[way] & QPROF_UNSHARED;
        set[way] &= ~QPROF_UNSHARED;
        if (unshared && list->count < MOST_WAYS)
            list->entry[list->count++] = set[way];
    }
}

/* A line that was dirty before the sleep may only have been read in it. Then the other pilot knows better. */
static uint32_t agreed(uint32_t entry, const struct list *from, const struct list *other, unsigned ways)
{
    unsigned place = place_in(other, entry);
    if (place == other->count)
        return entry | QPROF_UNSHARED;
    if (!(entry & ~other->entry[place] & QPROF_DIRTY))
        return entry;
    unsigned before = qprof_set_place(from->before_sleep, ways, entry);
    return before < ways && from->before_sleep[before] & QPROF_DIRTY ? other->entry[place] : entry;
}

/* Keep the order of both lists as far as they agree, and take turns where they do not. The result may be a
 * little longer than either, for the ends of arrays. */
static void unite(const struct list *a, const struct list *b, unsigned ways, struct list *both)
{
    if (a->count == b->count && memcmp(a->entry, b->entry, a->count * sizeof *a->entry) == 0) {
        *both = *a;
        return;
    }
    unsigned limit = (a->count > b->count ? a->count : b->count) + 1;
    limit = limit < ways ? limit : ways;
    both->count = 0;
    for (unsigned i = 0, j = 0;
         both->count < limit && both->count < MOST_WAYS && i + j < a->count + b->count;) {
        bool from_a = j == b->count;
        if (i < a->count && j < b->count) {
            bool a_comes_later = holds(b, a->entry[i]);
            from_a = a_comes_later == holds(a, b->entry[j]) ? i <= j : !a_comes_later;
        }
        uint32_t entry = from_a ? a->entry[i++] : b->entry[j++];
        if (!holds(both, entry))
            both->entry[both->count++] = agreed(entry, from_a ? a : b, from_a ? b : a, ways);
    }
}

static void put_first(uint32_t *set, unsigned ways, const struct list *list)
{
    struct list first = *list;
    unsigned kept = 0;
    for (unsigned way = 0; way < ways && set[way] && first.count + kept < ways; way++) {
        unsigned place = place_in(&first, set[way]);
        if (place < first.count)
            first.entry[place] =
                (first.entry[place] & (set[way] | ~QPROF_UNSHARED)) | (set[way] & QPROF_DIRTY);
        else
            set[kept++] = set[way];
    }
    memmove(set + first.count, set, kept * sizeof *set);
    memcpy(set, first.entry, first.count * sizeof *set);
}

/* Neighbouring slices mostly hold the same pages, and then get the same result. */
static void wake_gap(const struct qprof_cache *cache, unsigned pilot, uint32_t first, uint32_t count,
                     const struct list *lists)
{
    unsigned ways = cache->plan.ways;
    size_t bytes = ways * sizeof(uint32_t);
    unsigned end = QPROF_PILOT((pilot + 1) % QPROF_PILOTS);
    uint32_t before[BLOCK][MOST_WAYS];
    const uint32_t *after[BLOCK] = {NULL};
    for (unsigned slice = QPROF_PILOT(pilot) + 1; slice != end; slice = (slice + 1) % QPROF_SLICES) {
        for (uint32_t i = 0; i < count; i++) {
            uint32_t *set = qprof_set_at(cache, slice, first + i);
            if (lists[i].count == ways) {
                memcpy(set, lists[i].entry, bytes);
            } else if (after[i] && memcmp(set, before[i], bytes) == 0) {
                memcpy(set, after[i], bytes);
            } else if (lists[i].count > 0) {
                after[i] = ways <= MOST_WAYS ? memcpy(before[i], set, bytes), set : NULL;
                put_first(set, ways, &lists[i]);
            }
        }
    }
}

/* Each gets what the pilots on either side of its own have touched. */
static void wake_twins(const struct qprof_cache *cache, uint32_t set, const struct list touched[QPROF_PILOTS])
{
    struct list lists[QPROF_PILOTS];
    for (unsigned pilot = 0; pilot < QPROF_PILOTS; pilot++)
        unite(&touched[(pilot + QPROF_PILOTS - 1) % QPROF_PILOTS], &touched[(pilot + 1) % QPROF_PILOTS],
              cache->plan.ways, &lists[pilot]);
    for (unsigned pilot = 0; pilot < QPROF_PILOTS; pilot++)
        put_first(qprof_set_at(cache, QPROF_TWIN(pilot), set), cache->plan.ways, &lists[pilot]);
}

static void wake_block(const struct qprof_cache *cache, uint32_t first, uint32_t count)
{
    unsigned ways = cache->plan.ways;
    struct list touched[BLOCK][QPROF_PILOTS];
    unsigned any = 0;
    for (uint32_t i = 0; i < count; i++) {
        for (unsigned pilot = 0; pilot < QPROF_PILOTS; pilot++) {
            take_unshared(qprof_set_at(cache, QPROF_PILOT(pilot), first + i), ways, &touched[i][pilot]);
            touched[i][pilot].before_sleep = qprof_set_at(cache, QPROF_TWIN(pilot), first + i);
            any |= touched[i][pilot].count;
        }
    }
    if (!any)
        return;
    struct list lists[BLOCK];
    for (unsigned pilot = 0; pilot < QPROF_PILOTS; pilot++) {
        for (uint32_t i = 0; i < count; i++)
            unite(&touched[i][pilot], &touched[i][(pilot + 1) % QPROF_PILOTS], ways, &lists[i]);
        wake_gap(cache, pilot, first, count, lists);
    }
    for (uint32_t i = 0; i < count; i++)
        wake_twins(cache, first + i, touched[i]);
}

void qprof_wake_slices(struct qprof_cache *cache)
{
    for (uint32_t first = 0; first < cache->plan.sets_per_slice; first += BLOCK) {
        uint32_t left = cache->plan.sets_per_slice - first;
        bool acquired = qprof_cache_acquire(cache);
        wake_block(cache, first, left < BLOCK ? left : BLOCK);
        qprof_cache_release(cache, acquired);
    }
}

void qprof_forget_unshared(struct qprof_cache *cache)
{
    bool acquired = qprof_cache_acquire(cache);
    for (unsigned pilot = 0; pilot < QPROF_PILOTS; pilot++)
        for (uint32_t *entry = qprof_set_at(cache, QPROF_PILOT(pilot), 0),
                      *end = qprof_set_at(cache, QPROF_PILOT(pilot) + 1, 0);
             entry < end; entry++)
            *entry &= ~QPROF_UNSHARED;
    qprof_cache_release(cache, acquired);
}
