/* Why a thread's code misses. It is given every access, and chooses a few windows of them to look at: when
 * an owner first becomes hot in a region, and then ever more rarely. It shares nothing with the cache model,
 * so it changes no traffic and does not depend on which slices sleep. */
#pragma once

#include "cache/exact/traffic.h"
#include "cache/pattern/window.h"

enum {
    QPROF_WATCH_BITS = 10
};

enum qprof_window_purpose {
    QPROF_FIRST_WINDOW,
    QPROF_REPEATED_WINDOW,
    QPROF_WINDOW_FOR_LINES, /* which `sink` is not told of */
    QPROF_WINDOW_PURPOSES,
};

/* One thread's. A thread that follows it may take it over, as the two cannot contend. */
struct qprof_watch {
    qprof_miss_sink *sink;      /* its user sets these four */
    qprof_line_sink *line_sink; /* or NULL */
    void *line_data;
    uint32_t region;
    unsigned thread; /* from 1 */
    const struct qprof_cache_shape *caches;
    struct qprof_sharing *sharing;
    struct qprof_window *window; /* NULL until the first */
    bool open;
    struct qprof_doublings doublings;
    enum qprof_window_purpose purpose;
    int64_t accesses;
    int64_t spent[QPROF_WINDOW_PURPOSES]; /* accesses */
    struct qprof_heat {
        uint32_t key;
        uint32_t windows; /* that it has opened, or 1 if another's has shown enough of it */
        int64_t accesses; /* since the last of them */
    } heat[1 << QPROF_WATCH_BITS];
};

/* Fill a zeroed watch. Both pointers must outlive it. */
void qprof_watch_init(struct qprof_watch *watch, struct qprof_sharing *sharing,
                      const struct qprof_cache_shape caches[QPROF_CACHE_LEVELS],
                      struct qprof_doublings doublings);

/* Accesses must have owners. */
void qprof_watch_batch(struct qprof_watch *watch, const struct qprof_batch *batch);
void qprof_watch_affine_loop(struct qprof_watch *watch, const struct qprof_affine_loop *affine);

/* Open a window for `line_sink` now, if the budget allows. */
void qprof_watch_lines(struct qprof_watch *watch);

/* The thread ends. */
void qprof_watch_stop(struct qprof_watch *watch);
