/* The program's arrays, and where each lies. Kept wherever blocks are profiled, except in a recount. Memory
 * keeps its array until it is allocated again, so a write-back after free() is still that array's. */
#pragma once

#include "cache/array_map.h"
#include "trace/runtime/thread.h"
#include "trace/shares.h"

/* NULL unless arrays are kept. Write to it under qprof_process.lock, which the next three need too. */
extern struct qprof_array_map *qprof_arrays;

/* The number of the array with this kind, offset and name, which is added if there is room; else 0. */
uint32_t qprof_array_named(enum qprof_array_kind kind, uint64_t offset, const void *name, size_t name_size);

/* Count a block of an array, and give it the range. */
void qprof_array_add_block(uint32_t array, uint64_t start, uint64_t bytes);

/* Add the variables of the file whose ELF header is at `image`, unless that has been done. Without
 * `by_symbol`, they are one array. */
void qprof_arrays_add_image(uint64_t image, const char *path, bool by_symbol);

/* Call once, on the main thread. Returns false without memory. */
bool qprof_arrays_start(struct qprof_thread *thread);

/* Have a thread that has joined the cache model count its traffic by array. Returns false without memory. */
bool qprof_arrays_observe(struct qprof_thread *thread);

/* Visit the arrays, and then the shares of each. */
void qprof_arrays_visit(const struct qprof_share_visitor *visitor, void *data);
