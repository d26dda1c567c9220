/* How values really passed between the instructions of one loop, and of all that it calls, in the sampled
 * stretches. Registers are followed by their names and memory by its addresses. */
#pragma once

#include "qplot/loops/body.h"

/* The addresses of an instruction's loads, or of its stores, within entries to the loop. */
struct qplot_walk {
    uint64_t address; /* the latest, with its width and its iteration; that is 0 if there has been none */
    uint32_t bytes, iteration;
    int64_t stride; /* for each iteration */
    bool moves, irregular;
};

/* An instruction, as reached through one chain of calls. */
struct qplot_actor {
    struct qprof_instruction instruction;
    struct qprof_classification kind;
    double executions;
    struct qplot_walk loads, stores;
};

enum qplot_link_kind {
    QPLOT_LINK_OPERAND,
    QPLOT_LINK_FACTOR, /* an operand that is multiplied on its way into a sum */
    QPLOT_LINK_ADDRESS,
    QPLOT_LINK_MEMORY, /* a load of what was stored */

    /* These pass no value. They also stand for meetings that strides foretell, in either order. */
    QPLOT_LINK_ANTI,   /* a store over what an earlier iteration loaded */
    QPLOT_LINK_OUTPUT, /* a store over a store, other than of a temporary on the stack */
};

struct qplot_link {
    int from, to; /* actors */
    enum qplot_link_kind kind;
    uint32_t nearest, farthest; /* in iterations: both 0, or both above 0 */
};

struct qplot_dataflow {
    struct qplot_actor *actors;
    struct qplot_link *links;
    int actor_count, link_count;
    double iterations, visits; /* seen; a visit is all or part of one entry */
    double whole_visits;

    /* Some of the loop's work was never seen, or used registers that are not followed, or has a store that
     * will cross the range of an access with another stride. */
    bool incomplete;
};

/* One loop of a function in one region. */
struct qplot_loop_run {
    const struct qplot_recording *recording;
    const struct qplot_object *object;
    const struct qplot_execution *execution;
    uint32_t region;
    int loop;
};

void qplot_dataflow_find(struct qplot_dataflow *flow, const struct qplot_loop_run *run);
void qplot_dataflow_free(struct qplot_dataflow *flow);
