#include "qplot/ceilings/host.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "qplot/ceilings/costs.h"
#include "qplot/ceilings/measure.h"

/* How long an attempt that nobody asked for holds off the next. */
#define WAIT_AFTER_SOUND (24 * 3600.0)
#define WAIT_AFTER_SPOILT 120.0 /* the machine looked quiet, but did not stay so */

/* From the most urgent to the least. */
enum reason {
    REASON_NONE,
    REASON_ASKED,
    REASON_MISSING,
    REASON_EXCEEDED,
    REASON_PROVISIONAL,
    REASON_QUIET,
};

static const char *const announcements[] = {
    [REASON_ASKED] = "; the best figures are kept",
    [REASON_MISSING] = "; they are kept for next time",
    [REASON_EXCEEDED] = " again, as a region is above them",
    [REASON_PROVISIONAL] = " again, as they were taken under load",
    [REASON_QUIET] = " again, as they are in doubt and it is now quiet",
};

/* Under a quota of 1.5 CPUs, two threads would be throttled, and so measure the quota. */
static unsigned allowed_threads(const struct qprof_machine *host, unsigned threads)
{
    return (unsigned)fmax(fmin(fmin(threads, host->cores), floor(host->cpu_quota)), 1);
}

static bool is_exceeded(const struct qplot_host_request *request, unsigned threads)
{
    return request->report && qplot_exceeds_roofs(request->report, request->machine, threads);
}

/* Even sound roofs give way, whatever CPU set the cache is for, once a rate has shown them to be too low. */
static void pass_on(const struct qprof_machine *host, const struct qplot_host_request *request)
{
    if (!request->machine)
        return;
    qprof_machine_add_measured(request->machine, host);
    for (const struct qprof_roofs *roofs = host->roofs; roofs < host->roofs + host->roofs_count; roofs++)
        if (is_exceeded(request, roofs->threads))
            qprof_machine_keep_best(request->machine, roofs);
}

static enum reason reason_to_repeat(const struct qprof_machine *host, const struct qprof_roofs *roofs,
                                    bool exceeded)
{
    bool provisional = roofs->origin == QPROF_ORIGIN_PROVISIONAL;
    struct qplot_attempt last;

    if (!provisional && !exceeded)
        return REASON_NONE;
    bool recorded = qplot_last_attempt(host, roofs->threads, &last);
    if (exceeded && !last.exceeded)
        return REASON_EXCEEDED;
    /* Version 0.1.0 kept no record, and load spoilt its trials far more than it spoils these. */
    if (!recorded && qprof_machine_roofs(host, roofs->threads))
        return REASON_PROVISIONAL;
    return last.wait_seconds <= 0 && qplot_is_quiet_for(roofs->threads) ? REASON_QUIET : REASON_NONE;
}

static enum reason reason_to_measure(const struct qprof_machine *host,
                                     const struct qplot_host_request *request, unsigned wanted)
{
    const struct qprof_roofs *roofs = request->machine ? qprof_machine_roofs(request->machine, wanted) : NULL;
    unsigned threads = allowed_threads(host, wanted);

    if (request->again)
        return REASON_ASKED;
    if (roofs && roofs->origin != QPROF_ORIGIN_NOMINAL)
        return threads == wanted ? reason_to_repeat(host, roofs, is_exceeded(request, threads)) : REASON_NONE;
    roofs = qprof_machine_roofs(host, threads);
    return roofs ? reason_to_repeat(host, roofs, false) : REASON_MISSING;
}

/* Some of the threads could have stood idle, so more of them never lower a roof. A disturbance can. */
static void raise_to_fewer_threads(struct qprof_machine *host)
{
    for (unsigned i = 1; i < host->roofs_count; i++)
        for (int ceiling = 0; ceiling < QPROF_CEILING_COUNT; ceiling++)
            if (host->roofs[i - 1].value[ceiling] > host->roofs[i].value[ceiling])
                host->roofs[i].value[ceiling] = host->roofs[i - 1].value[ceiling];
}

/* The lock does not reach other nodes that share the cache, so it is read again just before it is written. */
static void keep(struct qprof_machine *host, const struct qplot_ceilings_run *run)
{
    struct qprof_error failure;

    if (isnan(run->roofs.value[QPROF_BANDWIDTH + QPROF_RAM]))
        qprof_warn("too little memory is free to get past the caches, so RAM was not measured; free some");
    qprof_machine_recall_roofs(host);
    qprof_machine_keep_best(host, &run->roofs);
    raise_to_fewer_threads(host);
    if (run->roofs.threads == host->roofs[0].threads)
        host->ghz = fmax(host->ghz, round(run->ghz * 100) / 100);
    snprintf(host->source, sizeof host->source, "Measured by qplot %s with %s kernels.", QPROF_VERSION,
             run->instructions);
    if (qprof_machine_remember_roofs(host, &failure))
        qprof_warn("%s", failure.text);
}

