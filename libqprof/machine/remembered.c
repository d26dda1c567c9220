/* The cache of measured ceilings: a machine file for each CPU and CPU set, in the user's cache folder. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/files.h"
#include "base/rank.h"
#include "machine/allowance.h"
#include "machine/readers.h"

static uint32_t hash_bytes(const void *data, size_t size)
{
    uint32_t hash = 0x811c9dc5; /* FNV-1a */

    for (size_t i = 0; i < size; i++)
        hash = (hash ^ ((const unsigned char *)data)[i]) * 0x01000193;
    return hash;
}

/* A cluster's nodes share a home folder, so a file is named for a kind of machine, and not for a host.
 * Returns the length of the part that names the CPU. */
static size_t name_file(const char *stem, char name[NAME_MAX])
{
    char cpu[QPROF_NAME_SIZE];

    qprof_cpu_name(cpu);
    snprintf(name, NAME_MAX, "%s-%08" PRIx32 "-%08" PRIx32 ".json", stem, hash_bytes(cpu, strlen(cpu)),
             hash_bytes(qprof_job_cpus(), sizeof(struct qprof_cpu_set)));
    return strrchr(name, '-') - name;
}

static int find_folder(char folder[PATH_MAX])
{
    const char *cache = secure_getenv("XDG_CACHE_HOME"), *home = secure_getenv("HOME");

    if (cache && cache[0] == '/')
        return qprof_format_path(folder, "%s/qprof", cache);
    return home && home[0] == '/' ? qprof_format_path(folder, "%s/.cache/qprof", home) : -ENOENT;
}

/* A file that cannot be read counts as none, and the next measurement replaces it. */
static struct qprof_machine *load_cached(const char *folder, const char *name)
{
    char path[PATH_MAX];
    struct qprof_machine *cached = NULL;

    if (!qprof_format_path(path, "%s/%s", folder, name))
        qprof_machine_load(path, &cached, NULL);
    return cached;
}

/* Of the files whose names begin with `length` characters of `name`, the machine with most cores. */
static struct qprof_machine *load_widest(const char *folder, const char *name, size_t length)
{
    DIR *listing = opendir(folder);
    struct qprof_machine *best = NULL;

    if (!listing)
        return NULL;
    for (const struct dirent *file; (file = readdir(listing));) {
        struct qprof_machine *other =
            strncmp(file->d_name, name, length) ? NULL : load_cached(folder, file->d_name);
        bool better = other && (!best || other->cores > best->cores);
        free(better ? best : other);
        best = better ? other : best;
    }
    closedir(listing);
    return best;
}

void qprof_machine_recall_roofs(struct qprof_machine *machine)
{
    char folder[PATH_MAX], name[NAME_MAX];
    struct qprof_rank rank;

    if (!qprof_machine_is_host(machine) || find_folder(folder))
        return;
    size_t cpu_part = name_file("machine", name);
    /* A rank is bound to its own part of the node, and the job needs the ceilings of the whole. */
    struct qprof_machine *cached = environ && qprof_rank_detect(environ, &rank) && rank.size != 1
                                       ? load_widest(folder, name, cpu_part)
                                       : load_cached(folder, name);
    if (cached)
        qprof_machine_add_measured(machine, cached);
    free(cached);
}

int qprof_machine_cache_path(const char *stem, char path[PATH_MAX])
{
    char folder[PATH_MAX], name[NAME_MAX];
    int status = find_folder(folder);

    name_file(stem, name);
    return status ? status : qprof_format_path(path, "%s/%s", folder, name);
}

int qprof_machine_lock_roofs(bool wait)
{
    char folder[PATH_MAX];
    int lock =
        find_folder(folder) || qprof_make_directories(folder) ? -1 : open(folder, O_RDONLY | O_CLOEXEC);

    if (lock < 0)
        return -ENOENT;
    /* Where a file system has no locks, each process measures for itself. */
    if (flock(lock, wait ? LOCK_EX : LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK)
        return lock;
    close(lock);
    return -EWOULDBLOCK;
}

int qprof_machine_remember_roofs(const struct qprof_machine *machine, struct qprof_error *error)
{
    char folder[PATH_MAX] = "~/.cache/qprof", path[PATH_MAX];
    json_t *object = qprof_machine_to_json(machine);
    char *text = json_dumps(object, JSON_INDENT(2) | JSON_REAL_PRECISION(6));
    int status = text ? find_folder(folder) : -ENOMEM;

    if (!status)
        status = qprof_machine_cache_path("machine", path);
    if (!status)
        status = qprof_make_directories(folder);
    if (!status)
        status = qprof_replace_file(path, text, strlen(text));
    free(text);
    json_decref(object);
    if (status)
        return qprof_fail(error, status,
                          "cannot keep the ceilings in %s (%s), so they will be measured again; set "
                          "XDG_CACHE_HOME to a folder that you can write",
                          folder, strerror(-status));
    return 0;
}
