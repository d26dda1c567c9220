/* Arrays, of elements and of bytes. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define QPROF_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* -1, 0 or 1, for qsort(). */
#define QPROF_ORDER(one, other) (((one) > (other)) - ((one) < (other)))

/* Make room for one more element after the `count` that `array` holds; false without memory. The array starts
 * as NULL and grows only by this. Its capacity is the next power of two, and so need not be stored. */
#define QPROF_MAKE_ROOM(array, count) qprof_make_room(&(array), count, sizeof *(array))
static inline bool qprof_make_room(void *pointer, size_t count, size_t size)
{
    void *array;

    if (count & (count - 1))
        return true;
    memcpy(&array, pointer, sizeof array);
    if ((array = reallocarray(array, count ? 2 * count : 1, size)))
        memcpy(pointer, &array, sizeof array);
    return array != NULL;
}

/* Continue `hash`, which starts at 0, over `size` bytes: FNV-1a, to turn facts into one number. */
static inline uint64_t qprof_hash_bytes(uint64_t hash, const void *data, size_t size)
{
    hash ^= 0xcbf29ce484222325;
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ ((const unsigned char *)data)[i]) * 0x100000001b3;
    return hash;
}
