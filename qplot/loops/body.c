#include "qplot/loops/body.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "qplot/support/memory.h"

static bool has_frame_pointer(const struct qplot_function *function)
{
    static const uint8_t copy_rsp_to_rbp[] = {0x48, 0x89, 0xe5};
    const size_t prologue_length = 16;
    for (size_t i = 0; i < function->instruction_count && i < prologue_length; i++)
        if (function->instructions[i].length == sizeof copy_rsp_to_rbp &&
            memcmp(function->instructions[i].code, copy_rsp_to_rbp, sizeof copy_rsp_to_rbp) == 0)
            return true;
    return false;
}

static double times_taken(const struct qplot_execution *execution, int number)
{
    const struct qplot_instruction *instruction = &execution->function->instructions[number];
    const struct qplot_graph *graph = execution->graph;
    double taken = execution->tallies[number].executions;
    if (instruction->exit != QPLOT_EXIT_BRANCH)
        return instruction->exit == QPLOT_EXIT_NEXT ? 0 : taken;
    for (int edge = graph->nodes[graph->node_of[number]].first_out; edge >= 0;
         edge = graph->edges[edge].next_out)
        if (graph->nodes[graph->edges[edge].to].first == number + 1)
            taken -= execution->edge_counts[edge];
    return fmax(taken, 0);
}

static void add_step(struct qplot_body *body, const struct qplot_execution *execution, int number,
                     bool frame_pointer)
{
    const struct qplot_instruction *instruction = &execution->function->instructions[number];
    body->steps = qplot_grow(body->steps, body->step_count, sizeof *body->steps);
    struct qplot_step *step = &body->steps[body->step_count++];
    qplot_instruction_decode(instruction, &step->instruction);
    qplot_step_describe(step);
    step->number = number;
    step->executions = execution->tallies[number].executions;
    step->taken = times_taken(execution, number);
    body->instructions += step->executions;

    if (step->index == ZYDIS_REGISTER_NONE &&
        (step->base == ZYDIS_REGISTER_RSP || (step->base == ZYDIS_REGISTER_RBP && frame_pointer)))
        step->pattern = QPLOT_PATTERN_STACK;
    else if (step->gathers)
        step->pattern = QPLOT_PATTERN_INDIRECT;
    if (instruction->exit == QPLOT_EXIT_BRANCH && body->step_count > 1 && step[-1].number == number - 1) {
        ZydisMnemonic before = step[-1].instruction.decoded.mnemonic;
        step->fused = before == ZYDIS_MNEMONIC_CMP || before == ZYDIS_MNEMONIC_TEST;
    }
}

static int usual_successor(const struct qplot_execution *execution, int loop, int node)
{
    const struct qplot_graph *graph = execution->graph;
    int best = -1;
    for (int edge = graph->nodes[node].first_out; edge >= 0; edge = graph->edges[edge].next_out)
        if (graph->nodes[graph->edges[edge].to].loop == loop &&
            (best < 0 || execution->edge_counts[edge] > execution->edge_counts[best]))
            best = edge;
    return best < 0 ? -1 : graph->edges[best].to;
}

static void trace_usual_path(struct qplot_body *body, const struct qplot_execution *execution, int loop)
{
    int *step_of = qplot_allocate(execution->function->instruction_count, sizeof *step_of); /* plus one */
    for (int i = 0; i < body->step_count; i++)
        step_of[body->steps[i].number] = i + 1;
    body->path = qplot_allocate(body->step_count, sizeof *body->path);
    for (int node = execution->graph->loops[loop].header; node >= 0;
         node = usual_successor(execution, loop, node)) {
        const struct qplot_node *at = &execution->graph->nodes[node];
        if (!step_of[at->first] || body->steps[step_of[at->first] - 1].on_path)
            break;
        for (int i = at->first; i <= at->last && step_of[i]; i++) {
            body->path[body->path_length++] = step_of[i] - 1;
            body->steps[step_of[i] - 1].on_path = true;
        }
    }
    free(step_of);
}

void qplot_body_build(struct qplot_body *body, const struct qplot_execution *execution, int loop,
                      const bool *chosen)
{
    const struct qplot_graph *graph = execution->graph;
    *body = (struct qplot_body){.is_loop = loop >= 0, .entries = NAN, .paths = NAN};
    bool frame_pointer = has_frame_pointer(execution->function);
    for (size_t i = 0; i < execution->function->instruction_count; i++) {
        if (chosen[i] && execution->tallies[i].executions > 0) {
            add_step(body, execution, i, frame_pointer);
            body->iterations = fmax(body->iterations, execution->tallies[i].executions);
        }
    }
    if (loop < 0)
        return;
    body->iterations = fmax(1, execution->tallies[graph->nodes[graph->loops[loop].header].first].executions);
    body->entries = qplot_loop_entries(graph, loop, execution->tallies, execution->edge_counts);
    body->paths = fmin(qplot_loop_paths(graph, loop, execution->edge_counts), body->iterations);
    if (graph->loops[loop].innermost) {
        trace_usual_path(body, execution, loop);
        qplot_follow_addresses(body);
    }
}

void qplot_body_free(struct qplot_body *body)
{
    free(body->steps);
    free(body->path);
}
