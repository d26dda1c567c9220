/* Running a version's program on the overlay, timing it and checking its results. */
#include <string.h>
#include <unistd.h>

#include "build_parts.h"
#include "join/join.h"
#include "qplot/support/memory.h"
#include "qplot/support/scratch.h"
#include "qplot/trial/trial.h"
#include "qplot/tune/session.h"

#define STUDY_SHARE 0.12 /* of the budget, for the original's runs */
#define UNEXPLAINED_SECONDS 0.5
#define NOTABLE_GUARD_SECONDS 0.05
#define LEAST_SECONDS 1e-9
#define DEAREST_FAULT_SECONDS 3e-6
#define BRIEF_SECONDS 0.01

enum {
    UNEXPLAINED_FACTOR = 20, /* more than a busy machine would slow it */
    LEAST_TIME_LIMIT = 3,
    HANG_FACTOR = 5, /* times a run of the best so far */
};

bool qplot_prepare_run(struct qplot_session *session, struct qplot_version *version, const char *name,
                       bool studied, struct qplot_pass *pass)
{
    const struct qplot_pass_description description = {name, .output = QPLOT_STREAM_CAPTURE,
                                                       .errors = QPLOT_STREAM_CAPTURE, .activity = name};
    const struct qplot_process process = {.arguments = (const char *const *)session->options->command};
    char *folder = qplot_format("%s/%s", session->overlay.open, name);
    struct qprof_error error;
    struct qplot_watch relay;
    const char *variable, *preloaded = getenv("LD_PRELOAD");
    json_t *value;

    qplot_remove_tree(folder);
    free(folder);
    if (qplot_pass_init(pass, &description, &process, session->overlay.open, &error) < 0 ||
        qplot_overlay_load(&session->overlay, version->layer, &error) < 0)
        return qplot_version_fail(version, QPLOT_BROKEN, qplot_format("%s", error.text));
    if (qplot_input_next_pass(&session->input, false, &pass->process.input, &relay))
        qplot_pass_watch(pass, relay);
    pass->rules.inherited = qprof_inherited_descriptors();
    pass->rules.timed = true;
    if (!studied) /* the library would only slow each process down; one with markers has its own */
        qplot_pass_set(pass, "LD_PRELOAD%s%s", preloaded ? "=" : "", preloaded ? preloaded : "");
    qplot_pass_set(pass, "QPROF_MODE=time");
    json_object_foreach (version->environment, variable, value)
        qplot_pass_set(pass, "%s=%s", variable, json_string_value(value));
    return true;
}

/* Waiting for a core or for the guard uses no CPU time, and threads that work at once use more than they
 * take. Work in a process that nobody waited for shows only as time that nothing else explains. */
static double whole_run_seconds(const struct qplot_pass *pass)
{
    double wall = pass->verdict.seconds.wall, cpu = pass->verdict.seconds.cpu,
           asleep = pass->verdict.seconds.asleep;
    double unguarded = wall - pass->verdict.seconds.guard;

    if (unguarded > UNEXPLAINED_SECONDS + UNEXPLAINED_FACTOR * (cpu + asleep + pass->verdict.seconds.guard))
        return unguarded;
    return fmax(fmin(wall, cpu), fmin(unguarded, cpu + asleep));
}

static double read_time(const struct qplot_session *session, struct qplot_version *version,
                        const struct qplot_pass *pass)
{
    const char *region = session->options->region;
    struct qprof_report report;
    struct qprof_error error;
    double seconds = NAN;

    if (!region)
        return fmax(whole_run_seconds(pass), LEAST_SECONDS);
    if (qprof_pass_gather(pass->folder, &report, &error) >= 0) {
        const struct qprof_row *row = qprof_report_find_row(&report, region);
        if (row)
            seconds = fmax(qprof_running_seconds(row), LEAST_SECONDS);
        else
            qplot_lacks_region(&report, region, &error);
    }
    if (isnan(seconds))
        qplot_version_fail(version, QPLOT_BROKEN, qplot_format("%s", error.text));
    qprof_report_free(&report);
    return seconds;
}

