/* Keeping threads in step, so that they share caches as if they ran at once on however few host cores.
 *
 * A thread's progress is counted in rounds, each short enough that all threads together replace only a small
 * part of the shared cache. No thread starts a round while a running one is two behind. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

struct qprof_runner {
    struct qprof_runner *next;
    bool running;
    unsigned round;
    bool fresh;                   /* threads may have been let go with it that the host has not yet run */
    atomic_bool polling;          /* it is paused, but not blocked */
    atomic_uint requests_seen[2]; /* the requests made before its last poll, and before the one before */
    int64_t lines, accesses;      /* in this round */
    int64_t delay, delay_until;   /* nanoseconds that others have waited for it since it last moved much */
};

/* Ready when zeroed, but for shared_lines. */
struct qprof_lockstep {
    int64_t shared_lines; /* the size of the last level */
    atomic_llong round_lines;
    char apart[64]; /* keeps what is written often off the line that is only read */
    atomic_uint lock;
    atomic_uint slowest; /* the round of the last runner that is waited for */
    atomic_uint waiting;
    atomic_uint requests;  /* for polling threads to check in */
    atomic_int wakes_owed; /* threads that have been woken and have not yet run */
    unsigned members;
    struct qprof_runner *runners;
};

void qprof_lockstep_join(struct qprof_lockstep *lockstep, struct qprof_runner *runner);
void qprof_lockstep_leave(struct qprof_lockstep *lockstep, struct qprof_runner *runner);
void qprof_lockstep_pause(struct qprof_lockstep *lockstep, struct qprof_runner *runner);
void qprof_lockstep_poll(struct qprof_lockstep *lockstep, struct qprof_runner *runner);
void qprof_lockstep_resume(struct qprof_lockstep *lockstep, struct qprof_runner *runner);

/* The thread has made more accesses and moved more lines past its private caches. May wait. */
void qprof_lockstep_advance(struct qprof_lockstep *lockstep, struct qprof_runner *runner, int64_t accesses,
                            int64_t lines);
