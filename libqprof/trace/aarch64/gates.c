/* Gates: see runtime/teams.h. They stand at the start of functions. */
#include "trace/aarch64/parts.h"
#include "trace/runtime/dispatch.h"

enum {
    SCRATCH = QPROF_HOME_SCRATCH,
    OTHER = QPROF_HOME_SECOND_SCRATCH,
};

static void stop_if(uint8_t **at, int32_t field, uint32_t branch, const uint8_t *stop)
{
    qprof_emit_transfer(at, QPROF_LOAD, SCRATCH, QPROF_HOME_THREAD, field);
    qprof_emit_branch(at, branch, stop);
}

static void add(uint8_t **at, int32_t field, int32_t amount)
{
    qprof_emit_transfer(at, QPROF_LOAD, SCRATCH, QPROF_HOME_THREAD, field);
    qprof_emit_add(at, SCRATCH, SCRATCH, amount);
    qprof_emit_transfer(at, QPROF_STORE, SCRATCH, QPROF_HOME_THREAD, field);
}

/* The return address is below exactly one of the mapping's ends. */
static void stop_if_called_from(uint8_t **at, const struct qprof_mapping *mapping, const uint8_t *stop)
{
    qprof_emit_constant(at, SCRATCH, mapping->start);
    qprof_emit_constant(at, OTHER, mapping->end);
    qprof_emit_registers(at, QPROF_SUBTRACT, SCRATCH, QPROF_LINK_REGISTER, SCRATCH, 0);
    qprof_emit_registers(at, QPROF_SUBTRACT, OTHER, QPROF_LINK_REGISTER, OTHER, 0);
    qprof_emit_registers(at, QPROF_EXCLUSIVE_NOR, SCRATCH, SCRATCH, OTHER, 0);
    qprof_emit_branch(at, qprof_if_bit_clear(SCRATCH, 63), stop);
}

const uint8_t *qprof_emit_gate(const struct qprof_block *block, const struct qprof_mapping *mapping)
{
    struct qprof_code_space before = qprof_code_space;
    uint8_t **at = &qprof_code_space.cold;
    const uint8_t *stop = *at;

    qprof_emit_constant(at, SCRATCH, block->pc);
    qprof_emit_transfer(at, QPROF_STORE, SCRATCH, QPROF_HOME_THREAD, THREAD_PC);
    qprof_emit_leave(at, &qprof_gate_exit);

    const uint8_t *gate = *at;
    if (block->meeting == QPROF_MEETING_LOCK) {
        stop_if(at, QPROF_AT(member.free_passes), qprof_if_zero(SCRATCH), stop);
        add(at, QPROF_AT(member.free_passes), -1);
        add(at, QPROF_AT(unpublished_sections), 1);
    } else {
        stop_if(at, QPROF_AT(member.locked_at), qprof_opposite(qprof_if_zero(SCRATCH)), stop);
        stop_if_called_from(at, mapping, stop);
    }
    qprof_emit_jump(at, block->code);
    qprof_publish_code(before, qprof_code_space);
    return gate;
}
