/* Gives the heap's blocks and the program's mappings to the calls that allocated them.
 *
 * An allocator's first block takes the size off a countdown, and leaves translated code when that runs out.
 * At first it always does. A program that allocates more often than its work pays for has its small blocks
 * sampled. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct qprof_allocator {
    const char *name;
    unsigned size;      /* the number of that argument */
    bool is_array;      /* the size is multiplied by the first argument */
    bool stores_result; /* through its first argument */
    bool fills;         /* it writes to the block */
};

/* One thread's. Starts zeroed. */
struct qprof_allocations {
    uint64_t countdown, interval; /* in bytes */
    uint64_t followed;
    uint32_t last_site, repeats; /* of the blocks that were followed */

    /* The call that is being followed, if there is an allocator. */
    const struct qprof_allocator *allocator;
    uint64_t stack_pointer, mark, return_address, size, result_place;
    uint32_t site;
};

struct qprof_thread;

/* The thread is at an allocator's first instruction, and its countdown has run out. */
void qprof_allocation_begin(struct qprof_thread *thread, const struct qprof_allocator *allocator);

/* Call whenever the thread has left translated code: that call may have returned. */
void qprof_allocation_check(struct qprof_thread *thread);

/* The thread's system call has mapped this range. */
void qprof_note_mapping(struct qprof_thread *thread, uint64_t start, uint64_t bytes, uint64_t flags);
