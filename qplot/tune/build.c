/* Running the user's build on the overlay, with the compiler wrapper. */
#include <errno.h>
#include <fnmatch.h>
#include <fts.h>
#include <string.h>

#include "qplot/support/memory.h"
#include "qplot/support/scratch.h"
#include "qplot/tune/session.h"
#include "qplot/tune/wrapper/wrapper.h"

#define GCC_STUDY_FLAGS "-g -fopt-info-vec-optimized-missed"
#define CLANG_STUDY_FLAGS                                                                                    \
    "-g -Rpass=loop-vectorize -Rpass-missed=loop-vectorize -Rpass-analysis=loop-vectorize"

enum {
    MOST_ENTRIES = 200000, /* below the working directory */
    QUICK_BUILD_SECONDS = 2,
    LEAST_TIME_LIMIT = 30,
    HANG_FACTOR = 10, /* times the original's build */
    SHOWN_BYTES = 2000,
};

static bool cannot_stage(struct qplot_version *version, const char *path, int code)
{
    return qplot_version_fail(
        version, QPLOT_BROKEN,
        qplot_format("cannot copy %s (%s); check that it can be read, and that TMPDIR has room", path,
                     strerror(-code)));
}

static bool load(struct qplot_session *session, struct qplot_version *version, const char *layer)
{
    struct qprof_error error;

    return qplot_overlay_load(&session->overlay, layer, &error) == 0 ||
           qplot_version_fail(version, QPLOT_BROKEN, qplot_format("%s", error.text));
}

/* What the user has built already would be left as it is. New sources see to that, and old objects do where
 * the sources are outside the working directory. A file that cannot be copied is of no use to the build
 * either. */
static bool outdate_products(struct qplot_session *session)
{
    FTS *walk = qplot_checked(
        fts_open((char *[]){session->root, NULL}, FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT, NULL));
    long entries = 0;

    for (FTSENT *entry; entries++ < MOST_ENTRIES && (entry = fts_read(walk));) {
        bool is_object = fnmatch("*.@(o|obj)", entry->fts_name, FNM_EXTMATCH) == 0;
        if (entry->fts_level > 0 && *entry->fts_name == '.') {
            fts_set(walk, entry, FTS_SKIP);
        } else if (entry->fts_info != FTS_D && entry->fts_info != FTS_DP &&
                   (is_object || qplot_is_source(entry->fts_name))) {
            char *path = qplot_overlay_resolve(&session->overlay, "/", entry->fts_path);
            qplot_overlay_date(&session->overlay, path, !is_object);
            free(path);
        }
    }
    fts_close(walk);
    return entries <= MOST_ENTRIES ||
           qplot_version_fail(
               session->original, QPLOT_BROKEN,
               qplot_format("%s holds over %d files; run qplot tune in the program's own folder",
                            session->root, MOST_ENTRIES));
}

static void show_last_messages(const struct qplot_outcome *outcome)
{
    const char *text = outcome->errors && *outcome->errors ? outcome->errors : outcome->output;
    size_t length = text ? strlen(text) : 0;

    if (length)
        fprintf(stderr, "%s%s", text + (length > SHOWN_BYTES ? length - SHOWN_BYTES : 0),
                text[length - 1] == '\n' ? "" : "\n");
}

static bool wrap_compilers(struct qplot_pass *pass, struct qplot_version *version, const char *log)
{
    struct qprof_error error;

    qplot_pass_set(pass, QPLOT_COMPILE_LOG "=%s", log);
    qplot_pass_set(pass, QPLOT_GCC_FLAGS "=%s", version->parent ? version->flags : GCC_STUDY_FLAGS);
    qplot_pass_set(pass, QPLOT_CLANG_FLAGS "=%s", version->parent ? version->flags : CLANG_STUDY_FLAGS);
    qplot_pass_set(pass, "CCACHE_DISABLE=1"); /* it would answer without the compiler */
    return qplot_pass_preload(pass, QPROF_PART_WRAPPER, &error) == 0 ||
           qplot_version_fail(version, QPLOT_BROKEN, qplot_format("%s", error.text));
}

/* Returns what was compiled, or NULL. */
static json_t *run_build(struct qplot_session *session, struct qplot_version *version, double *seconds)
{
    bool original = !version->parent;
    char *log = qplot_format("%s/compiles", session->overlay.open);
    struct qplot_pass pass = {
        .process = {.arguments = (const char *[]){"sh", "-c", session->options->build, NULL},
                    .input.kind = QPLOT_STREAM_NULL,
                    .output.kind = QPLOT_STREAM_CAPTURE,
                    .errors.kind = QPLOT_STREAM_CAPTURE,
                    .time_limit =
                        original ? 0 : fmax(LEAST_TIME_LIMIT, HANG_FACTOR * session->build_seconds)},
        .rules.read_list = original ? session->read_list : NULL,
        .activity = "building",
        .scratch = session->overlay.open,
    };

    qplot_remove_tree(log);
    qprof_make_directories(log);
    bool built =
        wrap_compilers(&pass, version, log) && qplot_run_guarded(session, &pass, version, "the build");
    json_t *compiled = built ? qplot_compiles_read(&session->overlay, log) : NULL;
    if (original && built)
        session->messages = qplot_format("%s\n%s", pass.outcome.output, pass.outcome.errors);
    if (original && version->failure == QPLOT_BROKEN)
        show_last_messages(&pass.outcome);
    *seconds = pass.outcome.seconds;
    qplot_pass_free(&pass);
    free(log);
    return compiled;
}

