/* One window of a thread's accesses, followed through small models of its own: L1 and L2 as they are and
 * fully associative, both TLBs, and prefetchers. It starts empty, and counts only once it is warm. */
#pragma once

#include "cache/pattern/counts.h"
#include "cache/pattern/huge_pages.h"
#include "cache/pattern/sharing.h"

#include "base/geometry.h"

struct qprof_window;

/* For a core with these caches; NULL without memory. */
struct qprof_window *qprof_window_new(const struct qprof_cache_shape caches[QPROF_CACHE_LEVELS],
                                      struct qprof_doublings doublings);
void qprof_window_free(struct qprof_window *window);

/* `sink` may be NULL. */
void qprof_window_open(struct qprof_window *window, qprof_line_sink *sink, void *data);

/* The accesses that follow are one run through this owner's code. */
void qprof_window_enter(struct qprof_window *window, uint32_t owner, uint32_t region);

/* Returns false once the window has seen enough, and must be closed. */
bool qprof_window_see(struct qprof_window *window, uint64_t address, uint8_t kind);

/* Compare the lines that it used with other threads', before closing. */
void qprof_window_share(struct qprof_window *window, struct qprof_sharing *sharing, unsigned thread);

/* Give `take` the counts of each owner. Returns what the window has cost, in accesses. */
int64_t qprof_window_close(struct qprof_window *window,
                           void (*take)(void *data, uint32_t owner, uint32_t region, const int64_t *counts),
                           void *data);
