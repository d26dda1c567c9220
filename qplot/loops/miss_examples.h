/* What a spot's misses have to do with its source: the arrays' names, and the nest that could be reordered.
 */
#pragma once

#include "qplot/loops/spot.h"
#include "qplot/loops/subject.h"

/* Fill in `examples`, from the spot's evidence, and `nest_entries`. */
void qplot_describe_misses(struct qplot_spot *spot, const struct qplot_subject *subject,
                           const struct qplot_shares *shares, int source_loop,
                           const struct qplot_execution *execution);
void qplot_free_miss_examples(struct qplot_miss_examples *examples);
