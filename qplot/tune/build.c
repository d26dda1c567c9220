/* Running the user's build on the overlay, with the compiler wrapper. */
#include <errno.h>
#include <fnmatch.h>
#include <fts.h>
#include <string.h>

#include "qplot/support/memory.h"
#include "qplot/support/scratch.h"
#include "qplot/tune/session.h"
#include "qplot/tune/wrapper/wrapper.h"

/* A function that was merged with its like would give its time to that one's lines. */
#define GCC_STUDY_FLAGS "-g -fno-ipa-icf -fopt-info-vec-optimized-missed"
#define CLANG_STUDY_FLAGS                                                                                    \
    "-g -Rpass=loop-vectorize -Rpass-missed=loop-vectorize -Rpass-analysis=loop-vectorize"
#define WHOLE_BUILD_SHARE 0.25 /* of the budget */

enum {
    HEADER_BYTES = 8000,   /* of source that a file's headers are taken to be worth */
    MOST_ENTRIES = 200000, /* below the working directory */
    QUICK_BUILD_SECONDS = 2,
    LEAST_TIME_LIMIT = 30,
    HANG_FACTOR = 10, /* times the original's build */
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

static bool hot_files_suffice(const struct qplot_session *session)
{
    size_t hot = json_object_size(session->hot_units);

    return !session->from_scratch && session->build_seconds > QUICK_BUILD_SECONDS && hot > 0 &&
           2 * hot <= json_object_size(session->compiles);
}

/* By their number and their sizes, where each is compiled by a command of its own. */
static double hot_share_of_build(const struct qplot_session *session)
{
    double hot = 0, all = 0;
    const char *file;
    json_t *compile;

    json_object_foreach (session->compiles, file, compile) {
        struct stat status = {0};
        stat(file, &status);
        bool is_hot = json_object_get(session->hot_units, file) != NULL;
        if (is_hot && json_integer_value(json_object_get(compile, "sources")) > 1)
            return 1;
        all += (double)status.st_size + HEADER_BYTES;
        hot += is_hot ? (double)status.st_size + HEADER_BYTES : 0;
    }
    return hot / all;
}

double qplot_rebuild_seconds(const struct qplot_session *session)
{
    if (session->rebuild_seconds > 0)
        return session->rebuild_seconds;
    return session->build_seconds * (hot_files_suffice(session) ? hot_share_of_build(session) : 1);
}

bool qplot_affords_whole_build(const struct qplot_session *session)
{
    return session->build_seconds < WHOLE_BUILD_SHARE * session->options->budget;
}

/* The files that need compiling, edits apart, to get the version from `base`. */
static json_t *stale_files(const struct qplot_session *session, const struct qplot_version *version,
                           const struct qplot_version *base, bool whole)
{
    if (!base || (strcmp(base->flags, version->flags) == 0 && !(whole && base->partial)))
        return json_object();
    return json_copy(!whole && !version->touches_all && hot_files_suffice(session) ? session->hot_units
                                                                                   : session->compiles);
}

/* `base` is an ancestor that is built, or NULL to start from the user's tree. */
static bool build_on(struct qplot_session *session, struct qplot_version *version,
                     const struct qplot_version *base, bool whole)
{
    json_t *stale = stale_files(session, version, base, whole), *compiled = NULL;
    bool new_flags = json_object_size(stale) > 0;
    double seconds = 0;

    /* From the user's tree, sources outside the working directory need new dates too. */
    if (load(session, version, base ? base->layer : session->unbuilt) &&
        write_rewrites(session, version, base ? json_array_size(base->rewrites) : 0, stale) &&
        renew(session, version, base ? stale : session->compiles))
        compiled = run_build(session, version, &seconds);
    if (compiled && !holds_all(compiled, stale)) {
        qplot_version_fail(version, QPLOT_BROKEN,
                           qplot_format("the build did not compile the files that had changed"));
        session->incremental = false;
    }
    if (!version->failure) {
        version->partial = base && !holds_all(compiled, session->compiles) && (new_flags || base->partial);
        session->rebuild_seconds = whole || version->touches_all ? session->rebuild_seconds : seconds;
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
    if (version->failure == QPLOT_BROKEN && !session->incremental && !session->from_scratch) {
        qplot_version_fail(version, QPLOT_SOUND, NULL);
        built = session->from_scratch = build_on(session, version, NULL, whole);
    }
    free(built ? former : NULL);
    return built;
}