static void sample(struct qplot_session *session, struct qplot_pass *pass)
{
    pass->rules.read_list = session->read_list;
    if (QPROF_HAVE_TIME_SAMPLER && qplot_pass_preload(pass, QPROF_PART_SAMPLER, NULL) == 0)
        qplot_pass_set(pass, "QPROF_LOOPS=1");
}

/* The kernel's time may be the sampler's, so faults are believed only as far as their number goes. */
static void note_usage(struct qplot_session *session, const struct qplot_pass *pass)
{
    const struct rusage *usage = &pass->outcome.usage;
    double cpu = fmax(pass->verdict.seconds.cpu, LEAST_SECONDS);
    double system = (double)usage->ru_stime.tv_sec + 1e-6 * (double)usage->ru_stime.tv_usec,
           faults = (double)usage->ru_minflt;

    session->threads = cpu / pass->verdict.seconds.wall;
    session->cause_share[QPLOT_CAUSE_PAGE_FAULTS] = fmin(system, faults * DEAREST_FAULT_SECONDS) / cpu;
    if (pass->verdict.seconds.guard > NOTABLE_GUARD_SECONDS + cpu / 2 && !session->options->region)
        qplot_add_note(
            session,
            "The guard slows the program's many calls on files, so the true gain is larger than is shown.");
    session->resident_bytes = 1024 * (double)usage->ru_maxrss;
    session->faulted_bytes = faults * getpagesize();
}

static void note_device(struct qplot_session *session, const struct qplot_pass *pass)
{
    struct qprof_report report;

    if (qprof_pass_gather(pass->folder, &report, NULL) > 0 && report.device)
        qplot_add_note(session, "The program may use a GPU. Each trial runs there, but only the host's loops "
                                "are studied; qplot run shows its launches and copies.");
    qprof_report_free(&report);
}

/* A version that is far slower than the best is of no more use than one that hangs. */
static double time_limit(const struct qplot_session *session, const struct qplot_version *version)
{
    double usual = version->is_twin ? session->slowest_run : fmin(session->slowest_run, session->best->wall);
    return fmax(LEAST_TIME_LIMIT, HANG_FACTOR * usual);
}

/* Returns its time, or NAN. The first run of all is sampled. */
static double run_once(struct qplot_session *session, struct qplot_version *version,
                       struct qplot_results *results)
{
    bool original = !version->parent, first = original && session->expected.runs == 0;
    double start = qplot_now(), seconds = NAN;
    struct qplot_pass pass;

    *results = (struct qplot_results){0};
    if (qplot_prepare_run(session, version, first ? "sampling" : "running", first, &pass)) {
        if (first)
            sample(session, &pass);
        pass.process.time_limit = original ? 0 : time_limit(session, version);
        if (qplot_run_guarded(session, &pass, version, "the program"))
            seconds = read_time(session, version, &pass);
    }
    if (!isnan(seconds)) {
        *results =
            qplot_results_collect(&session->overlay, version->layer, &pass.outcome, session->options->check);
        version->seconds = fmin(version->seconds, seconds);
        version->wall =
            isinf(version->wall) ? qplot_now() - start : (version->wall + qplot_now() - start) / 2;
        session->slowest_run = fmax(session->slowest_run, original ? pass.outcome.seconds : 0);
        if (first) {
            note_usage(session, &pass);
            note_device(session, &pass);
        }
    }
    qplot_pass_free(&pass);
    return seconds;
}

/* Add a run of the original, or of its twin, to what others are checked against. */
static bool add_reference(struct qplot_session *session, struct qplot_version *version,
                          struct qplot_results *expected)
{
    struct qplot_results results;

    if (isnan(run_once(session, version, &results)))
        return false;
    qplot_results_add(expected, &results);
    char *variation = qplot_results_settle(expected, session->slowest_run, NULL);
    if (variation)
        qplot_version_fail(
            version, QPLOT_WRONG,
            qplot_format(
                "the program's output varies from run to run, so no version could be checked: %s; fix its "
                "seed, or leave out such lines with --ignore",
                variation));
    free(variation);
    return !version->failure;
}

