/* Edge counts, trip counts and paths, from the rule that what flows into a node flows out. */
#include <math.h>
#include <stdlib.h>

#include "qplot/loops/graph.h"
#include "qplot/support/memory.h"

struct flow {
    const struct qplot_graph *graph;
    const struct qplot_tally *tallies;
    double *counts; /* NAN until known */
};

/* One side of a node: its executions that no known edge explains, and the edges that are still unknown. */
struct balance {
    double rest;
    int unknown_count, unknown;
};

static struct balance balance_of(const struct flow *flow, int node, bool incoming)
{
    const struct qplot_graph *graph = flow->graph;
    struct balance balance = {.rest = flow->tallies[graph->nodes[node].first].executions};
    for (int edge = incoming ? graph->nodes[node].first_in : graph->nodes[node].first_out; edge >= 0;
         edge = incoming ? graph->edges[edge].next_in : graph->edges[edge].next_out) {
        if (isnan(flow->counts[edge])) {
            balance.unknown_count++;
            balance.unknown = edge;
        } else {
            balance.rest = fmax(0, balance.rest - flow->counts[edge]);
        }
    }
    return balance;
}

static double greatest_count(const struct flow *flow, int edge)
{
    const struct qplot_edge *ends = &flow->graph->edges[edge];
    return fmin(balance_of(flow, ends->from, false).rest, balance_of(flow, ends->to, true).rest);
}

static bool settle(struct flow *flow, int node, bool incoming)
{
    struct balance balance = balance_of(flow, node, incoming);
    bool open = incoming ? flow->graph->nodes[node].entered : flow->graph->nodes[node].left;
    if (open || balance.unknown_count != 1)
        return false;
    flow->counts[balance.unknown] = greatest_count(flow, balance.unknown);
    return true;
}

/* Where the rule leaves a choice, halve the edge that can be least wrong. */
static bool guess(struct flow *flow)
{
    int best = -1;
    double least = INFINITY;
    for (int edge = 0; edge < flow->graph->edge_count; edge++) {
        double most = isnan(flow->counts[edge]) ? greatest_count(flow, edge) : INFINITY;
        if (most < least) {
            least = most;
            best = edge;
        }
    }
    if (best >= 0)
        flow->counts[best] = ceil(least / 2);
    return best >= 0;
}

double *qplot_edge_counts(const struct qplot_graph *graph, const struct qplot_tally *tallies)
{
    struct flow flow = {graph, tallies, qplot_allocate(graph->edge_count, sizeof *flow.counts)};
    for (int edge = 0; edge < graph->edge_count; edge++)
        flow.counts[edge] = NAN;
    for (bool progress = true; progress || guess(&flow);) {
        progress = false;
        for (int node = 0; node < graph->node_count; node++) {
            progress |= settle(&flow, node, true);
            progress |= settle(&flow, node, false);
        }
    }
    return flow.counts;
}

double qplot_loop_entries(const struct qplot_graph *graph, int loop, const struct qplot_tally *tallies,
                          const double *edge_counts)
{
    const struct qplot_node *header = &graph->nodes[graph->loops[loop].header];
    double entries = tallies[header->first].executions;
    for (int edge = header->first_in; edge >= 0; edge = graph->edges[edge].next_in)
        if (qplot_loop_holds(graph, loop, graph->edges[edge].from))
            entries -= edge_counts[edge];
    return fmax(entries, 1);
}

double qplot_loop_paths(const struct qplot_graph *graph, int loop, const double *edge_counts)
{
    /* Of the ways from each node back to the header; and for an inner loop, the most from any of its exits.
     */
    double *paths = qplot_allocate(graph->node_count, sizeof *paths);
    int header = graph->loops[loop].header;
    for (int i = 0; i < graph->node_count; i++) {
        int node = graph->postorder[i];
        if (!qplot_loop_holds(graph, loop, node))
            continue;
        double sum = 0, most = 0;
        for (int edge = graph->nodes[node].first_out; edge >= 0; edge = graph->edges[edge].next_out) {
            int to = graph->edges[edge].to;
            double onward = edge_counts[edge] <= 0 ? 0 : to == header ? 1 : paths[to];
            sum += onward;
            most = fmax(most, onward);
        }
        paths[node] = graph->nodes[node].loop == loop ? sum : most;
    }
    double result = fmax(paths[header], 1);
    free(paths);
    return result;
}
