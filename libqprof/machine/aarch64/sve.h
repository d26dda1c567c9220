#pragma once

#include <sys/prctl.h>

/* The bytes in the calling thread's SVE vectors; 0 if the CPU has none. */
static inline unsigned qprof_sve_bytes(void)
{
    int setting = prctl(PR_SVE_GET_VL);

    return setting < 0 ? 0 : setting & PR_SVE_VL_LEN_MASK;
}
