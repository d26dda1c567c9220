#include "qplot/passes/headroom.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "qplot/support/memory.h"
#include "support/array.h"
#include "support/files.h"

enum {
    FILE_LIMIT = 1 << 20
};

/* The two versions of control groups. The kernel gives up idle file cache before it runs out. */
static const struct hierarchy {
    const char *membership, *mount, *limit, *usage, *idle_cache;
} hierarchies[] = {
    {"0::", "/sys/fs/cgroup", "memory.max", "memory.current", "\ninactive_file "},
    {":memory:", "/sys/fs/cgroup/memory", "memory.limit_in_bytes", "memory.usage_in_bytes",
     "\ntotal_inactive_file "},
};

/* *text is NULL if there is no such file. */
static void read_text(const char *folder, const char *name, char **text)
{
    char *path = qplot_format("%s/%s", folder, name);

    qprof_read_file(path, FILE_LIMIT, text, NULL);
    free(path);
}

/* The number after `label` in a file, or NAN. */
static double read_number(const char *folder, const char *name, const char *label)
{
    char *text, *end = NULL;

    read_text(folder, name, &text);
    const char *field = text ? strstr(text, label) : NULL;
    double value = field ? (double)strtoull(field + strlen(label), &end, 10) : NAN;

    if (field && end == field + strlen(label))
        value = NAN;
    free(text);
    return value;
}

static double group_headroom(const char *root, const struct hierarchy *hierarchy, const char *memberships)
{
    const char *group = strstr(memberships, hierarchy->membership);
    double least = INFINITY;

    if (!group)
        return least;
    group += strlen(hierarchy->membership);
    char *folder = qplot_format("%s%s%.*s/", root, hierarchy->mount, (int)strcspn(group, "\n"), group);
    for (char *slash; (slash = strrchr(folder + strlen(root) + strlen(hierarchy->mount), '/'));) {
        *slash = '\0';
        double limit = read_number(folder, hierarchy->limit, "");
        if (limit < (double)(1ULL << 60)) /* version 1 spells "no limit" as a huge one */
            least = fmin(least, limit - read_number(folder, hierarchy->usage, "") +
                                    fmax(0, read_number(folder, "memory.stat", hierarchy->idle_cache)));
    }
    free(folder);
    return least;
}

double qplot_memory_headroom(const char *root)
{
    double least = fmin(INFINITY, 1024 * read_number(root, "proc/meminfo", "MemAvailable:"));
    char *memberships;

    read_text(root, "proc/self/cgroup", &memberships);
    for (size_t i = 0; memberships && i < QPROF_COUNT_OF(hierarchies); i++)
        least = fmin(least, group_headroom(root, &hierarchies[i], memberships));
    free(memberships);
    return least;
}
