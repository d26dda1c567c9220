#include "region/permanent.h"

#include <errno.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

enum {
    CHUNK_SIZE = 1 << 20,
    LARGEST_SHARING = CHUNK_SIZE / 16,
};

struct chunk {
    atomic_size_t used;
    _Alignas(QPROF_RECORD_ALIGNMENT) char bytes[CHUNK_SIZE - QPROF_RECORD_ALIGNMENT];
};

static void *map(size_t size)
{
    int saved_errno = errno;
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    errno = saved_errno;
    return memory == MAP_FAILED ? NULL : memory;
}

void *qprof_permanent_new(size_t size)
{
    static struct chunk *_Atomic current;

    size = roundup(size, QPROF_RECORD_ALIGNMENT);
    if (size > LARGEST_SHARING)
        return map(size);
    for (;;) {
        struct chunk *chunk = current;
        size_t used = chunk ? atomic_fetch_add(&chunk->used, size) : 0;
        if (chunk && used + size <= sizeof chunk->bytes)
            return chunk->bytes + used;
        struct chunk *fresh = map(sizeof *fresh);
        if (!fresh)
            return NULL;
        if (!atomic_compare_exchange_strong(&current, &chunk, fresh))
            munmap(fresh, sizeof *fresh);
    }
}

void *qprof_permanent_grow(const void *array, size_t *capacity, size_t element_size)
{
    size_t count = *capacity ? 2 * *capacity : howmany(QPROF_RECORD_ALIGNMENT, element_size);
    void *larger = qprof_permanent_new(count * element_size);

    if (!larger)
        return NULL;
    if (array)
        memcpy(larger, array, *capacity * element_size);
    *capacity = count;
    return larger;
}
