/* Telling the kinds of event name apart, and those that need no library: the kernel's, raw codes and
 * breakpoints. */
#include <errno.h>
#include <linux/hw_breakpoint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "counters/backend.h"
#include "counters/event.h"

#define HEX_DIGITS "0123456789abcdefABCDEF"

/* As libpfm4 spells them after "perf::". */
static const struct {
    const char *name;
    unsigned type, config;
} kernel_events[] = {
    {"CYCLES", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES},
    {"INSTRUCTIONS", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS},
    {"BRANCHES", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS},
    {"BRANCH-MISSES", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES},
    {"CACHE-REFERENCES", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_REFERENCES},
    {"CACHE-MISSES", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES},
    {"TASK-CLOCK", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK},
    {"PAGE-FAULTS", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS},
    {"MINOR-FAULTS", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MIN},
    {"MAJOR-FAULTS", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MAJ},
    {"CONTEXT-SWITCHES", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES},
    {"CPU-MIGRATIONS", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_MIGRATIONS},
};

struct qprof_event *qprof_expansion_add(struct qprof_expansion *into, const char *name,
                                        struct qprof_error *error)
{
    if (into->count == QPROF_MAX_EXPANSION) {
        qprof_fail(error, -E2BIG, "it stands for more than %d events", QPROF_MAX_EXPANSION);
        return NULL;
    }
    struct qprof_event *event = &into->events[into->count];
    into->weights[into->count++] = 1;
    memset(event, 0, sizeof *event);
    snprintf(event->name, sizeof event->name, "%s", name);
    event->attr.size = sizeof event->attr;
    event->attr.exclude_kernel = event->attr.exclude_hv = 1;
    return event;
}

/* Asked for in user mode alone, these open and then always read zero. */
static bool happens_in_kernel(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_TRACEPOINT ||
           (attr->type == PERF_TYPE_SOFTWARE &&
            (attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES || attr->config == PERF_COUNT_SW_CPU_MIGRATIONS));
}

void qprof_event_classify(struct qprof_event *event)
{
    struct perf_event_attr *attr = &event->attr;
    bool dynamic = attr->type >= PERF_TYPE_MAX;
    if (dynamic && !*event->device)
        qprof_device_of_type(attr->type, event->device, sizeof event->device);

    if (dynamic && qprof_device_has(event->device, "cpumask"))
        event->kind = QPROF_EVENT_NODE;
    else if (attr->type == PERF_TYPE_SOFTWARE || attr->type == PERF_TYPE_TRACEPOINT ||
             attr->type == PERF_TYPE_BREAKPOINT || strcmp(event->device, "msr") == 0)
        event->kind = QPROF_EVENT_SOFTWARE;
    else
        event->kind = QPROF_EVENT_CORE;

    /* A PMU that cannot tell privilege levels apart refuses any exclusion. */
    if (event->kind == QPROF_EVENT_NODE || happens_in_kernel(attr) || strcmp(event->device, "msr") == 0) {
        attr->exclude_user = attr->exclude_kernel = attr->exclude_hv = 0;
        attr->exclude_idle = attr->exclude_host = attr->exclude_guest = 0;
    }
}

static const char *after(const char *name, const char *prefix)
{
    return strncasecmp(name, prefix, strlen(prefix)) == 0 ? name + strlen(prefix) : NULL;
}

/* The digits of "r1023", "r0x1023" or "perf_raw::r1023", or NULL for another kind of name. */
static const char *raw_code(const char *name)
{
    const char *code = *name == 'r' ? name + 1 : after(name, "perf_raw::r");
    if (code && after(code, "0x"))
        code += 2;
    size_t digits = code ? strspn(code, HEX_DIGITS) : 0;
    return digits > 0 && digits <= 16 && !code[digits] ? code : NULL;
}

static int expand_code(const char *name, unsigned type, uint64_t config, struct qprof_expansion *into,
                       struct qprof_error *error)
{
    struct qprof_event *event = qprof_expansion_add(into, name, error);
    if (!event)
        return -E2BIG;
    event->attr.type = type;
    event->attr.config = config;
    qprof_event_classify(event);
    return 0;
}

/* "mem:ADDRESS[/LENGTH][:ACCESS]", as perf spells it. */
static int expand_breakpoint(const char *name, struct qprof_expansion *into, struct qprof_error *error)
{
    const char *start = after(name, "mem:");
    char *end;
    unsigned long long address = strtoull(start, &end, 0), length = 0;
    bool valid = end != start;
    if (*end == '/')
        length = strtoull(end + 1, &end, 10);
    const char *access = *end == ':' ? end + 1 : *end ? "?" : "rw";
    if (!valid || !*access || access[strspn(access, "rwx")])
        return qprof_fail(error, -EINVAL, "a breakpoint is written mem:ADDRESS[/LENGTH][:w|rw|x]");

    struct qprof_event *event = qprof_expansion_add(into, name, error);
    if (!event)
        return -E2BIG;
    event->attr.type = PERF_TYPE_BREAKPOINT;
    event->attr.bp_addr = address;
    event->attr.bp_type = (strchr(access, 'r') ? HW_BREAKPOINT_R : 0) |
                          (strchr(access, 'w') ? HW_BREAKPOINT_W : 0) |
                          (strchr(access, 'x') ? HW_BREAKPOINT_X : 0);
    event->attr.bp_len = length ? length : strchr(access, 'x') ? sizeof(long) : HW_BREAKPOINT_LEN_4;
    qprof_event_classify(event);
    return 0;
}

int qprof_expand_name(const char *name, struct qprof_expansion *into, struct qprof_error *error)
{
    if (after(name, "papi::"))
        return qprof_expand_papi(after(name, "papi::"), true, into, error);
    if (after(name, "PAPI_") || strstr(name, ":::"))
        return qprof_expand_papi(name, false, into, error);
    if (after(name, "mem:"))
        return expand_breakpoint(name, into, error);
    if (strchr(name, '/'))
        return qprof_expand_sysfs(name, into, error);
    if (raw_code(name))
        return expand_code(name, PERF_TYPE_RAW, strtoull(raw_code(name), NULL, 16), into, error);
    for (size_t i = 0; after(name, "perf::") && i < QPROF_COUNT_OF(kernel_events); i++)
        if (strcasecmp(after(name, "perf::"), kernel_events[i].name) == 0)
            return expand_code(name, kernel_events[i].type, kernel_events[i].config, into, error);

    /* PAPI also has names with no mark of their own: a user's presets, and its components' short forms. */
    int status = qprof_expand_pfm(name, into, error);
    if (status == -ENOENT && qprof_expand_papi(name, false, into, NULL) == 0)
        return 0;
    return status;
}
