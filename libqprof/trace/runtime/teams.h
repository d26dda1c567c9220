/* Parallel regions, barriers, MPI's waits and offloading, seen where the program's code passes into a
 * run-time's; and how evenly a team's work between two meetings was shared out. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* What it means that counted code has come to a block. */
enum qprof_meeting {
    QPROF_MEETING_UNKNOWN, /* as yet */
    QPROF_MEETING_NONE,
    QPROF_MEETING_FORK,
    QPROF_MEETING_DYNAMIC_FORK,
    QPROF_MEETING_DYNAMIC_WORK, /* the run-time shares it out as threads come free */
    QPROF_MEETING_BARRIER,
    QPROF_MEETING_REDUCTION,
    QPROF_MEETING_JOIN,
    QPROF_MEETING_JOIN_IF_TAIL_CALL,
    QPROF_MEETING_LOCK, /* of a critical section */
    QPROF_MEETING_UNLOCK,
    QPROF_MEETING_MPI,
    QPROF_MEETING_TARGET,
    QPROF_MEETING_TEAMS,
    QPROF_MEETING_DRIVER,
};

/* A thread's part in its team. Starts zeroed. */
struct qprof_team_member {
    int64_t instructions; /* at its last meeting */
    uint64_t phase, region;
    bool in_region, shares_dynamically;
    int64_t weighed; /* critical sections since, and how many the last of them stands for */
    int64_t weight;
    int64_t free_passes; /* sections that it may enter before the next is weighed */
    int64_t locked_at;   /* its instructions at the start of one that is being weighed, or 0 */
};

struct qprof_block;
struct qprof_mapping;
struct qprof_thread;

/* Use under qprof_process.lock. Translated code must reach a block with a meeting through the dispatcher
 * or a gate. */
enum qprof_meeting qprof_meeting_at(struct qprof_block *block);

/* Critical sections are too many to leave translated code for. So their blocks have a gate, which counts them
 * and leaves only where qprof_meet() has more to do. Returns NULL for other blocks. Use under the same lock.
 */
const uint8_t *qprof_gate_of(struct qprof_block *block);

/* The architecture's part of that. */
const uint8_t *qprof_emit_gate(const struct qprof_block *block, const struct qprof_mapping *mapping);

/* The calling thread has come to such a block. */
void qprof_meet(struct qprof_thread *thread, enum qprof_meeting meeting);
