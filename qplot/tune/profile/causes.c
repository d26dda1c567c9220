/* Why the hot loops take their time: a traced run, where the budget allows one, and the usual analysis. */
#include <string.h>

#include "base/gpu.h"
#include "build_parts.h"
#include "join/join.h"
#include "qplot/analysis/analysis.h"
#include "qplot/loops/loops.h"
#include "qplot/tune/session.h"

#define TRACING_SHARE 0.1 /* of the budget */

enum {
    USUAL_SLOWDOWN = 8,
    CEILINGS_SECONDS = 4, /* to measure them, where none are cached */
};

static struct qplot_hot_loop *loop_with(const struct qplot_session *session, const struct qplot_spot *spot)
{
    struct qplot_hot_loop *found = NULL;

    for (struct qplot_hot_loop *loop = session->loops; loop < session->loops + session->loop_count; loop++)
        if (spot->line >= loop->line && spot->line <= loop->last_line &&
            strcmp(basename(spot->file), basename(loop->file)) == 0 && (!found || loop->line > found->line))
            found = loop;
    return found;
}

/* This machine with its cached ceilings, however rough; or NULL if there are none. */
static struct qprof_machine *recall_host(void)
{
    struct qprof_machine *host;

    if (qprof_machine_load(NULL, &host, NULL) < 0)
        return NULL;
    qprof_machine_recall_roofs(host);
    if (host->roofs_count > 0)
        return host;
    free(host);
    return NULL;
}

/* An iteration of vector code is several of the source's. */
static double trips_of(const struct qplot_spot *spot)
{
    return spot->entries > 0 && !(spot->vector_bytes > 0) ? spot->iterations / spot->entries : 0;
}

static void take_causes(struct qplot_session *session, const struct qprof_report *report)
{
    struct qplot_ceilings ceilings = {.machine = recall_host()};
    struct qplot_analysis analysis;

    if (!ceilings.machine && qplot_ceilings_for(report, NULL, &ceilings, NULL) < 0)
        return;
    qplot_analyse(report, &ceilings, &analysis);
    for (const struct qplot_codelet *codelet = analysis.codelets;
         codelet < analysis.codelets + analysis.count; codelet++) {
        if (!codelet->row->loop || codelet->spot_count == 0 || !(codelet->share > 0))
            continue;
        struct qplot_hot_loop *loop = loop_with(session, codelet->spots);
        if (loop && loop->cause == QPLOT_CAUSE_NONE) {
            loop->cause = codelet->diagnosis.cause;
            loop->trips = trips_of(codelet->spots);
        }
        if (codelet->diagnosis.cause != QPLOT_CAUSE_PAGE_FAULTS) /* which the run itself showed */
            session->cause_share[codelet->diagnosis.cause] += codelet->share;
    }
    qplot_analysis_free(&analysis);
    qplot_ceilings_free(&ceilings);
}

static void analyse(struct qplot_session *session, const struct qplot_pass *traced, const char *sampled)
{
    const struct qplot_pass_folders folders = {.traced = traced->folder, .native = sampled};
    struct qprof_report report = {0}, counts = {0};
    char *withheld = qplot_pass_gather_counts(traced, &counts);

    if (!withheld && qprof_pass_gather(sampled, &report, NULL) > 0 &&
        qprof_report_join(&report, &counts, NULL) == 0 &&
        qplot_study_loops(&report, &counts, &folders, false, NULL) == 0)
        take_causes(session, &report);
    qprof_report_free(&report);
    qprof_report_free(&counts);
    free(withheld);
}

void qplot_find_causes(struct qplot_session *session, const char *sampled)
{
    struct qplot_version traced = {.layer = session->original->layer};
    struct qplot_pass pass;

    if (!QPROF_HAVE_TRACER || session->loop_count == 0)
        return;
    struct qprof_machine *host = recall_host();
    double allowed = TRACING_SHARE * session->options->budget - (host ? 0 : CEILINGS_SECONDS);
    free(host);
    if (USUAL_SLOWDOWN * session->original->wall > allowed)
        return;
    qplot_announce(session, "tracing the original, for the causes of its time");
    if (qplot_prepare_run(session, &traced, "tracing", true, &pass)) {
        qplot_pass_set(&pass, "QPROF_MODE=trace");
        qplot_pass_set(&pass, QPROF_NO_OFFLOAD);
        qplot_pass_set(&pass, "QPROF_LOOPS=1");
        pass.fixed_addresses = true;
        pass.process.time_limit = allowed;
        if (qplot_run_guarded(session, &pass, &traced, "the traced run"))
            analyse(session, &pass, sampled);
    }
    qplot_pass_free(&pass);
    free(traced.reason);
}
