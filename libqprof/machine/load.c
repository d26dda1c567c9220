/* Finding a machine by name, and telling the kinds of file apart. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/array.h"
#include "base/files.h"
#include "base/installed.h"
#include "base/text.h"
#include "machine/readers.h"

enum {
    FILE_LIMIT_MIB = 16
};

extern const struct qprof_embedded_file qprof_presets[];

static const char *const preset_names[] = {"haswell",   "skylake", "knl",    "v100",  "a100",
                                           "a100-80gb", "h100",    "mi250x", "mi300a"};

const char *qprof_preset_name(unsigned index)
{
    return index < QPROF_COUNT_OF(preset_names) ? preset_names[index] : NULL;
}

static const char *preset_text(const char *name)
{
    char file[32];

    for (size_t i = 0; i < QPROF_COUNT_OF(preset_names); i++) {
        if (!strcasecmp(name, preset_names[i])) {
            snprintf(file, sizeof file, "%s.json", preset_names[i]);
            return qprof_embedded_text(qprof_presets, file);
        }
    }
    return NULL;
}

/* A machine is called after its file until the file says otherwise. */
static int begin(const char *path, struct qprof_machine **out, struct qprof_error *error)
{
    const char *slash = strrchr(path, '/');
    const char *name = slash ? slash + 1 : path;

    *out = qprof_machine_new();
    if (*out)
        qprof_copy_text((*out)->name, sizeof(*out)->name, qprof_is_utf8(name) ? name : "machine file");
    return *out ? 0 : qprof_fail_no_memory(error, path);
}

static int finish(int status, struct qprof_machine **out)
{
    if (status) {
        free(*out);
        *out = NULL;
    }
    return status;
}

static int read_json(const json_t *object, const char *path, struct qprof_machine *machine,
                     struct qprof_error *error)
{
    if (json_object_get(object, "empirical"))
        return qprof_read_ert(object, path, machine, error);
    return qprof_read_machine_json(object, path, machine, error);
}

int qprof_machine_from_json(const json_t *object, const char *path, struct qprof_machine **out,
                            struct qprof_error *error)
{
    int status = begin(path, out, error);
    return finish(status ? status : read_json(object, path, *out, error), out);
}

static int read_json_text(const char *text, const char *path, struct qprof_machine *machine,
                          struct qprof_error *error)
{
    json_error_t fault;
    json_t *object = json_loads(text, JSON_REJECT_DUPLICATES | JSON_DECODE_INT_AS_REAL, &fault);
    if (!object)
        return qprof_fail(
            error, -EINVAL,
            "%s:%d:%d: %s; a machine file is JSON, with no comma before a closing bracket, and comments only "
            "on lines of their own (`qplot machine --machine haswell --format json` prints one)",
            path, fault.line, fault.column, fault.text);
    int status = read_json(object, path, machine, error);
    json_decref(object);
    return status;
}

/* People add comment lines and Windows line ends, which Jansson and hwloc refuse. Lines keep their numbers,
 * and no JSON string goes on past its line, so none is harmed. */
static void drop_comments(char *text)
{
    char *out = text;

    for (const char *line = text; *line;) {
        const char *start = line + strspn(line, " \t");
        size_t length = strcspn(line, "\r\n");
        if (*start != '#' && strncmp(start, "//", 2) != 0)
            out = (char *)memmove(out, line, length) + length;
        line += length;
        if (*line) {
            line += line[0] == '\r' && line[1] == '\n' ? 2 : 1;
            *out++ = '\n';
        }
    }
    *out = '\0';
}

/* Blank out a Markdown fence around JSON. */
static void drop_fence(char *text)
{
    char *opening = text + strspn(text, " \t\n"), *body = opening + strcspn(opening, "\n");
    char *closing = strstr(body, "\n```");

    if (strncmp(opening, "```", 3) == 0 && body[strspn(body, " \t\n")] == '{' && closing) {
        memset(opening, ' ', (size_t)(body - opening));
        *closing = '\0';
    }
}

static int read_text(char *text, const char *path, struct qprof_machine *machine, struct qprof_error *error)
{
    drop_comments(text);
    drop_fence(text);
    char first = text[strspn(text, " \t\n")];

    if (first == '<')
        return qprof_read_hwloc_xml(text, path, machine, error);
    if (first == '{' || first == '[')
        return read_json_text(text, path, machine, error);
    return qprof_read_ceilings_csv(text, path, machine, error);
}

int qprof_machine_parse(const char *text, size_t size, const char *path, struct qprof_machine **out,
                        struct qprof_error *error)
{
    char *decoded = NULL;
    int status = begin(path, out, error);

    if (!status)
        status = qprof_decode_text(text, size, path, &decoded, error);
    if (!status)
        status = read_text(decoded, path, *out, error);
    free(decoded);
    return finish(status, out);
}

static int load_file(const char *path, struct qprof_machine **out, struct qprof_error *error)
{
    char *text;
    size_t size;
    int status = qprof_read_file(path, (size_t)FILE_LIMIT_MIB << 20, &text, &size);

    if (status == -EFBIG)
        return qprof_fail(error, status, "%s is over %d MiB, so it is no machine file", path, FILE_LIMIT_MIB);
    if (status)
        return qprof_fail(
            error, status,
            "cannot read the machine \"%s\" (%s); name host, a preset (haswell, skylake, knl, v100, "
            "a100, a100-80gb, h100, mi250x, mi300a), a machine file, hwloc XML or ERT's roofline.json",
            path, strerror(-status));
    status = qprof_machine_parse(text, size, path, out, error);
    free(text);
    return status;
}

bool qprof_names_host(const char *spec)
{
    return !spec || !*spec || !strcasecmp(spec, "host");
}

int qprof_machine_load(const char *spec, struct qprof_machine **out, struct qprof_error *error)
{
    *out = NULL;
    if (qprof_names_host(spec)) {
        int status = begin("host", out, error);
        return finish(status ? status : qprof_read_host(*out, error), out);
    }
    const char *preset = preset_text(spec);
    return preset ? qprof_machine_parse(preset, strlen(preset), spec, out, error)
                  : load_file(spec, out, error);
}

struct qprof_machine *qprof_gpu_preset(const char *device)
{
    /* These differ from the preset of their name by a sixth or more. */
    if (strstr(device, "MIG") ||
        (strstr(device, "H100") && (strcasestr(device, "PCIe") || strstr(device, "NVL"))))
        return NULL;
    /* A model with more in its name comes after the plain one. */
    for (size_t i = QPROF_COUNT_OF(preset_names); i-- > 0;) {
        struct qprof_machine *machine;
        if (qprof_machine_load(preset_names[i], &machine, NULL) == 0 && machine && machine->is_gpu &&
            strlen(device) >= strlen(machine->cpu) && qprof_same_cpu(machine->cpu, device))
            return machine;
        free(machine);
    }
    return NULL;
}

int qprof_machine_load_caches(const char *spec, struct qprof_machine **out, struct qprof_error *error)
{
    int status = qprof_machine_load(spec, out, error);

    if (*out && !(*out)->geometry.core_count)
        status = qprof_fail(error, -EINVAL,
                            "%s has ceilings but no caches to model; measure without it, and give it to "
                            "qplot afterwards: qplot report.csv --machine %s",
                            spec, spec);
    return finish(status, out);
}
