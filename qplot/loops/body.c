#include "qplot/loops/body.h"

#include <math.h>
#include <stdlib.h>

#include "qplot/support/memory.h"

static bool has_frame_pointer(const struct qplot_function *function)
{
    const size_t prologue_length = 16;
    for (size_t i = 0; i < function->instruction_count && i < prologue_length; i++)
        if (function->instructions[i].starts_frame)
            return true;
    return false;
}

static double times_taken(const struct qplot_execution *execution, int number)
{
    const struct qplot_instruction *instruction = &execution->function->instructions[number];
    const struct qplot_graph *graph = execution->graph;
    double taken = execution->tallies[number].executions;
    if (instruction->flow != QPROF_FLOW_BRANCH)
        return instruction->flow == QPROF_FLOW_NEXT ? 0 : taken;
    for (int edge = graph->nodes[graph->node_of[number]].first_out; edge >= 0;
         edge = graph->edges[edge].next_out)
        if (graph->nodes[graph->edges[edge].to].first == number + 1)
            taken -= execution->edge_counts[edge];
    return fmax(taken, 0);
}

qprof_register_set qplot_flag_registers(unsigned flags)
{
    unsigned carry = qprof_architecture.carry_flag;
    return (flags & carry ? qprof_register_bit(QPLOT_CARRY_FLAG) : 0) |
           (flags & ~carry ? qprof_register_bit(QPLOT_OTHER_FLAGS) : 0);
}

bool qplot_split_off_move(struct qprof_instruction *instruction, struct qprof_instruction *move)
{
    struct qprof_base_step step = instruction->base_step;
    struct qprof_operand by = {step.by_register == QPROF_REG_NONE ? QPROF_OPERAND_CONSTANT
                                                                  : QPROF_OPERAND_REGISTER,
                               step.by_register, (uint64_t)step.by_constant};

    if (!step.moves)
        return false;
    *move = (struct qprof_instruction){
        .address = instruction->address,
        .reads = qprof_register_bit(step.base) | qprof_register_bit(step.by_register),
        .writes = qprof_register_bit(step.base),
        .arithmetic = {QPROF_ARITHMETIC_ADD, step.base, 8, {QPROF_OPERAND_REGISTER, step.base, 0}, by, {0}}};
    instruction->reads &= ~move->reads;
    instruction->writes &= ~move->writes;
    return true;
}

/* The core keeps count of pushes and pops by itself, so they do not wait for each other. */
static void describe_registers(struct qplot_step *step)
{
    const struct qprof_instruction *instruction = &step->instruction;
    step->writes = instruction->writes | qplot_flag_registers(instruction->flags.changed);
    if (step->kind.ignores_inputs)
        return;
    step->reads = instruction->reads | qplot_flag_registers(instruction->flags.read);
    step->address_reads = instruction->address_reads;
}

static void describe_accesses(struct qplot_step *step, bool frame_pointer)
{
    const struct qprof_access *first = step->instruction.access;
    if (!step->instruction.access_count)
        return;
    step->loads = first->type == QPROF_ACCESS_LOAD || first->type == QPROF_ACCESS_UPDATE;
    step->stores = first[step->instruction.access_count - 1].type != QPROF_ACCESS_LOAD;
    step->gathers = first->shape == QPROF_SHAPE_GATHERED;
    step->access_bytes = first->lanes * first->lane_bytes;
    bool one_slot = first->address.index == QPROF_REG_NONE;
    step->in_frame =
        one_slot && ((frame_pointer && first->address.base == qprof_architecture.frame_pointer) ||
                     (qprof_architecture.is_arm && first->on_stack));
    if (step->in_frame || (one_slot && first->on_stack))
        step->pattern = QPLOT_PATTERN_STACK;
    else if (step->gathers)
        step->pattern = QPLOT_PATTERN_INDIRECT;
}

static void add_move(struct qplot_body *body, const struct qprof_instruction *move)
{
    body->steps = qplot_grow(body->steps, body->step_count, sizeof *body->steps);
    struct qplot_step *step = &body->steps[body->step_count++];
    *step = (struct qplot_step){
        *move,           QPLOT_MOVE_KIND, .number = step[-1].number, .executions = step[-1].executions,
        .is_move = true, .forwarder = -1};
    describe_registers(step);
}

static void add_step(struct qplot_body *body, const struct qplot_execution *execution, int number,
                     bool frame_pointer)
{
    const struct qplot_instruction *instruction = &execution->function->instructions[number];
    body->steps = qplot_grow(body->steps, body->step_count, sizeof *body->steps);
    struct qplot_step *step = &body->steps[body->step_count++];
    qprof_decode(instruction->code, instruction->length, instruction->address, &step->instruction);
    step->kind = qprof_classify(&step->instruction, instruction->code);
    struct qprof_instruction move;
    bool moves = qplot_split_off_move(&step->instruction, &move);
    describe_registers(step);
    describe_accesses(step, frame_pointer);
    step->forwarder = -1;
    step->number = number;
    step->executions = execution->tallies[number].executions;
    step->taken = times_taken(execution, number);
    body->instructions += step->executions;
    step->fused = instruction->flow == QPROF_FLOW_BRANCH && body->step_count > 1 &&
                  step[-1].number == number - 1 && step[-1].kind.fuses_with_branch;
    if (moves)
        add_move(body, &move);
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
    for (int i = body->step_count - 1; i >= 0; i--)
        step_of[body->steps[i].number] = i + 1;
    body->path = qplot_allocate(body->step_count, sizeof *body->path);
    for (int node = execution->graph->loops[loop].header; node >= 0;
         node = usual_successor(execution, loop, node)) {
        const struct qplot_node *at = &execution->graph->nodes[node];
        if (!step_of[at->first] || body->steps[step_of[at->first] - 1].on_path)
            break;
        for (int i = at->first; i <= at->last && step_of[i]; i++) {
            for (int step = step_of[i] - 1; step < body->step_count && body->steps[step].number == i;
                 step++) {
                body->path[body->path_length++] = step;
                body->steps[step].on_path = true;
            }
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