static void keep_layer(struct qplot_session *session, struct qplot_version *version)
{
    version->layer = qplot_overlay_save(&session->overlay);
    version->owns_layer = true;
}

bool qplot_build_original(struct qplot_session *session)
{
    struct qplot_version *original = session->original;

    if (session->options->build) {
        qplot_announce(session, "building the original in a private copy");
        if (!outdate_products(session))
            return false;
        session->unbuilt = qplot_overlay_save(&session->overlay);
        if (!load(session, original, session->unbuilt) ||
            !(session->compiles = run_build(session, original, &session->build_seconds)))
            return false;
        session->rebuild_seconds = session->build_seconds;
    }
    if (json_object_size(session->compiles) == 0)
        qplot_add_note(session, "Only the environment was tuned. %s",
                       session->options->build ? "The build compiled nothing with GCC or Clang: give a "
                                                 "--build that compiles everything and keeps LD_PRELOAD."
                                               : "Give --build to tune flags and loops too.");
    keep_layer(session, original);
    return true;
}

static bool renew(struct qplot_session *session, struct qplot_version *version, json_t *files)
{
    for (void *item = json_object_iter(files); item; item = json_object_iter_next(files, item)) {
        int code = qplot_overlay_date(&session->overlay, json_object_iter_key(item), true);
        if (code < 0 && code != -ENOENT) /* the build may have yet to generate it */
            return cannot_stage(version, json_object_iter_key(item), code);
    }
    return true;
}

/* Write the files that the version rewrites beyond the `done` that the overlay has, and add their units. */
static bool write_rewrites(struct qplot_session *session, struct qplot_version *version, size_t done,
                           json_t *units)
{
    for (size_t i = done; i < json_array_size(version->rewrites); i++) {
        const json_t *rewrite = json_array_get(version->rewrites, i);
        int code = qplot_write_edited(session, version, qplot_text_in(rewrite, "file"));
        if (code < 0)
            return cannot_stage(version, qplot_text_in(rewrite, "file"), code);
        json_object_set_nocheck(units, qplot_text_in(rewrite, "unit"), json_true());
    }
    return true;
}

static bool holds_all(json_t *files, json_t *wanted)
{
    for (void *item = json_object_iter(wanted); item; item = json_object_iter_next(wanted, item))
        if (!json_object_get(files, json_object_iter_key(item)))
            return false;
    return true;
}

/* The files that need compiling, edits apart, to get the version from `base`. */
static json_t *stale_files(const struct qplot_session *session, const struct qplot_version *version,
                           const struct qplot_version *base, bool whole)
{
    size_t hot = json_object_size(session->hot_units);

    if (base && strcmp(base->flags, version->flags) == 0 && !(whole && base->partial))
        return json_object();
    bool hot_suffice = base && !whole && !version->touches_all &&
                       session->build_seconds > QUICK_BUILD_SECONDS && hot > 0 &&
                       2 * hot <= json_object_size(session->compiles);
    return json_copy(hot_suffice ? session->hot_units : session->compiles);
}

/* `base` is an ancestor that is built, or NULL to start from the user's tree. */
static bool build_on(struct qplot_session *session, struct qplot_version *version,
                     const struct qplot_version *base, bool whole)
{
    json_t *stale = stale_files(session, version, base, whole), *compiled = NULL;
    bool new_flags = json_object_size(stale) > 0;
    double seconds = 0;

    if (load(session, version, base ? base->layer : session->unbuilt) &&
        write_rewrites(session, version, base ? json_array_size(base->rewrites) : 0, stale) &&
        renew(session, version, stale))
        compiled = run_build(session, version, &seconds);
    if (compiled && !holds_all(compiled, stale))
        qplot_version_fail(version, QPLOT_BROKEN,
                           qplot_format("the build did not compile the files that had changed"));
    if (!version->failure) {
        version->partial = !holds_all(compiled, session->compiles) && (new_flags || (base && base->partial));
        session->rebuild_seconds = new_flags && !version->touches_all ? seconds : session->rebuild_seconds;
        keep_layer(session, version);
    }
    json_decref(compiled);
    json_decref(stale);
    return !version->failure;
}

bool qplot_build(struct qplot_session *session, struct qplot_version *version, bool whole)
{
    const struct qplot_version *base = version;

    while (!base->layer)
        base = base->parent;
    if (strcmp(base->flags, version->flags) == 0 && json_equal(base->rewrites, version->rewrites) &&
        !(whole && base->partial)) {
        version->layer = version->layer ? version->layer : qplot_format("%s", base->layer);
        version->partial = base->partial;
        return true;
    }

    char *former = version->layer;
    bool built = build_on(session, version, session->from_scratch ? NULL : base, whole);
    session->incremental |= built;
    /* A script that starts with `mkdir build` works only once. */
    if (version->failure == QPLOT_BROKEN && !session->incremental) {
        qplot_version_fail(version, QPLOT_SOUND, NULL);
        built = session->from_scratch = session->incremental = build_on(session, version, NULL, whole);
    }
    free(built ? former : NULL);
    return built;
}