static double wait_after(const struct qplot_ceilings_run *run, enum reason reason)
{
    if (run->roofs.origin == QPROF_ORIGIN_MEASURED)
        return WAIT_AFTER_SOUND;
    return reason == REASON_QUIET ? WAIT_AFTER_SPOILT : 0;
}

static int measure(struct qprof_machine *host, const struct qplot_host_request *request, unsigned threads,
                   enum reason reason, struct qprof_error *error)
{
    struct qplot_attempt attempt = {.wait_seconds = WAIT_AFTER_SPOILT};
    bool optional = reason > REASON_MISSING;
    struct qplot_ceilings_run run;

    /* With no record of it, an attempt that fails or changes nothing would be made by every command. */
    if (optional && qplot_note_attempt(host, threads, attempt))
        return 0;
    qprof_warn("measuring this machine's ceilings for %u thread%s%s", threads, threads == 1 ? "" : "s",
               announcements[reason]);
    int status = qplot_measure_ceilings(host, threads, &run, error);
    if (!status) {
        keep(host, &run);
        pass_on(host, request);
        attempt.wait_seconds = wait_after(&run, reason);
    }
    attempt.exceeded = is_exceeded(request, threads);
    qplot_note_attempt(host, threads, attempt);
    if (!status && request->observe)
        request->observe(&run);
    return optional ? 0 : status;
}

static void recall(struct qprof_machine *host, const struct qplot_host_request *request)
{
    qprof_machine_recall_roofs(host);
    pass_on(host, request);
}

/* Two measurements at once would spoil each other, and the first may be the one that is needed. Returns as
 * qprof_machine_lock_roofs() does. */
static int take_turn(bool wait)
{
    int lock = qprof_machine_lock_roofs(false);

    if (lock != -EWOULDBLOCK || !wait)
        return lock;
    qprof_warn("waiting for this machine's ceilings from another qplot; resume that if it is stopped");
    return qprof_machine_lock_roofs(true);
}

static bool lacks_costs(const struct qprof_machine *host, const struct qplot_host_request *request)
{
    return request->count && !qprof_machine_has_costs(request->machine ? request->machine : host);
}

/* Quietly, as it is over in a moment. A cache that cannot be written was reported with the ceilings. */
static void measure_costs(struct qprof_machine *host, const struct qplot_host_request *request, bool again)
{
    int lock = take_turn(lacks_costs(host, request));

    if (lock == -EWOULDBLOCK)
        return;
    recall(host, request);
    if (again || lacks_costs(host, request)) {
        double measured[QPROF_COST_COUNT];
        qplot_measure_costs(host, allowed_threads(host, 2), measured);
        qprof_machine_keep_best_costs(host, measured);
        recall(host, request);
        qprof_machine_remember_roofs(host, NULL);
    }
    if (lock >= 0)
        close(lock);
}

/* Roofs that are merely provisional are not worth waiting for. */
static int measure_if_needed(struct qprof_machine *host, const struct qplot_host_request *request,
                             unsigned wanted, bool *measured, struct qprof_error *error)
{
    enum reason reason = reason_to_measure(host, request, wanted);

    if (!reason)
        return 0;
    int lock = take_turn(reason <= REASON_EXCEEDED), status = 0;
    if (lock == -EWOULDBLOCK)
        return 0;
    recall(host, request);
    reason = reason_to_measure(host, request, wanted);
    *measured |= reason != REASON_NONE;
    if (reason)
        status = measure(host, request, allowed_threads(host, wanted), reason, error);
    if (lock >= 0)
        close(lock);
    return status;
}

static bool is_repeated(const struct qprof_machine *host, const unsigned *threads, size_t index)
{
    for (size_t earlier = 0; earlier < index; earlier++)
        if (allowed_threads(host, threads[earlier]) == allowed_threads(host, threads[index]))
            return true;
    return false;
}

int qplot_host_ceilings(struct qprof_machine *host, const struct qplot_host_request *request,
                        struct qprof_error *error)
{
    bool measured = false;
    int status = 0;

    if (request->forget) {
        memset(host->cost, 0, sizeof host->cost);
        host->roofs_count = 0;
        host->ghz = NAN;
        status = qprof_machine_remember_roofs(host, error);
    }
    recall(host, request);
    for (size_t i = 0; i < request->count && !status; i++)
        if (!is_repeated(host, request->threads, i))
            status = measure_if_needed(host, request, request->threads[i], &measured, error);
    if (!status && (measured || lacks_costs(host, request)))
        measure_costs(host, request, measured);
    return status;
}
