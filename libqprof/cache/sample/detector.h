/* Noticing that a program has begun to behave in a new way while most slices sleep.
 *
 * It follows two things: the pilots' traffic, and a thin random sample of all accesses, whose misses in a
 * small probe cache pile up in one slice when a stride or a few clashing lines load it more than others. */
#pragma once

#include <stdbool.h>

#include "cache/sample/window.h"

enum {
    QPROF_DETECTOR_STEP = 32768, /* accesses */
    QPROF_DETECTOR_SPANS = 3, /* of 1, 8 and 64 steps: the short see sudden changes, the long slight ones */
    /* Each pilot's lines at each level, all misses, and the most of any slice. */
    QPROF_DETECTOR_SIGNALS = QPROF_CACHE_LEVELS * QPROF_PILOTS + 2,
    QPROF_PROBE_WAYS = 16,
};

/* First in, first out. Empty when zeroed. */
struct qprof_probe_cache {
    uint32_t page[QPROF_SLICES][QPROF_PROBE_WAYS];
    uint8_t oldest[QPROF_SLICES];
    uint64_t recent; /* the slices of the last eight misses, from 1, a byte each */
};

/* The extremes that have been seen over some time. */
struct qprof_extremes {
    struct qprof_range {
        bool known;
        int32_t min[QPROF_DETECTOR_SIGNALS], max[QPROF_DETECTOR_SIGNALS];
    } range[QPROF_DETECTOR_SPANS];
    int32_t fading;
    unsigned repeats; /* of a miss's slice among the recent ones */
};

/* What is usual for one piece of code. Knows nothing when zeroed. */
struct qprof_detector {
    struct qprof_detector_span {
        int64_t accesses;
        int32_t signal[QPROF_DETECTOR_SIGNALS];
        uint16_t misses[QPROF_SLICES];
    } span[QPROF_DETECTOR_SPANS];
    /* Misses by slice that fade from step to step, so that a slight change shows whenever it starts. */
    float fading[QPROF_SLICES];

    struct qprof_extremes usual, since_window;
    /* Two generations of windows each: of a few, and of a growing part of all. */
    struct qprof_detector_memory {
        struct qprof_extremes younger, older;
        unsigned ends_at;
    } recent, of_all;
    unsigned windows;
    int64_t surge;                   /* lines; 0 until it is known */
    bool strict[QPROF_CACHE_LEVELS]; /* even a small change in the pilots' traffic matters */
};

/* Show sampled accesses to a probe cache with L1's ways. Returns true if the code is asleep and a slice is
 * now busier than is usual. */
bool qprof_detector_probe(struct qprof_detector *detector, struct qprof_probe_cache *probe_cache,
                          unsigned ways, const uint64_t *address, size_t count, bool awake);

/* Whether a pilot has already moved more lines out of L1 than it usually does in a whole step. */
static inline bool qprof_detector_sees_surge(const struct qprof_detector *detector,
                                             const int64_t lines[QPROF_SLICES])
{
    bool surges = false;
    for (unsigned pilot = 0; pilot < QPROF_PILOTS; pilot++)
        surges |= lines[QPROF_PILOT(pilot)] > detector->surge;
    return surges && detector->surge > 0;
}

/* Whether a large part of this step's misses are in one slice. */
bool qprof_detector_is_piled_up(const struct qprof_detector *detector);

/* Add accesses and the lines that they moved in the pilots. Returns 0 if these are as usual, or else the
 * accesses for which they may not have been. */
int64_t qprof_detector_advance(struct qprof_detector *detector, int64_t accesses,
                               int64_t lines[QPROF_CACHE_LEVELS][QPROF_ALL_SLICES], bool awake);

/* A window has ended. A rule is good only for what it was learnt on, so from now on that alone is usual: the
 * last few windows, or about the later half of all. */
void qprof_detector_renew(struct qprof_detector *detector, bool by_recent);
