/* Telling OpenMP's run-times from other libraries. */
#pragma once

#include <stdbool.h>
#include <string.h>

#include "base/array.h"

/* `name` is a file's, with no folder. */
static inline bool qprof_is_openmp_library(const char *name)
{
    static const char *const prefixes[] = {"libgomp", "libomp.",  "libomp-",
                                           "libiomp", "libnvomp", "libcraymp"};

    for (size_t i = 0; i < QPROF_COUNT_OF(prefixes); i++)
        if (strncmp(name, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return false;
}
