#include "cache/array_map.h"

#include <stdatomic.h>

/* An entry for a table in which everything is `array`; or `array` itself if there is no room. */
static uint32_t new_table(struct qprof_array_map *map, unsigned level, uint32_t array)
{
    size_t size = qprof_map_table_size(level), place = qprof_map_table_size(0) + map->used;

    if (map->spare[level]) {
        place = map->spare[level] - QPROF_MAP_TABLE;
        map->spare[level] = map->entries[place];
    } else if (place + size + qprof_map_table_size(1) <=
               QPROF_MAP_ENTRIES) { /* a stale reader stays inside */
        map->used += (uint32_t)size;
    } else {
        return array;
    }
    for (size_t i = 0; i < size; i++)
        map->entries[place + i] = array;
    atomic_thread_fence(memory_order_release); /* readers take no lock */
    return QPROF_MAP_TABLE + (uint32_t)place;
}

static void release(struct qprof_array_map *map, unsigned level, uint32_t entry)
{
    if (entry < QPROF_MAP_TABLE)
        return;
    volatile uint32_t *table = &map->entries[entry - QPROF_MAP_TABLE];
    for (size_t i = 0; i < qprof_map_table_size(level); i++)
        release(map, level + 1, table[i]);
    table[0] = map->spare[level];
    map->spare[level] = entry;
}

/* The range lies within what the table covers. */
static void set_in(struct qprof_array_map *map, unsigned level, uint32_t table, uint64_t start, uint64_t end,
                   uint32_t array)
{
    unsigned shift = qprof_map_shifts[level + 1];

    for (uint64_t next; start < end; start = next) {
        volatile uint32_t *entry =
            &map->entries[table - QPROF_MAP_TABLE + (start >> shift) % qprof_map_table_size(level)];
        uint32_t old = *entry;
        next = ((start >> shift) + 1) << shift;
        if (old == array)
            continue;
        if (level == QPROF_MAP_LEVELS - 1 || (next <= end && next - start == UINT64_C(1) << shift)) {
            *entry = array;
            release(map, level + 1, old);
            continue;
        }
        if (old < QPROF_MAP_TABLE)
            *entry = new_table(map, level + 1, old);
        if (*entry >= QPROF_MAP_TABLE)
            set_in(map, level + 1, *entry, start, next < end ? next : end, array);
    }
}

void qprof_array_map_set(struct qprof_array_map *map, uint64_t start, uint64_t bytes, uint32_t array)
{
    const uint64_t all = UINT64_C(1) << QPROF_MAP_ADDRESS_BITS;

    start %= all;
    set_in(map, 0, QPROF_MAP_TABLE, start, start + (bytes < all ? bytes : all), array);
}
