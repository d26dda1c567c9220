/* Writing a scope: as a sequence of parts, as a loop around a smaller scope, or as plain statements. */
#include "qplot/rewrite/code.h"
#include "qplot/rewrite/kernel.h"

static const char *sequence_code(const struct scope *scope, struct scopes parts)
{
    struct scope whole = *scope;
    const char *declarations = "", *code = "";

    EACH (array, scope->job->nest->arrays) {
        int users = 0;
        EACH (part, parts)
            users += scope_lacks(part, *array);
        if (users > 1)
            declarations = code_then(declarations, scope_declare(&whole, *array));
    }
    for (int i = 0; i < parts.count && code && declarations; i++) {
        parts.items[i].storage = whole.storage;
        code = code_then(code, scope_code(&parts.items[i]));
    }
    return code_declaring(declarations, code);
}

struct printing {
    const struct storage *storage;
    struct iteration iteration;
};

static const char *print_leaf(const struct expression *leaf, void *data)
{
    const struct printing *printing = data;

    return leaf_text(printing->storage, leaf, &printing->iteration);
}

/* All counters are fixed. */
static const char *statements_code(const struct scope *outer)
{
    struct scope scope = *outer;
    const char *declarations = "";
    set runs = set_none();

    if (scope.job->nest->sharing && !scope.shared)
        return refuse("a statement would be outside the loop that threads share");
    EACH (member, scope.members)
        runs = set_or(runs, set_without_kind(member->instances, ATOM_COUNTER));
    runs = set_given(runs, scope.known);
    scope.known = set_and(scope.known, runs);
    EACH (array, scope.job->nest->arrays)
        if (scope_lacks(&scope, *array))
            declarations = code_then(declarations, scope_declare(&scope, *array));
    EACH (dependence, scope.dependences)
        if (dependence->from->number >= dependence->to->number)
            return refuse_dependence(dependence, "fusing the loops");
    const char *code = "";
    EACH (member, scope.members) {
        struct printing printing = {scope.storage, member_iteration(member)};
        set own = set_given(set_without_kind(member->instances, ATOM_COUNTER), scope.known);
        const char *text =
            code_by_braces(expression_text(member->statement->expression, print_leaf, &printing));
        code = code_then(code, code_if(set_text(own), text, ""));
    }
    return code_if(set_text(runs), code_declaring(declarations, code), "");
}

/* In a time loop, how many sweeps come before the member's in one step; or with NULL, how many there are. */
static int sweeps_before(const struct scope *scope, const struct member *member, int depth)
{
    const struct loop *last = NULL;
    int count = 0;

    EACH (other, scope->members) {
        const struct loop *loop = other->statement->depth > depth ? other->statement->loops[depth] : NULL;
        count += other > scope->members.items && loop != last;
        last = loop;
        if (other == member)
            return count;
    }
    return count + 1;
}

static poly position_in(const struct scope *scope, const struct member *member, const struct level *level,
                        int depth)
{
    const struct statement *lead = scope_lead(scope)->statement;
    poly position = scope_position(scope, member, lead, depth);

    if (!level->skew || !depth)
        return position;
    poly sweep =
        poly_times(scope_position(scope, member, lead, depth - 1), sweeps_before(scope, NULL, depth));
    return poly_add(position, poly_times(poly_plus(sweep, sweeps_before(scope, member, depth)), level->skew));
}

/* Declare the private scalars that the loop would carry from one of its iterations to another. */
static const char *declare_carried(struct scope *scope, const poly positions[])
{
    const char *declarations = "";

    EACH (array, scope->job->nest->arrays) {
        poly first = NULL;
        bool carried = false;
        for (int i = 0; i < scope->members.count && scope_lacks(scope, *array); i++) {
            const struct statement *statement = scope->members.items[i].statement;
            if (!member_uses(&scope->members.items[i], *array))
                continue;
            first = first ? first : positions[i];
            carried |= !poly_equal(first, positions[i]);
            for (int depth = (*array)->depth; depth < statement->depth; depth++)
                carried |= poly_has(positions[i], statement->loops[depth]->counter);
        }
        if (carried)
            declarations = code_then(declarations, scope_declare(scope, *array));
    }
    return declarations;
}

