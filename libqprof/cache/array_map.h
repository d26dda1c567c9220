/* Which array each address belongs to: a radix tree, in which one entry can stand for a whole subtree.
 *
 * One thread at a time may write. Any may read meanwhile, and gets some array that has been set. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
    QPROF_MAP_LEVELS = 5,
    QPROF_MAP_ADDRESS_BITS = 42, /* as many as the cache model keeps */
    QPROF_MAP_ENTRIES = 1 << 24,
};

/* Marks an entry that holds the place of a table, not an array. */
#define QPROF_MAP_TABLE (UINT32_C(1) << 31)

/* An entry at each level covers 1 GiB, 2 MiB, a page, a line and a word. */
static const uint8_t qprof_map_shifts[QPROF_MAP_LEVELS + 1] = {QPROF_MAP_ADDRESS_BITS, 30, 21, 12, 6, 3};

/* Starts zeroed, with every address in array 0. */
struct qprof_array_map {
    uint32_t used;                    /* entries, beyond the first table */
    uint32_t spare[QPROF_MAP_LEVELS]; /* tables, each of which has the next one's place in its first entry */
    volatile uint32_t entries[QPROF_MAP_ENTRIES];
};

/* Give a range, widened to whole words, to an array. Once the map is full, its ragged ends stay as they were.
 */
void qprof_array_map_set(struct qprof_array_map *map, uint64_t start, uint64_t bytes, uint32_t array);

static inline size_t qprof_map_table_size(unsigned level)
{
    return (size_t)1 << (qprof_map_shifts[level] - qprof_map_shifts[level + 1]);
}

/* Also sets *end to an address up to which all is in the same array. */
static inline uint32_t qprof_array_from(const struct qprof_array_map *map, uint64_t address, uint64_t *end)
{
    uint32_t entry = QPROF_MAP_TABLE;

#pragma GCC unroll 5
    for (unsigned level = 0; level < QPROF_MAP_LEVELS; level++) {
        entry = map->entries[entry - QPROF_MAP_TABLE +
                             (address >> qprof_map_shifts[level + 1]) % qprof_map_table_size(level)];
        *end = (address | ((UINT64_C(1) << qprof_map_shifts[level + 1]) - 1)) + 1;
        if (entry < QPROF_MAP_TABLE)
            return entry;
    }
    return 0;
}

static inline uint32_t qprof_array_at(const struct qprof_array_map *map, uint64_t address)
{
    uint64_t end;

    return qprof_array_from(map, address, &end);
}
