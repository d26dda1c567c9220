/* Arm CPUs by their MIDR. Firmware often says nothing of their caches, and a virtual machine seldom does. */
#pragma once

#include "base/geometry.h"
#include "machine/cpu_id.h"

struct qprof_arm_core {
    const char *name;
    unsigned implementer, first_part, last_part;
    unsigned line_bytes;
    struct {
        unsigned kibibytes, ways;
        unsigned sharers; /* cores; 0 for all */
    } cache[QPROF_CACHE_LEVELS];
};

/* NULL for any other CPU. */
const struct qprof_arm_core *qprof_arm_core_of(struct qprof_cpu_id id);
