#include "qplot/loops/quality.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "qplot/support/memory.h"

const char *qplot_pattern_name(enum qplot_pattern pattern)
{
    static const char *const names[QPLOT_PATTERN_COUNT] = {
        [QPLOT_PATTERN_UNKNOWN] = "",
        [QPLOT_PATTERN_STACK] = "stack",
        [QPLOT_PATTERN_FIXED] = "one address",
        [QPLOT_PATTERN_UNIT] = "unit stride",
        [QPLOT_PATTERN_STRIDED] = "strided",
        [QPLOT_PATTERN_INDIRECT] = "indirect",
        [QPLOT_PATTERN_IRREGULAR] = "irregular",
    };
    return names[pattern];
}

static void add_body(struct qplot_quality *quality, const struct qplot_execution *execution, int loop,
                     const bool *chosen)
{
    quality->bodies = qplot_grow(quality->bodies, quality->body_count, sizeof *quality->bodies);
    struct qplot_body *body = &quality->bodies[quality->body_count];
    qplot_body_build(body, execution, loop, chosen);
    if (body->step_count)
        quality->body_count++;
    else
        qplot_body_free(body);
}

/* A loop is the row's if most of its instructions are. Whatever else the row has, peeled or not, is one more
 * body. */
static void build_bodies(struct qplot_quality *quality, const struct qplot_execution *execution,
                         const bool *in_row)
{
    const struct qplot_graph *graph = execution->graph;
    size_t count = execution->function->instruction_count;
    bool *chosen = qplot_allocate(count, sizeof *chosen), *placed = qplot_allocate(count, sizeof *placed);
    for (int loop = graph->loop_count - 1; loop >= 0; loop--) {
        int lead = 0;
        for (size_t i = 0; i < count; i++) {
            bool in_loop = graph->nodes[graph->node_of[i]].loop == loop;
            chosen[i] = in_loop && in_row[i];
            lead += chosen[i] ? 1 : -in_loop;
        }
        if (lead <= 0)
            continue;
        for (size_t i = 0; i < count; i++)
            placed[i] |= chosen[i];
        add_body(quality, execution, loop, chosen);
    }
    for (size_t i = 0; i < count; i++)
        chosen[i] = in_row[i] && !placed[i];
    add_body(quality, execution, -1, chosen);
    free(chosen);
    free(placed);
}

static int width_class(unsigned bytes)
{
    return bytes >= 64 ? 3 : bytes >= 32 ? 2 : (int)bytes / 16;
}

static void count_arithmetic(struct qplot_mix *mix, const struct qplot_step *step)
{
    double times = step->executions;
    mix->arithmetic += times;
    mix->arithmetic_by_width[step->instruction.flops.vector && step->instruction.vector_bytes
                                 ? width_class(step->instruction.vector_bytes)
                                 : 0] += times;
    mix->fused += times * step->instruction.flops.fused;
    mix->divides +=
        times * (step->kind.operation == QPROF_OP_DIVIDE_SP || step->kind.operation == QPROF_OP_DIVIDE_DP);
    mix->square_roots +=
        times * (step->kind.operation == QPROF_OP_SQRT_SP || step->kind.operation == QPROF_OP_SQRT_DP);
    if (step->kind.extended_precision)
        mix->extended_precision += times;
    else if (step->kind.old_encoding)
        mix->old_encoding += times;
}

static void count_step(struct qplot_mix *mix, const struct qplot_step *step)
{
    double times = step->executions;
    mix->instructions += times * !step->is_move;
    if (step->instruction.flops.lanes)
        count_arithmetic(mix, step);
    mix->prefetches += times * step->instruction.prefetches;
    mix->locked += times * step->instruction.locked;
    mix->integer_divides += times * (step->kind.operation == QPROF_OP_INTEGER_DIVIDE);
    if (step->kind.operation == QPROF_OP_CONVERT) {
        mix->conversions += times;
        mix->precision_conversions += times * step->kind.changes_precision;
    }
    if (qprof_is_call(step->instruction.flow)) {
        mix->calls += times;
    } else if (step->pattern == QPLOT_PATTERN_STACK) {
        mix->stack_loads += times * step->loads;
        mix->stack_stores += times * step->stores;
    } else if (step->access_bytes) {
        mix->accesses += times;
        mix->accesses_by_width[width_class(
            step->kind.moves_scalars ? 0 : MIN(step->access_bytes, step->instruction.vector_bytes))] += times;
        mix->pattern[step->pattern] += times;
    }
}

