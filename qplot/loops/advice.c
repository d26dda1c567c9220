/* Advice that follows from a row's instructions. Advice on its memory traffic is the analysis's. */
#include <math.h>
#include <string.h>

#include "base/array.h"
#include "qplot/loops/quality.h"
#include "qplot/loops/text.h"

#define WORTHWHILE_GAIN 1.2

struct evidence {
    const struct qplot_quality *quality;
    const struct qplot_mix *mix;
    const struct qplot_body *body;
    const char *producer;
    json_t *advice;
};

static bool is_scalar(const struct qplot_mix *mix)
{
    return mix->arithmetic ? mix->arithmetic_by_width[0] > mix->arithmetic / 2
                           : mix->accesses_by_width[0] > mix->accesses / 2;
}

static double per_iteration(const struct evidence *evidence, double count)
{
    return count / evidence->body->iterations;
}

/* Unoptimised code keeps every variable in its frame, while most registers stand empty. */
static bool is_unoptimised(const struct qplot_body *body)
{
    const uint64_t later_registers = UINT64_C(0xf000) | UINT64_C(0xff00) << QPLOT_FIRST_VECTOR_REGISTER;
    double in_frame = 0;
    for (const struct qplot_step *step = body->steps; step < body->steps + body->step_count; step++) {
        if ((step->reads | step->writes | step->address_reads) & later_registers)
            return false;
        in_frame +=
            step->pattern == QPLOT_PATTERN_STACK && step->base == ZYDIS_REGISTER_RBP ? step->executions : 0;
    }
    return in_frame >= 0.2 * body->instructions;
}

static void advise_on_dependency(const struct evidence *evidence)
{
    const struct qplot_dependency *dependency = &evidence->quality->dependency;
    const struct qplot_throughput *throughput = &evidence->quality->throughput;
    double others = 0;
    for (int limit = QPLOT_LIMIT_DEPENDENCY + 1; limit < QPLOT_LIMIT_COUNT; limit++)
        others = fmax(others, throughput->limit[limit]);
    if (dependency->data_cycles < WORTHWHILE_GAIN * others)
        return;

    const char *title = "Break the recurrence", *cause = "a result of the one before";
    const char *remedy =
        "Work on several independent rows or elements at once, by moving another loop inside.";
    if (dependency->chain == QPLOT_CHAIN_POINTER) {
        title = "Stop chasing pointers";
        cause = "a load whose address came from the last one";
        remedy = "Keep the items in an array, or follow several chains at once.";
    } else if (dependency->through_memory) {
        title = "Keep the running value in a register";
        cause = "a value that goes through memory";
        remedy = "Hold it in a local variable and store it afterwards, or declare the pointers restrict.";
    } else if (dependency->chain == QPLOT_CHAIN_REDUCTION) {
        title = "Split the serial reduction";
        cause = "one running result";
        remedy = dependency->floating_point &&
                         (dependency->flop_bytes ? dependency->flop_bytes < 16 : is_scalar(evidence->mix))
                     ? "The compiler may not reorder it unless told: add `#pragma omp simd reduction` and "
                       "-fopenmp-simd, or -ffast-math; or keep several partial results."
                     : "Keep several partial results, and combine them after the loop.";
    }
    qplot_add_remark(evidence->advice, title,
                     "Each iteration waits %s cycles for %s, and needs only %s otherwise. %s",
                     NUMBER(dependency->data_cycles), cause, NUMBER(others), remedy);
}

static void advise_on_divides(const struct evidence *evidence)
{
    const struct qplot_mix *mix = evidence->mix;
    if (evidence->quality->throughput.bottleneck != QPLOT_LIMIT_DIVIDER)
        return;
    qplot_add_remark(evidence->advice, "Divide less",
                     "Divides and square roots, %s an iteration, take %s cycles. %s",
                     NUMBER(per_iteration(evidence, mix->divides + mix->square_roots + mix->integer_divides)),
                     NUMBER(evidence->quality->throughput.cycles),
                     mix->integer_divides > mix->divides + mix->square_roots
                         ? "Make the divisor a constant or a power of two, or count up and wrap around."
                         : "Multiply by a reciprocal that is computed once, or use single precision.");
}

