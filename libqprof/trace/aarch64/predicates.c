/* Counts and records what SVE's predicates select. The steps that use one value of a predicate with one
 * width of lane are a group, which is counted once, at its last step. */
#include "trace/aarch64/parts.h"
#include "trace/runtime/tally.h"

static bool is_governed(const struct qprof_step *step)
{
    return step->needs_record && !qprof_repeats(step);
}

static bool is_alike(const struct qprof_step *step, const struct qprof_step *other)
{
    return is_governed(other) && other->encoding->predicate == step->encoding->predicate &&
           other->encoding->predicate_step == step->encoding->predicate_step;
}

static bool changes_predicate_of(const struct qprof_step *step, const struct qprof_step *other)
{
    return other->instruction.writes & qprof_register_bit(QPROF_REG_FIRST_MASK + step->encoding->predicate);
}

/* The next of the step's group in that direction, or NULL. */
static const struct qprof_step *next_in_group(const struct qprof_decoded_block *source,
                                              const struct qprof_step *step, int direction)
{
    for (int i = (int)(step - source->steps) + direction;
         i >= 0 && i < (int)source->step_count && !changes_predicate_of(step, &source->steps[i]);
         i += direction)
        if (is_alike(step, &source->steps[i]))
            return &source->steps[i];
    return NULL;
}

static void count_lanes(struct qprof_trace_counts *cost, const struct qprof_step *step, int64_t lanes)
{
    const struct qprof_access *access = qprof_masked_access(step);

    qprof_count_flops(cost, step->instruction.flops, lanes);
    if (access)
        qprof_count_bytes(cost, access->type, lanes * access->lane_bytes);
}

/* Of one active lane in all of the present step's group; 0 if the step is not the last. */
static uint32_t group_tally(const struct qprof_translation *translation)
{
    const struct qprof_step *step = qprof_present_step(translation);
    struct qprof_trace_counts cost = {0};

    if (next_in_group(translation->source, step, 1))
        return 0;
    for (; step; step = next_in_group(translation->source, step, -1))
        count_lanes(&cost, step, 1);
    return qprof_tally_for(&cost, translation->block);
}

static unsigned lanes_of(const struct qprof_step *step)
{
    return qprof_cpu_sizes()->vector_bytes / step->encoding->predicate_step;
}

static void emit_active_lanes(uint8_t **at, int reg, const struct qprof_encoding *encoding)
{
    qprof_emit(at, 0x25208000 |
                       (uint32_t)(__builtin_ctz(encoding->predicate_step) << 22 | encoding->predicate << 10 |
                                  encoding->predicate << 5 | reg)); /* cntp */
}

void qprof_count_lanes(struct qprof_translation *translation)
{
    uint32_t tally = group_tally(translation);

    if (!tally)
        return;
    int lanes = qprof_scratch(translation, QPROF_THIRD_SCRATCH);
    emit_active_lanes(&translation->hot, lanes, qprof_present_step(translation)->encoding);
    qprof_add_to_counter(translation, tally, lanes);
}

/* `store` is the str of a predicate or of a vector. */
static void store_register(struct qprof_translation *translation, uint32_t store, unsigned bytes)
{
    int place = qprof_scratch(translation, QPROF_SCRATCH), entries = qprof_entries_register(translation);

    qprof_emit_add(&translation->hot, place, entries,
                   8 * (int64_t)qprof_reserve_values(translation, (bytes + 7) / 8));
    qprof_emit(&translation->hot, store | (uint32_t)place << 5);
}

void qprof_probe_predicated(struct qprof_translation *translation)
{
    const struct qprof_step *step = qprof_present_step(translation);
    const struct qprof_access *access = qprof_masked_access(step);
    unsigned first = translation->entries, vector_bytes = qprof_cpu_sizes()->vector_bytes;
    uint32_t tally = group_tally(translation);

    if (!access && !tally)
        return;
    struct qprof_predicated_record *record = qprof_arena_take(sizeof *record);
    *record = (struct qprof_predicated_record){
        .record = {.type = QPROF_RECORD_PREDICATED, .tally = tally},
        .bit_count = (uint16_t)vector_bytes,
        .lane_shift = (uint8_t)__builtin_ctz(step->encoding->predicate_step),
    };
    if (access)
        record->access = *access;
    qprof_start_record(translation, &record->record);
    store_register(translation, 0xe5800000 | (uint32_t)step->encoding->predicate, vector_bytes / 8);
    if (access)
        qprof_store_value(translation, qprof_address_register(translation, access, 0));
    if (access && access->shape == QPROF_SHAPE_GATHERED)
        store_register(translation, 0xe5804000 | (uint32_t)(access->address.index - QPROF_REG_FIRST_VECTOR),
                       vector_bytes);
    record->record.entries = translation->entries - first;
}

