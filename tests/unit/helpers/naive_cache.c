#include "helpers/naive_cache.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

struct way {
    uint64_t line, used; /* empty if never used */
    bool dirty;
};

struct naive_machine {
    struct qprof_geometry geometry;
    struct way *ways[QPROF_MAX_CORES][QPROF_CACHE_LEVELS]; /* by instance */
    uint64_t clock;
};

struct request {
    struct naive_machine *machine;
    const struct qprof_cache_shape *shapes;
    bool plain_store;
    int64_t *traffic;
};

const struct test_machine test_haswell = {16, false, {{64, 8, 1}, {512, 8, 1}, {32768, 20, 16}}};

struct qprof_geometry *test_geometry(const struct test_machine *machine)
{
    static struct qprof_geometry geometry;
    geometry.core_count = machine->cores;
    geometry.doublings = (struct qprof_doublings){0};
    geometry.victim_l3 = machine->victim_l3;
    for (unsigned core = 0; core < machine->cores; core++) {
        for (unsigned level = 0; level < QPROF_CACHE_LEVELS; level++) {
            uint32_t ways = machine->level[level].ways;
            geometry.cache[core][level] = (struct qprof_cache_shape){
                .bytes = (uint64_t)machine->level[level].sets * ways * QPROF_LINE_BYTES,
                .ways = ways,
                .instance = ways ? core / machine->level[level].cores_sharing : 0,
            };
        }
    }
    return &geometry;
}

static unsigned line_bytes(const struct naive_machine *machine)
{
    return qprof_line_bytes(machine->geometry.doublings);
}

struct naive_machine *naive_new(const struct qprof_geometry *geometry)
{
    struct naive_machine *machine = calloc(1, sizeof *machine);
    machine->geometry = *geometry;
    return machine;
}

void naive_free(struct naive_machine *machine)
{
    for (unsigned instance = 0; instance < QPROF_MAX_CORES; instance++)
        for (unsigned level = 0; level < QPROF_CACHE_LEVELS; level++)
            free(machine->ways[instance][level]);
    free(machine);
}

static uint64_t hashed_set(uint64_t line, uint64_t sets, uint32_t ways)
{
    uint64_t fraction = (~(line / 64) & 0x3fffffff) * UINT64_C(0x9e3779b97f4a7c15);
    uint64_t bend = (uint64_t)(65536 * (ways < 12 ? 0.45 : 1.55 / sqrt(ways)));
    fraction += (fraction >> 40) * (~fraction >> 40) * bend;
    return (uint64_t)((unsigned __int128)fraction * (sets / 64) >> 64) * 64 + line % 64;
}

/* The way that holds the line, or else the one that has gone unused the longest. */
static struct way *look_up(const struct request *request, unsigned level, uint64_t line)
{
    const struct qprof_cache_shape *shape = &request->shapes[level];
    uint64_t sets = shape->bytes / line_bytes(request->machine) / shape->ways;
    struct way **ways = &request->machine->ways[shape->instance][level];
    if (!*ways)
        *ways = calloc(sets * shape->ways, sizeof **ways);
    struct way *set = *ways + (level == 2 ? hashed_set(line, sets, shape->ways) : line % sets) * shape->ways;
    struct way *oldest = set;
    for (struct way *way = set; way < set + shape->ways; way++) {
        if (way->used && way->line == line)
            return way;
        if (way->used < oldest->used)
            oldest = way;
    }
    return oldest;
}

static bool holds_victims(const struct request *request, unsigned level)
{
    return level == 2 && request->machine->geometry.victim_l3;
}

static bool is_in_another_l2(const struct request *request, uint64_t line)
{
    const struct qprof_geometry *geometry = &request->machine->geometry;
    for (unsigned core = 0; core < geometry->core_count; core++) {
        struct request other = {.machine = request->machine, .shapes = geometry->cache[core]};
        if (other.shapes[2].instance != request->shapes[2].instance ||
            other.shapes[1].instance == request->shapes[1].instance)
            continue;
        const struct way *way = look_up(&other, 1, line);
        if (way->used && way->line == line)
            return true;
    }
    return false;
}

static void visit(const struct request *request, unsigned level, uint64_t line, bool dirty, bool evicted)
{
    if (level == QPROF_CACHE_LEVELS) {
        request->traffic[QPROF_TRAFFIC_RAM_WRITE] += evicted ? line_bytes(request->machine) : 0;
        request->traffic[QPROF_TRAFFIC_ALLOCATE] +=
            !evicted && request->plain_store ? line_bytes(request->machine) : 0;
        return;
    }
    unsigned below = level + 1;
    while (below < QPROF_CACHE_LEVELS && !request->shapes[below].bytes)
        below++;
    struct way *way = look_up(request, level, line);
    struct way old = *way;
    bool hit = old.used && old.line == line;
    if (!hit && !evicted && !(holds_victims(request, level) && is_in_another_l2(request, line))) {
        request->traffic[below - 1] += line_bytes(request->machine);
        visit(request, below, line, false, false);
    }
    if (holds_victims(request, level) && !evicted)
        return;
    *way = (struct way){line, ++request->machine->clock, dirty || (hit && old.dirty)};
    if (!hit && old.used && (old.dirty || holds_victims(request, below))) {
        request->traffic[below - 1] += old.dirty ? line_bytes(request->machine) : 0;
        visit(request, below, old.line, old.dirty, true);
    }
}

static void forget(const struct request *request, uint64_t line)
{
    for (unsigned level = 0; level < QPROF_CACHE_LEVELS; level++) {
        struct way *way = request->shapes[level].bytes ? look_up(request, level, line) : NULL;
        if (way && way->line == line)
            *way = (struct way){0};
    }
}

void naive_access(struct naive_machine *machine, unsigned core, uint64_t address, uint8_t kind,
                  int64_t traffic[QPROF_TRAFFIC_COUNT])
{
    unsigned type = kind & QPROF_ACCESS_TYPE_MASK;
    unsigned size = (kind & QPROF_ACCESS_SIZE_MASK) + 1;
    struct request request = {machine, machine->geometry.cache[core], type == QPROF_ACCESS_STORE, traffic};
    for (uint64_t line = address / line_bytes(machine); line <= (address + size - 1) / line_bytes(machine);
         line++) {
        if (type == QPROF_ACCESS_STREAM)
            forget(&request, line);
        else
            visit(&request, 0, line, type != QPROF_ACCESS_LOAD, false);
    }
    if (type == QPROF_ACCESS_STREAM) { /* in whole 64ths of a line */
        unsigned unit = line_bytes(machine) / 64;
        size = (address % unit + size + unit - 1) / unit * unit;
        traffic[QPROF_TRAFFIC_RAM] += size;
        traffic[QPROF_TRAFFIC_RAM_WRITE] += size;
    }
}
