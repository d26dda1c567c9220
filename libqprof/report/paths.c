#include "report/paths.h"

#include <dirent.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "report/run_id.h"

int qprof_format_path(char out[PATH_MAX], const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    int length = vsnprintf(out, PATH_MAX, format, arguments);
    va_end(arguments);
    return length >= 0 && length < PATH_MAX ? 0 : -ENAMETOOLONG;
}

int qprof_follow_link(const char *path, char out[PATH_MAX])
{
    struct stat found;

    if (lstat(path, &found) == 0 && S_ISLNK(found.st_mode) && realpath(path, out))
        return 0;
    return qprof_format_path(out, "%s", path);
}

int qprof_sibling_path(const char *path, const char *suffix, char out[PATH_MAX])
{
    char target[PATH_MAX];
    int status = qprof_follow_link(path, target);
    size_t length = strlen(target);

    if (length > 4 && strcasecmp(target + length - 4, ".csv") == 0)
        length -= 4;
    return status < 0 ? status : qprof_format_path(out, "%.*s%s", (int)length, target, suffix);
}

bool qprof_modified_later(const struct stat *one, const struct stat *other)
{
    if (one->st_mtim.tv_sec != other->st_mtim.tv_sec)
        return one->st_mtim.tv_sec > other->st_mtim.tv_sec;
    return one->st_mtim.tv_nsec > other->st_mtim.tv_nsec;
}

static bool is_name_beside(const char *name, const char *stem)
{
    if (strncmp(name, stem, strlen(stem)) != 0)
        return false;
    name += strlen(stem);
    size_t length = qprof_run_id_length(name);
    return length > 0 && strcmp(name + length, ".csv") == 0;
}

char *qprof_report_beside_since(const char *path, const struct stat *since)
{
    char folder[PATH_MAX], stem[PATH_MAX], candidate[PATH_MAX], newest[PATH_MAX] = "";
    struct stat latest = *since, found;

    if (qprof_sibling_path(path, ".", stem) < 0)
        return NULL;
    const char *slash = strrchr(stem, '/'), *name = slash ? slash + 1 : stem;
    qprof_format_path(folder, "%.*s", (int)(name - stem), stem);
    DIR *listing = opendir(*folder ? folder : ".");
    if (!listing)
        return NULL;
    /* File times move in ticks of some milliseconds, and a report goes beside one that was there first. */
    for (const struct dirent *entry; (entry = readdir(listing));) {
        if (is_name_beside(entry->d_name, name) &&
            qprof_format_path(candidate, "%s%s", folder, entry->d_name) == 0 &&
            stat(candidate, &found) == 0 && !qprof_modified_later(&latest, &found)) {
            latest = found;
            memcpy(newest, candidate, sizeof newest);
        }
    }
    closedir(listing);
    return *newest ? strdup(newest) : NULL;
}

char *qprof_newer_report_beside(const char *path)
{
    struct stat written = {0};

    stat(path, &written);
    return qprof_report_beside_since(path, &written);
}

char *qprof_previous_report_path(const char *path)
{
    char previous[PATH_MAX];

    return qprof_sibling_path(path, QPROF_OLD_SUFFIX, previous) == 0 ? strdup(previous) : NULL;
}