static bool is_changed_by(const struct qprof_step *step, const struct qprof_step *from,
                          const struct qprof_step *to)
{
    while (from < to && !changes_predicate_of(step, from))
        from++;
    return from < to;
}

/* The block as it is while all lanes are active, and what those lanes cost. Returns false unless the
 * predicates at its start tell whether they are. */
static bool fill_lanes(const struct qprof_decoded_block *source, struct qprof_decoded_block *full,
                       struct qprof_trace_counts *cost)
{
    bool has_lanes = false;

    qprof_start_decoded_block(full, source->pc);
    for (const struct qprof_step *step = source->steps; step < source->steps + source->step_count; step++) {
        struct qprof_instruction *instruction = &full->steps[full->step_count].instruction;
        struct qprof_access *access = instruction->access;
        full->steps[full->step_count] = *step;
        if (is_governed(step)) {
            if (is_changed_by(step, source->steps, step))
                return false;
            count_lanes(cost, step, lanes_of(step));
            instruction->masked = false;
            has_lanes = true;
        }
        if (access->shape == QPROF_SHAPE_MASKED) {
            access->shape = QPROF_SHAPE_WHOLE;
            access->lane_bytes *= access->lanes;
        }
        qprof_add_step(full);
    }
    return has_lanes;
}

/* Jump to `target` unless all lanes are active. After a trip, only predicates that it writes need a look. */
static void emit_guards(struct qprof_translation *translation, const struct qprof_decoded_block *source,
                        bool after_trip, const uint8_t *target)
{
    const struct qprof_step *end = source->steps + source->step_count;
    int lanes = translation->borrowed.reg[QPROF_SCRATCH];
    uint8_t **hot = &translation->hot;

    for (const struct qprof_step *step = source->steps; step < end; step++) {
        if (!is_governed(step) || next_in_group(source, step, -1) ||
            (after_trip && !is_changed_by(step, step, end)))
            continue;
        unsigned all = lanes_of(step);
        emit_active_lanes(hot, lanes, step->encoding);
        if (all & (all - 1))
            qprof_emit_add(hot, lanes, lanes, -(int64_t)all);
        qprof_emit_jump_if(hot,
                           all & (all - 1) ? qprof_opposite(qprof_if_zero(lanes))
                                           : qprof_if_bit_clear(lanes, (unsigned)__builtin_ctz(all)),
                           target);
    }
}

/* A jump that is out of the way, so that several branches can aim at it before its own target is known. */
static uint8_t *emit_relay(uint8_t **at)
{
    uint8_t *over = qprof_emit_skip(at, QPROF_ALWAYS), *relay = qprof_emit_skip(at, QPROF_ALWAYS);

    qprof_land(over, *at);
    return relay;
}

/* A loop that is affine but for its predicates runs as an affine loop while all lanes are active. Any other
 * trip runs in the code that follows, which also serves for the loop's last branch. */
bool qprof_emit_masked_loop(struct qprof_translation *translation)
{
    static struct qprof_decoded_block full;
    const struct qprof_decoded_block *source = translation->source;
    struct qprof_trace_counts cost = {0};
    struct qprof_affine_loop_plan plan;
    uint8_t **hot = &translation->hot;

    if (!fill_lanes(source, &full, &cost) || !qprof_plan_affine_loop(&full, &plan))
        return false;
    plan.record->lanes_tally = qprof_tally_for(&cost, translation->block);
    uint8_t *to_partial = emit_relay(hot), *to_end = emit_relay(hot);
    emit_guards(translation, source, false, to_partial);

    translation->source = &full;
    const uint8_t *head = qprof_start_affine_loop(translation, &plan);
    emit_guards(translation, source, true, to_end);
    qprof_emit_loop_branch(translation, head);
    qprof_land(to_end, *hot);
    qprof_close_affine_loop(translation, &plan);
    uint8_t *goes_on = qprof_emit_skip(hot, qprof_last_branch(translation));
    qprof_check_affine_loop_length(translation, plan.record);
    qprof_land(goes_on, *hot);
    uint8_t *to_ending = qprof_emit_skip(hot, QPROF_ALWAYS);

    qprof_land(to_partial, *hot);
    translation->source = source;
    translation->step = 0;
    qprof_emit_straight_steps(translation);
    qprof_borrow(translation, qprof_home);
    qprof_land(to_ending, *hot);
    qprof_emit_ending(translation, false);
    translation->block->taken = &qprof_inner_branch;
    return true;
}
