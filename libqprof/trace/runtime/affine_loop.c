/* Tells whether a loop is affine, and finds its strides and a register that counts its trips. */
#include <string.h>
#include <sys/param.h>

#include "trace/cpu.h"
#include "trace/runtime/arena.h"
#include "trace/runtime/decoded_block.h"

struct loop {
    const struct qprof_decoded_block *source;
    struct qprof_affine_loop_plan *plan;
    unsigned stream_count;
    struct qprof_stream_form streams[QPROF_MAX_STREAMS];
};

static bool keeps_register(const struct qprof_decoded_block *source, unsigned reg)
{
    const struct qprof_linear *last = &source->values.reg[reg];
    struct qprof_linear first = qprof_linear_symbol(reg);

    return !last->narrow && last->constant == 0 && qprof_linear_parallel(last, &first);
}

static bool overwrites(const struct qprof_probe *probe, const struct qprof_linear *place)
{
    int64_t distance = (int64_t)(place->constant - probe->address.constant);

    return probe->bytes && probe->type != QPROF_ACCESS_LOAD &&
           qprof_linear_parallel(&probe->address, place) && distance > -(int64_t)sizeof(uint64_t) &&
           distance < probe->bytes;
}

/* Compilers spill pointers and reload them on each trip. One is taken to stay put unless the loop stores
 * to that very place; were that wrong, flops and L1 bytes would still be exact. */
static bool keeps_load(const struct qprof_decoded_block *source, const struct qprof_load *load)
{
    struct qprof_linear place =
        load->base < 0 ? (struct qprof_linear){0} : qprof_linear_symbol((unsigned)load->base);

    place.constant = (uint64_t)load->offset;
    if (load->base >= 0 && !keeps_register(source, (unsigned)load->base))
        return false;
    for (unsigned i = 0; i < source->step_count; i++)
        for (unsigned j = 0; j < source->steps[i].instruction.access_count; j++)
            if (overwrites(&source->steps[i].probe[j], &place))
                return false;
    return true;
}

static bool is_invariant(const struct qprof_decoded_block *source, unsigned symbol)
{
    if (symbol < QPROF_FIRST_LOADED)
        return keeps_register(source, symbol);
    return symbol < QPROF_FIRST_UNKNOWN &&
           keeps_load(source, &source->values.loads[symbol - QPROF_FIRST_LOADED]);
}

/* How much a symbol grows on each trip, if that is the same on all. */
static bool step_of(const struct qprof_decoded_block *source, unsigned symbol, struct qprof_linear *step)
{
    struct qprof_linear first = qprof_linear_symbol(symbol);

    *step = (struct qprof_linear){0};
    if (symbol >= QPROF_FIRST_LOADED)
        return is_invariant(source, symbol);
    *step = source->values.reg[symbol];
    bool steady = qprof_linear_add(step, &first, -1);
    for (unsigned i = 0; steady && i < step->count; i++)
        steady = is_invariant(source, step->symbol[i]);
    return steady;
}

static bool stride_of(const struct qprof_decoded_block *source, const struct qprof_linear *address,
                      struct qprof_linear *stride)
{
    struct qprof_linear step;

    *stride = (struct qprof_linear){0};
    for (unsigned i = 0; i < address->count; i++)
        if (!step_of(source, address->symbol[i], &step) || step.narrow ||
            !qprof_linear_add(stride, &step, address->factor[i]))
            return false;
    return true;
}

/* Replace the form's symbols by the numbers of inputs. */
static bool take_inputs(struct qprof_affine_loop_plan *plan, struct qprof_linear *form)
{
    for (unsigned i = 0; i < form->count; i++) {
        unsigned input = 0;
        while (input < plan->input_count && plan->input[input] != form->symbol[i])
            input++;
        if (input == QPROF_MAX_INPUTS)
            return false;
        plan->input[input] = form->symbol[i];
        plan->input_count += input == plan->input_count;
        form->symbol[i] = (uint16_t)input;
    }
    return true;
}

/* The part of the probe from `offset` on, up to a line's width. */
static bool add_stream(struct loop *loop, const struct qprof_step *step, const struct qprof_probe *probe,
                       unsigned offset)
{
    if (loop->stream_count == QPROF_MAX_STREAMS)
        return false;
    struct qprof_stream_form *stream = &loop->streams[loop->stream_count++];
    stream->address = probe->address;
    stream->address.constant += offset;
    stream->claims_lines = step->claims_lines;
    stream->kind = probe->type | (MIN(probe->bytes - offset, QPROF_LINE_BYTES) - 1);
    return stride_of(loop->source, &probe->address, &stream->stride) &&
           take_inputs(loop->plan, &stream->address) && take_inputs(loop->plan, &stream->stride);
}

