#include "trace/runtime/allocations.h"

#include <sys/mman.h>
#include <sys/param.h>

#include "cache/array_traffic.h"
#include "trace/runtime/arrays.h"
#include "trace/runtime/blocks.h"
#include "trace/runtime/process.h"
#include "trace/runtime/progress.h"
#include "trace/runtime/variation.h"

enum {
    /* Following a block takes as long as tracing a few thousand accesses. */
    FREE_BLOCKS = 16384,
    ACCESSES_FOR_A_BLOCK = 32768,
    LONGEST_INTERVAL = 256 << 10, /* so a block of this size is always followed */
    REPEATS_TO_TRUST = 8,
    BLOCK_OVERHEAD = 24, /* bytes, at most */
    MOST_FRAMES = 2 * QPROF_MOST_SITE_CALLS,
    OTHER_STACK_REACH = 16 << 10, /* on a coroutine's, whose end is unknown */
};

static const void *unwind_table_of(uint64_t pc)
{
    const struct qprof_mapping *mapping = qprof_mapping_at(pc);

    return mapping ? qprof_segment_of(mapping->image, PT_GNU_EH_FRAME) : NULL;
}

/* The calls that have led here. Recursion adds none. Needs qprof_process.lock. */
static unsigned find_calls(struct qprof_thread *thread, uint64_t calls[MOST_FRAMES])
{
    struct qprof_frame frame = qprof_frame_of(thread);
    bool is_own_stack = frame.stack_pointer < thread->stack_end &&
                        qprof_array_at(qprof_arrays, frame.stack_pointer) == QPROF_ARRAY_STACK;
    unsigned count =
        qprof_unwind(frame, is_own_stack ? thread->stack_end : frame.stack_pointer + OTHER_STACK_REACH,
                     unwind_table_of, calls, MOST_FRAMES);
    unsigned kept = 0;

    for (unsigned i = 0; i < count && kept < QPROF_MOST_SITE_CALLS; i++) {
        unsigned same = 0;
        while (same < kept && calls[same] != calls[i])
            same++;
        if (same == kept)
            calls[kept++] = calls[i];
    }
    return kept;
}

static uint32_t site_of(const uint64_t *calls, unsigned count)
{
    return count ? qprof_array_named(QPROF_ARRAY_SITE, 0, calls, count * sizeof *calls) : QPROF_ARRAY_OTHER;
}

/* Misses are put down to arrays when they are modelled, so the map must not change before they are. */
static void model_earlier_accesses(struct qprof_thread *thread)
{
    if (!thread->totals.settled && !thread->spinning && !thread->countdown.on)
        qprof_publish(thread);
}

static void restart_countdown(struct qprof_thread *thread, uint64_t size)
{
    struct qprof_allocations *state = &thread->allocations;
    uint64_t paid = FREE_BLOCKS + thread->arrays->accesses / ACCESSES_FOR_A_BLOCK;

    state->followed++;
    state->interval = state->followed > paid ? MIN(2 * (state->followed - paid), LONGEST_INTERVAL) : 0;
    uint64_t part = (uint32_t)(state->followed * UINT32_C(0x9e3779b9)) * state->interval >> 32;
    /* The block runs again, and takes its size off again. */
    state->countdown = MAX(size + part, size);
}

void qprof_allocation_begin(struct qprof_thread *thread, const struct qprof_allocator *allocator)
{
    struct qprof_allocations *state = &thread->allocations;
    struct qprof_call call = qprof_call_of(&thread->cpu);
    uint64_t size = call.argument[allocator->size] * (allocator->is_array ? call.argument[0] : 1);
    uint64_t calls[MOST_FRAMES];

    restart_countdown(thread, size);
    if (state->allocator && *qprof_stack_pointer(&thread->cpu) < state->stack_pointer) /* one calls another */
        return;
    if (allocator->fills && size >= state->interval)
        model_earlier_accesses(thread);
    qprof_acquire(&qprof_process.lock);
    state->allocator = allocator;
    state->stack_pointer = *qprof_stack_pointer(&thread->cpu);
    state->mark = qprof_mark_of_call(&thread->cpu);
    state->return_address = *qprof_return_address(&thread->cpu);
    state->size = size;
    state->result_place = call.argument[0];
    state->site = site_of(calls, find_calls(thread, calls));
    qprof_lookup_forget_in(thread, state->return_address); /* so the return leaves translated code */
    qprof_release(&qprof_process.lock);
}

