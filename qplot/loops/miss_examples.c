#include "qplot/loops/miss_examples.h"

#include <math.h>
#include <stdlib.h>

#include "qplot/import/arrays.h"

static uint64_t example_of(const struct qplot_spot *spot, enum qprof_miss_count which)
{
    return qprof_example_value((int64_t)spot->evidence[QPROF_EVIDENCE_MISSES + which]);
}

static char *array_of(const struct qplot_spot *spot, const struct qplot_shares *shares,
                      enum qprof_miss_count which)
{
    uint64_t number = example_of(spot, which);
    const struct qplot_array *array = number ? &shares->arrays[shares->arrays[number].shown_as] : NULL;

    return array && array->kind >= QPROF_ARRAY_SYMBOL ? qplot_array_label(array->name, array->variable)
                                                      : NULL;
}

/* A loop that calls an inlined function is no part of that function's nest. */
static int outermost_loop(const struct qplot_source_loops *loops, int loop)
{
    while (loop > 0 && loops->items[loop].parent > 0 &&
           loops->items[loops->items[loop].parent].place.scope == loops->items[loop].place.scope)
        loop = loops->items[loop].parent;
    return loop;
}

void qplot_describe_misses(struct qplot_spot *spot, const struct qplot_subject *subject,
                           const struct qplot_shares *shares, int source_loop,
                           const struct qplot_execution *execution)
{
    const struct qplot_source_loops *loops = &subject->source_loops;

    spot->examples = (struct qplot_miss_examples){
        .array = array_of(spot, shares, QPROF_MISSES_ADDRESS),
        .conflict_array = array_of(spot, shares, QPROF_MISSES_CONFLICT_ADDRESS),
        .rival_array = array_of(spot, shares, QPROF_MISSES_CONFLICT_RIVAL),
        .shared_array = array_of(spot, shares, QPROF_MISSES_SHARED_ADDRESS),
        .stride_bytes = (double)example_of(spot, QPROF_MISSES_STRIDE),
        .element_bytes = (double)example_of(spot, QPROF_MISSES_STRIDED_BYTES),
        .conflict_stride_bytes = (double)example_of(spot, QPROF_MISSES_CONFLICT_STRIDE),
        .writers = (double)example_of(spot, QPROF_MISSES_SHARED_WRITERS),
    };
    spot->nest_entries =
        fmax(qplot_count_trips(loops, outermost_loop(loops, source_loop), execution).entries, 0);
}

void qplot_free_miss_examples(struct qplot_miss_examples *examples)
{
    free((char *)examples->array);
    free((char *)examples->conflict_array);
    free((char *)examples->rival_array);
    free((char *)examples->shared_array);
}
