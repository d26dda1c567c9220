/* Which small edits to try: those of a recipe, or those that may cure the cause. */
#include "qplot/rewrite/small_edits.h"

#include <math.h>

enum {
    LARGEST_SIZE = 4096,
    MOST_SIZES = 32, /* of a recipe's step */
    MOST_TRIPS = 32, /* for a loop to be short */
};

static const double WHOLE_TRIPS = 0.1; /* how near a whole number the mean is, if most counts are that */
static const double PROMISING = 1.02;
static const double LEAST_SHARE = 0.1; /* below which a gain would be lost in the noise */

struct small_edit {
    const char *name;
    bool (*make)(const struct site *site, const struct node *target, int size, struct rewrite *rewrite);
    enum edit_scope scope;
    const char *causes; /* that it may cure, each between commas */
    double blind_share; /* from which it is tried where the cause is unknown */
    int least_size;     /* 0 if it takes none */
    int sizes[3];       /* the first to try, and others for when that pays */
};

static const struct small_edit SMALL_EDITS[] = {
    {"restrict", restrict_parameters, EDIT_FUNCTION,
     ",scalar,narrow vectors,dependency,division,branches,calls,spills,arithmetic,no flops,",
     .blind_share = 0},
    {"prefetch", prefetch_ahead, EDIT_LOOP, ",memory latency,tlb,", 0.2, 1, {16, 64, 8}},
    {"unroll", unroll_fully, EDIT_LOOP, ",scalar,narrow vectors,dependency,branches,no flops,", 0.2, 1, {0}},
    {"simd", mark_simd, EDIT_LOOP, ",scalar,narrow vectors,dependency,division,branches,",
     .blind_share = 0.2},
    {"split", split_body, EDIT_LOOP, ",spills,cache conflicts,scalar,", 0.2, 2, {2, 4}},
};

static const struct small_edit *edit_named(const char *step)
{
    step += strspn(step, " \t");
    for (int i = 0; i < COUNT_OF(SMALL_EDITS); i++)
        if (find_word(step, SMALL_EDITS[i].name) == step)
            return &SMALL_EDITS[i];
    return NULL;
}

enum edit_scope step_scope(const char *step)
{
    return edit_named(step) ? edit_named(step)->scope : EDIT_NEST;
}

const struct node *small_edit_target(const struct site *site, enum edit_scope scope)
{
    return scope == EDIT_FUNCTION ? site->source->body : site_loop(site);
}

const char *small_edit_hash(const struct site *site, const struct node *target)
{
    const struct source *source = site->source;

    return qplot_format(
        "%016lx", text_hash(qplot_format("%s %u", source->expanded, target->start - source->body->start)));
}

static const struct trial *trial_of(const struct search *search, const char *step)
{
    EACH (trial, search->tried)
        if (same(trial->id, step))
            return trial;
    return NULL;
}

static bool make(const struct site *site, const char *step, struct rewrite *rewrite)
{
    const struct small_edit *edit = edit_named(step);
    const struct node *target = small_edit_target(site, edit->scope);
    const char *given = step + strlen(edit->name);
    char *end;
    long size = strtol(given, &end, 10);

    if (*given && !edit->least_size)
        return refuse("`%s` takes no loop and no size", edit->name);
    if (*end || (*given && (size < edit->least_size || size > LARGEST_SIZE)))
        return refuse("`%s` takes only a size, from %d to %d", edit->name, edit->least_size, LARGEST_SIZE);
    if (!target)
        return refuse("%s:%d: the line is in no `for` loop", site->source->path, site->line);
    rewrite->recipe = step;
    sets_mark();
    return edit->make(site, target, *given ? (int)size : edit->sizes[0], rewrite);
}

/* Returns the step's trial, if it has had one. */
static const struct trial *offer(struct search *search, const char *step)
{
    const struct trial *trial = trial_of(search, step);
    struct rewrite *rewrite = NEW(struct rewrite);

    if (!trial && make(search->site, step, rewrite))
        PUSH(search->candidates, (struct candidate){step, rewrite});
    else if (!trial && (search->recipe || !rewrite->pointless))
        search_note_refusal(search, step, last_refusal());
    return trial;
}

static const char *step_text(const struct small_edit *edit, long size)
{
    return size ? qplot_format("%s %ld", edit->name, size) : edit->name;
}

static bool is_called_for(const struct small_edit *edit, struct evidence evidence)
{
    if (evidence.share < LEAST_SHARE)
        return false;
    if (!evidence.cause || same(evidence.cause, "unknown"))
        return evidence.share >= edit->blind_share;
    return strstr(edit->causes, qplot_format(",%s,", evidence.cause));
}

static void suggest(struct search *search, const struct small_edit *edit, struct evidence evidence)
{
    const struct trial *first = offer(search, step_text(edit, edit->sizes[0]));
    double trips = round(evidence.trips);

    for (int i = 1; first && first->speedup > PROMISING && i < COUNT_OF(edit->sizes) && edit->sizes[i]; i++)
        offer(search, step_text(edit, edit->sizes[i]));
    if (edit->make == unroll_fully && trips >= 1 && trips <= MOST_TRIPS &&
        fabs(evidence.trips - trips) < WHOLE_TRIPS)
        offer(search, step_text(edit, (long)trips));
}

void small_edits_next(struct search *search, enum edit_scope scope, struct evidence evidence)
{
    struct steps steps = recipe_steps(search->recipe ? search->recipe : "");

    EACH (step, steps)
        if (recipe_choice(*step, MOST_SIZES))
            PUSH(search->refusals, qplot_format("`%s` has more than %d sizes", *step, MOST_SIZES));
        else
            for (int nth = 0; recipe_choice(*step, nth); nth++)
                offer(search, recipe_choice(*step, nth));
    for (int i = 0; !search->recipe && i < COUNT_OF(SMALL_EDITS); i++)
        if (SMALL_EDITS[i].scope == scope && is_called_for(&SMALL_EDITS[i], evidence) &&
            small_edit_target(search->site, scope))
            suggest(search, &SMALL_EDITS[i], evidence);
}
