/* What tuning knows of this CPU. Each architecture's folder has it. */
#pragma once

#include <stdbool.h>

struct qplot_target {
    const char *native_flag; /* for all of its instructions */
    const char *width_flag;  /* for the vector width that compilers are unlikely to choose; NULL if there is
                                one only */
    int vector_bytes, vector_registers;
    bool always_fuses; /* its oldest CPUs have multiply-adds too */
};

struct qplot_target qplot_host_target(void);
