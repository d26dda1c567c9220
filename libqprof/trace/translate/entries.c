/* The accesses and records that a block writes to its thread's buffer. */
#include <string.h>

#include "trace/runtime/process.h"
#include "trace/runtime/tally.h"
#include "trace/translate/translation.h"

unsigned qprof_reserve_values(struct qprof_translation *translation, unsigned count)
{
    memset(translation->has_kind + translation->entries, false, count);
    translation->entries += count;
    return translation->entries - count;
}

void qprof_store_value(struct qprof_translation *translation, int reg)
{
    qprof_store_at(translation, qprof_reserve_values(translation, 1), reg);
}

static void store_entry(struct qprof_translation *translation, int reg, uint8_t kind)
{
    translation->kind[translation->entries] = kind;
    translation->has_kind[translation->entries] = true;
    translation->offset[translation->entries] =
        (uint16_t)(translation->source->steps[translation->step].instruction.address -
                   translation->source->pc);
    qprof_store_at(translation, translation->entries++, reg);
}

static void set_owner(struct qprof_translation *translation)
{
    if ((translation->has_path_slot || qprof_process.profiles_blocks) && !translation->owner_is_set)
        qprof_store_owner(translation);
    translation->owner_is_set = true;
}

/* An access that is wider than a line takes several entries. */
static void probe_whole(struct qprof_translation *translation, const struct qprof_access *access,
                        const struct qprof_probe *usual)
{
    const struct qprof_probe apart = {.bytes = access->shape == QPROF_SHAPE_WHOLE ? access->lane_bytes : 0,
                                      .type = access->type};
    const struct qprof_probe *probe = translation->block->watched ? &apart : usual;

    for (int32_t done = 0; done < probe->bytes; done += QPROF_LINE_BYTES) {
        int32_t bytes = probe->bytes - done < QPROF_LINE_BYTES ? probe->bytes - done : QPROF_LINE_BYTES;
        translation->usual[translation->entries] = (struct qprof_usual_entry){
            (int8_t)usual->offset, (uint8_t)(usual->bytes > QPROF_LINE_BYTES ? bytes : usual->bytes),
            usual->type};
        set_owner(translation);
        store_entry(translation, qprof_address_register(translation, access, probe->offset + done),
                    probe->type | (bytes - 1));
    }
}

void qprof_probe_whole_accesses(struct qprof_translation *translation)
{
    const struct qprof_step *step = qprof_present_step(translation);

    for (unsigned i = 0; i < step->instruction.access_count; i++)
        probe_whole(translation, &step->instruction.access[i], &step->probe[i]);
}

void qprof_start_record(struct qprof_translation *translation, struct qprof_record *record)
{
    record->block = translation->block;
    if (translation->has_path_slot)
        qprof_store_owner(translation);
    store_entry(translation, qprof_constant_register(translation, (uint64_t)record), QPROF_KIND_RECORD);
    translation->owner_is_set = false;
}

unsigned qprof_start_string(struct qprof_translation *translation, const struct qprof_step *step)
{
    struct qprof_string_record *string = qprof_arena_take(sizeof *string);
    unsigned values = 2 * (1 + step->instruction.access_count);

    *string = (struct qprof_string_record){
        .record = {QPROF_RECORD_STRING, 1 + values,
                   qprof_lane_tally(translation->block, step->instruction.access,
                                    step->instruction.access_count),
                   NULL},
        .access_count = step->instruction.access_count,
        .step_bytes = step->instruction.access[0].lane_bytes,
        .type = {step->instruction.access[0].type, step->instruction.access[1].type},
    };
    qprof_start_record(translation, &string->record);
    return qprof_reserve_values(translation, values);
}

static void store_kinds(struct qprof_translation *translation)
{
    /* Four at a time. What spills past the last entry is overwritten by the next block. */
    for (unsigned entry = 0; entry < translation->entries; entry++) {
        uint32_t kinds, left = translation->entries - entry;
        if (!translation->has_kind[entry])
            continue;
        memcpy(&kinds, translation->kind + entry, sizeof kinds);
        qprof_store_kinds(translation, entry,
                          left < sizeof kinds ? kinds & ~(UINT32_MAX << 8 * left) : kinds);
        entry += sizeof kinds - 1;
    }
}

void qprof_open_loop_record(struct qprof_translation *translation, const struct qprof_affine_loop_plan *plan)
{
    plan->record->record.tally = translation->block->tally;
    qprof_start_record(translation, &plan->record->record);
    for (unsigned i = 0; i < plan->input_count; i++)
        qprof_store_value(translation, qprof_input_register(translation, plan->input[i]));
    store_kinds(translation);
}

void qprof_close_loop_record(struct qprof_translation *translation, const struct qprof_affine_loop_plan *plan)
{
    qprof_store_value(translation, qprof_counter_register(translation, plan->record));
    qprof_advance_cursor(translation, (int32_t)translation->entries);
    translation->entries = 0;
}

struct qprof_watched_record *qprof_open_watched(struct qprof_translation *translation)
{
    struct qprof_watched_record *watched = qprof_arena_take(sizeof *watched);
    enum qprof_flow ending = translation->source->ending;

    watched->record.type = QPROF_RECORD_WATCHED;
    watched->needs_prediction =
        ending == QPROF_FLOW_BRANCH || (qprof_is_indirect(ending) && ending != QPROF_FLOW_RETURN);
    qprof_start_record(translation, &watched->record);
    return watched;
}

void qprof_close_watched(struct qprof_translation *translation, struct qprof_watched_record *watched)
{
    watched->record.entries = translation->entries;
    watched->offsets =
        qprof_arena_copy(translation->offset, translation->entries * sizeof translation->offset[0]);
    watched->usual =
        qprof_arena_copy(translation->usual, translation->entries * sizeof translation->usual[0]);
}

void qprof_commit_entries(struct qprof_translation *translation)
{
    store_kinds(translation);
    if (translation->entries)
        qprof_advance_cursor(translation, (int32_t)translation->entries);
}
