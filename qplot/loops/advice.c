/* Suggestions that follow from a row's instructions. Those on its memory traffic are the analysis's. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "qplot/loops/quality.h"

#define WORTHWHILE_GAIN 1.2

struct row {
    const struct qplot_quality *quality;
    const struct qplot_mix *mix;
    const struct qplot_body *body;
    const char *producer;
    struct qplot_suggestions *list;
};

static bool is_scalar(const struct qplot_mix *mix)
{
    return mix->arithmetic ? mix->arithmetic_by_width[0] > mix->arithmetic / 2
                           : mix->accesses_by_width[0] > mix->accesses / 2;
}

static double per_iteration(const struct row *row, double count)
{
    return count / row->body->iterations;
}

/* Unoptimised code keeps every variable in its frame, while most registers stand empty. */
static bool is_unoptimised(const struct qplot_body *body)
{
    double in_frame = 0;
    for (const struct qplot_step *step = body->steps; step < body->steps + body->step_count; step++) {
        if ((step->reads | step->writes | step->address_reads) & qprof_architecture.late_registers)
            return false;
        in_frame += step->in_frame ? step->executions : 0;
    }
    return in_frame >= 0.2 * body->instructions;
}

static void advise_on_dependency(const struct row *row)
{
    const struct qplot_dependency *dependency = &row->quality->dependency;
    const struct qplot_throughput *throughput = &row->quality->throughput;
    double others = 0;
    for (int limit = QPLOT_LIMIT_DEPENDENCY + 1; limit < QPLOT_LIMIT_COUNT; limit++)
        others = fmax(others, throughput->limit[limit]);
    if (dependency->data_cycles < WORTHWHILE_GAIN * others)
        return;

    enum qplot_class class = QPLOT_CLASS_RECURRENCE;
    enum qplot_cure cure = QPLOT_CURE_INTERCHANGE;
    if (dependency->chain == QPLOT_CHAIN_POINTER) {
        class = QPLOT_CLASS_POINTER_CHASING;
        cure = QPLOT_CURE_LAYOUT;
    } else if (dependency->through_memory) {
        class = QPLOT_CLASS_MEMORY_RECURRENCE;
        cure = QPLOT_CURE_REGISTER;
    } else if (dependency->chain == QPLOT_CHAIN_REDUCTION) {
        bool scalar = dependency->flop_bytes ? dependency->flop_bytes < 16 : is_scalar(row->mix);
        class = QPLOT_CLASS_REDUCTION;
        cure = dependency->floating_point && scalar ? QPLOT_CURE_VECTORISE : QPLOT_CURE_ACCUMULATORS;
    }
    QPLOT_SUGGEST(row->list, class, cure, {"cycles", dependency->data_cycles}, {"other_cycles", others});
}

static void advise_on_divides(const struct row *row)
{
    const struct qplot_mix *mix = row->mix;
    double floating = mix->divides + mix->square_roots;
    if (row->quality->throughput.bottleneck == QPLOT_LIMIT_DIVIDER)
        QPLOT_SUGGEST(row->list, QPLOT_CLASS_DIVISION,
                      mix->integer_divides > floating ? QPLOT_CURE_CONSTANT_DIVISOR : QPLOT_CURE_RECIPROCAL,
                      {"divides", per_iteration(row, floating + mix->integer_divides)},
                      {"cycles", row->quality->throughput.cycles});
}

static void advise_on_paths(const struct row *row)
{
    const struct qplot_body *body = row->body;
    double off_path = 0;
    for (int i = 0; i < body->step_count; i++)
        off_path += body->steps[i].on_path ? 0 : body->steps[i].executions;
    if (!body->path_length || body->paths < 2 || (body->paths < 4 && off_path < 0.02 * body->instructions))
        return;
    QPLOT_SUGGEST(row->list, QPLOT_CLASS_BRANCHES, QPLOT_CURE_BRANCHLESS, {"path_count", body->paths},
                  {"is_bound", body->paths > 2});
}

