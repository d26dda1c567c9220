/* What each loop around a body does to its accesses: the facts from which steps are suggested. */
#pragma once

#include "qplot/rewrite/scope.h"

struct loop_use {
    const struct loop *loop;
    int far;         /* accesses that would jump if it were innermost; a store counts twice */
    int still;       /* accesses that it does not move, and so may reuse */
    bool neighbours; /* it brings one access to where another was */
    bool carries;    /* a dependence of the body, while the other loops stand still */
    long trips;      /* 0 unless constants give them */
    bool is_short;
    bool repeats; /* it moves nothing at all, as a loop over time does */
};

struct body_use {
    const struct statement *lead;
    struct accesses accesses;          /* without the body's own temporaries */
    const struct access *target;       /* what the lead writes */
    struct loop_use items[MOST_LOOPS]; /* from some depth on */
    int count;
};

/* Of the lead alone, or with the other statements of its innermost loop. */
struct body_use body_use_of(const struct nest *nest, const struct statement *lead, bool alone, int depth);

static inline enum stride stride_in(const struct access *access, const struct loop_use *use)
{
    return access_stride(access, use->loop->counter);
}

/* The loop that is best innermost: short strides first, then independent iterations. */
const struct loop_use *body_best_inner(const struct body_use *body);
