/* What the traced pass saw of how a block's work divides among arrays and among call paths. */
#pragma once

#include <stddef.h>

#include "cache/pattern/counts.h"

/* A call on a path. They are numbered from 1, each after its parent; 0 is the root. */
struct qprof_call_record {
    uint64_t return_address;
    uint64_t parent;
};

/* The first arrays of each process; their numbers are their kinds. */
enum qprof_array_kind {
    QPROF_ARRAY_OTHER,
    QPROF_ARRAY_STACK,
    QPROF_ARRAY_SMALL_BLOCKS, /* of the heap, from several sites, and too many to follow one by one */
    QPROF_ARRAY_FILE,         /* the data of a program or library that is in no symbol; has the file's name */
    QPROF_ARRAY_SYMBOL,       /* has its name */
    QPROF_ARRAY_SITE, /* has the return addresses of the calls that allocate it, the innermost first */
};

enum {
    QPROF_MOST_SITE_CALLS = 24,
    QPROF_ALL_ARRAYS = INT32_MAX,
};

/* They are numbered from 0. */
struct qprof_array_record {
    uint64_t kind;
    uint64_t offset;       /* of a symbol in its file */
    uint64_t size, blocks; /* the largest, and how many were seen */
};

/* A block's work on one path for one array. With QPROF_ALL_ARRAYS it has flops and L1 bytes, which are
 * counted; otherwise it has bytes at each level, from a sample. */
struct qprof_share_record {
    uint64_t address;
    uint32_t region, call, array;
    int64_t instructions, flops;
    struct qprof_array_counts counts;
};

struct qprof_share_visitor {
    void (*call)(const struct qprof_call_record *call, void *data);
    void (*array)(const struct qprof_array_record *array, const void *name, size_t name_size, void *data);
    void (*share)(const struct qprof_share_record *share, void *data);
};
