#include "report/paths.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#include "base/array.h"

enum {
    DIGITS = 12
};

static const char hexadecimal[] = "0123456789abcdef";

void qprof_run_id_from(uint64_t hash, char id[QPROF_RUN_ID_SIZE])
{
    hash ^= hash >> 4 * DIGITS;
    id[0] = 'r';
    for (int i = 1; i <= DIGITS; i++, hash >>= 4)
        id[i] = hexadecimal[hash & 15];
    id[DIGITS + 1] = '\0';
}

uint64_t qprof_node_identity(void)
{
    struct utsname system = {0};

    uname(&system);
    return qprof_hash_bytes(0, system.nodename, strlen(system.nodename));
}

void qprof_new_run_id(char id[QPROF_RUN_ID_SIZE])
{
    struct timespec now = {0};
    pid_t process = getpid();

    syscall(SYS_clock_gettime, CLOCK_REALTIME, &now);
    uint64_t hash = qprof_hash_bytes(qprof_node_identity(), &now, sizeof now);
    qprof_run_id_from(qprof_hash_bytes(hash, &process, sizeof process), id);
}

size_t qprof_run_id_length(const char *text)
{
    return text[0] == 'r' && strspn(text + 1, hexadecimal) == DIGITS ? DIGITS + 1 : 0;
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

int qprof_path_beside(const char *path, const char *id, char out[PATH_MAX])
{
    char suffix[QPROF_RUN_ID_SIZE + sizeof "..csv"];

    snprintf(suffix, sizeof suffix, ".%s.csv", id);
    return qprof_sibling_path(path, suffix, out);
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
