#include "support/installed.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *const below_library_directory[] = {
    [QPROF_PART_QPLOT] = QPROF_LIB_TO_BIN "/qplot",
    [QPROF_PART_LIBRARY] = QPROF_SONAME,
    [QPROF_PART_TRACER] = "qprof/qprof-trace.so",
    [QPROF_PART_SAMPLER] = "qprof/qprof-sampler.so",
};

int qprof_installed_path(enum qprof_part part, char path[PATH_MAX])
{
    Dl_info symbol;
    struct link_map *object;
    char own[PATH_MAX], joined[2 * PATH_MAX];

    if (!dladdr1(below_library_directory, &symbol, (void **)&object, RTLD_DL_LINKMAP))
        return -ENOENT;
    int in_program = object->l_name[0] == '\0';
    if (!realpath(in_program ? "/proc/self/exe" : object->l_name, own))
        return -errno;
    *strrchr(own, '/') = '\0';
    snprintf(joined, sizeof joined, "%s/%s/%s", own, in_program ? QPROF_BIN_TO_LIB : ".",
             below_library_directory[part]);
    return realpath(joined, path) ? 0 : -errno;
}
