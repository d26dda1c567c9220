/* libpfm4, which encodes event names. It is loaded on first use: relocating its tables takes milliseconds,
 * which a machine without counters should not pay. It is never terminated, as the host may use it too. */
#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "counters/event.h"

#include <perfmon/pfmlib.h>

/* From pfmlib_perf_event.h, which cannot be included beside the kernel's own perf_event.h. */
struct encode_argument {
    struct perf_event_attr *attr;
    char **full_name;
    size_t size;
    int index, cpu, flags, padding;
};

static struct {
    __typeof__(pfm_get_os_event_encoding) *encode;
    __typeof__(pfm_get_pmu_info) *pmu_info;
    __typeof__(pfm_strerror) *strerror;
    __typeof__(pfm_initialize) *initialize;
} pfm;

static int start(struct qprof_error *error)
{
    if (!pfm.initialize) {
        void *library = dlopen(QPROF_PFM_LIBRARY, RTLD_LAZY | RTLD_LOCAL);
        if (!library)
            return qprof_fail(error, -ELIBACC, "libpfm4 is missing (%s); install it", dlerror());
        pfm.encode = dlsym(library, "pfm_get_os_event_encoding");
        pfm.pmu_info = dlsym(library, "pfm_get_pmu_info");
        pfm.strerror = dlsym(library, "pfm_strerror");
        pfm.initialize = dlsym(library, "pfm_initialize");
    }
    int status = pfm.initialize(); /* does nothing the second time */
    return status == PFM_SUCCESS ? 0 : qprof_fail(error, -EIO, "libpfm4 failed: %s", pfm.strerror(status));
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
    for (int pmu = PFM_PMU_NONE; pmu < PFM_PMU_MAX; pmu++) {
        pfm_pmu_info_t info = {.size = sizeof info};
        if (pfm.pmu_info(pmu, &info) == PFM_SUCCESS && info.is_present && info.type == PFM_PMU_TYPE_CORE &&
            pmu != PFM_PMU_INTEL_X86_ARCH)
            return info.name;
    }
    return NULL;
}

int qprof_expand_pfm(const char *name, struct qprof_expansion *into, struct qprof_error *error)
{
    struct perf_event_attr attr = {.size = sizeof attr};
    struct encode_argument argument = {.attr = &attr, .size = sizeof argument};
    int status = start(error);
    if (status < 0)
        return status;

    status = pfm.encode(name, PFM_PLM3, PFM_OS_PERF_EVENT, &argument);
    if (status == PFM_ERR_NOTFOUND)
        return qprof_fail(error, -ENOENT,
                          "no event has that name on this CPU; 'papi_native_avail' lists them");
    if (status != PFM_SUCCESS)
        return qprof_fail(error, -EINVAL, "libpfm4 says \"%s\"; 'papi_native_avail' lists what it takes",
                          pfm.strerror(status));
    struct qprof_event *event = qprof_expansion_add(into, name, error);
    if (!event)
        return -E2BIG;
    event->attr = attr;
    qprof_event_classify(event);
    return 0;
}
