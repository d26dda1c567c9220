/* Edits of the hot code. The rewriter, a program of its own, proposes them and decides what follows from
 * their times; here they are built, checked, timed and combined. */
#include <string.h>

#include "machine/machine.h"
#include "qplot/seal/history.h"
#include "qplot/support/memory.h"
#include "qplot/tune/recipe.h"
#include "qplot/tune/store.h"
#include "qplot/tune/target.h"

#define LEAST_SHARE 0.03   /* of the time that is left, for a loop that no recipe names */
#define REFUSAL_SHARE 0.1  /* of the budget, for asking about loops in vain */
#define LOOPS_SHARE 0.8    /* of the time that is left; the rest is for other settings */
#define GREATEST_SLICE 0.7 /* of the loops' time, for one while others wait */

enum {
    REWRITER_SECONDS = 20,
    MOST_CANDIDATES = 200, /* for one loop */
};

/* Pieces of code, as the rewriter names them. */
struct progress {
    json_t *searched; /* an array for each scope */
    json_t *changed;  /* nests and loops; an edit of a function leaves its body free for others */
};

/* The search for one loop's best rewrite. */
struct search {
    struct qplot_session *session;
    const char *rewriter;
    struct qplot_hot_loop *loop;
    const char *scope; /* "nest", or for small edits "function" or "loop" */
    json_t *request, *tried;
    json_t *nest;   /* the code that the rewriter took the loop for; NULL until it says */
    json_t *trials; /* in the store */
    json_t *scopes; /* of the small edits that the rewriter has for the loop */
    struct qplot_version *base, *champion;
    double end;
};

static json_t *describe_machine(void)
{
    struct qplot_target target = qplot_host_target();
    struct qprof_machine *host;
    json_t *caches = json_array();

    for (int level = qprof_machine_load(NULL, &host, NULL) < 0 ? QPROF_CACHE_LEVELS : 0;
         level < QPROF_CACHE_LEVELS; level++)
        if (host->geometry.cache[0][level].bytes)
            json_array_append_new(caches, json_integer((json_int_t)host->geometry.cache[0][level].bytes));
    free(host);
    return json_pack("{sisiso}", "vector_bytes", target.vector_bytes, "vector_registers",
                     target.vector_registers, "caches", caches);
}

/* A section names a function, a marked region, or any line of the loop. */
static bool names(const char *section, const struct qplot_hot_loop *loop)
{
    const char *colon = strrchr(section, ':');
    size_t length = colon ? (size_t)(colon - section) : 0, own = strlen(loop->file);
    long line = colon ? strtol(colon + 1, NULL, 10) : 0;

    if (strcmp(section, loop->function) == 0 || (loop->region && strcmp(section, loop->region) == 0))
        return true;
    return line >= (loop->nest_line ? loop->nest_line : loop->line) && line <= loop->last_line &&
           length < own && loop->file[own - length - 1] == '/' &&
           strncmp(section, loop->file + own - length, length) == 0;
}

static json_t *steps_for(const struct qplot_session *session, const struct qplot_hot_loop *loop)
{
    const char *section;
    json_t *lines;

    json_object_foreach (session->recipe, section, lines)
        if (strcmp(section, QPLOT_SETTINGS_SECTION) != 0 && names(section, loop))
            return lines;
    return NULL;
}

static json_t *new_request(const struct search *search, json_t *machine)
{
    const struct qplot_session *session = search->session;
    const json_t *compile = json_object_get(session->compiles, search->loop->unit);

    json_t *request =
        json_pack("{sO*ss*sssssOsOsisOsbsbsO*sO}", "compiler", json_object_get(compile, "compiler"), "cause",
                  qplot_cause_name(search->loop->cause), "file", search->loop->file, "unit",
                  search->loop->unit, "directory", json_object_get(compile, "directory"), "flags",
                  json_object_get(compile, "arguments"), "line", search->loop->hottest_line, "machine",
                  machine, "reorder_sums", session->options->reorder_sums, "openmp", session->options->openmp,
                  "recipe", steps_for(session, search->loop), "tried", search->tried);
    json_object_set_new(request, "scope", json_string(search->scope));
    json_object_set_new(request, "share", json_real(fmin(search->loop->share * session->best->speedup, 1)));
    json_object_set_new(request, "trips", json_real(search->loop->trips));
    return request;
}

