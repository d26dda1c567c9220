#include "qplot/rewrite/recipe.h"

#include <ctype.h>

enum {
    LARGEST_SIZE = 1 << 16
};

static struct steps split(const char *text, const char *separators)
{
    struct steps parts = {0};

    while (*(text += strspn(text, join(separators, "", " \t\r")))) {
        int length = (int)strcspn(text, separators);
        PUSH(parts, qplot_format("%.*s", length, text));
        text += length;
    }
    return parts;
}

struct steps recipe_steps(const char *recipe)
{
    return split(recipe, ";\n");
}

/* The values of "4", "4,6" or "2..8", which doubles; a word that is none of those stands for itself. */
static struct steps values_of(const char *word)
{
    struct steps values = {0}, listed = split(word, isdigit((unsigned char)*word) ? "," : "");

    EACH (item, listed) {
        char *end;
        long first = strtol(*item, &end, 10), last = starts_with(end, "..") ? strtol(end + 2, &end, 10) : 0;
        if (*end || first < 1 || last < first || last > LARGEST_SIZE) {
            PUSH(values, *item);
            continue;
        }
        for (; first < last; first *= 2)
            PUSH(values, qplot_format("%ld", first));
        PUSH(values, qplot_format("%ld", last));
    }
    return values;
}

const char *recipe_choice(const char *recipe, int nth)
{
    struct steps steps = recipe_steps(recipe);
    const char *chosen = "";

    EACH (step, steps) {
        struct steps words = split(*step, " \t\r");
        const char *text = "";
        EACH (word, words) {
            struct steps values = values_of(*word);
            if (!values.count)
                continue;
            text = join(text, " ", values.items[nth % values.count]);
            nth /= values.count;
        }
        chosen = join(chosen, "; ", text);
    }
    return nth ? NULL : chosen;
}

static const char *level_name(const struct level *level)
{
    return join(level->loop, "", level->kind == LEVEL_TILE ? "_tile" : "");
}

static struct level *level_named(struct plan *plan, const char *name)
{
    for (int i = 0; i < plan->count; i++)
        if (same(level_name(&plan->items[i]), name))
            return &plan->items[i];
    return refuse("line %d is in no loop named `%s`", plan->lead->line, name);
}

static bool interchange(struct plan *plan, struct steps words)
{
    struct plan before = *plan;
    bool named[COUNT_OF(plan->items)] = {false};

    for (int i = 1; i < words.count; i++) {
        const struct level *level = level_named(&before, words.items[i]);
        if (!level || named[level - before.items])
            return level && refuse("`interchange` names `%s` twice", words.items[i]);
        named[level - before.items] = true;
    }
    for (int at = 0, next = 1; at < plan->count; at++)
        if (named[at])
            plan->items[at] = *level_named(&before, words.items[next++]);
    return true;
}

/* A tile's loop goes outside all that the steps touch, after the tiles before it. */
static bool tile(struct plan *plan, const struct level *level, int size)
{
    struct level outer = {LEVEL_TILE, level->loop, .size = size};
    int at = plan->depth;

    if (level->kind == LEVEL_TILE || level_named(plan, level_name(&outer)))
        return refuse("`%s` is tiled twice", level->loop);
    while (plan->items[at].kind == LEVEL_TILE)
        at++;
    memmove(&plan->items[at + 1], &plan->items[at], (plan->count++ - at) * sizeof *level);
    plan->items[at] = outer;
    return true;
}

static bool sized_step(struct plan *plan, struct steps words)
{
    const char *step = words.items[0];
    char *end = "";
    long size = words.count == 3 ? strtol(words.items[2], &end, 10) : 0;

    if (*end || size < (same(step, "skew") ? 1 : 2) || size > LARGEST_SIZE)
        return refuse("`%s` needs a loop and a size from 2 to %d, as in `%s i 8`", step, LARGEST_SIZE, step);
    struct level *level = level_named(plan, join(words.items[1], "", same(step, "skew") ? "_tile" : ""));
    if (!level)
        return false;
    if (same(step, "tile"))
        return tile(plan, level, (int)size);
    if (same(step, "skew"))
        return (level->skew = (int)size);
    if (level->kind != LEVEL_PLAIN || (same(step, "vectorise") && plan_vector(plan)))
        return refuse("`%s %s` repeats an earlier step, or names a tile", step, words.items[1]);
    *level = (struct level){LEVEL_JAM, level->loop, (int)size, .vector = same(step, "vectorise")};
    return true;
}

static bool take_step(struct plan *plan, struct steps words)
{
    const struct {
        const char *name;
        bool *flag;
    } switches[] = {{"distribute", &plan->distribute},
                    {"pack", &plan->pack},
                    {"parallel", &plan->parallel},
                    {"reorder", &plan->reorder}};
    const char *step = words.items[0];

    for (int i = 0; i < COUNT_OF(switches); i++)
        if (same(step, switches[i].name) && words.count == 1)
            return *switches[i].flag = true;
    if (same(step, "interchange"))
        return interchange(plan, words);
    if (same(step, "keep") && words.count == 2)
        return level_named(plan, words.items[1]);
    if (same(step, "fuse"))
        return (plan->fuse = 1);
    if (is_one_of(step, "tile jam vectorise skew"))
        return sized_step(plan, words);
    return refuse(
        "`%s` is no step; use keep, distribute, fuse, interchange, tile, skew, jam, vectorise, pack, "
        "parallel, reorder, restrict, simd, unroll, split or prefetch",
        step);
}

struct plan *plan_new(const struct statement *lead, struct steps steps)
{
    struct plan *plan = NEW(struct plan);

    *plan = (struct plan){lead, .depth = lead->depth, .count = lead->depth};
    for (int i = lead->depth - 1; i >= 0; i--) {
        plan->items[i] = (struct level){LEVEL_PLAIN, lead->loops[i]->name, .size = 1};
        EACH (step, steps)
            if (strchr(*step, ' ') && find_word(strchr(*step, ' '), lead->loops[i]->name))
                plan->depth = i;
    }
    plan->depth %= lead->depth; /* steps that name no loop are for the whole nest */
    EACH (step, steps)
        if (!take_step(plan, split(*step, " \t\r")))
            return NULL;
    for (int i = 0; i < plan->count; i++) {
        bool inner = i >= plan_kernel_level(plan);
        if (plan->items[i].kind == LEVEL_TILE &&
            (inner || level_named(plan, plan->items[i].loop) < &plan->items[i]))
            return refuse("`%s_tile` must be outside `%s` and the last jammed loop", plan->items[i].loop,
                          plan->items[i].loop);
    }
    plan->count -= plan->depth;
    memmove(plan->items, &plan->items[plan->depth], plan->count * sizeof *plan->items);
    return plan;
}

int plan_kernel_level(const struct plan *plan)
{
    for (int at = plan->count; at > 0; at--)
        if (plan->items[at - 1].kind == LEVEL_JAM)
            return at;
    return plan->reorder ? plan->count - 1 : plan->count + 1;
}

const struct level *plan_vector(const struct plan *plan)
{
    for (int i = 0; i < plan->count; i++)
        if (plan->items[i].vector)
            return &plan->items[i];
    return NULL;
}
