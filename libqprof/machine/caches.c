/* Filling the gaps in a description of caches. */
#include <stdio.h>
#include <unistd.h>

#include "base/array.h"
#include "machine/readers.h"

#define KIB(count) ((uint64_t)(count) << 10)

static const struct qprof_cache_shape usual[QPROF_CACHE_LEVELS] = {
    {.bytes = KIB(32), .ways = 8},
    {.bytes = KIB(1024), .ways = 16},
    {.bytes = KIB(16384), .ways = 16},
};

/* What QEMU shows a guest, for Intel and for AMD, unless it is told to pass on the host's caches. */
static const struct qprof_cache_shape stand_ins[][QPROF_CACHE_LEVELS] = {
    {{.bytes = KIB(32), .ways = 8}, {.bytes = KIB(4096), .ways = 16}, {.bytes = KIB(16384), .ways = 16}},
    {{.bytes = KIB(64), .ways = 2}, {.bytes = KIB(512), .ways = 16}, {.bytes = KIB(16384), .ways = 16}},
};

static void say_assumed(struct qprof_machine *machine, const struct qprof_arm_core *known, const char *cause)
{
    const struct qprof_cache_shape *cache = machine->geometry.cache[0];
    char l3[48] = "no L3";

    if (machine->assumed[0])
        return;
    if (cache[2].bytes)
        snprintf(l3, sizeof l3, "L3 %u KiB %u-way", (unsigned)(cache[2].bytes >> 10), cache[2].ways);
    snprintf(machine->assumed, sizeof machine->assumed,
             "%s, so the model assumes %s%sL1 %u KiB %u-way, L2 %u KiB %u-way and %s; to correct that, set "
             "QPROF_MACHINE to a machine file",
             cause, known ? known->name : "", known ? "'s usual " : "", (unsigned)(cache[0].bytes >> 10),
             cache[0].ways, (unsigned)(cache[1].bytes >> 10), cache[1].ways, l3);
}

void qprof_complete_caches(struct qprof_machine *machine)
{
    bool guessed = false;

    for (unsigned core = 0; core < machine->geometry.core_count; core++) {
        for (int level = 0; level < QPROF_CACHE_LEVELS; level++) {
            struct qprof_cache_shape *cache = &machine->geometry.cache[core][level];
            if (cache->bytes && !cache->ways) {
                cache->ways = usual[level].ways;
                guessed = true;
            }
            if (cache->bytes)
                cache->bytes -=
                    cache->bytes % ((uint64_t)cache->ways * qprof_line_bytes(machine->geometry.doublings));
            if (!cache->bytes)
                *cache = (struct qprof_cache_shape){0};
        }
    }
    if (guessed)
        say_assumed(machine, NULL, "the caches' ways are not all known");
}

static struct qprof_cache_shape cache_by_cpuid(int level)
{
    static const int sizes[] = {_SC_LEVEL1_DCACHE_SIZE, _SC_LEVEL2_CACHE_SIZE, _SC_LEVEL3_CACHE_SIZE};
    static const int ways[] = {_SC_LEVEL1_DCACHE_ASSOC, _SC_LEVEL2_CACHE_ASSOC, _SC_LEVEL3_CACHE_ASSOC};
    long size = sysconf(sizes[level]), way_count = sysconf(ways[level]);
    struct qprof_cache_shape cache = usual[level];

    if (size > 0)
        cache.bytes = size;
    if (size > 0 && way_count > 0)
        cache.ways = way_count;
    return cache;
}

static bool is_stand_in(const struct qprof_cache_shape caches[QPROF_CACHE_LEVELS])
{
    for (size_t i = 0; i < QPROF_COUNT_OF(stand_ins); i++) {
        bool same = true;
        for (int level = 0; level < QPROF_CACHE_LEVELS; level++)
            same &= caches[level].bytes == stand_ins[i][level].bytes &&
                    caches[level].ways == stand_ins[i][level].ways;
        if (same)
            return true;
    }
    return false;
}

void qprof_assume_hidden_caches(struct qprof_machine *machine, const struct qprof_arm_core *known,
                                bool ask_cpu)
{
    struct qprof_geometry *geometry = &machine->geometry;
    bool hidden = false;

    for (unsigned core = 0; core < geometry->core_count; core++)
        hidden |= !geometry->cache[core][QPROF_L1].bytes || !geometry->cache[core][QPROF_L2].bytes;
    if (!hidden) {
        if (is_stand_in(geometry->cache[0]))
            say_assumed(machine, NULL, "this virtual machine shows QEMU's stand-ins for the real caches");
        return;
    }
    for (int level = 0; level < QPROF_CACHE_LEVELS; level++) {
        struct qprof_cache_shape shape = ask_cpu ? cache_by_cpuid(level) : usual[level];
        unsigned sharers = known ? known->cache[level].sharers : level != QPROF_L3;
        if (known)
            shape =
                (struct qprof_cache_shape){KIB(known->cache[level].kibibytes), known->cache[level].ways, 0};
        for (unsigned core = 0; core < geometry->core_count; core++) {
            shape.instance = sharers ? core / sharers : 0;
            if (!geometry->cache[core][level].bytes)
                geometry->cache[core][level] = shape;
        }
    }
    say_assumed(machine, known, "the machine hides its caches");
}

static bool same_shape(const struct qprof_cache_shape *one, const struct qprof_cache_shape *other)
{
    return one->bytes == other->bytes && one->ways == other->ways;
}

/* How many cores from `first` on share its cache. */
static unsigned count_sharers(const struct qprof_geometry *geometry, unsigned first, enum qprof_level level)
{
    const struct qprof_cache_shape *cache = &geometry->cache[first][level];
    unsigned core = first;

    while (core < geometry->core_count && geometry->cache[core][level].instance == cache->instance &&
           same_shape(&geometry->cache[core][level], cache))
        core++;
    return core - first;
}

struct qprof_cache_group qprof_cache_group_at(const struct qprof_geometry *geometry, unsigned first,
                                              enum qprof_level level)
{
    struct qprof_cache_group group = {.shape = geometry->cache[first][level],
                                      .sharers = count_sharers(geometry, first, level)};

    while (first + group.cores < geometry->core_count &&
           same_shape(&geometry->cache[first + group.cores][level], &group.shape) &&
           count_sharers(geometry, first + group.cores, level) == group.sharers)
        group.cores += group.sharers;
    return group;
}