static void advise_on_paths(const struct evidence *evidence)
{
    const struct qplot_body *body = evidence->body;
    double off_path = 0;
    for (int i = 0; i < body->step_count; i++)
        off_path += body->steps[i].on_path ? 0 : body->steps[i].executions;
    if (!body->path_length || body->paths < 2 || (body->paths < 4 && off_path < 0.02 * body->instructions))
        return;
    qplot_add_remark(
        evidence->advice, "Remove the branches",
        "An iteration takes one of %s%s paths, which stops vectorisation and may be mispredicted. "
        "Compute both sides and select, move tests that never change out of the loop, or unroll it "
        "fully if the tests depend on its counter.",
        body->paths > 2 ? "up to " : "", qplot_quantity(body->paths, QPLOT_COUNT).text);
}

static void advise_on_spills(const struct evidence *evidence)
{
    const struct qplot_body *body = evidence->body;
    double spills = 0;
    for (int i = 0; i < body->step_count; i++)
        spills += body->steps[i].pattern == QPLOT_PATTERN_STACK ? body->steps[i].executions : 0;
    if (!body->path_length || per_iteration(evidence, evidence->mix->calls) >= 0.5 ||
        per_iteration(evidence, spills) < 4 || spills < 0.12 * body->instructions)
        return;
    qplot_add_remark(
        evidence->advice, "Split the loop",
        "It needs more registers than there are: %s of its instructions, %s an iteration, use the stack. "
        "Split it in loops that each use fewer arrays and values, or unroll it less.",
        PERCENT(spills, body->instructions), NUMBER(per_iteration(evidence, spills)));
}

static void advise_on_calls(const struct evidence *evidence)
{
    if (evidence->body->path_length && per_iteration(evidence, evidence->mix->calls) >= 0.5 &&
        evidence->mix->arithmetic)
        qplot_add_remark(
            evidence->advice, "Inline the calls",
            "Calls, %s an iteration, stop vectorisation; what they call has its own row. Define those "
            "functions in this file or link with -flto. For libm, -O3 -ffast-math uses vector versions.",
            NUMBER(per_iteration(evidence, evidence->mix->calls)));
}

static void advise_on_trips(const struct evidence *evidence)
{
    const double few = 8;
    double trips = evidence->body->iterations / evidence->body->entries;
    if (evidence->body->path_length && trips < few &&
        evidence->body->instructions / evidence->body->entries < 64)
        qplot_add_remark(
            evidence->advice, "Unroll fully or lengthen the loop",
            "It runs only %s iterations each time, so starting and ending it weigh heavily. Give the "
            "compiler a constant trip count, or make a longer loop the innermost.",
            NUMBER(trips));
}

static void advise_on_access(const struct evidence *evidence)
{
    const struct qplot_mix *mix = evidence->mix;
    bool variable = false;
    for (int i = 0; i < evidence->body->step_count; i++)
        variable |=
            evidence->body->steps[i].pattern == QPLOT_PATTERN_STRIDED && !evidence->body->steps[i].stride;
    if (mix->pattern[QPLOT_PATTERN_STRIDED] > 0.25 * mix->accesses)
        qplot_add_remark(
            evidence->advice, "Make the accesses contiguous",
            "%s of the loads and stores are strided. Interchange the loops so that the innermost walks "
            "along memory, or store the data as a structure of arrays.%s",
            PERCENT(mix->pattern[QPLOT_PATTERN_STRIDED], mix->accesses),
            variable
                ? " If the stride is a variable that holds 1, tell the compiler (in Fortran, `contiguous`)."
                : "");
    if (mix->pattern[QPLOT_PATTERN_INDIRECT] > 0.25 * mix->accesses && mix->arithmetic)
        qplot_add_remark(
            evidence->advice, "Use each index for more work",
            "%s of the loads and stores go through an index or pointer, one element at a time. Let an "
            "index stand for a small dense block, or apply it to several vectors at once.",
            PERCENT(mix->pattern[QPLOT_PATTERN_INDIRECT], mix->accesses));
}

static void advise_on_types(const struct evidence *evidence)
{
    const struct qplot_mix *mix = evidence->mix;
    if (mix->precision_conversions > 0.15 * mix->arithmetic)
        qplot_add_remark(
            evidence->advice, "Keep to one precision",
            "It converts between float and double %s times an iteration. Look for constants such as 0.5 "
            "and functions such as sqrt in code on floats, and write 0.5f and sqrtf.",
            NUMBER(per_iteration(evidence, mix->precision_conversions)));
    if (mix->x87 > 0.25 * mix->arithmetic)
        qplot_add_remark(
            evidence->advice, "Avoid long double",
            "%s of the arithmetic uses the x87 unit, which has no vectors. Use double where it is "
            "precise enough.",
            PERCENT(mix->x87, mix->arithmetic));
}

