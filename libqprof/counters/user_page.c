/* The protocol is that of struct perf_event_mmap_page in linux/perf_event.h. */
#include "counters/backend.h"

#include <stdatomic.h>

#include "base/arch.h"

enum {
    MOST_TRIES = 4
};

enum outcome {
    READ,
    CHANGED,
    NOT_LIVE,
};

/* Without cap_user_time the page's times cannot be brought up to date, and scaling needs them. */
bool qprof_user_page_serves(qprof_user_page *page)
{
    return QPROF_CAN_READ_COUNTERS && page->cap_user_rdpmc && page->cap_user_time;
}

static uint32_t take_lock_value(qprof_user_page *page)
{
    atomic_signal_fence(memory_order_seq_cst);
    uint32_t lock = page->lock;
    atomic_signal_fence(memory_order_seq_cst);
    return lock;
}

static uint64_t nanoseconds_since_update(qprof_user_page *page)
{
    uint64_t ticks = qprof_rough_ticks(), multiplier = page->time_mult;
    unsigned shift = page->time_shift;
    uint64_t whole = ticks >> shift, part = ticks & ((1ull << shift) - 1);
    return page->time_offset + whole * multiplier + (part * multiplier >> shift);
}

static enum outcome read_count(qprof_user_page *page, uint64_t *count)
{
    uint32_t lock = take_lock_value(page), index = page->index;
    if (index == 0 || !qprof_user_page_serves(page))
        return NOT_LIVE;
    /* The kernel starts a counter below zero, so the sign matters. */
    unsigned unused_bits = (64 - page->pmc_width) % 64;
    int64_t counter = (int64_t)(qprof_read_counter((int)index - 1) << unused_bits) >> unused_bits;
    *count = (uint64_t)page->offset + (uint64_t)counter;
    return take_lock_value(page) == lock ? READ : CHANGED;
}

/* A rotation or a migration updates every member's page, so the leader's lock covers the whole group. */
static enum outcome read_group(qprof_user_page *const *pages, size_t count, uint64_t *words)
{
    uint32_t lock = take_lock_value(pages[0]);
    for (size_t i = 0; i < count; i++) {
        enum outcome outcome = read_count(pages[i], &words[QPROF_SLOT_COUNTS + i]);
        if (outcome != READ)
            return outcome;
    }
    uint64_t elapsed = nanoseconds_since_update(pages[0]);
    words[QPROF_SLOT_MEMBERS] = count;
    words[QPROF_SLOT_ENABLED] = pages[0]->time_enabled + elapsed;
    words[QPROF_SLOT_RUNNING] = pages[0]->time_running + elapsed;
    return take_lock_value(pages[0]) == lock ? READ : CHANGED;
}

bool qprof_user_page_read(qprof_user_page *const *pages, size_t count, uint64_t *words)
{
    enum outcome outcome = CHANGED;
    for (int tries = 0; tries < MOST_TRIES && outcome == CHANGED; tries++)
        outcome = read_group(pages, count, words);
    return outcome == READ;
}