/* Pieces with no bound in common still lie within their tile, which saves an exact and costly hull. */
static set within_window(set values, int variable, struct window tile, set known)
{
    set window = tile.size ? set_within(poly_atom(variable), tile.origin, tile.size) : NULL;

    values = set_and(values, known);
    return set_implies(values, window) ? set_and(set_hull(values, -1), window) : values;
}

/* Steps that start with a tile and divide it also end with it, which isl cannot see in the bounds. */
static set within_tile(const struct range *range, struct window tile, int size, set known)
{
    const char *start =
        tile.size > size && tile.size % size == 0 ? qplot_format("= %s;", poly_text(tile.origin)) : NULL;

    if (!start || !strstr(range->header, start) || !strstr(range->header, "+=") ||
        !set_implies(known, set_within(range->value, tile.origin, tile.size)))
        return known;
    return set_and(known, set_within(range->value, tile.origin, tile.size - size + 1));
}

static const char *loop_pragma(struct scope *scope, const struct range *range, bool carried, bool innermost)
{
    const char *sharing = scope->job->nest->sharing;

    if (sharing && !scope->shared) {
        scope->shared = true;
        return carried || !*range->header ? refuse("threads could not share the new outer loop")
                                          : join(sharing, "", "\n");
    }
    if (!scope->shared && scope->plan && scope->plan->parallel && !carried && !innermost && *range->header) {
        scope->shared = scope->job->shared = true;
        return "#pragma omp parallel for schedule(guided)\n";
    }
    return innermost && !carried ? independence_pragma(scope->job->machine) : "";
}

/* The scope of one iteration of a new loop. */
static struct scope inside_loop(const struct scope *scope, const struct level *level, const poly positions[],
                                poly value)
{
    set limits[MOST_STATEMENTS];

    for (int i = 0; i < scope->members.count; i++)
        limits[i] = set_within(positions[i], value, level->size);
    struct scope inner = scope_limited(scope, limits);
    EACH (member, inner.members)
        for (int depth = 0; depth < member->statement->depth; depth++)
            if (poly_equal(positions[scope_find(scope, member->statement)],
                           poly_atom(member->statement->loops[depth]->counter)) &&
                member->windows[depth].size != 1)
                member->windows[depth] = (struct window){value, level->size};
    inner.level++;
    return inner;
}

static const char *loop_code(const struct scope *outer, const struct level *level)
{
    struct scope scope = *outer;
    const struct source *source = scope.job->nest->source;
    const struct member *lead = scope_lead(&scope);
    int depth = statement_loop_named(lead->statement, level->loop);
    const struct loop *loop = lead->statement->loops[depth];
    int variable = scope_variable(&scope, level->kind == LEVEL_TILE
                                              ? source_fresh_name(source, join(loop->name, "", "_tile"))
                                              : loop->name);
    poly positions[MOST_STATEMENTS] = {NULL};
    set values = set_none();
    bool carried = false, innermost = level->size == 1;

    for (int i = 0; i < scope.members.count; i++) {
        positions[i] = position_in(&scope, &scope.members.items[i], level, depth);
        values = set_or(values, set_without_kind(set_and(scope.members.items[i].instances,
                                                         set_equal(positions[i], poly_atom(variable))),
                                                 ATOM_COUNTER));
    }
    EACH (dependence, scope.dependences)
        if (!dependence_level(dependence, dependence->pairs, positions[scope_find(&scope, dependence->from)],
                              positions[scope_find(&scope, dependence->to)], loop, &carried))
            return NULL;
    values = within_window(values, variable, lead->windows[depth], scope.known);
    const char *declarations = declare_carried(&scope, positions);
    struct range *range =
        declarations ? range_over(source, values, variable, level->size, loop->down, &scope.known) : NULL;
    if (!range)
        return NULL;
    scope.known = within_tile(range, lead->windows[depth], level->size, scope.known);
    struct scope inner = inside_loop(&scope, level, positions, range->value);
    EACH (member, inner.members)
        innermost &= !member_free_loop(member);
    const char *pragma = loop_pragma(&inner, range, carried, innermost);
    bool packs =
        scope.plan && scope.plan->pack && inner.level == plan_kernel_level(scope.plan) && !level->vector;
    if (packs)
        inner.packing = packing_new(outer, loop->name, variable);
    const char *code = pragma ? range_code(range, pragma, scope_code(&inner)) : NULL;
    return code_then(declarations, packs && code ? packing_around(inner.packing, code) : code);
}

