#include "qplot/tune/store.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <libgen.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "machine/machine.h"
#include "qplot/seal/history.h"
#include "qplot/support/memory.h"

enum {
    LARGEST_HASHED = 1 << 22,
    LONGEST_LIST = 1 << 30,
    COARSEST_DATE_SECONDS = 2,
};

/* Variables that differ from one terminal or job to the next. The program may read any other. */
static const char passing_variables[] = "@(_|SHLVL|PWD|OLDPWD|TERM*|COLORTERM|COLUMNS|LINES|DISPLAY|WINDOWID|"
                                        "SSH_*|TMUX*|STY|DBUS_*|XDG_SESSION_*|VSCODE_*|SLURM_*|PBS_*)=*";

static uint64_t hash_text(uint64_t hash, const char *text)
{
    return qprof_hash_bytes(hash, text ? text : "", text ? strlen(text) + 1 : 0);
}

static uint64_t hash_status(const char *path)
{
    struct stat status = {0};

    stat(path, &status);
    return qprof_hash_bytes((uint64_t)status.st_size, &status.st_mtim, sizeof status.st_mtim);
}

/* The user's own files count by their contents, so that saving one unchanged, or copying the tree, costs
 * nothing. */
static json_int_t fingerprint(const struct qplot_session *session, const char *path)
{
    char *text = NULL, target[PATH_MAX] = "";
    size_t size;

    if (readlink(path, target, sizeof target - 1) > 0)
        return (json_int_t)(hash_text(0, target) >> 1);
    bool read =
        qplot_path_within(path, session->root) && qprof_read_file(path, LARGEST_HASHED, &text, &size) == 0;
    uint64_t hash = read ? qprof_hash_bytes(0, text, size) : hash_status(path);

    free(text);
    return (json_int_t)(hash >> 1);
}

/* All that decides what a trial means, but for the files that it reads. */
static uint64_t hash_task(const struct qplot_session *session)
{
    const struct qplot_tune_options *options = session->options;
    const double numbers[] = {options->check.tolerance, options->reorder_sums, options->fast_math,
                              options->openmp};
    char rewriter[PATH_MAX] = "", *recipe = json_dumps(session->recipe, JSON_COMPACT);
    uint64_t hash = qprof_hash_bytes(hash_status("/proc/self/exe"), numbers, sizeof numbers);

    qprof_installed_path(QPROF_PART_REWRITER, rewriter);
    hash = hash_text(hash_text(hash ^ hash_status(rewriter), recipe), options->build);
    hash = hash_text(hash_text(hash, options->region), options->ignore);
    for (char *const *word = options->command; *word; word++)
        hash = hash_text(hash, *word);
    for (char **variable = environ; *variable; variable++)
        hash += fnmatch(passing_variables, *variable, FNM_EXTMATCH) != 0 ? hash_text(0, *variable) : 0;
    free(recipe);
    return session->input.kind == QPLOT_SOURCE_FILE ? hash ^ hash_status("/proc/self/fd/0") : hash;
}

static int path_of(uint64_t key, char path[PATH_MAX])
{
    char stem[sizeof "tune/0123456789abcdef"];

    snprintf(stem, sizeof stem, "tune/%016" PRIx64, key);
    int code = qprof_machine_cache_path(stem, path);
    if (code < 0)
        return code;
    char *last_slash = strrchr(path, '/');
    *last_slash = '\0';
    code = qprof_make_directories(path);
    *last_slash = '/';
    return code;
}

static json_t *load(const struct qplot_session *session, uint64_t key)
{
    char path[PATH_MAX];
    return session->options->fresh || path_of(key, path) < 0 ? NULL : json_load_file(path, 0, NULL);
}

static void save(uint64_t key, const json_t *entry)
{
    char path[PATH_MAX], *text = json_dumps(entry, JSON_COMPACT);

    if (text && path_of(key, path) == 0)
        qprof_replace_file(path, text, strlen(text));
    free(text);
}

static uint64_t result_key(const struct qplot_session *session)
{
    return hash_text(hash_task(session), session->root);
}

int qplot_stored_patch_path(const struct qplot_session *session, const char *patch, char path[PATH_MAX])
{
    char entry[PATH_MAX];
    int code = path_of(hash_text(result_key(session), patch), entry);

    return code < 0 ? code
                    : qprof_format_path(path, "%.*s.patch", (int)(strchr(strrchr(entry, '/'), '-') - entry),
                                        entry);
}

json_t *qplot_recall_result(const struct qplot_session *session, char **patch)
{
    json_t *entry = load(session, result_key(session)), *budget = json_object_get(entry, "budget"), *known;
    json_t *result = json_object_get(entry, "result");
    const char *path;

    if (!json_is_object(result) || (budget && json_number_value(budget) < session->options->budget))
        result = NULL;
    json_object_foreach (json_object_get(entry, "files"), path, known)
        if (result && fingerprint(session, path) != json_integer_value(known))
            result = NULL;
    /* A file's bytes need not be UTF-8, so each is kept as a number. */
    const json_t *bytes = json_object_get(entry, "patch");
    *patch = result && json_array_size(bytes) ? qplot_allocate(json_array_size(bytes) + 1, 1) : NULL;
    for (size_t i = 0; *patch && i < json_array_size(bytes); i++)
        (*patch)[i] = (char)json_integer_value(json_array_get(bytes, i));
    json_incref(result);
    json_decref(entry);
    return result;
}

