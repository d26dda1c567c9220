#include "profile/stacks.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>

enum {
    MOST_FRAMES = 96,
    MOST_CALLS = 1 << 18,
    BUCKET_BITS = 14,
    THREAD_HEADROOM = 1 << 14, /* of a stack, for what the C library keeps above its first frame */
};

static const uint64_t longest_stack = UINT64_C(16) << 30;

/* Two threads may add one call at once. It is then there twice, which does no harm. */
static struct {
    _Atomic uint32_t count;
    _Atomic uint32_t first[1 << BUCKET_BITS];
    struct {
        struct qprof_call_record call;
        uint32_t next;
    } entries[MOST_CALLS];
} * table;

static _Thread_local struct {
    uint64_t start, end;
} stack __attribute__((tls_model("initial-exec")));

void qprof_stacks_add_thread(const void *end, size_t bytes)
{
    stack.end = (uint64_t)end;
    stack.start = stack.end - (bytes - MIN(bytes, THREAD_HEADROOM));
}

void qprof_stacks_start(void)
{
    extern void *__libc_stack_end;
    struct rlimit limit = {0};
    void *memory =
        mmap(NULL, sizeof *table, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

    table = memory == MAP_FAILED ? NULL : memory;
    getrlimit(RLIMIT_STACK, &limit);
    qprof_stacks_add_thread(__libc_stack_end, MIN(limit.rlim_cur, longest_stack));
}

/* Before glibc 2.35, only the loader's lock leads to it. */
static const void *unwind_table_of(uint64_t pc)
{
#ifdef DLFO_STRUCT_HAS_EH_DBASE
    struct dl_find_object found;
    return _dl_find_object((void *)pc, &found) == 0 ? found.dlfo_eh_frame : NULL;
#else
    (void)pc;
    return NULL;
#endif
}

static uint32_t call_from(uint32_t parent, uint64_t return_address)
{
    uint64_t key = return_address ^ (uint64_t)parent << 40;
    _Atomic uint32_t *first = &table->first[key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - BUCKET_BITS)];

    for (uint32_t outer = parent; outer; outer = (uint32_t)table->entries[outer].call.parent)
        if (table->entries[outer].call.return_address == return_address)
            return outer;
    for (uint32_t at = *first; at; at = table->entries[at].next)
        if (table->entries[at].call.return_address == return_address &&
            table->entries[at].call.parent == parent)
            return at;
    if (table->count >= MOST_CALLS / 2) /* leaving room for threads that pass this test together */
        return 0;
    uint32_t at = ++table->count;
    table->entries[at].call = (struct qprof_call_record){return_address, parent};
    table->entries[at].next = *first;
    while (!atomic_compare_exchange_weak(first, &table->entries[at].next, at))
        continue;
    return at;
}

uint32_t qprof_stack_call(struct qprof_frame frame)
{
    uint64_t return_addresses[MOST_FRAMES];
    uint32_t call = 0;

    if (!table || frame.stack_pointer < stack.start || frame.stack_pointer >= stack.end)
        return 0;
    for (unsigned i = qprof_unwind(frame, stack.end, unwind_table_of, return_addresses, MOST_FRAMES);
         i-- > 0;)
        call = call_from(call, return_addresses[i]);
    return call;
}

void qprof_stacks_visit(void (*visit)(const struct qprof_call_record *call, void *data), void *data)
{
    for (uint32_t at = 1, count = table ? table->count : 0; at <= count; at++)
        visit(&table->entries[at].call, data);
}
