/* The cache of measured ceilings: a machine file for each CPU and CPU set, in the user's cache folder. */
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "machine/readers.h"
#include "support/files.h"

static uint64_t hash_bytes(uint64_t hash, const void *data, size_t size)
{
    for (size_t i = 0; i < size; i++) /* FNV-1a */
        hash = (hash ^ ((const unsigned char *)data)[i]) * 0x100000001b3;
    return hash;
}

/* A cluster's nodes share a home folder, so the key tells kinds of machine apart, and not host names. */
static uint64_t host_key(void)
{
    cpu_set_t sets[8] = {0};
    char cpu[QPROF_NAME_SIZE];

    qprof_cpu_name(cpu);
    sched_getaffinity(0, sizeof sets, sets);
    return hash_bytes(hash_bytes(0xcbf29ce484222325, cpu, strlen(cpu)), sets, sizeof sets);
}

static int find_folder(char folder[PATH_MAX])
{
    const char *cache = secure_getenv("XDG_CACHE_HOME"), *home = secure_getenv("HOME");
    int length;

    if (cache && cache[0] == '/')
        length = snprintf(folder, PATH_MAX, "%s/qprof", cache);
    else if (home && home[0] == '/')
        length = snprintf(folder, PATH_MAX, "%s/.cache/qprof", home);
    else
        return -ENOENT;
    return length < PATH_MAX ? 0 : -ENAMETOOLONG;
}

static int find_file(char folder[PATH_MAX], char path[PATH_MAX])
{
    int status = find_folder(folder);

    if (!status && snprintf(path, PATH_MAX, "%s/machine-%016" PRIx64 ".json", folder, host_key()) >= PATH_MAX)
        return -ENAMETOOLONG;
    return status;
}

void qprof_machine_recall_roofs(struct qprof_machine *machine)
{
    char folder[PATH_MAX], path[PATH_MAX];
    struct qprof_machine *cached;

    if (!qprof_machine_is_host(machine) || find_file(folder, path) || qprof_machine_load(path, &cached, NULL))
        return;
    for (unsigned i = 0; i < cached->roofs_count; i++) {
        const struct qprof_roofs *own = qprof_machine_roofs(machine, cached->roofs[i].threads);
        if (!own || own->origin != QPROF_ORIGIN_GIVEN)
            qprof_machine_set_roofs(machine, &cached->roofs[i]);
    }
    if (isnan(machine->ghz))
        machine->ghz = cached->ghz;
    if (!machine->source[0])
        qprof_copy_text(machine->source, sizeof machine->source, cached->source);
    free(cached);
}

int qprof_machine_remember_roofs(const struct qprof_machine *machine, struct qprof_error *error)
{
    char folder[PATH_MAX] = "~/.cache/qprof", path[PATH_MAX];
    json_t *object = qprof_machine_to_json(machine);
    char *text = json_dumps(object, JSON_INDENT(2) | JSON_REAL_PRECISION(6));
    int status = text ? find_file(folder, path) : -ENOMEM;

    if (!status)
        status = qprof_make_directories(folder);
    if (!status)
        status = qprof_replace_file(path, text, strlen(text));
    free(text);
    json_decref(object);
    if (status)
        return qprof_fail(error, status,
                          "cannot keep the ceilings in %s (%s), so they will be measured again; "
                          "set XDG_CACHE_HOME to a folder that you can write",
                          folder, strerror(-status));
    return 0;
}