/* It runs on the original's layer, where the headers that the build generates are. Returns NULL on failure.
 */
static json_t *ask(struct search *search)
{
    struct qplot_session *session = search->session;
    char *path = qplot_format("%s/request.json", session->overlay.open);
    struct qplot_pass pass = {.process = {.arguments = (const char *[]){search->rewriter, path, NULL},
                                          .input.kind = QPLOT_STREAM_NULL,
                                          .output.kind = QPLOT_STREAM_CAPTURE,
                                          .errors.kind = QPLOT_STREAM_CAPTURE,
                                          .time_limit = REWRITER_SECONDS}};
    struct qplot_version fate = {0};
    json_t *answer = NULL;

    if (json_dump_file(search->request, path, 0) == 0 &&
        qplot_overlay_load(&session->overlay, session->original->layer, NULL) == 0 &&
        qplot_run_guarded(session, &pass, &fate, "the rewriter"))
        answer = json_loadb(pass.outcome.output, pass.outcome.output_size, 0, NULL);
    if (fate.failure == QPLOT_BROKEN)
        json_array_append_new(search->loop->refusals, qplot_json_text(fate.reason));
    qplot_pass_free(&pass);
    free(fate.reason);
    free(path);
    return answer;
}

static int line_in(const json_t *nest, const char *key)
{
    return (int)json_integer_value(json_object_get(nest, key));
}

static char *join_steps(const json_t *steps)
{
    struct qprof_buffer text;
    FILE *out = qplot_string_begin(&text);

    for (size_t i = 0; i < json_array_size(steps); i++)
        fprintf(out, "%s%s", i ? "; " : "",
                json_is_string(json_array_get(steps, i)) ? json_string_value(json_array_get(steps, i)) : "");
    return qplot_string_end(&text);
}

/* The flags that the loop needs are part of its step, unless they have paid by themselves. */
static struct qplot_version *version_for(const struct search *search, const json_t *candidate)
{
    struct qplot_session *session = search->session;
    char *change = join_steps(json_object_get(candidate, "steps"));
    char *place =
        qplot_format("%s (%s:%d)", search->loop->function, qplot_relative(session, search->loop->file),
                     line_in(search->nest, "first_line"));
    struct qplot_version *version = qplot_version_new(session, search->base, change, place);

    qplot_version_add_flags(version, session->nest_flags);
    qplot_version_add_flags(version, qplot_text_in(candidate, "flags"));
    version->touches_all |= *qplot_text_in(candidate, "flags") != '\0';
    version->reorders |= json_is_true(json_object_get(candidate, "reorders_sums"));
    json_array_append_new(version->rewrites,
                          json_pack("{sssssO?}", "file", search->loop->file, "unit", search->loop->unit,
                                    "edits", json_object_get(candidate, "edits")));
    free(change);
    free(place);
    return version;
}

/* Returns false if there is no time for it. */
static bool try_candidate(struct search *search, const json_t *candidate)
{
    struct qplot_session *session = search->session;
    const char *id = qplot_text_in(candidate, "id");
    const json_t *stored = json_object_get(search->trials, id);

    session->out_of_time |= !stored && qplot_now() > search->end;
    if (!stored && (qplot_now() > search->end || !qplot_can_afford(session, qplot_rebuild_seconds(session))))
        return false;
    struct qplot_version *version = version_for(search, candidate);
    bool won = stored ? qplot_replay_trial(version, stored) : qplot_race(session, version, search->champion);
    qplot_remember_trial(search->trials, id, version, won);
    qplot_record_trial(session, version, won);
    json_array_append_new(search->tried,
                          json_pack("{sssO}", "id", id, "speedup", json_object_get(version->step, "gain")));
    if (won && search->champion != search->base)
        json_array_append(session->rejected, search->champion->step);
    if (won)
        session->best = search->champion = version;
    return version->failure != QPLOT_UNFINISHED;
}

