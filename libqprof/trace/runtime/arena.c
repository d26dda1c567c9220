#include "trace/runtime/arena.h"

#include <string.h>
#include <sys/mman.h>

#include "base/system.h"
#include "trace/cpu.h"

enum {
    HOT_BYTES = (QPROF_CODE_BYTES >> 20) * 8 / 11 << 20,
    COLD_BYTES = QPROF_CODE_BYTES - HOT_BYTES,
    DATA_BYTES = 768 << 20,
    CODE_HEADROOM = 1 << 20,
    DATA_HEADROOM = 128 << 20, /* a hash table may double its buckets */
};

struct qprof_code_space qprof_code_space;
static uint8_t *code, *data, *next_data;

bool qprof_arena_start(void)
{
    code = qprof_reserve(HOT_BYTES + COLD_BYTES, PROT_READ | PROT_WRITE | PROT_EXEC);
    data = next_data = qprof_reserve(DATA_BYTES, PROT_READ | PROT_WRITE);
    if (!code || !data)
        return false;
    qprof_code_space = (struct qprof_code_space){code, code + HOT_BYTES};
    return true;
}

bool qprof_arena_has_room(void)
{
    return qprof_code_space.hot - code < HOT_BYTES - CODE_HEADROOM &&
           qprof_code_space.cold - code < HOT_BYTES + COLD_BYTES - CODE_HEADROOM &&
           next_data - data < DATA_BYTES - DATA_HEADROOM;
}

void *qprof_arena_take(size_t bytes)
{
    void *taken = next_data;

    next_data += (bytes + 7) & ~(size_t)7;
    return taken;
}

void *qprof_arena_copy(const void *source, size_t bytes)
{
    return memcpy(qprof_arena_take(bytes), source, bytes);
}

bool qprof_is_translated_code(uint64_t address)
{
    return address - (uint64_t)code < HOT_BYTES;
}