/* A sampled block stands for the unseen ones after it, as far as that memory is nobody's, or was part of
 * something that this block shows to have been freed. */
static void cover_unseen_blocks(const struct qprof_allocations *state, uint64_t start, uint32_t freed)
{
    uint64_t reach = state->interval + state->interval * BLOCK_OVERHEAD / MAX(state->size, 8);
    uint64_t end = start, last = start + 2 * reach;

    if (freed == state->site && qprof_array_at(qprof_arrays, start + reach) == freed)
        return;
    for (uint64_t next; end < last; end = MIN(next, last)) {
        uint32_t array = qprof_array_from(qprof_arrays, end, &next);
        if (array != QPROF_ARRAY_OTHER && array != QPROF_ARRAY_SMALL_BLOCKS && array != freed &&
            array != state->site)
            break;
    }
    qprof_array_map_set(qprof_arrays, start, end - start,
                        state->repeats >= REPEATS_TO_TRUST ? state->site : QPROF_ARRAY_SMALL_BLOCKS);
}

static void add_block(struct qprof_thread *thread, uint64_t start)
{
    struct qprof_allocations *state = &thread->allocations;
    uint32_t old = qprof_array_at(qprof_arrays, start);

    state->repeats = state->site == state->last_site ? state->repeats + 1 : 0;
    state->last_site = state->site;
    if (!state->allocator->fills && state->size >= state->interval && old != QPROF_ARRAY_OTHER &&
        old != state->site)
        model_earlier_accesses(thread);
    qprof_acquire(&qprof_process.lock);
    if (state->size < state->interval)
        cover_unseen_blocks(state, start, old);
    qprof_array_add_block(state->site, start, state->size);
    qprof_release(&qprof_process.lock);
}

void qprof_allocation_check(struct qprof_thread *thread)
{
    struct qprof_allocations *state = &thread->allocations;

    if (!state->allocator || !qprof_call_has_ended(thread, state->mark))
        return;
    uint64_t result = qprof_result_of(&thread->cpu);
    if (thread->pc != state->return_address)
        result = 0;
    else if (state->allocator->stores_result)
        result = (int)result == 0 ? *(const uint64_t *)state->result_place : 0;
    if (result)
        add_block(thread, result);
    state->allocator = NULL;
}

/* What the C library maps for itself is a heap, a thread's stack or a library. */
static uint32_t mapped_array(struct qprof_thread *thread, uint64_t flags)
{
    uint64_t calls[MOST_FRAMES];

    if (flags & MAP_STACK)
        return QPROF_ARRAY_STACK;
    unsigned count = find_calls(thread, calls);
    const struct qprof_mapping *caller = count ? qprof_mapping_at(calls[0]) : NULL;
    return caller && caller->role != QPROF_ROLE_SYSTEM ? site_of(calls, count) : QPROF_ARRAY_OTHER;
}

void qprof_note_mapping(struct qprof_thread *thread, uint64_t start, uint64_t bytes, uint64_t flags)
{
    const struct qprof_allocations *state = &thread->allocations;

    if (!qprof_arrays)
        return;
    model_earlier_accesses(thread);
    qprof_acquire(&qprof_process.lock);
    /* realloc() copies to its new mapping before it returns. */
    if (state->allocator && bytes / 2 < state->size) {
        qprof_array_map_set(qprof_arrays, start, bytes, state->site);
    } else {
        uint32_t array = state->allocator ? QPROF_ARRAY_OTHER : mapped_array(thread, flags);
        if (array != QPROF_ARRAY_OTHER || !(flags & MAP_FIXED))
            qprof_array_add_block(array, start, bytes);
    }
    qprof_release(&qprof_process.lock);
}