static bool overlaps(const json_t *nest, const char *file, int first, int last)
{
    return strcmp(qplot_text_in(nest, "file"), file) == 0 && first <= line_in(nest, "last_line") &&
           last >= line_in(nest, "first_line");
}

static bool is_among(const json_t *nests, const char *file, int first, int last)
{
    for (size_t i = 0; i < json_array_size(nests); i++)
        if (overlaps(json_array_get(nests, i), file, first, last))
            return true;
    return false;
}

static double share_of(const struct qplot_session *session, const json_t *nest)
{
    double share = 0;

    for (const struct qplot_hot_loop *loop = session->loops; loop < session->loops + session->loop_count;
         loop++)
        share += overlaps(nest, loop->file, loop->hottest_line, loop->hottest_line) ? loop->share : 0;
    return share;
}

/* A path may follow the steps that were refused. */
static void note_refusal(const struct search *search, const char *text)
{
    const char *path = strchrnul(text, '/');
    char *shorter = qplot_format("%.*s%s", (int)(path - text), text, qplot_relative(search->session, path));

    json_array_append_new(search->loop->refusals, qplot_json_text(shorter));
    free(shorter);
}

/* Takes the first answer's nest, unless it overlaps code that was searched in this scope, or changed. */
static bool begin(struct search *search, json_t *answer, struct progress *progress)
{
    json_t *nest = json_object_get(answer, "nest"), *refusal;
    json_t *searched = json_object_get(progress->searched, search->scope);
    int first = line_in(nest, "first_line"), last = line_in(nest, "last_line");
    size_t index;

    search->scopes = json_incref(json_object_get(answer, "scopes"));
    if (is_among(searched, search->loop->file, first, last) ||
        is_among(progress->changed, search->loop->file, first, last))
        return false;
    json_array_foreach (json_object_get(answer, "refusals"), index, refusal)
        if (json_is_string(refusal))
            note_refusal(search, json_string_value(refusal));
    if (json_array_size(json_object_get(answer, "candidates")) == 0 || !json_is_object(nest))
        return false;
    json_object_set_new(nest, "file", json_string(search->loop->file));
    json_array_append(searched, nest);
    search->nest = nest;
    if (strcmp(search->scope, "nest") == 0)
        json_object_set_new(search->request, "share", json_real(share_of(search->session, nest)));
    search->trials = qplot_recall_trials(search->session, qplot_text_in(nest, "hash"));
    return true;
}

/* Sets `scopes`, which the caller frees. */
static void search_scope(struct search *search, json_t *machine, struct progress *progress)
{
    search->base = search->champion = search->session->best;
    search->tried = json_array();
    search->request = new_request(search, machine);
    for (bool more = true; more;) {
        json_t *answer = ask(search), *candidates = json_object_get(answer, "candidates");
        more = (search->nest || begin(search, answer, progress)) && json_array_size(candidates) > 0;
        for (size_t i = 0; more && i < json_array_size(candidates); i++)
            more = try_candidate(search, json_array_get(candidates, i)) &&
                   json_array_size(search->tried) < MOST_CANDIDATES;
        json_decref(answer);
    }
    if (search->champion != search->base && strcmp(search->scope, "function") != 0)
        json_array_append(progress->changed, search->nest);
    json_decref(search->request);
    json_decref(search->tried);
}