static void advise_on_spills(const struct row *row)
{
    const struct qplot_body *body = row->body;
    double spills = 0;
    for (int i = 0; i < body->step_count; i++)
        spills += body->steps[i].pattern == QPLOT_PATTERN_STACK ? body->steps[i].executions : 0;
    if (!body->path_length || per_iteration(row, row->mix->calls) >= 0.5 || per_iteration(row, spills) < 4 ||
        spills < 0.12 * body->instructions)
        return;
    QPLOT_SUGGEST(row->list, QPLOT_CLASS_SPILLS, QPLOT_CURE_DISTRIBUTE,
                  {"stack_share", spills / body->instructions}, {"spills", per_iteration(row, spills)});
}

static void advise_on_calls(const struct row *row)
{
    double calls = per_iteration(row, row->mix->calls);
    if (row->body->path_length && calls >= 0.5 && row->mix->arithmetic)
        QPLOT_SUGGEST(row->list, QPLOT_CLASS_CALLS, QPLOT_CURE_INLINE, {"calls", calls})->flags = "-flto";
}

static void advise_on_trips(const struct row *row)
{
    const double few = 8;
    double trips = row->body->iterations / row->body->entries;
    if (row->body->path_length && trips < few && row->body->instructions / row->body->entries < 64)
        QPLOT_SUGGEST(row->list, QPLOT_CLASS_SHORT_LOOP, QPLOT_CURE_UNROLL, {"trips", trips});
}

static void advise_on_access(const struct row *row)
{
    const struct qplot_mix *mix = row->mix;
    bool variable = false;
    for (int i = 0; i < row->body->step_count; i++)
        variable |= row->body->steps[i].pattern == QPLOT_PATTERN_STRIDED && !row->body->steps[i].stride;
    if (mix->pattern[QPLOT_PATTERN_STRIDED] > 0.25 * mix->accesses)
        QPLOT_SUGGEST(row->list, QPLOT_CLASS_STRIDE, QPLOT_CURE_INTERCHANGE,
                      {"access_share", mix->pattern[QPLOT_PATTERN_STRIDED] / mix->accesses},
                      {"is_variable", variable});
    if (mix->pattern[QPLOT_PATTERN_INDIRECT] > 0.25 * mix->accesses && mix->arithmetic)
        QPLOT_SUGGEST(row->list, QPLOT_CLASS_INDIRECT, QPLOT_CURE_LAYOUT,
                      {"access_share", mix->pattern[QPLOT_PATTERN_INDIRECT] / mix->accesses});
}

static void advise_on_types(const struct row *row)
{
    const struct qplot_mix *mix = row->mix;
    if (mix->precision_conversions > 0.15 * mix->arithmetic)
        QPLOT_SUGGEST(row->list, QPLOT_CLASS_MIXED_PRECISION, QPLOT_CURE_PRECISION,
                      {"conversions", per_iteration(row, mix->precision_conversions)});
    if (mix->extended_precision > 0.25 * mix->arithmetic)
        QPLOT_SUGGEST(row->list, QPLOT_CLASS_LONG_DOUBLE, QPLOT_CURE_PRECISION,
                      {"arithmetic_share", mix->extended_precision / mix->arithmetic});
}

/* GCC records its options. Below -O3 it vectorises only the simplest loops, and before version 12 none. */
static bool lacks_vectoriser(const char *producer)
{
    return producer && strncmp(producer, "GNU ", 4) == 0 && strstr(producer, " -") &&
           !strstr(producer, " -O3") && !strstr(producer, " -Ofast") &&
           !strstr(producer, " -ftree-vectorize");
}

