/* libpfm4, which encodes event names. It is loaded on first use: relocating its tables takes milliseconds,
 * which a machine without counters should not pay. It is never terminated, as the host may use it too. */
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "counters/event.h"

#define SONAME "libpfm.so.4"

/* The part of its binary interface that is used here. The soname fixes it, so a build needs no header. */
enum {
    NOT_FOUND = -4,
    USER_MODE = 8,
    FOR_PERF_EVENT = 1,
    CORE_PMU = 1,
    MOST_PMUS = 4096, /* each release numbers more of them */
};

struct encoding {
    struct perf_event_attr *attr;
    char **full_name;
    size_t size;
    int index, cpu, flags, padding;
};

struct pmu_info {
    const char *name, *description;
    size_t size;
    int number, type, unused[5];
    unsigned is_present : 1;
};

static struct {
    int (*encode)(const char *name, int modes, int system, struct encoding *encoding);
    int (*pmu_info)(int number, struct pmu_info *info);
    const char *(*strerror)(int status);
    int (*initialize)(void);
} pfm;

static void load(void)
{
    void *library = dlopen(SONAME, RTLD_LAZY | RTLD_LOCAL);
#ifdef QPROF_PFM_FOLDER
    if (!library)
        library = dlopen(QPROF_PFM_FOLDER "/" SONAME, RTLD_LAZY | RTLD_LOCAL);
#endif
    if (!library) {
        dlerror(); /* the host must not find our failure there */
        return;
    }
    pfm.encode = dlsym(library, "pfm_get_os_event_encoding");
    pfm.pmu_info = dlsym(library, "pfm_get_pmu_info");
    pfm.strerror = dlsym(library, "pfm_strerror");
    pfm.initialize = dlsym(library, "pfm_initialize");
}

static int start(struct qprof_error *error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    if (!pfm.initialize)
        return qprof_fail(error, -ENOENT,
                          "that name needs libpfm4, and " SONAME
                          " is not found; install it or add its folder to "
                          "LD_LIBRARY_PATH, or give a raw code such as r1c7");
    int status = pfm.initialize(); /* does nothing the second time */
    return status == 0 ? 0 : qprof_fail(error, -EIO, "libpfm4 failed: %s", pfm.strerror(status));
}

void qprof_pfm_pretend(const char *pmus)
{
    char first[64];
    snprintf(first, sizeof first, "%.*s", (int)strcspn(pmus, " \t,"), pmus);
    setenv("LIBPFM_FORCE_PMU", first, 1);
}

/* The architectural PMU is present on every Intel CPU, beside the model's own. */
const char *qprof_pfm_core_pmu(void)
{
    if (start(NULL) < 0)
        return NULL;
    for (int number = 0; number < MOST_PMUS; number++) {
        struct pmu_info info = {.size = sizeof info};
        if (pfm.pmu_info(number, &info) == 0 && info.is_present && info.type == CORE_PMU &&
            strcmp(info.name, "ix86arch") != 0)
            return info.name;
    }
    return NULL;
}

int qprof_expand_pfm(const char *name, struct qprof_expansion *into, struct qprof_error *error)
{
    struct perf_event_attr attr = {.size = sizeof attr};
    struct encoding argument = {.attr = &attr, .size = sizeof argument};
    int status = start(error);
    if (status < 0)
        return status;

    status = pfm.encode(name, USER_MODE, FOR_PERF_EVENT, &argument);
    if (status == NOT_FOUND)
        return qprof_fail(error, -ENOENT,
                          qprof_pfm_core_pmu()
                              ? "no event has that name on this CPU; 'papi_native_avail' lists them"
                              : "no event has that name, as libpfm4 does not know this CPU; give a raw code "
                                "such as r1c7, which 'perf list --details' shows");
    if (status != 0)
        return qprof_fail(error, -EINVAL, "libpfm4 says \"%s\"; 'papi_native_avail' lists what it takes",
                          pfm.strerror(status));
    struct qprof_event *event = qprof_expansion_add(into, name, error);
    if (!event)
        return -E2BIG;
    event->attr = attr;
    qprof_event_classify(event);
    return 0;
}
