/* qplot-rewrite: `qplot tune` asks it for proved candidates for the loops around a line, in JSON. It is a
 * program of its own so that nothing else loads libclang. docs/loop-nests.md describes the exchange. */
#include <jansson.h>
#include <unistd.h>

#include "base/text.h"
#include "qplot/rewrite/small_edits.h"
#include "qplot/support/status.h"

static const char *const SCOPES[] = {
    [EDIT_NEST] = "nest", [EDIT_FUNCTION] = "function", [EDIT_LOOP] = "loop"};

static json_t *string(const char *text)
{
    return json_string(qplot_checked(qprof_escape_non_utf8(text)));
}

static struct flags strings_of(const json_t *array)
{
    struct flags strings = {0};

    for (size_t i = 0; i < json_array_size(array); i++)
        if (json_is_string(json_array_get(array, i)))
            PUSH(strings, json_string_value(json_array_get(array, i)));
    return strings;
}

static long positive(const json_t *number, long otherwise)
{
    double value = json_number_value(number);

    return value >= 1 && value < 1 << 30 ? (long)value : otherwise;
}

static struct machine machine_of(const json_t *request)
{
    const json_t *machine = json_object_get(request, "machine"), *caches = json_object_get(machine, "caches");
    const char *compiler = json_string_value(json_object_get(request, "compiler"));

    return (struct machine){.vector_bytes = (int)positive(json_object_get(machine, "vector_bytes"), 16),
                            .vector_registers =
                                (int)positive(json_object_get(machine, "vector_registers"), 16),
                            .first_cache = positive(json_array_get(caches, 0), 32 << 10),
                            .clang = compiler && strstr(compiler, "clang")};
}

static json_t *candidate_json(const struct candidate *candidate)
{
    const struct rewrite *rewrite = candidate->rewrite;
    struct steps steps = recipe_steps(rewrite->recipe);
    json_t *names = json_array(), *edits = json_array();

    EACH (step, steps)
        json_array_append_new(names, string(*step));
    EACH (edit, rewrite->edits)
        json_array_append_new(edits, json_pack("{s:i, s:i, s:o}", "offset", (int)edit->offset, "length",
                                               (int)edit->length, "text", string(edit->text)));
    return json_pack("{s:s, s:o, s:o, s:s, s:b}", "id", candidate->id, "steps", names, "edits", edits,
                     "flags",
                     rewrite->shared                       ? "-fopenmp"
                     : rewrite->reordered || rewrite->simd ? "-fopenmp-simd"
                                                           : "",
                     "reorders_sums", rewrite->reordered);
}

static json_t *place_json(const struct source *source, struct span span, const char *hash)
{
    return json_pack("{s:o, s:i, s:i, s:s}", "function", string(source->function), "first_line",
                     source_line(source, span.start), "last_line", source_line(source, span.end), "hash",
                     hash);
}

/* Returns false if there is a recipe, and none of its steps is for that scope. */
static bool take_recipe(struct search *search, const json_t *request, enum edit_scope scope)
{
    struct flags lines = strings_of(json_object_get(request, "recipe"));

    EACH (line, lines) {
        struct steps steps = recipe_steps(*line);
        EACH (step, steps)
            if (step_scope(*step) == scope)
                search->recipe = join(search->recipe ? search->recipe : "", "; ", *step);
    }
    return search->recipe || !lines.count;
}

/* Returns the code that the search is about, or NULL. */
static json_t *run_search(struct search *search, const json_t *request, enum edit_scope scope)
{
    struct site *site = search->site;

    if (!take_recipe(search, request, scope))
        return NULL;
    if (scope != EDIT_NEST) {
        const struct node *target = small_edit_target(site, scope);
        small_edits_next(search, scope,
                         (struct evidence){json_string_value(json_object_get(request, "cause")),
                                           json_number_value(json_object_get(request, "share")),
                                           json_number_value(json_object_get(request, "trips"))});
        return target ? place_json(site->source, (struct span){target->start, target->end},
                                   small_edit_hash(site, target))
                      : NULL;
    }
    if (!site_find(site)) {
        PUSH(search->refusals, last_refusal());
        return NULL;
    }
    search_next(search);
    return place_json(site->source,
                      (struct span){site->loops.items[0].alone->span.start,
                                    site->loops.items[site->loops.count - 1].alone->span.end},
                      site_hash(site));
}

