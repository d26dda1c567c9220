#include "base/installed.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *const below_library_directory[] = {
    [QPROF_PART_QPLOT] = (QPROF_LIB_TO_BIN "/qplot"), [QPROF_PART_LIBRARY] = QPROF_SONAME,
    [QPROF_PART_TRACER] = "qprof/qprof-trace.so",     [QPROF_PART_SAMPLER] = "qprof/qprof-sampler.so",
    [QPROF_PART_STENCIL] = "qprof/stencil",           [QPROF_PART_WAITER] = "qprof/qprof-waiter",
    [QPROF_PART_WRAPPER] = "qprof/qplot-wrapper.so",  [QPROF_PART_REWRITER] = "qprof/qplot-rewrite",
    [QPROF_PART_WHAT_IF] = "qprof/qprof-what-if.so",  [QPROF_PART_OMPT] = "qprof/qprof-ompt.so",
};

static bool look_elsewhere;

void qprof_installed_look_elsewhere(void)
{
    look_elsewhere = true;
}

/* Find a part from `file`, which is a program or a library of the same installation. */
static int find_from(const char *file, bool is_program, enum qprof_part part, char path[PATH_MAX])
{
    char own[PATH_MAX], joined[2 * PATH_MAX];

    if (!realpath(file, own))
        return -errno;
    *strrchr(own, '/') = '\0';
    snprintf(joined, sizeof joined, "%s/%s/%s", own, is_program ? QPROF_BIN_TO_LIB : ".",
             below_library_directory[part]);
    return realpath(joined, path) ? 0 : -errno;
}

static int find_elsewhere(enum qprof_part part, char path[PATH_MAX])
{
    char qplot[PATH_MAX];

    for (const char *folder = getenv("PATH"); folder && *folder;) {
        size_t length = strcspn(folder, ":");
        snprintf(qplot, sizeof qplot, "%.*s/qplot", (int)length, folder);
        if (*folder == '/' && find_from(qplot, true, part, path) == 0)
            return 0;
        folder += length + (folder[length] == ':');
    }
    return find_from(QPROF_CONFIGURED_BINDIR "/qplot", true, part, path);
}

int qprof_installed_path(enum qprof_part part, char path[PATH_MAX])
{
    Dl_info symbol;
    struct link_map *object;

    if (look_elsewhere)
        return find_elsewhere(part, path);
    if (!dladdr1(below_library_directory, &symbol, (void **)&object, RTLD_DL_LINKMAP))
        return -ENOENT;
    bool in_program = object->l_name[0] == '\0';
    return find_from(in_program ? "/proc/self/exe" : object->l_name, in_program, part, path);
}

const char *qprof_embedded_text(const struct qprof_embedded_file *table, const char *name)
{
    for (; table->name; table++)
        if (strcmp(table->name, name) == 0)
            return table->text;
    return NULL;
}
