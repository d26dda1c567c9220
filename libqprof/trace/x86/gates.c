/* Gates: see runtime/teams.h. They stand at the start of functions, where the flags are free. */
#include "trace/runtime/dispatch.h"
#include "trace/x86/parts.h"

enum {
    SCRATCH = QPROF_HOME_SCRATCH
};

static void stop_if(uint8_t **at, int32_t field, enum qprof_condition against_zero, const uint8_t *stop)
{
    qprof_emit(at, QPROF_LOAD, SCRATCH, qprof_field(field));
    QPROF_EMIT(at, 0x4d, 0x85, 0xd2); /* test r10, r10 */
    qprof_emit_jump(at, against_zero, stop);
}

static void add(uint8_t **at, int32_t field, int32_t amount)
{
    qprof_emit(at, QPROF_LOAD, SCRATCH, qprof_field(field));
    qprof_emit(at, QPROF_LEA, SCRATCH, qprof_at(SCRATCH, amount));
    qprof_emit(at, QPROF_STORE, SCRATCH, qprof_field(field));
}

static void stop_if_called_from(uint8_t **at, const struct qprof_mapping *mapping, const uint8_t *stop)
{
    uint32_t size = (uint32_t)(mapping->end - mapping->start);

    qprof_emit_constant(at, SCRATCH, -mapping->start);
    QPROF_EMIT(at, 0x4c, 0x03, 0x14, 0x24); /* add r10, [rsp] */
    QPROF_EMIT(at, 0x49, 0x81, 0xfa);       /* cmp r10, size */
    qprof_emit_bytes(at, &size, sizeof size);
    qprof_emit_jump(at, QPROF_BELOW, stop);
}

const uint8_t *qprof_emit_gate(const struct qprof_block *block, const struct qprof_mapping *mapping)
{
    uint8_t **at = &qprof_code_space.cold;
    const uint8_t *stop = *at;

    qprof_emit_constant(at, SCRATCH, block->pc);
    qprof_emit(at, QPROF_STORE, SCRATCH, qprof_field(THREAD_PC));
    qprof_emit_leave(at, &qprof_gate_exit);

    const uint8_t *gate = *at;
    if (block->meeting == QPROF_MEETING_LOCK) {
        stop_if(at, QPROF_AT(member.free_passes), QPROF_EQUAL, stop);
        add(at, QPROF_AT(member.free_passes), -1);
        add(at, QPROF_AT(unpublished_sections), 1);
    } else {
        stop_if(at, QPROF_AT(member.locked_at), QPROF_NOT_EQUAL, stop);
        stop_if_called_from(at, mapping, stop);
    }
    qprof_emit_jump(at, QPROF_ALWAYS, block->code);
    return gate;
}