/* These change for reasons of their own: the list of libraries, each of which counts by itself, and qplot's
 * cache, in which the library looks for ceilings. */
static bool is_incidental(const char *path, const char *cache)
{
    return qplot_path_is_kernels(path) || qplot_path_within(path, "/dev") ||
           strcmp(path, "/etc/ld.so.cache") == 0 || qplot_path_within(path, cache) ||
           qplot_path_within(cache, path);
}

static bool find_cache(char cache[PATH_MAX])
{
    char path[PATH_MAX];
    return path_of(0, path) == 0 && realpath(dirname(dirname(path)), cache);
}

/* The real files that the original's build and run read, or looked for here, with their fingerprints; or NULL
 * if one has changed since. Products are left out, as the user may well build them again. */
static json_t *list_inputs(const struct qplot_session *session)
{
    char *list, cache[PATH_MAX];
    size_t size;
    double began = (double)time(NULL) - (qplot_now() - session->start) + COARSEST_DATE_SECONDS;

    if (!find_cache(cache) || qplot_overlay_load(&session->overlay, session->original->layer, NULL) < 0 ||
        qprof_read_file(session->read_list, LONGEST_LIST, &list, &size) < 0)
        return NULL;
    json_t *files = json_object();
    for (const char *path = list; files && path < list + size; path += strlen(path) + 1) {
        bool is_product = qplot_overlay_has_copy(&session->overlay, path) && !qplot_is_source(path);
        struct stat status = {0};
        if (json_object_get(files, path) || is_product || is_incidental(path, cache) ||
            (lstat(path, &status) != 0 && !qplot_path_within(path, session->root)))
            continue;
        if ((double)status.st_ctime > began ||
            json_object_set_new(files, path, json_integer(fingerprint(session, path))) != 0) {
            json_decref(files);
            files = NULL;
        }
    }
    free(list);
    return files;
}

/* What came through a pipe would have to be read to be recognised. */
void qplot_store_result(const struct qplot_session *session, json_t *result, const char *patch)
{
    json_t *files =
        session->input.size > 0 && session->input.kind != QPLOT_SOURCE_FILE ? NULL : list_inputs(session);
    if (!files)
        return;
    json_t *bytes = json_array();
    for (; patch && *patch; patch++)
        json_array_append_new(bytes, json_integer(*patch));
    json_t *entry = json_pack("{sOsososo*}", "result", result, "patch", bytes, "files", files, "budget",
                              session->out_of_time ? json_real(session->options->budget) : NULL);
    save(result_key(session), entry);
    json_decref(entry);
}

json_t *qplot_recall_trials(struct qplot_session *session, const char *subject)
{
    uint64_t key = hash_text(hash_task(session) ^ qplot_hash_toolchain(session, hash_status), subject);
    char name[sizeof "0123456789abcdef"];

    snprintf(name, sizeof name, "%" PRIx64, key);
    if (!json_object_get(session->remembered, name)) {
        json_t *stored = load(session, key);
        json_object_set_new(session->remembered, name, json_object());
        json_object_update(json_object_get(session->remembered, name), stored);
        json_decref(stored);
    }
    return json_object_get(session->remembered, name);
}

void qplot_store_trials(const struct qplot_session *session)
{
    const char *name;
    json_t *trials;

    json_object_foreach (session->remembered, name, trials)
        save(strtoull(name, NULL, 16), trials);
}

void qplot_remember_trial(json_t *trials, const char *name, const struct qplot_version *version, bool won)
{
    if (version->failure != QPLOT_UNFINISHED)
        json_object_set_new(trials, name,
                            json_pack("{sbsbsbsfsiso}", "won", won, "unfused",
                                      qplot_has_flag(version->flags, QPLOT_NO_CONTRACTION), "rounded",
                                      version->rounded, "gain", version->speedup / version->parent->speedup,
                                      "failure", version->failure, "reason",
                                      qplot_json_text(version->failure ? version->reason : "")));
}

bool qplot_replay_trial(struct qplot_version *version, const json_t *stored)
{
    json_int_t failure = json_integer_value(json_object_get(stored, "failure"));
    double gain = json_number_value(json_object_get(stored, "gain"));

    version->recalled = true;
    version->rounded = json_is_true(json_object_get(stored, "rounded"));
    version->speedup = version->parent->speedup * (gain > 0 ? gain : 1);
    if (json_is_true(json_object_get(stored, "unfused")))
        qplot_version_unfuse(version);
    if (failure)
        return qplot_version_fail(version, failure == QPLOT_WRONG ? QPLOT_WRONG : QPLOT_BROKEN,
                                  qplot_format("%s", qplot_text_in(stored, "reason")));
    return json_is_true(json_object_get(stored, "won"));
}

void qplot_forget_trials(struct qplot_session *session)
{
    for (void *item = json_object_iter(session->remembered); item;
         item = json_object_iter_next(session->remembered, item))
        json_object_clear(json_object_iter_value(item));
}
