#include "counters/backend.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "base/proc.h"
#include "counters/event.h"

#define DEVICES "/sys/bus/event_source/devices"

enum {
    LARGEST_FILE = 65536
};

/* The first line of one of a device's files, to be freed, or NULL. */
static char *device_file(const char *device, const char *folder, const char *file)
{
    char path[PATH_MAX], *text;
    snprintf(path, sizeof path, DEVICES "/%s/%s%s", device, folder, file);
    if (qprof_read_file(path, LARGEST_FILE, &text, NULL) == 0)
        text[strcspn(text, "\n")] = '\0';
    return text;
}

static long device_type(const char *device)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, DEVICES "/%s/type", device);
    return qprof_number_in(path, "", -1);
}

bool qprof_device_has(const char *device, const char *file)
{
    char *text = device_file(device, "", file);
    bool found = text != NULL;
    free(text);
    return found;
}

struct devices {
    struct dirent **entries;
    int count;
};

static struct devices list_devices(void)
{
    struct devices devices = {0};
    devices.count = scandir(DEVICES, &devices.entries, NULL, versionsort);
    return devices;
}

static void free_devices(struct devices devices)
{
    for (int i = 0; i < devices.count; i++)
        free(devices.entries[i]);
    free(devices.entries);
}

void qprof_device_of_type(unsigned type, char *device, size_t size)
{
    struct devices devices = list_devices();
    *device = '\0';
    for (int i = 0; i < devices.count && !*device; i++)
        if (device_type(devices.entries[i]->d_name) == type)
            snprintf(device, size, "%s", devices.entries[i]->d_name);
    free_devices(devices);
}

/* Only core PMUs have a file called "cpus". */
bool qprof_cores_are_hybrid(void)
{
    struct devices devices = list_devices();
    int kinds = 0;
    for (int i = 0; i < devices.count; i++)
        kinds += qprof_device_has(devices.entries[i]->d_name, "cpus");
    free_devices(devices);
    return kinds > 1;
}

/* Step through a list like "0-7,32-35". */
static bool next_range(char **list, long *first, long *last)
{
    char *end;
    *first = *last = strtol(*list, &end, 10);
    if (end == *list)
        return false;
    if (*end == '-')
        *last = strtol(end + 1, &end, 10);
    *list = end + (*end == ',');
    return true;
}

size_t qprof_device_cpus(const char *device, int *cpus, size_t most)
{
    char *text = device_file(device, "", "cpumask"), *list = text;
    size_t count = 0;
    for (long cpu, last; text && next_range(&list, &cpu, &last);)
        for (; cpu <= last && count < most; cpu++)
            cpus[count++] = (int)cpu;
    free(text);
    return count;
}

static __u64 *config_word(struct perf_event_attr *attr, const char *name)
{
    return strcmp(name, "config") == 0    ? &attr->config
           : strcmp(name, "config1") == 0 ? &attr->config1
           : strcmp(name, "config2") == 0 ? &attr->config2
                                          : NULL;
}

/* Spread `value` over the bits that a format like "config:0-7,32-35" names. False if it does not fit. */
static bool deposit(struct perf_event_attr *attr, char *format, uint64_t value)
{
    char *bits = format;
    __u64 *word = config_word(attr, strsep(&bits, ":"));
    if (!word || !bits)
        return false;
    for (long bit, last; next_range(&bits, &bit, &last);)
        for (; bit >= 0 && bit <= last && bit < 64; bit++, value >>= 1)
            *word = (*word & ~(1ull << bit)) | (value & 1) << bit;
    return value == 0;
}

static int apply_term(struct qprof_event *event, char *term, struct qprof_error *error)
{
    char *digits = term, *end = "";
    const char *key = strsep(&digits, "=");
    errno = 0;
    uint64_t value = digits ? strtoull(digits, &end, 0) : 1;
    if (*end || end == digits || errno)
        return qprof_fail(error, -EINVAL, "%s needs a number, not '%s'", key, digits);
    if (config_word(&event->attr, key)) {
        *config_word(&event->attr, key) |= value;
        return 0;
    }
    if (event->refusal)
        return 0;

    char *format = device_file(event->device, "format/", key);
    if (!format)
        return qprof_fail(error, -ENOENT, "%s has no event or field '%s'; see " DEVICES "/%s", event->device,
                          key, event->device);
    bool fits = deposit(&event->attr, format, value);
    free(format);
    return fits ? 0 : qprof_fail(error, -EINVAL, "%s is too large for the field %s", digits, key);
}

/* A term is a field, or the name of an event, which is itself a list of fields. */
static int apply_terms(struct qprof_event *event, const char *terms, struct qprof_error *error)
{
    char copy[QPROF_EVENT_NAME_SIZE];
    int status = 0;
    snprintf(copy, sizeof copy, "%.*s", (int)strcspn(terms, "/"), terms);
    for (char *rest = copy; rest && status == 0;) {
        char *term = strsep(&rest, ",");
        char *alias = device_file(event->device, "events/", term);
        for (char *fields = alias ? alias : term; fields && status == 0;)
            status = apply_term(event, strsep(&fields, ","), error);
        free(alias);
    }
    return status;
}

static int add_event(const char *device, const char *terms, struct qprof_expansion *into,
                     struct qprof_error *error)
{
    char name[2 * QPROF_EVENT_NAME_SIZE];
    snprintf(name, sizeof name, "%s/%s", device, terms);
    struct qprof_event *event = qprof_expansion_add(into, name, error);
    if (!event)
        return -E2BIG;
    snprintf(event->device, sizeof event->device, "%.*s", (int)sizeof event->device - 1, device);
    long type = device_type(device);
    if (type < 0) {
        event->refusal = -ENODEV;
        event->kind = strncmp(device, "cpu", 3) == 0 ? QPROF_EVENT_CORE : QPROF_EVENT_NODE;
    } else {
        event->attr.type = (unsigned)type;
        qprof_event_classify(event);
    }
    return apply_terms(event, terms, error);
}

/* "uncore_imc" means uncore_imc_0, uncore_imc_1 and so on, but not uncore_imc_free_running_0. */
static bool is_box_of(const char *device, const char *family)
{
    size_t length = strlen(family);
    const char *rest = device + length;
    if (strncmp(device, family, length) != 0)
        return false;
    return !*rest || (*rest == '_' && rest[1] && !rest[1 + strspn(rest + 1, "0123456789")]);
}

int qprof_expand_sysfs(const char *name, struct qprof_expansion *into, struct qprof_error *error)
{
    char family[QPROF_EVENT_NAME_SIZE];
    size_t length = strcspn(name, "/"), before = into->count;
    const char *terms = name + length + 1, *end = strchr(terms, '/');
    if (length == 0 || !end || end == terms || end[1])
        return qprof_fail(error, -EINVAL,
                          "a sysfs event is written DEVICE/EVENT/ or DEVICE/FIELD=VALUE,.../");
    snprintf(family, sizeof family, "%.*s", (int)length, name);

    struct devices devices = list_devices();
    int status = 0;
    for (int i = 0; i < devices.count && status == 0; i++)
        if (is_box_of(devices.entries[i]->d_name, family))
            status = add_event(devices.entries[i]->d_name, terms, into, error);
    free_devices(devices);
    return status == 0 && into->count == before ? add_event(family, terms, into, error) : status;
}
