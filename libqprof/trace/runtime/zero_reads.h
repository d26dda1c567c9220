/* Memory that was never written is all one page of the kernel's, so loads from it stay in L1 however far they
 * range. The cache model is given that page's addresses in their place. */
#pragma once

#include "cache/model.h"
#include "trace/runtime/zero_pages.h"

enum {
    QPROF_RECENT_ZERO_PAGES = 8
};

/* A thread looks at a few of its accesses, and at all of them while it keeps coming to further zero pages.
 * Ready when zeroed. */
struct qprof_zero_reads {
    int64_t until_look; /* accesses */
    int64_t alert_for;  /* likewise */
    uint64_t random;
    uint64_t recent[QPROF_RECENT_ZERO_PAGES]; /* so few fit in L1 anyway */
    unsigned recent_count;
    struct qprof_page_inquiry inquiry;
};

/* The program has run since the last accesses were handed in. */
static inline void qprof_zero_reads_renew(struct qprof_zero_reads *reads)
{
    reads->inquiry.faults = 0;
}

/* Replace the addresses of loads from zero pages. */
void qprof_redirect_batch(struct qprof_zero_reads *reads, uint64_t *address, const uint8_t *kind,
                          size_t count);

bool qprof_look_at_affine_loop(struct qprof_zero_reads *reads, const struct qprof_affine_loop *affine);

/* Whether the affine loop must go through qprof_redirect_trips(). */
static inline bool qprof_may_read_zero_pages(struct qprof_zero_reads *reads,
                                             const struct qprof_affine_loop *affine)
{
    reads->until_look -= (int64_t)(affine->trips * affine->stream_count);
    return reads->until_look < 0 && qprof_look_at_affine_loop(reads, affine);
}

/* Give the affine loop's streams from trip `first` on, with loads from zero pages redirected. Returns the
 * number of trips for which they hold. */
uint64_t qprof_redirect_trips(struct qprof_zero_reads *reads, const struct qprof_affine_loop *affine,
                              uint64_t first, struct qprof_stream *streams);