/* The nest first, and small edits unless that paid. Returns whether there was anything to try. */
static bool search_loop(struct search start, json_t *machine, struct progress *progress)
{
    struct search search = start;
    json_t *scope;
    size_t index;

    search.scope = "nest";
    search_scope(&search, machine, progress);
    bool tried = search.nest;
    json_array_foreach (search.scopes, index, scope) {
        struct search small = start;
        small.scope = json_string_value(scope);
        if (small.scope && search.champion == search.base)
            search_scope(&small, machine, progress);
        tried |= small.nest != NULL;
        json_decref(small.scopes);
    }
    json_decref(search.scopes);
    return tried;
}

/* NULL, or why a patch could not hold an edit of the loop. */
static const char *obstacle(struct qplot_session *session, const struct qplot_hot_loop *loop)
{
    if (!qplot_path_within(loop->file, session->root))
        return "its file is outside the working directory; run qplot tune from the top of the sources";
    if (!qplot_keep_source(session, loop->file))
        return "the build generates its file";
    return loop->unit ? NULL : "the build was not seen to compile it";
}

static bool is_wanted(const struct qplot_session *session, const struct qplot_hot_loop *loop)
{
    const json_t *steps = steps_for(session, loop);
    bool is_fortran = strchr("fF", strrchr(loop->file, '.') ? strrchr(loop->file, '.')[1] : 'c') != NULL;

    return !is_fortran &&
           (steps ? json_array_size(steps) > 0 : loop->share * session->best->speedup >= LEAST_SHARE);
}

static void note_unused_sections(struct qplot_session *session)
{
    const char *section;
    json_t *lines;

    json_object_foreach (session->recipe, section, lines) {
        bool used = strcmp(section, QPLOT_SETTINGS_SECTION) == 0;
        for (size_t i = 0; i < session->loop_count; i++)
            used |= names(section, &session->loops[i]);
        if (!used)
            qplot_add_note(session,
                           "The recipe's section [%s] names no hot loop. Name one by its function, its "
                           "region or FILE:LINE.",
                           section);
    }
}

/* When the search for the loop at `index` must end, for the others to get their turn before `end`. */
static double end_of_slice(const struct qplot_session *session, size_t index, double end)
{
    const struct qplot_hot_loop *loop = &session->loops[index];
    double waiting = 0;

    for (const struct qplot_hot_loop *later = loop + 1; later < session->loops + session->loop_count; later++)
        waiting += is_wanted(session, later) ? later->share : 0;
    return qplot_now() + (end - qplot_now()) * fmax(GREATEST_SLICE, loop->share / (loop->share + waiting));
}

void qplot_try_rewrites(struct qplot_session *session)
{
    char rewriter[PATH_MAX];
    double end = qplot_now() + LOOPS_SHARE * qplot_search_seconds_left(session), in_vain = 0;

    note_unused_sections(session);
    if (qprof_installed_path(QPROF_PART_REWRITER, rewriter) < 0) {
        qplot_add_note(session, "No loop was rewritten, as this qplot was built without libclang or isl.");
        return;
    }
    json_t *machine = describe_machine();
    struct progress progress = {json_pack("{s[]s[]s[]}", "nest", "function", "loop"), json_array()};
    for (size_t i = 0; i < session->loop_count && in_vain < REFUSAL_SHARE * session->options->budget; i++) {
        struct qplot_hot_loop *loop = &session->loops[i];
        if (!is_wanted(session, loop) ||
            is_among(progress.changed, loop->file, loop->hottest_line, loop->hottest_line) ||
            !qplot_can_afford(session, 0))
            continue;
        const char *refusal = obstacle(session, loop);
        if (refusal) {
            json_array_append_new(loop->refusals, json_string(refusal));
            continue;
        }
        double start = qplot_now();
        struct search search = {session, rewriter, loop, .end = end_of_slice(session, i, end)};
        in_vain += search_loop(search, machine, &progress) ? 0 : qplot_now() - start;
    }
    session->out_of_time |= in_vain >= REFUSAL_SHARE * session->options->budget;
    json_decref(machine);
    json_decref(progress.searched);
    json_decref(progress.changed);
}