bool qplot_study_original(struct qplot_session *session)
{
    struct qplot_version *original = session->original;
    double allowed = STUDY_SHARE * session->options->budget, start = qplot_now();

    qplot_announce(session, "running the original");
    do {
        if (!add_reference(session, original, &session->expected))
            return false;
    } while (session->expected.runs < QPLOT_REFERENCE_RUNS &&
             qplot_now() - start + original->wall < allowed * (session->expected.runs == 1 ? 2 : 1));
    qplot_announce(session, "the original takes %s", QPLOT_DURATION(original->seconds));
    if (original->seconds < BRIEF_SECONDS)
        qplot_add_note(session,
                       "The run is too brief to show much. Give it an input that takes about a second.");
#if QPROF_HAVE_LOOP_ANALYSER
    char *sampled = qplot_format("%s/sampling", session->overlay.open);
    qplot_find_hot_loops(session, sampled);
    qplot_join_remarks(session);
    qplot_find_causes(session, sampled);
    free(sampled);
#endif
    return true;
}

/* After a single run of the original, what differs may yet turn out to vary by itself. */
static void check(struct qplot_session *session, struct qplot_version *version,
                  const struct qplot_results *results)
{
    char *exact = qplot_results_difference(&session->expected, results, false);
    char *difference = exact ? qplot_results_difference(&session->expected, results, true) : NULL;

    version->rounded |= exact && !difference;
    if (difference && session->expected.runs > 1)
        qplot_version_fail(version, QPLOT_WRONG, qplot_format("its output differs: %s", difference));
    else if (difference && add_reference(session, session->original, &session->expected))
        check(session, version, results);
    else if (difference)
        qplot_version_fail(version, QPLOT_UNFINISHED, qplot_format("its output could not be checked"));
    free(exact);
    free(difference);
}

double qplot_time_version(struct qplot_session *session, struct qplot_version *version)
{
    struct qplot_results results;

    if (version->failure == QPLOT_UNFINISHED)
        qplot_version_fail(version, QPLOT_SOUND, NULL);
    if (version->failure || !qplot_build(session, version, false))
        return NAN;
    double seconds = run_once(session, version, &results);
    /* Flags such as the target can change the layout of data, so that all files must agree. */
    if (version->failure == QPLOT_BROKEN && version->partial &&
        qplot_can_afford(session, session->build_seconds)) {
        qplot_version_fail(version, QPLOT_SOUND, NULL);
        version->touches_all = true;
        seconds = qplot_build(session, version, true) ? run_once(session, version, &results) : NAN;
    }
    if (!isnan(seconds) && version->parent)
        check(session, version, &results);
    qplot_results_free(&results);
    return version->failure ? NAN : seconds;
}

static struct qplot_version *unfused_twin(struct qplot_session *session, struct qplot_version *version)
{
    struct qplot_version *twin = qplot_version_new(session, version, QPLOT_NO_CONTRACTION, NULL);

    twin->is_twin = true;
    qplot_version_add_flags(twin, QPLOT_NO_CONTRACTION);
    qplot_build(session, twin, qplot_affords_whole_build(session));
    return twin;
}

/* The original may have fused multiply-adds of its own. */
static const struct qplot_results *unfused_results(struct qplot_session *session)
{
    if (session->unfused.runs == 0) {
        struct qplot_version *twin = unfused_twin(session, session->original);
        while (!twin->failure && session->unfused.runs < session->expected.runs)
            add_reference(session, twin, &session->unfused);
        qplot_version_discard(twin);
    }
    return session->unfused.runs ? &session->unfused : &session->expected;
}

bool qplot_check_rounding(struct qplot_session *session, struct qplot_version *version)
{
    struct qplot_version *twin = unfused_twin(session, version);
    struct qplot_results results = {0};
    char *difference = NULL;

    if (twin->failure || isnan(run_once(session, twin, &results))) {
        qplot_version_fail(version, twin->failure,
                           qplot_format("with " QPLOT_NO_CONTRACTION ", %s", twin->reason));
    } else if ((difference = qplot_results_difference(&session->expected, &results, false))) {
        free(difference);
        difference = qplot_results_difference(unfused_results(session), &results, false);
    }
    if (difference)
        qplot_version_fail(version, QPLOT_WRONG, qplot_format("its output differs: %s", difference));
    free(difference);
    qplot_results_free(&results);
    qplot_version_discard(twin);
    return !version->failure;
}
