/* A session from start to end. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "qplot/support/memory.h"
#include "qplot/support/status.h"
#include "qplot/tune/recipe.h"
#include "qplot/tune/store.h"

static int begin(struct qplot_session *session, struct qprof_error *error)
{
    const struct qplot_tune_options *options = session->options;
    int code = qplot_overlay_init(&session->overlay, error);
    int input = qplot_input_init(
        &session->input, (struct qplot_stream){code < 0 ? QPLOT_STREAM_NULL : QPLOT_STREAM_INHERIT, 0},
        session->overlay.scratch ? session->overlay.scratch : "");

    session->original = session->best = qplot_version_new(session, NULL, "", NULL);
    if (code < 0)
        return code;
    if (input < 0)
        return qprof_fail(error, input, "cannot keep standard input (%s); give it as a file",
                          strerror(-input));
    if (!(session->root = realpath(".", NULL)))
        return qprof_fail(error, -errno,
                          "cannot find the working directory: %m; change to the program's folder");
    session->read_list = qplot_format("%s/read", session->overlay.scratch);
    return options->recipe ? qplot_recipe_read(options->recipe, &session->recipe, error) : 0;
}

static void end(struct qplot_session *session)
{
    json_t *objects[] = {session->recipe,     session->compiles, session->hot_units, session->sources,
                         session->remembered, session->rejected, session->notes};
    char *texts[] = {session->root, session->unbuilt, session->messages, session->read_list,
                     session->nest_flags};

    for (size_t i = 0; i < QPROF_COUNT_OF(objects); i++)
        json_decref(objects[i]);
    for (size_t i = 0; i < QPROF_COUNT_OF(texts); i++)
        free(texts[i]);
    for (size_t i = 0; i < session->loop_count; i++)
        qplot_hot_loop_free(&session->loops[i]);
    free(session->loops);
    qplot_results_free(&session->expected);
    qplot_results_free(&session->unfused);
    qplot_versions_free(session);
    qplot_input_free(&session->input);
    qplot_overlay_free(&session->overlay);
}

static json_t *list_loops(const struct qplot_session *session)
{
    json_t *loops = json_array();

    for (const struct qplot_hot_loop *loop = session->loops; loop < session->loops + session->loop_count;
         loop++)
        json_array_append_new(
            loops, json_pack("{sososisfss?sOsO}", "function", qplot_json_text(loop->function), "file",
                             qplot_json_text(qplot_relative(session, loop->file)), "line", loop->line,
                             "share", loop->share, "cause", qplot_cause_name(loop->cause), "remarks",
                             loop->remarks, "refusals", loop->refusals));
    return loops;
}

static json_t *describe(const struct qplot_session *session, bool confirmed)
{
    const struct qplot_version *best = session->best;
    json_t *steps = json_array();

    for (const struct qplot_version *version = best; version->parent; version = version->parent)
        json_array_insert(steps, 0, version->step);
    return json_pack("{sfsnsssOsfsbsbsososOsO}", "speedup", best->speedup, "patch", "flags", best->flags,
                     "environment", best->environment, "original_seconds", session->original->seconds,
                     "confirmed", confirmed, "stored", false, "steps", steps, "loops", list_loops(session),
                     "rejected", session->rejected, "notes", session->notes);
}

static void note_cautions(struct qplot_session *session, bool confirmed)
{
    free(qplot_results_settle(&session->expected, session->slowest_run, session->notes));
    if (session->best->rounded)
        qplot_add_note(session, "Last digits or residuals differ from the original's, as %s.",
                       session->best->reorders ? "sums are taken in another order"
                                               : "other multiplications and additions are fused");
    if (session->loop_count == 0 && json_object_size(session->compiles) > 0)
        qplot_add_note(session, "No hot loop was found in what the build compiles. The program must be "
                                "linked dynamically and not stripped.");
    if (qplot_interrupt())
        qplot_add_note(session,
                       "The search was interrupted; this is the best so far. Run it again to go on.");
    else if (session->out_of_time)
        qplot_add_note(
            session,
            "The budget ran out before everything was tried. Run it again with a larger --budget to go on.");
    if (session->best->partial)
        qplot_add_note(session,
                       "It was timed with its flags on the hot files alone, as a whole build takes %s.",
                       QPLOT_DURATION(session->build_seconds));
    if (!confirmed)
        qplot_add_note(
            session,
            "There was no time to run it against the original again, so its speed-up is that of the search.");
}

/* Returns the result, or NULL. */
static json_t *search(struct qplot_session *session, char **patch, struct qprof_error *error)
{
    const struct qplot_version *original = session->original;
    bool confirmed = false;
    bool studied = qplot_build_original(session) && qplot_study_original(session);

    if (studied) {
        qplot_try_first_settings(session);
        qplot_try_rewrites(session);
        qplot_try_other_settings(session);
        confirmed = qplot_confirm(session);
    }
    if (!studied || original->failure == QPLOT_BROKEN || original->failure == QPLOT_WRONG) {
        qprof_fail(error, -EINVAL, "%s%s", original->reason,
                   original->failure == QPLOT_UNFINISHED && !qplot_interrupt()
                       ? "; raise --budget, or give it less work"
                       : "");
        return NULL;
    }
    qplot_store_trials(session);
    if (json_array_size(session->best->rewrites) &&
        qplot_make_patch(session, session->best, patch, error) < 0)
        return NULL;
    note_cautions(session, confirmed);
    json_t *result = qplot_checked(describe(session, confirmed));
    if (!qplot_interrupt())
        qplot_store_result(session, result, *patch);
    return result;
}