static double count_fusable(const struct qplot_body *body)
{
    double fusable = 0;
    qprof_register_set products = 0;
    for (const struct qplot_step *step = body->steps; step < body->steps + body->step_count; step++) {
        fusable += step->kind.operation == QPROF_OP_ADD && step->reads & products ? step->executions : 0;
        products =
            step->kind.operation == QPROF_OP_FP_MULTIPLY ? products | step->writes : products & ~step->writes;
    }
    return fusable;
}

/* Data in L1 can save no more than the model leaves unexplained, nor more than if the core had waited alone
 * for every line. The latencies, in cycles for a line from L2, L3 and RAM, are on the high side for that
 * reason. */
static double gain_in_l1(const struct qplot_quality *quality, const struct qplot_tally *total)
{
    static const double latency[QPROF_CACHE_LEVELS] = {16, 70, 400};
    double waiting = 0;
    for (int level = 0; level < QPROF_CACHE_LEVELS; level++)
        waiting += fmax(0, total->counts[QPROF_TRACE_TRAFFIC + level]) / QPROF_LINE_BYTES * latency[level];
    if (isnan(quality->measured_cycles))
        return NAN;
    return fmax(1, quality->measured_cycles / fmax(quality->cycles, quality->measured_cycles - waiting));
}

/* A loop that ends when it finds something has no trip count for a vectoriser to divide. */
static bool is_search(const struct qplot_body *body)
{
    for (const struct qplot_step *step = body->steps; step < body->steps + body->step_count; step++)
        if (step->kind.operation == QPROF_OP_BRANCH && step->uses_data && step->taken > 0 &&
            step->taken < step->executions)
            return body->paths == 1;
    return false;
}

static void predict(struct qplot_quality *quality)
{
    double cycles[QPLOT_VARIANT_COUNT] = {0};
    for (const struct qplot_body *body = quality->bodies; body < quality->bodies + quality->body_count;
         body++) {
        struct qplot_dependency dependency = qplot_find_dependency(body, quality->core);
        for (int variant = 0; variant < QPLOT_VARIANT_COUNT; variant++) {
            bool vectorisable = body->path_length && !is_search(body);
            bool applies = vectorisable || variant == QPLOT_VARIANT_CLEAN;
            struct qplot_throughput throughput = qplot_model_throughput(
                body, quality->core, &dependency, applies ? variant : QPLOT_VARIANT_AS_IS);
            cycles[variant] += body->iterations * throughput.cycles;
            if (body == quality->main && variant == QPLOT_VARIANT_AS_IS) {
                quality->dependency = dependency;
                quality->throughput = throughput;
            }
        }
    }
    quality->cycles = cycles[QPLOT_VARIANT_AS_IS];
    /* Without flops, the integer instructions are the work, and there is nothing to clean away. */
    if (quality->mix.arithmetic)
        quality->gain[QPLOT_LOOP_GAIN_CLEAN] = fmax(1, quality->cycles / cycles[QPLOT_VARIANT_CLEAN]);
    if (!quality->main->path_length)
        return;
    quality->gain[QPLOT_LOOP_GAIN_VECTOR_ARITHMETIC] =
        fmax(1, quality->cycles / cycles[QPLOT_VARIANT_VECTOR_ARITHMETIC]);
    quality->gain[QPLOT_LOOP_GAIN_VECTORISED] = fmax(1, quality->cycles / cycles[QPLOT_VARIANT_VECTORISED]);
}

void qplot_quality_assess(struct qplot_quality *quality, const struct qplot_execution *execution,
                          const bool *in_row, const struct qplot_core *core, const struct qplot_tally *total,
                          double measured_cycles)
{
    *quality = (struct qplot_quality){.core = core,
                                      .execution = execution,
                                      .measured_cycles = measured_cycles,
                                      .gain = {NAN, NAN, NAN, NAN}};
    build_bodies(quality, execution, in_row);
    for (const struct qplot_body *body = quality->bodies; body < quality->bodies + quality->body_count;
         body++) {
        for (int i = 0; i < body->step_count; i++)
            count_step(&quality->mix, &body->steps[i]);
        quality->mix.fusable += count_fusable(body);
        if (!quality->main || body->instructions > quality->main->instructions)
            quality->main = body;
    }
    if (!quality->main)
        return;
    predict(quality);
    quality->gain[QPLOT_LOOP_GAIN_IN_L1] = gain_in_l1(quality, total);
}

void qplot_quality_free(struct qplot_quality *quality)
{
    for (int i = 0; i < quality->body_count; i++)
        qplot_body_free(&quality->bodies[i]);
    free(quality->bodies);
}

size_t qplot_quality_steps(const struct qplot_quality *quality)
{
    size_t steps = 0;
    for (int i = 0; i < quality->body_count; i++)
        steps += quality->bodies[i].step_count;
    return steps;
}