/* The scopes of small edits that have candidates, so that no parse is spent on asking for the others. */
static json_t *other_scopes(struct search *search, const json_t *request)
{
    json_t *scopes = json_array();

    for (enum edit_scope scope = EDIT_FUNCTION; scope <= EDIT_LOOP; scope++) {
        struct search other = {.site = search->site};
        run_search(&other, request, scope);
        if (scope == EDIT_FUNCTION && (other.candidates.count || other.refusals.count) &&
            !site_loop(search->site))
            search->refusals.count = 0; /* that it has no loop is beside the point */
        if (other.candidates.count)
            json_array_append_new(scopes, json_string(SCOPES[scope]));
        else
            EACH (refusal, other.refusals)
                PUSH(search->refusals, *refusal);
    }
    return scopes;
}

static json_t *answer_to(const json_t *request, const char *file, int line)
{
    struct machine machine = machine_of(request);
    const char *unit = json_string_value(json_object_get(request, "unit"));
    struct site site = {
        source_read(file, unit ? unit : file, strings_of(json_object_get(request, "flags")), line), &machine,
        line, .may_reorder = json_is_true(json_object_get(request, "reorder_sums")),
        .may_share = json_is_true(json_object_get(request, "openmp"))};
    struct search search = {.site = &site};
    const json_t *tried = json_object_get(request, "tried");
    json_t *answer = json_object(), *candidates = json_array(), *refusals = json_array();
    enum edit_scope scope = EDIT_LOOP;

    while (scope != EDIT_NEST && !same(json_string_value(json_object_get(request, "scope")), SCOPES[scope]))
        scope--;
    for (size_t i = 0; i < json_array_size(tried); i++) {
        const char *id = json_string_value(json_object_get(json_array_get(tried, i), "id"));
        PUSH(search.tried,
             (struct trial){id ? id : "",
                            json_number_value(json_object_get(json_array_get(tried, i), "speedup"))});
    }
    if (!site.source)
        PUSH(search.refusals, last_refusal());
    else
        json_object_set_new(answer, "nest", run_search(&search, request, scope));
    if (site.source && same(json_string_value(json_object_get(request, "scope")), SCOPES[EDIT_NEST]) &&
        !search.tried.count)
        json_object_set_new(answer, "scopes", other_scopes(&search, request));
    EACH (candidate, search.candidates)
        json_array_append_new(candidates, candidate_json(candidate));
    EACH (refusal, search.refusals)
        json_array_append_new(refusals, string(*refusal));
    json_object_set_new(answer, "candidates", candidates);
    json_object_set_new(answer, "refusals", refusals);
    return answer;
}

int main(int argc, char **argv)
{
    json_error_t error;
    json_t *request = argc > 1 ? json_load_file(argv[1], 0, &error) : json_loadf(stdin, 0, &error);
    const char *file, *directory = ".";
    int line;

    if (!request || json_unpack_ex(request, &error, 0, "{s:s, s:i, s?s}", "file", &file, "line", &line,
                                   "directory", &directory) < 0) {
        fprintf(stderr, "qplot-rewrite: bad request: %s; this program is for `qplot tune` to call\n",
                error.text);
        return QPLOT_USAGE;
    }
    if (chdir(directory) < 0) {
        fprintf(stderr, "qplot-rewrite: cannot enter %s: %m\n", directory);
        return QPLOT_USAGE;
    }
    bool written =
        json_dumpf(answer_to(request, file, line), stdout, 0) == 0 && puts("") >= 0 && fflush(stdout) == 0;
    _exit(written ? QPLOT_SUCCESS
                  : QPLOT_FAILURE); /* nothing is freed, and libclang's destructors are slow */
}
