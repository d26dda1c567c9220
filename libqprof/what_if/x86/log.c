/* The code with which a copy records what it does. */
#include <string.h>

#include "what_if/x86/layout.h"

enum {
    JRCXZ = 0xe3,
};

static struct qprof_memory in_log(int32_t offset)
{
    return qprof_at(QPROF_RCX, (int32_t)(intptr_t)qprof_low->log_overflow - QPROF_LOG_FULL_AT + offset);
}

/* Returns the bytes that it takes. The address is in rax, and the cursor in rcx. */
static int32_t write_old_value(struct qprof_copier *writer, const struct qprof_access *access, int32_t offset)
{
    unsigned bytes = qprof_access_bytes(access), done = 0;
    enum qprof_opcode load = bytes == 1   ? QPROF_LOAD8
                             : bytes == 2 ? QPROF_LOAD16
                             : bytes == 4 ? QPROF_LOAD32
                                          : QPROF_LOAD;

    for (; done < bytes; done += sizeof(uint64_t)) {
        struct qprof_memory source = qprof_at(QPROF_RAX, (int32_t)done);
        source.segment = access->address.thread_relative ? QPROF_FS : 0;
        qprof_emit(&writer->at, load, QPROF_RDX, source);
        qprof_emit(&writer->at, QPROF_STORE, QPROF_RDX, in_log(offset + (int32_t)done));
    }
    return (int32_t)done;
}

/* It changes no flags. Only an op's first entry may find the log full, as the op then starts again. */
static void write_log_entry(struct qprof_copier *writer, struct qprof_log_entry entry, bool first)
{
    const struct qprof_access *access = &writer->recipe->scope->ops[entry.op].is.access[entry.access];
    uint32_t borrowed = 1 << QPROF_RCX | entry.has_address << QPROF_RAX | entry.old << QPROF_RDX;
    uint8_t **at = &writer->at, tag[sizeof entry];
    int32_t size = sizeof entry;

    qprof_borrow_registers(writer, QPROF_STORE, borrowed);
    if (entry.has_address && access->address.pc_relative)
        qprof_emit_constant(at, QPROF_RAX, access->address.displacement);
    else if (entry.has_address)
        qprof_emit(at, QPROF_LEA, QPROF_RAX, qprof_memory_of(access, 0));
    if (first) {
        qprof_emit(at, QPROF_LOAD8, QPROF_RCX,
                   qprof_absolute((uint8_t *)&qprof_low->cursor + QPROF_LOG_FULL_BYTE));
        uint8_t *skip = qprof_emit_skip(at, JRCXZ);
        qprof_borrow_registers(writer, QPROF_LOAD, borrowed);
        qprof_write_exit(writer, QPROF_ALWAYS, entry.op);
        qprof_land(skip, *at);
    }
    qprof_emit(at, QPROF_LOAD, QPROF_RCX, qprof_absolute(&qprof_low->cursor));
    qprof_emit(at, QPROF_STORE, QPROF_RAX, in_log(0));
    memcpy(tag, &entry, sizeof entry);
    QPROF_EMIT(at, 0x66);
    qprof_emit(at, 0xc7, 0, in_log(sizeof entry - 2)); /* a 16-bit constant */
    qprof_emit_bytes(at, tag + sizeof entry - 2, 2);
    size += entry.old ? write_old_value(writer, access, size) : 0;
    qprof_emit(at, QPROF_LEA, QPROF_RCX, qprof_at(QPROF_RCX, size));
    qprof_emit(at, QPROF_STORE, QPROF_RCX, qprof_absolute(&qprof_low->cursor));
    qprof_borrow_registers(writer, QPROF_LOAD, borrowed);
}

void qprof_write_recording(struct qprof_copier *writer, int index)
{
    const struct qprof_op *op = &writer->recipe->scope->ops[index];
    bool all = writer->recipe->recording == QPROF_RECORDS_ALL, first = true;
    bool runs = writer->recipe->edits[index].change != QPROF_CHANGE_DROP;

    for (unsigned i = 0; i < op->is.access_count; i++) {
        const struct qprof_access *access = &op->is.access[i];
        if (access->shape == QPROF_SHAPE_GATHERED || (!all && access->type == QPROF_ACCESS_LOAD))
            continue;
        write_log_entry(
            writer, (struct qprof_log_entry){.op = index, .access = i, .has_address = 1, .old = !all && runs},
            first);
        first = false;
    }
    if (all && first && op->starts_block)
        write_log_entry(writer, (struct qprof_log_entry){.op = index}, true);
}
