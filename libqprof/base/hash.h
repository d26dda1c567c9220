/* FNV-1a, to turn the facts that identify a job, a node or a run into one number. */
#ifndef QPROF_BASE_HASH_H
#define QPROF_BASE_HASH_H

#include <stddef.h>
#include <stdint.h>

/* Continue `hash`, which starts at 0, over `size` bytes. */
static inline uint64_t qprof_hash_bytes(uint64_t hash, const void *data, size_t size)
{
    hash ^= 0xcbf29ce484222325;
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ ((const unsigned char *)data)[i]) * 0x100000001b3;
    return hash;
}

#endif
