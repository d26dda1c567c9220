/* Unroll and jam. Where a tile is whole, the inner loops hold one copy of the body for each of its points;
 * what is left, at edges and along diagonals, runs in narrower tiles or in plain loops. */
#include "qplot/rewrite/kernel.h"

#include "qplot/rewrite/code.h"

enum {
    MOST_COPIES = 64
};

int kernel_counter(const struct kernel *kernel, const struct member *member, const struct axis *axis)
{
    int depth = scope_match(&kernel->scope, member, kernel->lead, axis->loop->depth);

    return depth < 0 ? -1 : member->statement->loops[depth]->counter;
}

static bool choose_vectors(struct kernel *kernel, const struct level *vector)
{
    struct job *job = kernel->scope.job;
    int size = 1;

    EACH (access, kernel->lead->accesses)
        if ((*access)->written) {
            kernel->type = (*access)->type;
            size = (*access)->size;
        }
    kernel->lanes =
        job->machine->vector_bytes / size < vector->size ? job->machine->vector_bytes / size : vector->size;
    if (!is_one_of(kernel->type, "double float int long unsigned") || kernel->lanes < 2 ||
        vector->size % kernel->lanes || kernel->lanes & (kernel->lanes - 1))
        return refuse("`vectorise %s %d` makes no whole vectors of %s", vector->loop, vector->size,
                      kernel->type);
    kernel->vector_type =
        source_fresh_name(job->nest->source, qplot_format("%s%d", kernel->type, kernel->lanes));
    if (!find_word(job->declarations, kernel->vector_type))
        job->declarations =
            qplot_format("%stypedef %s %s __attribute__((vector_size(%d), aligned(%d), may_alias));\n",
                         job->declarations, kernel->type, kernel->vector_type, kernel->lanes * size, size);
    return true;
}

static bool find_axes(struct kernel *kernel, const struct member *lead)
{
    const struct plan *plan = kernel->scope.plan;
    long copies = 1;

    for (int last = 0; last < 2; last++)
        for (int i = 0; i < plan->count; i++) {
            int depth = statement_loop_named(lead->statement, plan->items[i].loop);
            struct axis axis = {lead->statement->loops[depth], lead->windows[depth], 0};
            if (plan->items[i].kind == LEVEL_JAM && plan->items[i].vector == last) {
                axis.variable = atom_new((struct atom){.kind = ATOM_VARIABLE, .text = axis.loop->name});
                PUSH(kernel->jammed, axis);
                copies *= copies <= MOST_COPIES ? axis.window.size : 1;
            } else if (i >= plan_kernel_level(plan) && last) {
                axis.variable = scope_variable(&kernel->scope, axis.loop->name);
                PUSH(kernel->inner, axis);
            }
        }
    if (plan_vector(plan) && !choose_vectors(kernel, plan_vector(plan)))
        return false;
    if (!copies || copies > (long)MOST_COPIES * kernel->lanes)
        return refuse("the jammed body would have more than %d copies", MOST_COPIES);
    return true;
}

/* That the member's counters are the variables of these axes. */
static set along(const struct kernel *kernel, const struct member *member, const struct axis *axes, int count)
{
    set tied = set_all();

    for (int i = 0; i < count; i++)
        tied =
            set_and(tied, set_equal(scope_position(&kernel->scope, member, kernel->lead, axes[i].loop->depth),
                                    poly_atom(axes[i].variable)));
    return tied;
}

static set without_axes(set whole, const struct axis *axes, int count)
{
    for (int i = 0; i < count; i++)
        whole = set_without(whole, axes[i].variable);
    return whole;
}

/* The member's instances in the axes' variables; NULL unless its free loops are just those. */
static set image_of(const struct kernel *kernel, const struct member *member)
{
    struct member rest = *member;
    int matched = 0;

    for (int i = 0; i < kernel->jammed.count + kernel->inner.count; i++) {
        const struct axis *axis = i < kernel->jammed.count ? &kernel->jammed.items[i]
                                                           : &kernel->inner.items[i - kernel->jammed.count];
        int depth = scope_match(&kernel->scope, member, kernel->lead, axis->loop->depth);
        if (depth >= 0 && rest.windows[depth].size != 1) {
            rest.windows[depth].size = 1;
            matched++;
        }
    }
    if (member_free_loop(&rest) || matched < kernel->jammed.count + kernel->inner.count)
        return NULL;
    set tied = set_and(along(kernel, member, kernel->jammed.items, kernel->jammed.count),
                       along(kernel, member, kernel->inner.items, kernel->inner.count));
    return set_and(set_without_kind(set_and(member->instances, tied), ATOM_COUNTER), kernel->scope.known);
}

