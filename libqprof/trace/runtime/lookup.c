#include "trace/runtime/blocks.h"

#include <sys/mman.h>

/* No user address inverts to either of these. */
enum {
    EMPTY,
    FORGOTTEN
};

/* The slot that holds `pc`, or the empty one that ends its chain. */
static size_t slot_of(const struct qprof_lookup_slot *table, uint64_t pc)
{
    size_t slot = pc % LOOKUP_SLOTS;

    while (table[slot].inverted_target != EMPTY && table[slot].inverted_target != ~pc)
        slot = (slot + 1) % LOOKUP_SLOTS;
    return slot;
}

const uint8_t *qprof_lookup(const struct qprof_thread *thread, bool from_quiet, uint64_t pc)
{
    const struct qprof_lookup_slot *table = thread->lookup[from_quiet];
    const struct qprof_lookup_slot *slot = &table[slot_of(table, pc)];

    return slot->inverted_target == ~pc ? slot->code : NULL;
}

void qprof_lookup_clear(struct qprof_thread *thread)
{
    qprof_syscall(SYS_madvise, thread->lookup, sizeof thread->lookup, MADV_DONTNEED);
    thread->lookup_count[false] = thread->lookup_count[true] = 0;
}

void qprof_lookup_add(struct qprof_thread *thread, bool from_quiet, uint64_t pc, const uint8_t *code)
{
    struct qprof_lookup_slot *table = thread->lookup[from_quiet];
    size_t slot = pc % LOOKUP_SLOTS;

    if (thread->lookup_count[from_quiet] == LOOKUP_SLOTS * 3 / 4)
        qprof_lookup_clear(thread);
    while (table[slot].inverted_target > FORGOTTEN && table[slot].inverted_target != ~pc)
        slot = (slot + 1) % LOOKUP_SLOTS;
    thread->lookup_count[from_quiet] += table[slot].inverted_target == EMPTY;
    table[slot].code = code;
    table[slot].inverted_target = ~pc;
}

void qprof_lookup_forget_in(struct qprof_thread *thread, uint64_t pc)
{
    for (int quiet = 0; quiet < 2; quiet++) {
        struct qprof_lookup_slot *table = thread->lookup[quiet];
        struct qprof_lookup_slot *slot = &table[slot_of(table, pc)];
        if (slot->inverted_target != EMPTY)
            slot->inverted_target = FORGOTTEN; /* its code stays, for a thread that is about to jump */
    }
}

void qprof_lookup_forget(uint64_t pc)
{
    for (size_t i = 0; i < qprof_thread_count(); i++)
        qprof_lookup_forget_in(qprof_thread_at(i), pc);
}
