/* Memory levels, and the shape of a machine's data caches: all that the cache model knows of a machine. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Memory levels, nearest first. L4 is MCDRAM or HBM, which only counters see. */
enum qprof_level {
    QPROF_L1,
    QPROF_L2,
    QPROF_L3,
    QPROF_L4,
    QPROF_RAM,
    QPROF_LEVEL_COUNT,
};

/* As shown to people: "L1", "RAM". */
static inline const char *qprof_level_name(enum qprof_level level)
{
    static const char *const names[] = {"L1", "L2", "L3", "L4", "RAM"};
    return names[level];
}

/* As spelt in columns and keys: "l1", "ram". */
static inline const char *qprof_level_key(enum qprof_level level)
{
    static const char *const keys[] = {"l1", "l2", "l3", "l4", "ram"};
    return keys[level];
}

enum {
    QPROF_LINE_BYTES = 64, /* the shortest line, and the longest access */
    QPROF_SMALLEST_PAGE_BYTES = 4096,
    QPROF_MOST_LINE_DOUBLINGS = 2,
    QPROF_MOST_PAGE_DOUBLINGS = 4,
    QPROF_CACHE_LEVELS = 3,
    QPROF_MAX_CORES = 1024,
};

/* An access's kind is one byte: its size less one (1 to 64 bytes), and these. */
enum {
    QPROF_ACCESS_SIZE_MASK = 0x3f,
    QPROF_ACCESS_LOAD = 0x00,
    QPROF_ACCESS_STORE = 0x40,
    QPROF_ACCESS_UPDATE = 0x80, /* a load and then a store of the same bytes */
    QPROF_ACCESS_STREAM = 0xc0, /* a non-temporal store */
    QPROF_ACCESS_TYPE_MASK = 0xc0,
};

struct qprof_cache_shape {
    uint64_t bytes; /* 0 if the core lacks this level */
    uint32_t ways;
    uint32_t instance; /* cores with the same number at a level share that cache */
};

/* How often the shortest line and the smallest page are doubled, so that zeros mean the usual sizes. */
struct qprof_doublings {
    uint8_t line, page;
};

static inline unsigned qprof_line_bytes(struct qprof_doublings doublings)
{
    return QPROF_LINE_BYTES << doublings.line;
}

static inline unsigned qprof_page_bytes(struct qprof_doublings doublings)
{
    return QPROF_SMALLEST_PAGE_BYTES << doublings.page;
}

/* What one page of 8-byte entries in a page table maps. */
static inline unsigned qprof_huge_page_bytes(struct qprof_doublings doublings)
{
    return qprof_page_bytes(doublings) / 8 * qprof_page_bytes(doublings);
}

struct qprof_geometry {
    unsigned core_count; /* threads are placed on cores in order, and wrap around */
    bool victim_l3;      /* L3 is filled with L2's victims, not from memory */
    struct qprof_doublings doublings;
    struct qprof_cache_shape cache[QPROF_MAX_CORES][QPROF_CACHE_LEVELS];
};