static void advise_on_vectors(const struct row *row)
{
    const struct qplot_quality *quality = row->quality;
    const struct qplot_mix *mix = row->mix;
    bool in_order =
        quality->dependency.chain == QPLOT_CHAIN_NONE ||
        (quality->dependency.chain == QPLOT_CHAIN_REDUCTION && !quality->dependency.floating_point);
    if (!(quality->gain[QPLOT_LOOP_GAIN_VECTORISED] >= WORTHWHILE_GAIN) || !is_scalar(mix) || !in_order ||
        row->body->paths > 1 || per_iteration(row, mix->calls) >= 0.5 || mix->extended_precision)
        return;
    bool off = row->producer && strstr(row->producer, " -fno-tree-vectorize");
    bool low_level = !off && lacks_vectoriser(row->producer);
    struct qplot_suggestion *suggestion = QPLOT_SUGGEST(
        row->list, QPLOT_CLASS_VECTORISABLE, low_level ? QPLOT_CURE_OPTIMISE : QPLOT_CURE_VECTORISE,
        {"is_switched_off", off}, {"has_square_roots", mix->square_roots > 0});
    suggestion->flags = off ? "-ftree-vectorize" : low_level ? "-O3" : NULL;
    suggestion->gain = quality->gain[QPLOT_LOOP_GAIN_VECTORISED];
}

static void advise_on_target(const struct row *row)
{
    const struct qplot_mix *mix = row->mix;
    const struct qplot_core *core = row->quality->core;

    /* In a reduction, compilers hold back on purpose: a fused multiply-add would lengthen the chain. */
    bool fusable = core->has_fma && !mix->fused && !mix->extended_precision &&
                   mix->fusable > 0.15 * mix->arithmetic &&
                   (mix->old_encoding || row->quality->dependency.chain != QPLOT_CHAIN_REDUCTION);
    bool could_widen = !(row->quality->gain[QPLOT_LOOP_GAIN_VECTORISED] < WORTHWHILE_GAIN);
    if (mix->old_encoding > mix->arithmetic / 2 && core->vector_bytes > 16 && (could_widen || fusable))
        QPLOT_SUGGEST(row->list, QPLOT_CLASS_OLD_TARGET, QPLOT_CURE_TARGET,
                      {"vector_bits", core->vector_bytes * 8.0}, {"is_fusable", fusable})
            ->flags = "-march=native";
    else if (fusable)
        QPLOT_SUGGEST(row->list, QPLOT_CLASS_UNFUSED, QPLOT_CURE_CONTRACT,
                      {"pairs", per_iteration(row, mix->fusable)})
            ->flags = "-march=native -ffp-contract=fast";
    else if (core->vector_bytes == 64 && mix->arithmetic_by_width[2] > mix->arithmetic / 2 &&
             row->quality->gain[QPLOT_LOOP_GAIN_VECTORISED] >= WORTHWHILE_GAIN)
        QPLOT_SUGGEST(row->list, QPLOT_CLASS_NARROW_VECTORS, QPLOT_CURE_WIDEN, {"vector_bits", 512})->flags =
            "-march=native -mprefer-vector-width=512";
}

json_t *qplot_list_advice(const struct qplot_quality *quality, const char *producer, const char *file,
                          int line)
{
    static void (*const rules[])(const struct row *) = {
        advise_on_dependency, advise_on_divides, advise_on_calls,   advise_on_paths,  advise_on_spills,
        advise_on_access,     advise_on_types,   advise_on_vectors, advise_on_target, advise_on_trips,
    };
    const struct qplot_mix *mix = &quality->mix;
    struct qplot_suggestions list = {0};
    struct row row = {quality, mix, quality->main, producer, &list};
    bool unoptimised = is_unoptimised(quality->main);

    if (unoptimised)
        QPLOT_SUGGEST(&list, QPLOT_CLASS_UNOPTIMISED, QPLOT_CURE_OPTIMISE,
                      {"stack_share", (mix->stack_loads + mix->stack_stores) / mix->instructions})
            ->flags = "-O3 -march=native";
    for (size_t i = 0; !unoptimised && i < QPROF_COUNT_OF(rules); i++)
        rules[i](&row);
    for (size_t i = 0; i < list.count; i++) {
        list.items[i].file = file;
        list.items[i].line = line;
    }
    json_t *advice = qplot_suggestions_to_json(&list);
    free(list.items);
    return advice;
}
