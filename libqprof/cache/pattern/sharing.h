/* Which bytes of a line each thread uses. Threads compare what their own windows showed, so the result does
 * not depend on whether they ran at the same moment. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    QPROF_SHARING_BITS = 13
};

/* What one thread did to one line in one window. */
struct qprof_line_use {
    uint64_t touched, written; /* a bit for each 64th of the line */
    uint32_t accesses, stores;
    uint32_t owner, region;
    unsigned thread;
};

/* Ready when zeroed. Lines that collide in it replace each other. */
struct qprof_sharing {
    atomic_uint lock;
    atomic_uint threads; /* that have been numbered */
    struct qprof_shared_line {
        uint64_t line;
        uint64_t writers;             /* a bit for each thread, modulo 64 */
        struct qprof_line_use use[2]; /* of the last two threads, the later first */
        bool first_is_judged;
    } lines[1 << QPROF_SHARING_BITS];
};

/* One thread's part in a contest for a line. */
struct qprof_contest {
    struct qprof_line_use use;
    uint32_t accesses; /* that may have to take the line from the other */
    bool is_false;
    unsigned writers;
};

/* Record a use, under `lock`. Gives its own part in a contest, and that of the other thread if this came
 * first and so knew of none. Returns the number of parts. */
unsigned qprof_share_line(struct qprof_sharing *sharing, uint64_t line, const struct qprof_line_use *use,
                          struct qprof_contest parts[2]);
