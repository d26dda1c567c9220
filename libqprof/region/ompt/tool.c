/* Launches and copies, from OpenMP's tools interface. Few compilers have <omp-tools.h>, so the numbers and
 * signatures that OpenMP 5.1 fixes are declared here. */
#include <dlfcn.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/clock.h"
#include "region/markers.h"
#include "region/offload.h"

enum {
    SCOPE_BEGIN = 1,
    SCOPE_END = 2, /* both bits are set where one event stands for the two */

    CALLBACK_TARGET = 33,
    CALLBACK_DATA_OPERATION = 34,
    CALLBACK_SUBMIT = 35,

    COPY_TO_DEVICE = 2,
    COPY_FROM_DEVICE = 3,
    ASYNCHRONOUS = 16,
};

/* A copy from a GPU first waits for the kernel, so no more of its time counts than a slow link would take. */
enum {
    MOST_COPY_NANOSECONDS = 30000,
    MOST_NANOSECONDS_PER_BYTE = 2,
};

typedef void (*function)(void);

/* Each operation has a word for the tool's use, which holds its start. */
static uint64_t elapsed(int endpoint, uint64_t *start)
{
    uint64_t now = qprof_nanoseconds(CLOCK_MONOTONIC);

    if (start && endpoint & SCOPE_BEGIN)
        *start = now;
    return start && *start && *start < now ? now - *start : 0;
}

static void at_target(int kind, int endpoint, int device, void *task, void *target_task, uint64_t *target,
                      const void *code)
{
    (void)kind, (void)device, (void)task, (void)target_task, (void)code;
    /* A deferred construct may start in one region and end in another, and that marks both. */
    qprof_offload_add(QPROF_DEVICE_NANOSECONDS, MAX(elapsed(endpoint, target), 1));
}

static void at_data_operation(int endpoint, void *target_task, void *target, uint64_t *operation, int kind,
                              void *from, int from_device, void *to, int to_device, size_t bytes,
                              const void *code)
{
    uint64_t nanoseconds = elapsed(endpoint, operation);

    (void)target_task, (void)target, (void)from, (void)from_device, (void)to, (void)to_device, (void)code;
    if (!(endpoint & SCOPE_END))
        return;
    kind &= ~ASYNCHRONOUS;
    if (kind == COPY_FROM_DEVICE)
        nanoseconds = MIN(nanoseconds, MOST_COPY_NANOSECONDS + MOST_NANOSECONDS_PER_BYTE * bytes);
    if (kind == COPY_TO_DEVICE || kind == COPY_FROM_DEVICE)
        qprof_offload_add(kind == COPY_TO_DEVICE ? QPROF_DEVICE_BYTES_IN : QPROF_DEVICE_BYTES_OUT, bytes);
    qprof_offload_add(QPROF_DEVICE_COPY_NANOSECONDS, nanoseconds);
}

static void at_submit(int endpoint, void *target, void *operation, unsigned teams)
{
    (void)target, (void)operation;
    if (!(endpoint & SCOPE_BEGIN))
        return;
    qprof_offload_add(QPROF_DEVICE_LAUNCHES, 1);
    qprof_offload_add(QPROF_DEVICE_TEAM_LAUNCHES, teams != 1 && teams != (unsigned)-1);
}

static int initialise(function (*look_up)(const char *name), int initial_device, void *data)
{
    int (*set_callback)(int, function) = (int (*)(int, function))look_up("ompt_set_callback");

    (void)initial_device, (void)data;
    if (!set_callback)
        return 0;
    set_callback(CALLBACK_TARGET, (function)at_target);
    set_callback(CALLBACK_DATA_OPERATION, (function)at_data_operation);
    set_callback(CALLBACK_SUBMIT, (function)at_submit);
    return 1;
}

static void finalise(void *data)
{
    (void)data;
}

void *ompt_start_tool(unsigned version, const char *runtime);

/* The user's own tool comes first, wherever it is. A run-time tries OMP_TOOL_LIBRARIES, and then the thread
 * sanitizer's tool, only if this one declines. */
QPROF_EXPORTED __attribute__((weak)) void *ompt_start_tool(unsigned version, const char *runtime)
{
    static struct {
        __typeof__(initialise) *initialise;
        __typeof__(finalise) *finalise;
        uint64_t data;
    } tool = {initialise, finalise, 0};
    __typeof__(ompt_start_tool) *next = (__typeof__(next))dlsym(RTLD_NEXT, "ompt_start_tool");
    void *other = next ? next(version, runtime) : NULL;
    const char *named = getenv("OMP_TOOL_LIBRARIES");
    bool declines =
        other || (named && *named) || !qprof_wants_offload_events() || dlsym(RTLD_DEFAULT, "__tsan_init");
    dlerror();
    return declines ? other : &tool;
}
