/* The control flow that a function really took, and the nest of loops in it. */
#pragma once

#include "qplot/loops/function.h"

/* Instructions that always run together. Nodes, edges and loops refer to each other by index; -1 is none. */
struct qplot_node {
    int first, last;
    int first_out, first_in; /* lists of edges */
    int loop;                /* the innermost that holds it */
    bool entered, left;      /* control also comes from, or goes to, somewhere that is not in the graph */
};

struct qplot_edge {
    int from, to;
    int next_out, next_in;
};

struct qplot_loop {
    int header, parent;
    bool innermost;
};

struct qplot_graph {
    struct qplot_node *nodes; /* by address */
    struct qplot_edge *edges;
    struct qplot_loop *loops; /* each comes before the one that holds it */
    int node_count, edge_count, loop_count;
    int *node_of;   /* for each instruction */
    int *postorder; /* of the nodes: each comes before its predecessors, but for those that close a loop */
};

void qplot_graph_build(struct qplot_graph *graph, const struct qplot_function *function);
void qplot_graph_free(struct qplot_graph *graph);

/* Whether `node` is in `loop` or in a loop inside it. */
bool qplot_loop_holds(const struct qplot_graph *graph, int loop, int node);

/* How often each edge was followed, worked out from how often the nodes ran. The caller frees the array. */
double *qplot_edge_counts(const struct qplot_graph *graph, const struct qplot_tally *tallies);

/* How often control came to `loop` from outside it. */
double qplot_loop_entries(const struct qplot_graph *graph, int loop, const struct qplot_tally *tallies,
                          const double *edge_counts);

/* How many ways through one iteration the edges that were followed allow. An inner loop counts as one. */
double qplot_loop_paths(const struct qplot_graph *graph, int loop, const double *edge_counts);
