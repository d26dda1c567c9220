#include "qplot/ceilings/host.h"

#include <math.h>
#include <stdio.h>
#include <unistd.h>

/* Under a quota of 1.5 CPUs, two threads would be throttled, and so measure the quota. */
static unsigned allowed_threads(const struct qprof_machine *host, unsigned threads)
{
    return (unsigned)fmax(fmin(fmin(threads, host->cores), floor(host->cpu_quota)), 1);
}

static bool is_wanted(const struct qprof_machine *host, const struct qplot_host_request *request,
                      size_t index)
{
    unsigned threads = allowed_threads(host, request->threads[index]);

    for (size_t earlier = 0; earlier < index; earlier++)
        if (allowed_threads(host, request->threads[earlier]) == threads)
            return false;
    return request->again || !qprof_machine_roofs(host, threads);
}

/* Some of the threads could have stood idle, so more of them never lower a roof. A disturbance can. */
static void raise_to_fewer_threads(const struct qprof_machine *host, struct qprof_roofs *roofs)
{
    for (unsigned i = 0; i < host->roofs_count && host->roofs[i].threads < roofs->threads; i++)
        for (int ceiling = 0; ceiling < QPROF_CEILING_COUNT; ceiling++)
            if (host->roofs[i].value[ceiling] > roofs->value[ceiling])
                roofs->value[ceiling] = host->roofs[i].value[ceiling];
}

static int measure(struct qprof_machine *host, unsigned threads, const struct qplot_host_request *request,
                   struct qprof_error *error)
{
    struct qplot_ceilings_run run;
    struct qprof_error failure;

    qprof_warn("measuring this machine's ceilings for %u thread%s; they are kept for next time", threads,
               threads == 1 ? "" : "s");
    int status = qplot_measure_ceilings(host, threads, &run, error);
    if (status)
        return status;
    if (isnan(run.roofs.value[QPROF_BANDWIDTH + QPROF_RAM]))
        qprof_warn("too little memory is free to get past the caches, so RAM has no ceiling; free some and "
                   "run `qplot machine --measure`");
    raise_to_fewer_threads(host, &run.roofs);
    qprof_machine_set_roofs(host, &run.roofs);
    if (threads == host->roofs[0].threads)
        host->ghz = round(run.ghz * 100) / 100;
    snprintf(host->source, sizeof host->source, "Measured by qplot %s with %s kernels.", QPROF_VERSION,
             run.instructions);
    if (qprof_machine_remember_roofs(host, &failure))
        qprof_warn("%s", failure.text);
    if (request->observe)
        request->observe(&run);
    return 0;
}

int qplot_host_ceilings(struct qprof_machine *host, const struct qplot_host_request *request,
                        struct qprof_error *error)
{
    bool any = false;
    int status = 0;

    qprof_machine_recall_roofs(host);
    for (size_t i = 0; i < request->count; i++)
        any |= is_wanted(host, request, i);
    if (!any)
        return 0;

    /* Two measurements at once would spoil each other, and the first may be the one that is needed. */
    int lock = qprof_machine_lock_roofs();
    qprof_machine_recall_roofs(host);
    if (request->forget_others)
        host->roofs_count = 0;
    for (size_t i = 0; i < request->count && !status; i++)
        if (is_wanted(host, request, i))
            status = measure(host, allowed_threads(host, request->threads[i]), request, error);
    if (lock >= 0)
        close(lock);
    return status;
}
