/* Noticing that a program has begun to behave in a new way while most slices sleep.
 *
 * Two things are watched: the pilots' traffic, and a thin random sample of all accesses, whose misses in a
 * toy cache pile up in one slice when a stride or a few clashing lines load it more than the others. */
#ifndef QPROF_CACHE_WATCH_H
#define QPROF_CACHE_WATCH_H

#include <stdbool.h>

#include "cache/window.h"

enum {
    QPROF_WATCH_STEP = 32768, /* accesses */
    QPROF_WATCH_SPANS = 3, /* of 1, 8 and 64 steps: the short see sudden changes, the long see slight ones */
    /* Each pilot's lines at each level, all misses, and the most of any slice. */
    QPROF_WATCH_SIGNS = QPROF_CACHE_LEVELS * QPROF_PILOTS + 2,
    QPROF_TOY_WAYS = 16,
};

/* First in, first out. Empty when zeroed. */
struct qprof_toy_cache {
    uint32_t page[QPROF_SLICES][QPROF_TOY_WAYS];
    uint8_t oldest[QPROF_SLICES];
    uint64_t recent; /* the slices of the last eight misses, from 1, a byte each */
};

/* The extremes that have been seen over some time. */
struct qprof_habits {
    struct qprof_range {
        bool known;
        int32_t least[QPROF_WATCH_SIGNS], most[QPROF_WATCH_SIGNS];
    } range[QPROF_WATCH_SPANS];
    int32_t fading;
    unsigned repeats; /* of a miss's slice among the recent ones */
};

/* What is usual for one piece of code. Knows nothing when zeroed. */
struct qprof_watch {
    struct qprof_watch_span {
        int64_t accesses;
        int32_t sign[QPROF_WATCH_SIGNS];
        uint16_t misses[QPROF_SLICES];
    } span[QPROF_WATCH_SPANS];
    /* Misses by slice that fade from step to step, so that a slight change shows whenever it starts. */
    float fading[QPROF_SLICES];

    struct qprof_habits usual, since_window;
    /* Two generations of windows each: of a few, and of a growing part of all. */
    struct qprof_watch_memory {
        struct qprof_habits younger, older;
        unsigned ends_at;
    } recent, of_all;
    unsigned windows;
    int64_t surge;                   /* lines; 0 until it is known */
    bool strict[QPROF_CACHE_LEVELS]; /* even a small change in the pilots' traffic matters */
};

/* Show sampled accesses to a toy cache with L1's ways, and add its misses to `probes`. Returns true if the
 * code is asleep and a slice is now busier than is usual. */
bool qprof_watch_probe(struct qprof_watch *watch, struct qprof_toy_cache *toy, unsigned ways,
                       const uint64_t *address, size_t count, struct qprof_probes *probes, bool awake);

/* Whether a pilot has already moved more lines out of L1 than it usually does in a whole step. */
static inline bool qprof_watch_sees_surge(const struct qprof_watch *watch, const int64_t lines[QPROF_SLICES])
{
    bool surges = false;
    for (unsigned pilot = 0; pilot < QPROF_PILOTS; pilot++)
        surges |= lines[QPROF_PILOT(pilot)] > watch->surge;
    return surges && watch->surge > 0;
}

/* Whether a large part of this step's misses are in one slice. */
bool qprof_watch_is_piled_up(const struct qprof_watch *watch);

/* Add accesses and the lines that they moved in the pilots. Returns 0 if these are as usual, or else the
 * accesses for which they may not have been. */
int64_t qprof_watch_advance(struct qprof_watch *watch, int64_t accesses,
                            int64_t lines[QPROF_CACHE_LEVELS][QPROF_ALL_SLICES], bool awake);

/* A window has ended. A rule is good only for what it was learnt on, so from now on that alone is usual: the
 * last few windows, or about the later half of all. */
void qprof_watch_renew(struct qprof_watch *watch, bool by_recent);

#endif
