/* From a row's samples to its time. */
#pragma once

#include "qplot/loops/recording.h"

enum {
    QPLOT_ENOUGH_SAMPLES = 20,
    QPLOT_ENOUGH_UNBROKEN_SAMPLES = 8, /* as their count can be off only by one at each end */
};

/* Start with a zeroed one. */
struct qplot_sampled_time {
    struct qplot_sample *samples;
    size_t sample_count;

    /* Set by qplot_timing_finish(). */
    bool known;                                    /* there are enough samples */
    double seconds;                                /* for which some thread was in the row */
    double preempted_seconds, longest_preempted;   /* as in a row */
    double system_seconds, page_faults, new_pages; /* of all its threads */
    double *thread_seconds;
    size_t thread_count; /* of those that worked in it at once, in all processes */
    size_t process_count;
};

void qplot_timing_add(struct qplot_sampled_time *timing, const struct qplot_sample *sample);
void qplot_timing_finish(struct qplot_sampled_time *timing, const struct qplot_recording *recording);
void qplot_timing_free(struct qplot_sampled_time *timing);
