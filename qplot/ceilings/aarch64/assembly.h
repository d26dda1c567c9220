/* What the kernels in assembly share. */
#pragma once

#define WITH_SVE ".arch_extension sve\n"

/* Operand 0 counts the trips down. */
#define REPEAT(text) ".p2align 6\n1:\n" text "subs %0, %0, #1\n b.ne 1b\n"

#define FIRST_13_VECTORS "v0", "v1", "v2", "v3", "v4", "v5", "v6", "v7", "v8", "v9", "v10", "v11", "v12"
#define FIRST_30_VECTORS                                                                                     \
    FIRST_13_VECTORS, "v13", "v14", "v15", "v16", "v17", "v18", "v19", "v20", "v21", "v22", "v23", "v24",    \
        "v25", "v26", "v27", "v28", "v29"
