/* A function divided as its programmer sees it: one item for each loop of the source, however many
 * versions the compiler made of it, and item 0 for the rest. */
#pragma once

#include "qplot/loops/body.h"
#include "qplot/loops/places.h"

struct qplot_source_loop {
    int parent;               /* always an earlier one; -1 for item 0 */
    struct qplot_place place; /* of the loop's statement, or of the function */
    uint64_t address;
    int first_line, last_line; /* of the statement, with its directives; 0 if unknown */
};

struct qplot_source_loops {
    struct qplot_source_loop *items;
    int count;
    int *of_loop, *of_instruction;
};

void qplot_source_loops_find(struct qplot_source_loops *source_loops, const struct qplot_function *function,
                             const struct qplot_graph *graph, const struct qplot_places *places);
void qplot_source_loops_free(struct qplot_source_loops *source_loops);

/* Every loop encloses itself. */
bool qplot_source_loop_encloses(const struct qplot_source_loops *source_loops, int outer, int inner);

struct qplot_trips {
    double entries;    /* of its busiest version; for item 0, the calls. NAN if unknown */
    double iterations; /* of all its versions; NAN for item 0 */
};

struct qplot_trips qplot_count_trips(const struct qplot_source_loops *source_loops, int source_loop,
                                     const struct qplot_execution *execution);
