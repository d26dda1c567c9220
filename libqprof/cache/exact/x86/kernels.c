/* The one file here that is compiled for any x86-64 CPU. */
#include "cache/exact/hierarchy.h"

extern const struct qprof_kernels qprof_avx2_kernels;

const struct qprof_kernels *qprof_vector_kernels(void)
{
    __builtin_cpu_init();
    bool runs =
        __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2");
    return runs ? &qprof_avx2_kernels : NULL;
}
