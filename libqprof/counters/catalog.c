/* Finding an event table among the built-in ones and the user's. */
#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/installed.h"
#include "counters/table.h"

#define SEPARATORS " \t,"

extern const struct qprof_embedded_file qprof_event_tables[];

static int parse_file(const char *path, struct qprof_table **out, struct qprof_error *error)
{
    char *text;
    size_t size;
    int status = qprof_read_file(path, QPROF_MAX_TABLE_BYTES, &text, &size);
    *out = NULL;
    if (status < 0)
        return qprof_fail(error, status, "cannot read the event table %s: %s", path, strerror(-status));
    status = qprof_table_parse(text, size, path, out, error);
    free(text);
    return status;
}

static int parse_built_in(const struct qprof_embedded_file *file, struct qprof_table **out,
                          struct qprof_error *error)
{
    int status = qprof_table_parse(file->text, strlen(file->text), file->name, out, error);
    if (status == 0)
        (*out)->built_in = true;
    return status;
}

static int load(const struct qprof_embedded_file *file, struct qprof_table **out, struct qprof_error *error)
{
    const char *config = secure_getenv("XDG_CONFIG_HOME"), *home = secure_getenv("HOME");
    char path[PATH_MAX] = "";
    if (config && *config == '/')
        snprintf(path, sizeof path, "%s/qprof/events/%s", config, file->name);
    else if (home)
        snprintf(path, sizeof path, "%s/.config/qprof/events/%s", home, file->name);
    return access(path, F_OK) == 0 ? parse_file(path, out, error) : parse_built_in(file, out, error);
}

/* "Skylake-SP", "skylake_sp" and "skylakesp" are one name. A question mark in `word` is any character. */
static bool same_name(const char *word, size_t length, const char *name)
{
    for (const char *end = word + length;; word++, name++) {
        while (word < end && (*word == '-' || *word == '_'))
            word++;
        name += strspn(name, "-_ ");
        if (word == end || !*name)
            return word == end && !*name;
        if (*word != '?' && tolower((unsigned char)*word) != tolower((unsigned char)*name))
            return false;
    }
}

static bool lists(const char *list, const char *name)
{
    for (size_t length; *(list += strspn(list, SEPARATORS)); list += length) {
        length = strcspn(list, SEPARATORS);
        if (same_name(list, length, name))
            return true;
    }
    return false;
}

static const struct qprof_embedded_file *built_in_called(const char *name)
{
    for (const struct qprof_embedded_file *file = qprof_event_tables; file->name; file++) {
        struct qprof_table *table = NULL;
        bool found = same_name(file->name, strcspn(file->name, "."), name) ||
                     (parse_built_in(file, &table, NULL) == 0 &&
                      (lists(table->cpus, name) || lists(table->pmus, name) || lists(table->aliases, name)));
        qprof_table_free(table);
        if (found)
            return file;
    }
    return NULL;
}

bool qprof_table_name(size_t index, char name[QPROF_EVENT_NAME_SIZE])
{
    const struct qprof_embedded_file *file = qprof_event_tables;
    while (file->name && index-- > 0)
        file++;
    if (file->name)
        snprintf(name, QPROF_EVENT_NAME_SIZE, "%.*s", (int)strcspn(file->name, "."), file->name);
    return file->name != NULL;
}

int qprof_table_find(const char *name, struct qprof_table **out, struct qprof_error *error)
{
    const struct qprof_embedded_file *file = built_in_called(name);
    if (file)
        return load(file, out, error);
    if (strpbrk(name, "/.") || access(name, F_OK) == 0)
        return parse_file(name, out, error);

    char names[512] = "", each[QPROF_EVENT_NAME_SIZE];
    for (size_t i = 0, used = 0; used < sizeof names && qprof_table_name(i, each); i++)
        used += (size_t)snprintf(names + used, sizeof names - used, "%s%s", i ? ", " : "", each);
    *out = NULL;
    return qprof_fail(error, -ENOENT, "no event table is called '%.100s'; give a file, or one of %s", name,
                      names);
}

struct qprof_cpu_key qprof_cpu_key(struct qprof_cpu_id id)
{
    struct qprof_cpu_key key;
    snprintf(key.text, sizeof key.text, "%s-%X-%02X", *id.vendor ? id.vendor : "unknown", id.family,
             id.model);
    return key;
}

int qprof_table_for_cpu(const char *cpu, struct qprof_table **out, struct qprof_error *error)
{
    const struct qprof_embedded_file *file = built_in_called(cpu);
    return load(file ? file : built_in_called("generic"), out, error);
}

bool qprof_table_has_pmu(const struct qprof_table *table, const char *pmu)
{
    return lists(table->pmus, pmu);
}
