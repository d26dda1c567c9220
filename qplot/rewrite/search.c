/* A trial costs a build and a run, so one thing is searched at a time: the family, then its shape, then the
 * size of its cache tiles, then threads. An id holds those choices, and a hash of the steps. */
#include "qplot/rewrite/search.h"

#include "qplot/rewrite/families.h"

enum {
    BATCH = 3,
    MOST_REFUSALS = 6,
    MOST_COMBINATIONS = 256, /* of a recipe's ranges */
};

static const double LARGE_GAIN = 2.5, HOPELESS = 0.9;

void search_note_refusal(struct search *search, const char *recipe, const char *reason)
{
    EACH (earlier, search->refusals)
        if (strstr(*earlier, reason))
            return;
    if (search->refusals.count < MOST_REFUSALS)
        PUSH(search->refusals, join(recipe, ": ", reason));
}

static bool was_tried(const struct search *search, const char *part_of_id)
{
    EACH (trial, search->tried)
        if (strstr(trial->id, part_of_id))
            return true;
    EACH (candidate, search->candidates)
        if (strstr(candidate->id, part_of_id))
            return true;
    return false;
}

static void offer(struct search *search, const char *label, const char *recipe)
{
    const char *hash = qplot_format("#%016lx", text_hash(recipe));

    if (was_tried(search, hash))
        return;
    const struct rewrite *rewrite = site_rewrite(search->site, recipe);
    if (rewrite)
        PUSH(search->candidates, (struct candidate){join(label, " ", hash), rewrite});
    else
        search_note_refusal(search, recipe, last_refusal());
}

static const char *label_of(struct choice choice)
{
    return qplot_format("(%s %d %d %d)", families[choice.family].name, choice.shape, choice.cache,
                        choice.shared);
}

static void offer_choice(struct search *search, struct choice choice)
{
    if (search->candidates.count >= BATCH || was_tried(search, label_of(choice)))
        return;
    const char *recipe = suggested_recipe(search, choice);
    if (recipe)
        offer(search, label_of(choice), recipe);
}

/* Move `best` to a choice that was tried and did better. */
static void prefer(const struct search *search, struct choice choice, struct choice *best, double *speedup)
{
    EACH (trial, search->tried)
        if (starts_with(trial->id, label_of(choice)) && trial->speedup > *speedup) {
            *best = choice;
            *speedup = trial->speedup;
        }
}

static void search_families(struct search *search)
{
    struct choice best = {0};
    double speedup = 0;
    int count = 0;

    for (; families[count].name; count++) {
        bool waits = families[count].minor && (search->candidates.count || speedup > LARGE_GAIN);
        if (!waits && (!families[count].reorders || search->site->may_reorder))
            offer_choice(search, (struct choice){.family = count});
        prefer(search, (struct choice){.family = count}, &best, &speedup);
    }
    if (search->candidates.count)
        return;
    for (struct choice choice = best;
         speedup > HOPELESS && ++choice.shape < families[choice.family].shapes;) {
        offer_choice(search, choice);
        prefer(search, choice, &best, &speedup);
    }
    if (!search->candidates.count && speedup > 1) {
        offer_choice(search, (struct choice){best.family, best.shape, 1, 0});
        prefer(search, (struct choice){best.family, best.shape, 1, 0}, &best, &speedup);
    }
    if (search->candidates.count || !search->site->may_share)
        return;
    if (speedup > 1)
        offer_choice(search, (struct choice){best.family, best.shape, best.cache, 1});
    if (speedup < LARGE_GAIN)
        offer_choice(search, (struct choice){count - 1, .shared = 1});
}

void search_next(struct search *search)
{
    const char *recipe;

    if (!search->recipe)
        search_families(search);
    else if (recipe_choice(search->recipe, MOST_COMBINATIONS))
        PUSH(search->refusals,
             qplot_format("the recipe has more than %d combinations; narrow its ranges", MOST_COMBINATIONS));
    else
        for (int nth = 0; search->candidates.count < BATCH && (recipe = recipe_choice(search->recipe, nth));
             nth++)
            offer(search, "recipe", recipe);
    if (search->site->limit)
        PUSH(search->refusals, search->site->limit);
    if (!search->candidates.count && !search->tried.count && !search->refusals.count)
        PUSH(search->refusals, "no other order of these loops has shorter strides or more reuse");
}