/* The values of the inner variables at which every point of the tile is in the image. */
static set whole_tiles(const struct kernel *kernel, set image)
{
    set some = without_axes(image, kernel->jammed.items, kernel->jammed.count), tile = some;

    EACH (axis, kernel->jammed)
        tile = set_and(tile, set_within(poly_atom(axis->variable), axis->window.origin, axis->window.size));
    return set_minus(some, without_axes(set_minus(tile, image), kernel->jammed.items, kernel->jammed.count));
}

/* Lanes run at once, so along the vector's loop only the number of the vector gives an order. */
static set level_in_vectors(const struct kernel *kernel, const struct dependence *dependence, set pairs,
                            const struct axis *axis)
{
    poly vector = poly_atom(atom_new((struct atom){.kind = ATOM_COUNTER, .text = "vector"}));
    poly start = poly_add(axis->window.origin, poly_times(vector, kernel->lanes));
    const struct member *members = kernel->scope.members.items;
    poly from =
        poly_atom(kernel_counter(kernel, &members[scope_find(&kernel->scope, dependence->from)], axis));
    poly to = poly_atom(kernel_counter(kernel, &members[scope_find(&kernel->scope, dependence->to)], axis));
    bool carried = true;

    pairs = set_and(pairs, set_and(set_within(from, start, kernel->lanes),
                                   set_later(set_within(to, start, kernel->lanes))));
    return dependence_level(dependence, pairs, vector, vector, axis->loop, &carried);
}

struct carrying {
    bool sums, others; /* by the innermost loop */
};

static bool keeps_order(const struct kernel *kernel, const struct dependence *dependence,
                        struct carrying *carrying)
{
    const struct member *from = &kernel->scope.members.items[scope_find(&kernel->scope, dependence->from)];
    const struct member *to = &kernel->scope.members.items[scope_find(&kernel->scope, dependence->to)];
    bool is_sum = from == to && dependence->from_access == from->statement->sum &&
                  dependence->to_access == from->statement->sum;
    int count = kernel->inner.count + kernel->jammed.count;
    set pairs = dependence->pairs;

    for (int i = 0; i < count && pairs; i++) {
        const struct axis *axis = i < kernel->inner.count ? &kernel->inner.items[i]
                                                          : &kernel->jammed.items[i - kernel->inner.count];
        bool ignored = true, *carried = i != kernel->inner.count - 1 ? &ignored
                                        : is_sum                     ? &carrying->sums
                                                                     : &carrying->others;
        if (kernel->lanes > 1 && i == count - 1)
            pairs = level_in_vectors(kernel, dependence, pairs, axis);
        else
            pairs = dependence_level(dependence, pairs, poly_atom(kernel_counter(kernel, from, axis)),
                                     poly_atom(kernel_counter(kernel, to, axis)), axis->loop, carried);
    }
    return pairs && (from < to || set_is_empty(pairs) || refuse_dependence(dependence, "the jammed body"));
}

static const char *inner_pragma(const struct kernel *kernel, const struct body *body,
                                struct carrying carrying)
{
    if (!kernel->scope.plan->reorder)
        return kernel->lanes == 1 && body->stores && !carrying.sums && !carrying.others
                   ? independence_pragma(kernel->scope.job->machine)
                   : "";
    if (carrying.others || !carrying.sums || !body->sums || kernel->lanes > 1)
        return refuse("the innermost loop carries no sums, or more than sums");
    kernel->scope.job->reordered = true;
    return qplot_format("#pragma omp simd reduction(+ : %s)\n", body->sums);
}

