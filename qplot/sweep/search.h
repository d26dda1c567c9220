/* Which variant to try next. A variant is a choice of one value's index for each parameter. */
#pragma once

#include <stdint.h>

#include "qplot/sweep/parameter.h"

struct qplot_choice {
    uint16_t index[QPLOT_MAX_PARAMETERS];
};

struct qplot_search;

/* If the space has at most `affordable` variants, the search goes through it in order. Otherwise it spends
 * half of those on a scatter over the space, and the rest near the best so far. Either way it starts with
 * each parameter's first value, never repeats a variant, and is the same for the same times. */
struct qplot_search *qplot_search_new(const struct qplot_parameter *parameters, size_t count,
                                      double affordable);
void qplot_search_free(struct qplot_search *search);

/* Returns false when every variant has been tried. */
bool qplot_search_next(struct qplot_search *search, struct qplot_choice *choice);

/* The time of the variant last returned; leave it out for one that failed. */
void qplot_search_report(struct qplot_search *search, double seconds);

double qplot_space_size(const struct qplot_parameter *parameters, size_t count);
