/* Sampled stretches; see trace/stretch.h. During one, a thread runs second, watched translations of the
 * blocks, which name themselves in the buffer and probe each access apart. Stretches are chosen by counts of
 * work alone, so they repeat from run to run. Unless noted, only the thread itself calls these. */
#pragma once

#include "trace/runtime/predictor.h"
#include "trace/stretch.h"

enum {
    /* A block that closes a loop asks for a stretch each time that it has run this often. */
    QPROF_STRETCH_PERIOD = 1 << 14,
    QPROF_STRETCH_EVENTS = 1 << 13, /* that are kept; only the predictor sees any more */
    QPROF_STRETCH_SLOTS = 1024,
};

struct qprof_block;
struct qprof_exit;
struct qprof_thread;
struct qprof_watched_record;

struct qprof_stretches {
    uint32_t asker; /* the tally of a block that has asked, or 0; translated code sets it */
    bool watching;
    int64_t balance; /* events earned by work, less those seen */

    /* Of the present stretch. */
    struct qprof_stretch_head kept;
    bool one_block;           /* it ends on leaving its first block */
    uint32_t length, planned; /* in events */
    uint32_t weight;          /* how many requests it stands for */
    uint32_t recent_misses;   /* since it was last lengthened */
    uint16_t offset;          /* of the instruction whose accesses come next */
    const struct qprof_watched_record *previous;

    struct qprof_request_count {
        uint32_t tally, region, count, served;
    } requests[QPROF_STRETCH_SLOTS];
    struct qprof_branch_count {
        struct qprof_block *block;
        uint32_t region;
        float seen, missed;
    } branches[QPROF_STRETCH_SLOTS];
    struct qprof_stretch_event events[QPROF_STRETCH_EVENTS];
    struct qprof_predictor predictor;
};

/* On leaving translated code, before the exit is dealt with: end a stretch that cannot go on past it. */
void qprof_stretch_leave(struct qprof_thread *thread, const struct qprof_exit *exit);

/* Before going back: start, lengthen or end one. */
void qprof_stretch_steer(struct qprof_thread *thread, bool quiet);

void qprof_stretch_end(struct qprof_thread *thread);

/* What the buffer holds, in order. */
void qprof_stretch_block(struct qprof_thread *thread, const struct qprof_watched_record *watched);
void qprof_stretch_access(struct qprof_thread *thread, uint64_t address, uint64_t bytes, uint8_t type);

/* An affine loop has made that many trips, which its counter includes. */
void qprof_stretch_count_trips(struct qprof_thread *thread, uint32_t tally, uint64_t trips);

/* The finished stretches of all threads. Any thread may visit them; a forked child clears them. */
void qprof_stretches_visit(qprof_stretch_visitor *visit, void *data);
void qprof_stretches_clear(void);
