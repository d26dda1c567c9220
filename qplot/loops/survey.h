/* The search of a recording for its hot loops and functions. */
#pragma once

#include <jansson.h>

#include "qplot/loops/calls.h"
#include "qplot/loops/timing.h"

/* A row to be: what one source loop did for one region. */
struct qplot_hot_spot {
    char *name;
    char *call_site; /* of an inlined source loop, to tell its copies apart; or NULL */
    char *row;       /* its name in the report, once it has one */
    uint32_t region;
    const struct qplot_subject *subject; /* NULL for a region's remaining code */
    bool *in_row;                        /* by instruction */
    bool lacks_debug_information, generated;
    bool shares_samples; /* with a loop inside or around it */
    struct qplot_tally total;
    struct qplot_sampled_time timing;
    struct qplot_trips trips;
    json_t *details; /* NULL for a region's remaining code */
    json_t *entry;   /* as a struct qplot_spot; likewise */
};

struct qplot_surveyed_region {
    bool wanted;    /* set by the caller: the region is to be broken down */
    bool same_work; /* set by the caller: both passes did the same work in it */
    struct qplot_tally total;
    struct qplot_hot_spot rest; /* the code that is in no other spot */
};

struct qplot_survey {
    const struct qplot_recording *recording;
    const struct qplot_subjects *subjects;
    const struct qplot_experiments *experiments; /* or NULL */
    struct qplot_core core;
    struct qplot_rates rates;
    bool timed_here; /* the core and the caches are those that were sampled, and fully */
    struct qplot_surveyed_region *regions; /* by number */
    struct qplot_tally total;
    struct qplot_hot_spot *spots; /* by object and address */
    size_t spot_count;
};

/* Add up the regions. The caller then fills in `core`, `rates`, `timed_here` and each region's flags. */
void qplot_survey_start(struct qplot_survey *survey, const struct qplot_subjects *subjects);
void qplot_survey_run(struct qplot_survey *survey);
void qplot_survey_free(struct qplot_survey *survey);

bool qplot_is_hot(const struct qplot_survey *survey, uint32_t region, const struct qplot_tally *tally);

/* Whether it has too few samples for a time, and only a small part of the work. */
bool qplot_is_too_cold_to_time(const struct qplot_survey *survey, uint32_t region,
                               const struct qplot_tally *tally);

/* The spot that has the instruction at that address in that region, which may be the region's rest. */
const struct qplot_hot_spot *qplot_spot_at(const struct qplot_survey *survey, struct qplot_code_address at,
                                           uint32_t region);

/* Add a spot for each hot source loop, and give the function's other code to the region's rest. */
void qplot_divide_into_rows(struct qplot_survey *survey, const struct qplot_subject *subject,
                            uint32_t region);

/* Name a spot, whose region, total and samples are set, and add its details. `in_row` marks its
 * instructions. */
void qplot_describe_spot(struct qplot_hot_spot *spot, const struct qplot_survey *survey,
                         const struct qplot_subject *subject, int source_loop, const bool *in_row,
                         const struct qplot_execution *execution);

/* The name of a source loop; the caller frees it. `suffix` follows the function's. */
char *qplot_source_loop_name(const struct qplot_subject *subject, int source_loop, const char *suffix);

/* Where it is, for a user: a loop of the standard library is at the line that calls for it. */
struct qplot_place qplot_shown_place(const struct qplot_subject *subject, int source_loop);
