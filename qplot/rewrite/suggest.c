/* From a family to a recipe for each body of a site that is worth one. */
#include "qplot/rewrite/families.h"
#include "qplot/rewrite/search.h"

struct suggestion {
    struct search *search;
    struct setting setting;
    int deepest;        /* of the site's statements */
    const char *recipe; /* for the loop in hand */
    LIST(const struct loop *) planned;
};

static const struct loop *innermost(const struct statement *statement)
{
    return statement->loops[statement->depth - 1];
}

static int weight(const struct statement *statement)
{
    bool lasting = false;

    EACH (access, statement->accesses)
        lasting |= (*access)->written &&
                   !((*access)->array->is_private && (*access)->array->depth == statement->depth);
    return 4 * MOST_ACCESSES * lasting + MOST_ACCESSES * (statement->sum != NULL) + statement->accesses.count;
}

/* The statement that stands for a body is its heaviest; taken alone, each of several sums does. */
static bool leads(const struct nest *nest, const struct statement *statement, bool alone)
{
    int sums = 0;

    EACH (other, nest->statements) {
        if (innermost(*other) != innermost(statement))
            continue;
        sums += (*other)->sum != NULL;
        if (!alone && (weight(*other) > weight(statement) ||
                       (weight(*other) == weight(statement) && (*other)->number < statement->number)))
            return false;
    }
    return !alone || (sums > 1 && statement->sum && statement->depth > 2);
}

/* Leave out an interchange that changes nothing; `keep` then says where the steps start, if that matters. */
static const char *tidied(const char *recipe, const struct body_use *body)
{
    struct steps steps = recipe_steps(recipe);
    const char *identity = "interchange", *needed = "", *first = body->items[0].loop->name;

    EACH (loop, *body)
        identity = join(identity, " ", loop->loop->name);
    EACH (step, steps)
        needed = same(*step, identity) ? needed : join(needed, "; ", *step);
    if (find_word(needed, first) || (starts_with(needed, "jam") && !find_word(needed, "tile")))
        return needed;
    return join(join("keep", " ", first), "; ", needed);
}

/* Another loop as deep follows this one, and walks one of its arrays too. */
static bool has_partner(const struct site *site, const struct top_loop *top, const struct body_use *body)
{
    const struct statement *lead = body->lead;
    int depth = body->items[0].loop->depth;
    const struct nest *nest = depth                                             ? top->alone
                              : top + 1 < site->loops.items + site->loops.count ? top[1].alone
                                                                                : NULL;

    for (int i = depth ? lead->number : 0; nest && i < nest->statements.count; i++) {
        const struct statement *other = nest->statements.items[i];
        if (other->depth != lead->depth || other->loops[depth] == lead->loops[depth] ||
            (depth && other->loops[depth - 1] != lead->loops[depth - 1]))
            continue;
        EACH (access, body->accesses) {
            bool walked = true;
            EACH (loop, *body)
                walked &= stride_in(*access, loop) != STRIDE_NONE;
            EACH (second, other->accesses)
                if (walked && same((*access)->array->key, (*second)->array->key))
                    return true;
        }
    }
    return false;
}

static bool try_body(struct suggestion *suggestion, const struct family *family, const struct top_loop *top,
                     const struct body_use *body)
{
    struct steps recipes = {0};
    const char *reason = NULL;

    family->suggest(body, suggestion->setting, &recipes);
    if (recipes.count && find_word(recipes.items[0], "fuse") &&
        !has_partner(suggestion->search->site, top, body))
        return false;
    EACH (steps, recipes) {
        bool parallel = suggestion->setting.shared && !top->alone->sharing;
        const char *own = join(tidied(*steps, body), "; ", parallel ? "parallel" : "");
        const char *recipe =
            join(suggestion->recipe, "; ", qplot_format("line %d; %s", body->lead->line, own));
        if (site_rewrite(suggestion->search->site, recipe)) {
            suggestion->recipe = recipe;
            PUSH(suggestion->planned, body->items[0].loop);
            return true;
        }
        reason = reason ? reason : last_refusal();
    }
    if (reason)
        search_note_refusal(suggestion->search, tidied(recipes.items[0], body), reason);
    return false;
}

/* Start as far out as can be proved. A loop that only repeats its body is left where it is. */
static bool try_statement(struct suggestion *suggestion, const struct family *family,
                          const struct top_loop *top, const struct statement *lead)
{
    struct body_use whole = body_use_of(top->alone, lead, family->alone, 0);
    int first = 0;

    EACH (loop, whole)
        first = loop->repeats ? loop->loop->depth + 1 : first;
    EACH (loop, suggestion->planned)
        if (!family->alone && (*loop)->depth < lead->depth && lead->loops[(*loop)->depth] == *loop)
            return false;
    bool jumps = whole.items[whole.count - 1].far > body_best_inner(&whole)->far;
    if (!whole.target || (lead->depth < suggestion->deepest && !(jumps && family->standby)))
        return false;
    for (int depth = first - family->repeating; depth >= 0 && depth < lead->depth; depth++) {
        struct body_use body = whole;
        body.count -= depth;
        memmove(body.items, &whole.items[depth], body.count * sizeof *body.items);
        if (try_body(suggestion, family, top, &body))
            return true;
        if (family->repeating || depth + 2 >= lead->depth)
            break;
    }
    return false;
}

static bool try_family(struct suggestion *suggestion, const struct family *family, const struct top_loop *top)
{
    bool any = false;

    for (int depth = MOST_LOOPS; depth > 0; depth--)
        EACH (statement, top->alone->statements)
            if ((*statement)->depth == depth && leads(top->alone, *statement, family->alone))
                any |= try_statement(suggestion, family, top, *statement);
    return any;
}

const char *suggested_recipe(struct search *search, struct choice choice)
{
    const struct site *site = search->site;
    const char *recipe = "";
    int deepest = 0;
    bool suits = false;

    EACH (top, site->loops)
        EACH (statement, top->alone->statements)
            deepest = (*statement)->depth > deepest ? (*statement)->depth : deepest;
    struct suggestion *suggestions = qplot_allocate(site->loops.count, sizeof *suggestions);
    for (int i = 0; i < site->loops.count; i++) {
        const struct top_loop *top = &site->loops.items[i];
        suggestions[i] = (struct suggestion){
            search,
            {choice.shape, choice.cache, choice.shared || top->alone->sharing, site->machine},
            deepest,
            .recipe = ""};
        suits |= try_family(&suggestions[i], &families[choice.family], top);
        i += strstr(suggestions[i].recipe, "; fuse") && !suggestions[i].planned.items[0]->depth;
    }
    for (int i = 0; i < site->loops.count && suits; i++) {
        suggestions[i].setting.shape = suggestions[i].setting.cache = 0;
        for (const struct family *family = families; family->name && suggestions[i].recipe; family++)
            if (family->standby && family != &families[choice.family])
                try_family(&suggestions[i], family, &site->loops.items[i]);
        recipe = join(recipe, "; ", suggestions[i].recipe ? suggestions[i].recipe : "");
    }
    return suits ? recipe : NULL;
}