/* Without a cache folder, a temporary file has to do. */
static int write_patch(const struct qplot_session *session, const char *patch, char path[PATH_MAX])
{
    const char *directory = session->options->directory, *temporary = getenv("TMPDIR");

    if (directory) {
        qprof_make_directories(directory);
        qprof_format_path(path, "%s/tune.patch", directory);
    } else if (qplot_stored_patch_path(session, patch, path) == 0 &&
               qprof_replace_file(path, patch, strlen(patch)) == 0) {
        return 0;
    } else {
        qprof_format_path(path, "%s/tune-XXXXXX.patch", temporary && *temporary ? temporary : P_tmpdir);
        close(mkstemps(path, strlen(".patch")));
    }
    return qprof_replace_file(path, patch, strlen(patch));
}

static int save_patch(const struct qplot_session *session, json_t *result, const char *patch,
                      struct qprof_error *error)
{
    char path[PATH_MAX];
    int code = write_patch(session, patch, path);

    if (code < 0)
        return qprof_fail(error, code, "cannot write %s (%s); name another folder with --output", path,
                          strerror(-code));
    json_object_set_new(result, "patch", qplot_json_text(path));
    return 0;
}

int qplot_tune(const struct qplot_tune_options *options)
{
    struct qplot_session session = {options,
                                    .start = qplot_now(),
                                    .hot_units = json_object(),
                                    .sources = json_object(),
                                    .remembered = json_object(),
                                    .rejected = json_array(),
                                    .notes = json_array()};
    struct qprof_error error;
    json_t *result = NULL;
    char *patch = NULL;
    int status = QPLOT_SUCCESS;

    qplot_catch_interrupts();
    if (begin(&session, &error) == 0) {
        result = qplot_recall_result(&session, &patch);
        json_object_set_new(result, "stored", json_true());
        result = result ? result : search(&session, &patch, &error);
    }
    if (result && (!patch || save_patch(&session, result, patch, &error) == 0))
        qplot_tune_show(result, options->format);
    else
        status = qplot_failure("%s", error.text);
    json_decref(result);
    free(patch);
    end(&session);
    return qplot_interrupt() ? QPLOT_SIGNALLED + qplot_interrupt() : status;
}