/* Start the plan that is due here. If several are, their statements are first set apart. */
static const char *planned_code(const struct scope *outer, const struct plan *const *plan, int due)
{
    struct scope scope = *outer;

    if (due > 1 || (*plan)->distribute) {
        const void *keys[MOST_STATEMENTS];
        for (int i = 0; i < scope.members.count; i++) {
            const struct statement *statement = scope.members.items[i].statement;
            keys[i] = statement->depth > (*plan)->depth ? statement->loops[(*plan)->depth] : NULL;
        }
        struct scopes parts = scope_parts(&scope, keys);
        if (parts.count == 1)
            parts = scope_parts(&scope, NULL);
        if (parts.count > 1)
            return sequence_code(&scope, parts);
    }
    scope.job->started |= 1UL << (plan - scope.job->plans.items);
    scope.plan = *plan;
    scope.level = 0;
    scope.planned = true;
    return scope_code(&scope);
}

static int plans_due(const struct scope *scope, const struct plan *const **first)
{
    int due = 0;

    EACH (plan, scope->job->plans) {
        int at = scope_find(scope, (*plan)->lead);
        if (!scope->planned && at >= 0 &&
            member_free_loop(&scope->members.items[at]) == (*plan)->lead->loops[(*plan)->depth] && !due++)
            *first = plan;
    }
    return due;
}

/* Statements stay in one loop if they were, or if the plan fuses theirs. */
static const void *key_of(const struct scope *scope, const struct member *member, const struct level *level)
{
    const struct statement *lead = scope_lead(scope)->statement;

    if (!scope->plan)
        return member_free_loop(member);
    int match = scope_match(scope, member, lead, statement_loop_named(lead, level->loop));
    bool fused = scope->plan->fuse && member->statement->depth == lead->depth;
    return match < 0              ? NULL
           : fused || level->skew ? (const void *)scope->plan
                                  : member->statement->loops[match];
}

static const char *next_code(const struct scope *scope, const struct level *level, bool kernel)
{
    const void *keys[MOST_STATEMENTS];

    for (int i = 0; i < scope->members.count; i++)
        keys[i] = key_of(scope, &scope->members.items[i], level);
    struct scopes parts = scope_parts(scope, keys);
    if (parts.count > 1)
        return sequence_code(scope, parts);
    const char *code = kernel ? kernel_code(scope) : loop_code(scope, level), *reason = last_refusal();
    if (code)
        return code;
    parts = scope_parts(scope, NULL);
    code = parts.count > 1 && !(scope->plan && scope->plan->fuse) ? sequence_code(scope, parts) : NULL;
    return code ? code : refuse("%s", reason);
}

const char *scope_code(const struct scope *scope)
{
    const struct plan *plan = scope->plan, *const *first = NULL;
    const struct member *lead = scope_lead(scope);
    int due = plans_due(scope, &first);

    if (sets_exhausted())
        return NULL;
    if (!scope->members.count)
        return "";
    if (due)
        return planned_code(scope, first, due);
    if (plan && lead && scope->level == plan_kernel_level(plan))
        return next_code(scope, &plan->items[plan->count - 1], true);
    if (plan && lead && scope->level < plan->count)
        return next_code(scope, &plan->items[scope->level], false);
    if (plan) {
        struct scope plain = *scope;
        plain.plan = NULL;
        return scope_code(&plain);
    }
    if (!member_free_loop(lead))
        return statements_code(scope);
    return next_code(scope, &(struct level){LEVEL_PLAIN, member_free_loop(lead)->name, .size = 1}, false);
}