static const char *whole_code(struct kernel *kernel, set whole)
{
    struct range *ranges[MOST_LOOPS] = {NULL};
    poly values[MOST_LOOPS];
    struct carrying carrying = {false, false};
    set known = kernel->scope.known;

    EACH (dependence, kernel->scope.dependences)
        if (!keeps_order(kernel, dependence, &carrying))
            return NULL;
    for (int i = 0; i < kernel->inner.count; i++) {
        const struct axis *axis = &kernel->inner.items[i];
        set own = without_axes(whole, axis + 1, kernel->inner.count - i - 1);
        if (!(ranges[i] = range_over(kernel->scope.job->nest->source, own, axis->variable, 1,
                                     axis->loop->down, &known)))
            return NULL;
        values[i] = ranges[i]->value;
        known = set_and(known, set_equal(values[i], poly_atom(axis->variable)));
    }
    if (!set_implies(known, whole))
        return refuse("the jammed body would need conditions");
    const struct body *body = kernel_body(kernel, values);
    const char *pragma = body ? inner_pragma(kernel, body, carrying) : NULL,
               *code = pragma ? body->inside : NULL;
    for (int i = kernel->inner.count - 1; i >= 0 && code; i--)
        code = range_code(ranges[i], i == kernel->inner.count - 1 ? pragma : "", code);
    return code ? code_then(code_then(body->before, code), body->after) : NULL;
}

/* What no whole tile covers: with the vector's loop innermost if that is allowed, else as it was. */
static const char *rest_code(const struct scope *scope)
{
    const struct plan *plan = scope->plan;
    const struct level *vector = plan_vector(plan);
    struct plan *plain = NEW(struct plan);
    struct scope rest = *scope;

    *plain = (struct plan){plan->lead, plan->depth, .fuse = plan->fuse};
    for (int turn = 0; turn < 3; turn++)
        for (int i = 0; i < plan->count; i++) {
            const struct level *level = &plan->items[i];
            bool inner = i >= plan_kernel_level(plan);
            if ((inner || level->kind == LEVEL_JAM) &&
                turn == (level == vector ? 2 : inner != (vector != NULL)))
                plain->items[plain->count++] = (struct level){LEVEL_PLAIN, level->loop, .size = 1};
        }
    rest.plan = plain;
    rest.level = 0;
    const char *code = scope_code(&rest);
    rest.plan = NULL;
    return code ? code : scope_code(&rest);
}

/* A tile that is not whole may still hold some that are one vector wide. */
static const char *edge_code(const struct scope *scope, int lanes)
{
    const struct level *vector = plan_vector(scope->plan);
    struct plan *narrow = NEW(struct plan);
    struct scope edge = *scope;

    if (!vector || vector->size <= lanes)
        return rest_code(scope);
    *narrow = (struct plan){scope->plan->lead, scope->plan->depth, .fuse = scope->plan->fuse};
    for (int i = 0; i < scope->plan->count; i++) {
        const struct level *level = &scope->plan->items[i];
        if (i == plan_kernel_level(scope->plan)) {
            edge.level = narrow->count;
            narrow->items[narrow->count++] = (struct level){LEVEL_JAM, vector->loop, lanes, .vector = true};
        }
        if (level != vector)
            narrow->items[narrow->count++] = *level;
    }
    edge.plan = narrow;
    const char *code = plan_vector(narrow) ? scope_code(&edge) : NULL;
    return code ? code : rest_code(scope);
}

/* The instances of a whole tile: before the inner loop's first value, within it, and the rest. */
static bool find_phases(const struct kernel *kernel, const bool in_body[], set whole, struct scope phases[3])
{
    const struct scope *scope = &kernel->scope;
    set limits[3][MOST_STATEMENTS];

    for (int i = 0; i < scope->members.count; i++) {
        const struct member *member = &scope->members.items[i];
        set inside = set_and(whole, along(kernel, member, kernel->inner.items, kernel->inner.count)),
            reached = set_all();
        limits[1][i] =
            in_body[i] ? without_axes(inside, kernel->inner.items, kernel->inner.count) : set_none();
        if (kernel->inner.count) {
            const struct axis *axis = &kernel->inner.items[0];
            poly own = scope_position(scope, member, kernel->lead, axis->loop->depth),
                 value = poly_atom(axis->variable);
            bool earlier = !in_body[i] && member->statement->number < kernel->lead->number;
            own = poly_plus(own, axis->loop->down ? earlier : -earlier);
            reached = without_axes(
                set_and(whole, axis->loop->down ? set_at_most(own, value) : set_at_most(value, own)),
                kernel->inner.items, kernel->inner.count);
        }
        limits[0][i] = set_minus(scope->known, reached);
        limits[2][i] = set_minus(set_and(scope->known, reached), limits[1][i]);
        if (!limits[0][i] || !limits[1][i] || !limits[2][i])
            return refuse("the tile is too intricate to prove");
    }
    for (int phase = 0; phase < 3; phase++)
        phases[phase] = scope_limited(scope, limits[phase]);
    return scopes_in_order(scope, &phases[0], &phases[1]) && scopes_in_order(scope, &phases[0], &phases[2]) &&
           scopes_in_order(scope, &phases[1], &phases[2]);
}

