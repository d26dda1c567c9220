#include "qplot/loops/graph.h"

#include <stdlib.h>

#include "qplot/support/memory.h"

static void split_nodes(struct qplot_graph *graph, const struct qplot_function *function)
{
    graph->node_of = qplot_allocate(function->instruction_count, sizeof *graph->node_of);
    graph->nodes = qplot_allocate(function->instruction_count, sizeof *graph->nodes);
    for (int i = 0; i < (int)function->instruction_count; i++) {
        const struct qplot_instruction *now = &function->instructions[i];
        if (i == 0 || now->starts_block || now[-1].flow != QPROF_FLOW_NEXT ||
            now[-1].address + now[-1].length != now->address)
            graph->nodes[graph->node_count++] =
                (struct qplot_node){.first = i,
                                    .first_out = -1,
                                    .first_in = -1,
                                    .loop = -1,
                                    .entered = now->address == function->start};
        graph->nodes[graph->node_count - 1].last = i;
        graph->node_of[i] = graph->node_count - 1;
    }
}

static void add_edge(struct qplot_graph *graph, int from, int to)
{
    graph->edges = qplot_grow(graph->edges, graph->edge_count, sizeof *graph->edges);
    graph->edges[graph->edge_count] =
        (struct qplot_edge){from, to, graph->nodes[from].first_out, graph->nodes[to].first_in};
    graph->nodes[from].first_out = graph->nodes[to].first_in = graph->edge_count++;
}

static void link_to(struct qplot_graph *graph, const struct qplot_function *function, int from,
                    uint64_t address)
{
    int to = qplot_instruction_at(function, address);
    if (to < 0)
        graph->nodes[from].left = true;
    else
        add_edge(graph, from, graph->node_of[to]);
}

static void link_direct(struct qplot_graph *graph, const struct qplot_function *function)
{
    for (int node = 0; node < graph->node_count; node++) {
        const struct qplot_instruction *last = &function->instructions[graph->nodes[node].last];
        bool branch = last->flow == QPROF_FLOW_BRANCH;
        if (last->flow == QPROF_FLOW_JUMP || (branch && last->taken))
            link_to(graph, function, node, last->target);
        if (last->flow == QPROF_FLOW_NEXT || qprof_is_call(last->flow) || (branch && last->fell_through))
            link_to(graph, function, node, last->address + last->length);
        graph->nodes[node].left |= last->flow == QPROF_FLOW_RETURN || last->flow == QPROF_FLOW_INDIRECT_JUMP;
    }
}

static int next_indirect(const struct qplot_graph *graph, const struct qplot_function *function, int node)
{
    while (node < graph->node_count &&
           function->instructions[graph->nodes[node].last].flow != QPROF_FLOW_INDIRECT_JUMP)
        node++;
    return node;
}

/* The targets of a switch are not recorded. They are the nodes that ran although nothing leads to them, and
 * compilers put them after their jump, or else before the first one. */
static void link_indirect(struct qplot_graph *graph, const struct qplot_function *function)
{
    int jump = next_indirect(graph, function, 0);
    for (int node = 0; node < graph->node_count; node++) {
        struct qplot_node *orphan = &graph->nodes[node];
        bool reached = orphan->entered;
        for (int edge = orphan->first_in; edge >= 0; edge = graph->edges[edge].next_in)
            reached |= graph->edges[edge].from != node;
        if (!reached && jump < graph->node_count)
            add_edge(graph, jump, node);
        else
            orphan->entered |= !reached;
        if (function->instructions[orphan->last].flow == QPROF_FLOW_INDIRECT_JUMP)
            jump = node;
    }
}

/* A depth-first numbering: the descendants of a node are those from its number up to its `end`. */
struct search {
    int *number, *end; /* by node; numbers start at 1 */
    int *by_number;
    int *stack, *cursor;
    int numbered, finished;
};

static void search_from(struct qplot_graph *graph, struct search *search, int node)
{
    for (int depth = 0; node >= 0 || depth > 0;) {
        if (node >= 0 && !search->number[node]) {
            search->number[node] = ++search->numbered;
            search->by_number[search->numbered] = node;
            search->cursor[depth] = graph->nodes[node].first_out;
            search->stack[depth++] = node;
        }
        int edge = depth ? search->cursor[depth - 1] : -1;
        node = edge >= 0 ? graph->edges[edge].to : -1;
        if (edge >= 0) {
            search->cursor[depth - 1] = graph->edges[edge].next_out;
        } else if (depth) {
            search->end[search->stack[--depth]] = search->numbered;
            graph->postorder[search->finished++] = search->stack[depth];
        }
    }
}

static void claim_node(struct qplot_graph *graph, int node, int loop)
{
    int inner = graph->nodes[node].loop;
    if (inner < 0) {
        graph->nodes[node].loop = loop;
    } else if (graph->loops[inner].header == node && graph->loops[inner].parent < 0) {
        graph->loops[inner].parent = loop;
        graph->loops[loop].innermost = false;
    }
}

/* A node's loop is those of its descendants that lead back to it. This needs no dominators, so it also finds
 * loops that have several entries. `seen` marks the nodes that this header has had. */
static void find_loop(struct qplot_graph *graph, const struct search *search, int header, int *seen)
{
    int loop = graph->loop_count, depth = 0;
    search->stack[depth++] = header;
    while (depth > 0) {
        int node = search->stack[--depth];
        for (int edge = graph->nodes[node].first_in; edge >= 0; edge = graph->edges[edge].next_in) {
            int from = graph->edges[edge].from, number = search->number[from];
            if (number < search->number[header] || number > search->end[header] || seen[from] == header + 1)
                continue;
            if (graph->loop_count == loop)
                graph->loops[graph->loop_count++] = (struct qplot_loop){header, -1, true};
            seen[from] = header + 1;
            if (from != header) {
                claim_node(graph, from, loop);
                search->stack[depth++] = from;
            }
        }
    }
    if (graph->loop_count > loop)
        graph->nodes[header].loop = loop;
}

static void find_loops(struct qplot_graph *graph)
{
    size_t size = graph->node_count + 1;
    int *memory = qplot_allocate(6 * size, sizeof *memory), *seen = memory + 5 * size;
    struct search search = {.number = memory,
                            .end = memory + size,
                            .by_number = memory + 2 * size,
                            .stack = memory + 3 * size,
                            .cursor = memory + 4 * size};
    graph->postorder = qplot_allocate(size, sizeof *graph->postorder);
    graph->loops = qplot_allocate(size, sizeof *graph->loops);
    for (int node = 0; node < graph->node_count; node++)
        if (graph->nodes[node].entered)
            search_from(graph, &search, node);
    for (int node = 0; node < graph->node_count; node++)
        search_from(graph, &search, node);
    for (int number = graph->node_count; number > 0; number--)
        find_loop(graph, &search, search.by_number[number], seen);
    free(memory);
}

void qplot_graph_build(struct qplot_graph *graph, const struct qplot_function *function)
{
    *graph = (struct qplot_graph){0};
    split_nodes(graph, function);
    link_direct(graph, function);
    link_indirect(graph, function);
    find_loops(graph);
}

void qplot_graph_free(struct qplot_graph *graph)
{
    free(graph->nodes);
    free(graph->edges);
    free(graph->loops);
    free(graph->node_of);
    free(graph->postorder);
}

bool qplot_loop_holds(const struct qplot_graph *graph, int loop, int node)
{
    int holder = graph->nodes[node].loop;
    while (holder >= 0 && holder < loop)
        holder = graph->loops[holder].parent;
    return holder == loop;
}
