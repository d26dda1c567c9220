/* Noticing that the program consults something that differs from run to run: a clock, a timer, random
 * numbers, its process number, the state of the system, or the progress of other threads and processes.
 * Its work may then differ too, so qplot counts it again. */
#pragma once

#include "trace/runtime/mappings.h"
#include <elf.h>
#include <stdbool.h>
#include <stdint.h>

/* `pass_directory` is where QPROF_VARIES_MARK is to be left, or NULL. */
void qprof_variation_start(const char *pass_directory);

void qprof_note_variation(void);

/* Do so if this system call, which has succeeded, is of that kind. */
void qprof_note_call_variation(long number, const uint64_t argument[6]);

/* A function of the vDSO or the C library that the tracer knows by name. */
struct qprof_known_function {
    const char *name;
    /* The system call that it stands for, or 0. Like the rest of the kernel, it runs natively and uncounted.
     */
    long system_call;
};

/* The function that starts at `pc`, if it gives or takes something that varies from run to run; or NULL.
 * Use under qprof_process.lock. */
const struct qprof_known_function *qprof_varying_function_at(const struct qprof_mapping *mapping,
                                                             uint64_t pc);

/* Likewise, the allocator that starts there. */
const struct qprof_allocator *qprof_allocator_at(const struct qprof_mapping *mapping, uint64_t pc);

/* The program headers of the file that is loaded at `image`, and what is added to their addresses. */
const Elf64_Phdr *qprof_segments_of(uint64_t image, unsigned *count, uint64_t *bias);

/* Where its segment of that type is, or NULL. */
const void *qprof_segment_of(uint64_t image, uint32_t type);

/* The name of the function that a library exports at `pc`, or NULL; and whether it exports one of that name.
 * Both search all of its symbols. */
const char *qprof_function_name_at(const struct qprof_mapping *mapping, uint64_t pc);
bool qprof_defines_function(const struct qprof_mapping *mapping, const char *name);
