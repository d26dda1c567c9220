/* Events, and how names become them. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>

#include "base/message.h"
#include "counters/table.h"

enum {
    QPROF_MAX_EXPANSION = 64,
};

enum qprof_event_kind {
    QPROF_EVENT_CORE,     /* a thread's, on counters that groups take turns at */
    QPROF_EVENT_SOFTWARE, /* a thread's, and always running */
    QPROF_EVENT_NODE,     /* a whole socket's, such as a memory controller's */
    QPROF_EVENT_SHARED,   /* of a PAPI component that does not follow threads */
};

struct qprof_event {
    char name[QPROF_EVENT_NAME_SIZE];
    enum qprof_event_kind kind;
    bool by_papi;
    struct perf_event_attr attr; /* unless by_papi */
    char device[64];             /* its folder in sysfs, where that matters */
    int papi_code, papi_component;
    int refusal; /* why it does not count here, as a negative errno; otherwise 0 */
    bool proven; /* it counted the work of a trial, so a zero from it can be believed */
};

/* What a name stands for: one event, one for each box of an uncore PMU, or the parts of a PAPI preset. */
struct qprof_expansion {
    struct qprof_event events[QPROF_MAX_EXPANSION];
    double weights[QPROF_MAX_EXPANSION];
    size_t count;
};

/* Each of these appends to `into`. They return 0, -ENOENT for a name that they do not know, or another
 * negative errno, and fill in `error`. None is thread-safe. */

/* A name of any kind that docs/event-tables.md lists. */
int qprof_expand_name(const char *name, struct qprof_expansion *into, struct qprof_error *error);

/* "DEVICE/TERM,TERM=VALUE/". If there is no such device, the event's refusal is -ENODEV. */
int qprof_expand_sysfs(const char *name, struct qprof_expansion *into, struct qprof_error *error);

int qprof_expand_pfm(const char *name, struct qprof_expansion *into, struct qprof_error *error);

/* A sum of core events is unfolded, so that perf_event counts it; unless `keep_whole`. */
int qprof_expand_papi(const char *name, bool keep_whole, struct qprof_expansion *into,
                      struct qprof_error *error);

/* Append a user-mode event of weight 1 with nothing else set. Returns NULL if there is no room. */
struct qprof_event *qprof_expansion_add(struct qprof_expansion *into, const char *name,
                                        struct qprof_error *error);

/* Set the kind, the device and the privilege levels that go with event->attr's type and config. */
void qprof_event_classify(struct qprof_event *event);

/* libpfm4's name for this CPU's core PMU, or NULL if it knows none. */
const char *qprof_pfm_core_pmu(void);

/* Make libpfm4 encode for the first PMU in the list `pmus`. It sets environment variables, so it is for
 * qplot alone, before any name is looked up. */
void qprof_pfm_pretend(const char *pmus);
