/* Telling from a process's libraries that it may use a GPU. Each `name` is a file's, with no folder. */
#pragma once

#include <stdbool.h>
#include <string.h>

#include "base/array.h"

/* What a traced pass sets, so that OpenMP's kernels run where the tracer can count them. */
#define QPROF_NO_OFFLOAD "OMP_TARGET_OFFLOAD=disabled"

/* Every way to a GPU leads through one of these. CUDA's own run-time is mostly linked statically. */
static inline bool qprof_is_gpu_driver(const char *name)
{
    static const char *const prefixes[] = {"libcuda.so",       "libamdhip64.",     "libhsa-runtime64.",
                                           "libnvidia-opencl", "libze_intel_gpu.", "libigdrcl."};

    for (size_t i = 0; i < QPROF_COUNT_OF(prefixes); i++)
        if (strncmp(name, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return false;
}

/* LLVM's, which AMD and Intel ship too. Only a program that was built to offload links it. */
static inline bool qprof_is_offload_library(const char *name)
{
    return strncmp(name, "libomptarget", strlen("libomptarget")) == 0;
}
