/* The program's executable memory, and whose code each part is. Use under qprof_process.lock. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum qprof_role {
    QPROF_ROLE_PROGRAM, /* always counted */
    QPROF_ROLE_RUNTIME, /* OpenMP, MPI and GPUs' drivers, which mostly poll: only arithmetic counts */
    QPROF_ROLE_SYSTEM,  /* the C library and its like: counted unless a run-time called it */
    QPROF_ROLE_MARKERS, /* runs natively */
};

struct qprof_mapping {
    uint64_t start, end;
    uint64_t readable_end; /* an instruction may run over into the next mapping */
    uint64_t image;        /* the ELF header of its file, or 0 */
    enum qprof_role role;
    bool rewritable;  /* it can change with no system call */
    bool is_language; /* the C library, or another that comes with a language */
    bool is_gpu_driver;
    bool may_allocate; /* it is the C library, or another malloc */
};

/* The executable mapping that holds `pc`, valid until the next call, or NULL. */
const struct qprof_mapping *qprof_mapping_at(uint64_t pc);

bool qprof_is_in_markers(uint64_t address);

/* The program has unmapped, replaced or reprotected this range. Returns whether it held code. */
bool qprof_mappings_forget(uint64_t start, uint64_t end);