static bool add_streams(struct loop *loop)
{
    for (unsigned i = 0; i < loop->source->step_count; i++) {
        const struct qprof_step *step = &loop->source->steps[i];
        if (step->needs_record)
            return false;
        for (unsigned j = 0; j < step->instruction.access_count; j++)
            for (unsigned offset = 0; offset < step->probe[j].bytes; offset += QPROF_LINE_BYTES)
                if (!add_stream(loop, step, &step->probe[j], offset))
                    return false;
    }
    return true;
}

static const struct qprof_step *only_writer(const struct qprof_decoded_block *source, unsigned reg)
{
    const struct qprof_step *writer = NULL;

    for (unsigned i = 0; i < source->step_count; i++) {
        if (!(source->steps[i].written & (1U << reg)))
            continue;
        if (writer)
            return NULL;
        writer = &source->steps[i];
    }
    return writer;
}

/* Whether the branch tests the result of the instruction that steps `reg`, or compares `reg` with
 * something that is not in memory. */
static bool ends_on(const struct qprof_decoded_block *source, unsigned reg)
{
    if (!qprof_last_step(source)->instruction.flags.read)
        return qprof_last_step(source)->used & (1U << reg);
    for (unsigned i = source->step_count - 1; i-- > 0;) {
        const struct qprof_step *step = &source->steps[i];
        if (step->instruction.flags.computed)
            return (step->used & (1U << reg)) && step->instruction.access_count == 0;
    }
    return false;
}

/* A register that one instruction steps by a constant. One of 32 bits could wrap round unnoticed, unless
 * it is what ends the loop. */
static bool find_counter(const struct qprof_decoded_block *source, struct qprof_affine_loop_record *record)
{
    bool found = false;

    for (unsigned reg = 0; reg < QPROF_FIRST_LOADED; reg++) {
        const struct qprof_step *writer = only_writer(source, reg);
        struct qprof_linear step;
        if (!writer || !step_of(source, reg, &step) || step.count > 0)
            continue;
        int64_t amount = step.narrow ? (int32_t)step.constant : (int64_t)step.constant;
        if (amount == 0 || amount != (int32_t)amount || (step.narrow && (found || !ends_on(source, reg))))
            continue;
        record->counter = (int)reg;
        record->counter_step = amount;
        record->counter_is_narrow = step.narrow;
        record->counter_offset = (uint16_t)(writer->instruction.address - source->pc);
        found = true;
    }
    return found;
}

/* Nothing interrupts an affine loop, so it must not be able to wait for a signal or another thread. It cannot
 * if it walks through memory, or counts its trips. */
static bool is_finite(const struct loop *loop)
{
    bool may_move = false, counted = false;

    for (unsigned i = 0; i < loop->stream_count; i++) {
        const struct qprof_linear *stride = &loop->streams[i].stride;
        if (stride->count == 0 && stride->constant != 0)
            return true;
        may_move |= stride->count > 0;
    }
    for (unsigned reg = 0; may_move && reg < QPROF_FIRST_LOADED; reg++)
        counted |= only_writer(loop->source, reg) && ends_on(loop->source, reg);
    return counted;
}

bool qprof_plan_affine_loop(const struct qprof_decoded_block *source, struct qprof_affine_loop_plan *plan)
{
    static struct loop loop;
    struct qprof_affine_loop_record head = {
        .record.type = QPROF_RECORD_AFFINE_LOOP, .counter = QPROF_REG_NONE, .counter_step = 1};

    if (!find_counter(source, &head) && !QPROF_CURSOR_COUNTS_TRIPS)
        return false;
    *plan = (struct qprof_affine_loop_plan){
        .input_count = 1,
        .input = {head.counter == QPROF_REG_NONE ? QPROF_CURSOR_INPUT : (uint16_t)head.counter}};
    loop.source = source;
    loop.plan = plan;
    loop.stream_count = 0;
    if (!add_streams(&loop) || !is_finite(&loop))
        return false;

    size_t stream_bytes = loop.stream_count * sizeof loop.streams[0];
    head.record.entries = plan->input_count + 2;
    head.stream_count = loop.stream_count;
    plan->record = memcpy(qprof_arena_take(sizeof head + stream_bytes), &head, sizeof head);
    memcpy(plan->record->streams, loop.streams, stream_bytes);
    return true;
}