/* GCC records its options. Below -O3 it vectorises only the simplest loops, and before version 12 none. */
static bool lacks_vectoriser(const char *producer)
{
    return producer && strncmp(producer, "GNU ", 4) == 0 && strstr(producer, " -") &&
           !strstr(producer, " -O3") && !strstr(producer, " -Ofast") &&
           !strstr(producer, " -ftree-vectorize");
}

static void advise_on_vectors(const struct evidence *evidence)
{
    const struct qplot_quality *quality = evidence->quality;
    const struct qplot_mix *mix = evidence->mix;
    bool in_order =
        quality->dependency.chain == QPLOT_CHAIN_NONE ||
        (quality->dependency.chain == QPLOT_CHAIN_REDUCTION && !quality->dependency.floating_point);
    if (!(quality->gain[QPLOT_LOOP_GAIN_VECTORISED] >= WORTHWHILE_GAIN) || !is_scalar(mix) || !in_order ||
        evidence->body->paths > 1 || per_iteration(evidence, mix->calls) >= 0.5 || mix->x87)
        return;
    const char *remedy =
        "Declare its pointers restrict or add `#pragma omp simd`; -fopt-info-vec-missed (GCC) and "
        "-Rpass-analysis=loop-vectorize (Clang) say what is in the way.";
    if (evidence->producer && strstr(evidence->producer, " -fno-tree-vectorize"))
        remedy = "Compile without -fno-tree-vectorize.";
    else if (lacks_vectoriser(evidence->producer))
        remedy = "Compile with -O3, without which GCC leaves most loops scalar.";
    qplot_add_remark(evidence->advice, "Vectorise",
                     "The loop is scalar, though no iteration needs another. %s%s", remedy,
                     mix->square_roots ? " Square roots also need -fno-math-errno." : "");
}

static void advise_on_target(const struct evidence *evidence)
{
    const struct qplot_mix *mix = evidence->mix;
    const struct qplot_core *core = evidence->quality->core;

    /* In a reduction, compilers hold back on purpose: a fused multiply-add would lengthen the chain. */
    bool fusable = core->has_fma && !mix->fused && !mix->x87 && mix->fusable > 0.15 * mix->arithmetic &&
                   (mix->before_avx || evidence->quality->dependency.chain != QPLOT_CHAIN_REDUCTION);
    bool could_widen = !(evidence->quality->gain[QPLOT_LOOP_GAIN_VECTORISED] < WORTHWHILE_GAIN);
    if (mix->before_avx > mix->arithmetic / 2 && core->vector_bytes > 16 && (could_widen || fusable))
        qplot_add_remark(evidence->advice, "Compile with -march=native",
                         "The code is limited to 128-bit SSE, and this CPU has %u-bit vectors%s.",
                         core->vector_bytes * 8, fusable ? " and fused multiply-adds" : "");
    else if (fusable)
        qplot_add_remark(
            evidence->advice, "Allow fused multiply-adds",
            "It multiplies and adds separately, %s times an iteration. Compile with -march=native "
            "-ffp-contract=fast; -std=c11 and the like turn contraction off.",
            NUMBER(per_iteration(evidence, mix->fusable)));
    else if (core->vector_bytes == 64 && mix->arithmetic_by_width[2] > mix->arithmetic / 2 &&
             evidence->quality->gain[QPLOT_LOOP_GAIN_VECTORISED] >= WORTHWHILE_GAIN)
        qplot_add_remark(evidence->advice, "Try 512-bit vectors",
                         "The loop uses 256 bits of this CPU's 512. Compile with -march=native "
                         "-mprefer-vector-width=512, and time it, as some CPUs then lower their clock.");
}

json_t *qplot_list_advice(const struct qplot_quality *quality, const char *producer)
{
    static void (*const rules[])(const struct evidence *) = {
        advise_on_dependency, advise_on_divides, advise_on_calls,   advise_on_paths,  advise_on_spills,
        advise_on_access,     advise_on_types,   advise_on_vectors, advise_on_target, advise_on_trips,
    };
    struct evidence evidence = {quality, &quality->mix, quality->main, producer, json_array()};
    if (is_unoptimised(quality->main)) {
        qplot_add_remark(
            evidence.advice, "Compile with -O3",
            "This code was not optimised: %s of its instructions load or store variables on the stack. "
            "Compile with -O3 -march=native, and measure again.",
            PERCENT(quality->mix.stack_loads + quality->mix.stack_stores, quality->mix.instructions));
        return evidence.advice;
    }
    for (size_t i = 0; i < QPROF_COUNT_OF(rules); i++)
        rules[i](&evidence);
    return evidence.advice;
}