static const char *tile_code(const struct scope *scope, struct kernel kernel, const bool in_body[], set whole,
                             set condition)
{
    struct scope phases[3];

    kernel.scope.known = set_and(scope->known, condition);
    if (!find_phases(&kernel, in_body, set_and(whole, condition), phases))
        return NULL;
    kernel.scope = phases[1];
    phases[0].names = phases[2].names = scope->names;
    const char *code = whole_code(&kernel, whole);
    return code ? code_then(code_then(rest_code(&phases[0]), code), rest_code(&phases[2])) : NULL;
}

/* Declare the private scalars that outlive one copy of the body. */
static const char *declare_lasting(struct scope *scope, const struct statement *lead, const bool in_body[])
{
    const char *declarations = "";

    EACH (array, scope->job->nest->arrays) {
        bool lasts = (*array)->depth < lead->depth;
        for (int i = 0; i < scope->members.count; i++)
            lasts |= !in_body[i] && member_uses(&scope->members.items[i], *array);
        if (lasts && scope_lacks(scope, *array))
            declarations = code_then(declarations, scope_declare(scope, *array));
    }
    return declarations;
}

/* Where the lead's tile is whole and none of its instances is left over. */
static set without_leftovers(const struct kernel *kernel, set image, set whole, set condition)
{
    set left = without_axes(set_minus(image, whole), kernel->jammed.items, kernel->jammed.count);

    return set_minus(condition, without_axes(left, kernel->inner.items, kernel->inner.count));
}

/* `done` marks members whose kernels have been written; the first that is left leads the next one. */
static const char *kernel_for(const struct scope *outer, const struct member *lead, const bool done[])
{
    struct scope scope = *outer;
    struct kernel kernel = {scope, lead->statement, .lanes = 1};
    bool in_body[MOST_STATEMENTS] = {false}, written[MOST_STATEMENTS] = {false};
    const struct member *next = NULL;

    if (!find_axes(&kernel, lead))
        return NULL;
    set image = image_of(&kernel, lead), whole = whole_tiles(&kernel, image);
    for (int i = scope.members.count - 1; i >= 0; i--) {
        set own = image_of(&kernel, &scope.members.items[i]);
        in_body[i] = set_implies(own, image) && set_implies(image, own);
        written[i] = done[i] || in_body[i];
        if (own && !written[i] &&
            scope.members.items[i].statement->loops[lead->statement->depth - 1] !=
                lead->statement->loops[lead->statement->depth - 1])
            next = &scope.members.items[i];
    }
    if (!whole || set_is_empty(whole))
        return refuse("no tile of line %d is whole", lead->statement->line);
    const char *declarations = declare_lasting(&scope, lead->statement, in_body);
    kernel.scope.storage = scope.storage;
    set condition = without_axes(whole, kernel.inner.items, kernel.inner.count);
    const char *code =
        declarations && kernel.inner.count == 1 ? tile_code(&scope, kernel, in_body, whole, condition) : NULL;
    if (declarations && !code &&
        !set_is_empty(condition = without_leftovers(&kernel, image, whole, condition)))
        code = tile_code(&scope, kernel, in_body, whole, condition);
    if (!code)
        return NULL;
    const char *test = set_text(set_given(condition, scope.known)), *otherwise = same(test, "") ? "" : NULL;
    if (!otherwise && next)
        otherwise = kernel_for(&scope, next, written);
    if (!otherwise)
        otherwise = scope.members.count > 1 && (next || done[0]) ? rest_code(&scope)
                                                                 : edge_code(&scope, kernel.lanes);
    return code_then(declarations, same(test, "") ? code_block(code) : code_if(test, code, otherwise));
}

const char *kernel_code(const struct scope *scope)
{
    const bool done[MOST_STATEMENTS] = {false};

    return kernel_for(scope, scope_lead(scope), done);
}
