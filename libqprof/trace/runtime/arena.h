/* Memory for translated code and for what describes it. Nothing is ever freed, as another thread may
 * still be running a block that has been replaced. Use all of this under qprof_process.lock. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The next free byte of the code that normally runs, and of the stubs that leave it. */
struct qprof_code_space {
    uint8_t *hot, *cold;
};
extern struct qprof_code_space qprof_code_space;

bool qprof_arena_start(void);

/* Whether one more block of the greatest size would fit, with all that describes it. */
bool qprof_arena_has_room(void);

/* Zeroed memory. Cannot fail while qprof_arena_has_room(). */
void *qprof_arena_take(size_t bytes) __attribute__((returns_nonnull));
void *qprof_arena_copy(const void *data, size_t bytes) __attribute__((returns_nonnull));

/* Needs no lock. */
bool qprof_is_translated_code(uint64_t address);

#undef uthash_malloc
#undef uthash_free
#define uthash_malloc(bytes) qprof_arena_take(bytes)
#define uthash_free(pointer, bytes) ((void)0)
#include <uthash.h>
