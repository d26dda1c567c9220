/* Parallel regions, barriers and MPI's waits, seen where the program's code passes into a run-time's; and how
 * evenly a team's work between two meetings was shared out. */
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
};

/* A thread's part in its team. Starts zeroed. */
struct qprof_team_member {
    int64_t instructions; /* at its last meeting */
    uint64_t phase, region;
    bool in_region, shares_dynamically;
    uint64_t sections; /* critical ones that it has entered since */
    int64_t locked_at; /* its instructions at the start of one that is being weighed, or 0 */
};

struct qprof_block;
struct qprof_thread;

/* Use under qprof_process.lock. Translated code must reach a block with a meeting through the dispatcher. */
enum qprof_meeting qprof_meeting_at(struct qprof_block *block);

/* The calling thread has come to such a block. */
void qprof_meet(struct qprof_thread *thread, enum qprof_meeting meeting);
