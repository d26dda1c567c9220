#include "region/offload.h"

#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>
#include <strings.h>

#include "base/gpu.h"
#include "base/installed.h"
#include "machine/gpu_name.h"
#include "region/markers.h"
#include "region/records.h"

static const struct {
    enum qprof_figure figure;
    double scale;
} figures[QPROF_DEVICE_COUNTS] = {
    [QPROF_DEVICE_LAUNCHES] = {QPROF_LAUNCHES, 1},
    [QPROF_DEVICE_TEAM_LAUNCHES] = {QPROF_TEAM_LAUNCHES, 1},
    [QPROF_DEVICE_BYTES_IN] = {QPROF_TO_DEVICE_BYTES, 1},
    [QPROF_DEVICE_BYTES_OUT] = {QPROF_FROM_DEVICE_BYTES, 1},
    [QPROF_DEVICE_NANOSECONDS] = {QPROF_DEVICE_SECONDS, 1e-9},
    [QPROF_DEVICE_COPY_NANOSECONDS] = {QPROF_TRANSFER_SECONDS, 1e-9},
};

struct loaded {
    bool driver, offload_library;
};

static struct qprof_device_use whole_run;
static struct loaded at_report;
static bool timed; /* the library is on, and this is no traced pass */

static int note_library(struct dl_phdr_info *object, size_t size, void *data)
{
    struct loaded *loaded = data;
    const char *name = basename(object->dlpi_name);

    (void)size;
    loaded->driver |= qprof_is_gpu_driver(name);
    loaded->offload_library |= qprof_is_offload_library(name);
    return 0;
}

static struct loaded loaded_now(void)
{
    struct loaded loaded = {0};

    dl_iterate_phdr(note_library, &loaded);
    return loaded;
}

void qprof_device_use_clear(struct qprof_device_use *use)
{
    for (int i = 0; i < QPROF_DEVICE_COUNTS; i++)
        use->count[i] = 0;
}

/* The module stays out of the global scope, which must not grow before the loader has begun on it. */
static void lend_run_time_its_usual_name(void)
{
    char path[PATH_MAX];
    void *connect = dlsym(RTLD_DEFAULT, "ompt_libomp_connect");
    void *module =
        connect && qprof_installed_path(QPROF_PART_OMPT, path) == 0 ? dlopen(path, RTLD_NOW) : NULL;
    void **real = module ? dlsym(module, "qprof_real_connect") : NULL;

    if (real)
        *real = connect;
    dlerror();
}

void qprof_offload_start(bool forked)
{
    qprof_device_use_clear(&whole_run);
    timed = !qprof_records.traced;
    if (!forked && qprof_wants_offload_events())
        lend_run_time_its_usual_name();
}

bool qprof_wants_offload_events(void)
{
    return timed && loaded_now().offload_library;
}

static bool is_open(const struct qprof_marking_thread *thread, size_t count,
                    const struct qprof_region *region)
{
    for (size_t i = 0; i < count; i++)
        if (thread->open[i]->region == region)
            return true;
    return false;
}

void qprof_offload_add(enum qprof_device_count which, uint64_t amount)
{
    const struct qprof_marking_thread *thread = qprof_own_records();
    size_t open = thread ? thread->open_count : 0;

    whole_run.count[which] += amount;
    for (size_t i = 0; i < open; i++)
        if (thread->open[i]->depth == 1 || !is_open(thread, i, thread->open[i]->region))
            thread->open[i]->region->device.count[which] += amount;
    if (thread && thread->is_main)
        return;
    /* The main thread's stack of calls may move, so its regions are found through their first parents. */
    for (struct qprof_region *region = qprof_records.enclosing; region;
         region = (struct qprof_region *)region->parent)
        if (region->open_threads && !is_open(thread, open, region))
            region->device.count[which] += amount;
}

static bool has_events(const struct qprof_device_use *use)
{
    for (int i = 0; i < QPROF_DEVICE_COUNTS; i++)
        if (use->count[i])
            return true;
    return false;
}

static bool offload_is_disabled(void)
{
    const char *policy = getenv("OMP_TARGET_OFFLOAD");

    return policy && strcasecmp(policy, "disabled") == 0;
}

int qprof_describe_offload(struct qprof_report *report)
{
    char name[QPROF_GPU_NAME_SIZE];

    at_report = loaded_now();
    if (at_report.driver)
        return qprof_set_text(&report->device, qprof_gpu_name("", name) ? name : "an unnamed GPU");
    /* A traced pass says that it has the library, so that its lack of target constructs means something. */
    bool offloads = at_report.offload_library && (qprof_records.traced || !offload_is_disabled());
    return offloads ? qprof_set_text(&report->device, "an unnamed device") : 0;
}

void qprof_fill_offload(const struct qprof_report *report, const struct qprof_device_use *use,
                        struct qprof_row *row)
{
    if (!report->device)
        return;
    if (qprof_records.traced) {
        if (!offload_is_disabled()) /* the kernels were out of the tracer's sight */
            row->figure[QPROF_DRIVER_CALLS] += row->figure[QPROF_TARGET_CONSTRUCTS];
        return;
    }
    bool counted = has_events(&whole_run);
    use = use ? use : &whole_run;
    for (int i = 0; counted && i < QPROF_DEVICE_COUNTS; i++)
        row->figure[figures[i].figure] = figures[i].scale * (double)use->count[i];
    row->on_device = !counted || at_report.driver || has_events(use);
}
