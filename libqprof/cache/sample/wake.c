/* Programs mostly use whole stretches of a page, so each slice is taken to have touched the pages that the
 * pilots on either side of it touched. */
#include <string.h>

#include "cache/sample/guess.h"
#include "cache/sample/pilots.h"

enum {
    MAX_WAYS = 64, /* a larger set passes on only its newest lines */
    BLOCK = 16,    /* sets done together, so that each slice's memory is written in long runs */
};

/* Entries from the newest to the oldest. */
struct list {
    unsigned count;
    uint32_t entry[MAX_WAYS];
    uint64_t old, old_and_dirty; /* by place: lines that the pilots had, and had dirty, before the sleep */
};

static unsigned place_in(const struct list *list, uint32_t entry)
{
    return qprof_set_place(list->entry, list->count, entry);
}

static bool holds(const struct list *list, uint32_t entry)
{
    return place_in(list, entry) < list->count;
}

/* The twin still has the set as it was before the sleep. */
static void take_unshared(uint32_t *set, const uint32_t *twin, unsigned ways, struct list *list)
{
    list->count = list->old = list->old_and_dirty = 0;
    for (unsigned way = 0; way < ways; way++) {
        bool unshared = set[way] & QPROF_UNSHARED;
        set[way] &= ~QPROF_UNSHARED;
        if (!unshared || list->count == MAX_WAYS)
            continue;
        unsigned before = qprof_set_place(twin, ways, set[way]);
        list->old |= (uint64_t)(before < ways) << list->count;
        list->old_and_dirty |= (uint64_t)(before < ways && twin[before] & QPROF_DIRTY) << list->count;
        list->entry[list->count++] = set[way];
    }
}

/* A line that was dirty before the sleep may only have been read in it. Then the other pilot knows better. */
static void append(struct list *both, const struct list *from, unsigned place, const struct list *other)
{
    uint32_t entry = from->entry[place];
    unsigned other_place = place_in(other, entry);
    uint64_t old = from->old >> place & 1;
    if (other_place == other->count) {
        entry |= QPROF_UNSHARED;
    } else {
        old &= other->old >> other_place;
        entry = from->old_and_dirty >> place & 1 ? other->entry[other_place] : entry;
    }
    both->old |= old << both->count;
    both->entry[both->count++] = entry;
}

/* Keep the order of both lists as far as they agree, and take turns where they do not. The result may be a
 * little longer than either, for the ends of arrays. */
static void unite(const struct list *a, const struct list *b, unsigned ways, struct list *both)
{
    if (a->count == b->count && memcmp(a->entry, b->entry, a->count * sizeof *a->entry) == 0) {
        *both = *a;
        both->old &= b->old;
        return;
    }
    unsigned limit = (a->count > b->count ? a->count : b->count) + 1;
    limit = limit < ways ? limit : ways;
    both->count = both->old = 0;
    for (unsigned i = 0, j = 0;
         both->count < limit && both->count < MAX_WAYS && i + j < a->count + b->count;) {
        bool from_a = j == b->count;
        if (i < a->count && j < b->count) {
            bool a_comes_later = holds(b, a->entry[i]);
            from_a = a_comes_later == holds(a, b->entry[j]) ? i <= j : !a_comes_later;
        }
        const struct list *from = from_a ? a : b;
        unsigned place = from_a ? i++ : j++;
        if (!holds(both, from->entry[place]))
            append(both, from, place, from_a ? b : a);
    }
}

/* A line that the pilots only used again is in the slices that use it, and the others must not get it. */
static void put_first(uint32_t *set, unsigned ways, const struct list *list)
{
    struct list first;
    first.count = 0;
    for (unsigned place = 0; place < list->count; place++)
        if (!(list->old >> place & 1) || qprof_set_place(set, ways, list->entry[place]) < ways)
            first.entry[first.count++] = list->entry[place];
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
    uint32_t before[BLOCK][MAX_WAYS];
    const uint32_t *after[BLOCK] = {NULL};
    for (unsigned slice = QPROF_PILOT(pilot) + 1; slice != end; slice = (slice + 1) % QPROF_SLICES) {
        for (uint32_t i = 0; i < count; i++) {
            uint32_t *set = qprof_set_at(cache, slice, first + i);
            if (lists[i].count == ways && !lists[i].old) {
                memcpy(set, lists[i].entry, bytes);
            } else if (after[i] && memcmp(set, before[i], bytes) == 0) {
                memcpy(set, after[i], bytes);
            } else if (lists[i].count > 0) {
                after[i] = ways <= MAX_WAYS ? memcpy(before[i], set, bytes), set : NULL;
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
            take_unshared(qprof_set_at(cache, QPROF_PILOT(pilot), first + i),
                          qprof_set_at(cache, QPROF_TWIN(pilot), first + i), ways, &touched[i][pilot]);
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
