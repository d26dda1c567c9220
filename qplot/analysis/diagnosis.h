/* Where a row's time goes, and what to do about it. causes/estimator.h describes the model. */
#pragma once

#include <stdbool.h>

#include "qplot/advice/advice.h"

enum qplot_part {
    /* Measured. */
    QPLOT_PART_KERNEL,
    QPLOT_PART_IDLE, /* waiting, uneven workers, starting and ending parallel regions */

    /* These two overlap. */
    QPLOT_PART_CORE,    /* with data in L1 and every branch predicted; called functions too */
    QPLOT_PART_TRAFFIC, /* moving lines at the bandwidth of the slowest level past L1 */

    /* Stalls, which add. Each is the time that is exposed, after what misses in flight together hide. */
    QPLOT_PART_LATENCY, /* of misses that no prefetcher foresees */
    QPLOT_PART_TLB,
    QPLOT_PART_MISPREDICTION,
    QPLOT_PART_LOCKED,
    QPLOT_PART_COHERENCE,
    QPLOT_PART_UNEXPLAINED, /* of a loop whose own time was measured */
    QPLOT_PART_COUNT,
};

/* Seconds as the row's clock sees them: a mean over its threads, not a sum. 0 or NAN where there are none. */
struct qplot_time {
    double part[QPLOT_PART_COUNT];
};

enum {
    QPLOT_MOST_ANSWERS = 2
};

/* A cause with its best cure. The finding's share is of the row's own time, and the suggestion's gain is the
 * row's expected speed-up, or NAN. */
struct qplot_answer {
    enum qplot_cause cause;
    struct qplot_suggestion suggestion;
    bool worthwhile;         /* it has a cure that is expected to pay, or whose gain cannot be predicted */
    bool measured;           /* its time is, and so may be spread over all of the row's loops */
    bool gain_is_measured;   /* by variants of its loops */
    double own_gain;         /* of the row's own time, without inner regions */
    const char *spot;        /* the name of the loop to change; NULL for the row as a whole */
    const char *other_spots; /* that need the same cure, as a list; or NULL */
};

struct qplot_diagnosis {
    enum qplot_cause cause;
    struct qplot_answer *answers; /* the cause's own, unless it is unknown, and another if it matters */
    size_t count;
    const struct qplot_answer *cured; /* the first that is worthwhile, or NULL */
    double expected_gain;             /* by that cure; 1 if nothing is worth changing; NAN if unknown */
    struct qplot_time modelled;       /* before it is fitted to the measured time */
    double own_seconds;               /* what it was fitted to; NAN if there is no such time */
    double unknown_share;
};

/* "measured", "modelled", or NULL with no expected gain. */
static inline const char *qplot_gain_source(const struct qplot_diagnosis *diagnosis)
{
    if (isnan(diagnosis->expected_gain))
        return NULL;
    return diagnosis->cured && diagnosis->cured->gain_is_measured ? "measured" : "modelled";
}

static inline bool qplot_is_settled(const struct qplot_diagnosis *diagnosis)
{
    return !diagnosis->cured && diagnosis->expected_gain == 1;
}
