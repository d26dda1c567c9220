/* The copies of a jammed body, with elements in named variables wherever nothing else can touch them. */
#include <ctype.h>

#include "qplot/rewrite/code.h"
#include "qplot/rewrite/kernel.h"

/* One element, or one vector of them, whichever copies use it. */
struct cell {
    const struct access *access;
    struct place place, next_lane;
    bool vector, invariant; /* in the inner loops */
    bool loaded, written, always, always_written, shared, only_sum;
    int uses;
    const char *name; /* of its variable, if it has one */
    bool declared;
};

struct copy {
    const struct member *member;
    struct iteration iteration;
    struct cell **cells; /* one for each access of the statement */
    const struct storage *storage;
    const struct kernel *kernel;
};

struct layout {
    const struct kernel *kernel;
    LIST(struct cell *) cells;
    LIST(struct copy) copies;
};

static const struct axis *vector_axis(const struct kernel *kernel)
{
    return kernel->lanes > 1 ? &kernel->jammed.items[kernel->jammed.count - 1] : NULL;
}

static poly *value_along(const struct kernel *kernel, const struct member *member,
                         struct iteration *iteration, const struct axis *axis)
{
    return &iteration->values[scope_match(&kernel->scope, member, kernel->lead, axis->loop->depth)];
}

/* A dimension of an access, in the variables of the axes. */
static poly in_axes(const struct kernel *kernel, const struct member *member, poly dimension)
{
    struct iteration iteration = member_iteration(member);

    EACH (axis, kernel->jammed)
        *value_along(kernel, member, &iteration, axis) = poly_atom(axis->variable);
    EACH (axis, kernel->inner)
        *value_along(kernel, member, &iteration, axis) = poly_atom(axis->variable);
    return iteration_value(&iteration, dimension);
}

/* Whether two accesses that touch the same memory at once always have the same cell. */
static bool are_told_apart(const struct kernel *kernel, const struct member *one, const struct access *first,
                           const struct member *other, const struct access *second)
{
    const struct axis *vector = vector_axis(kernel);
    set meet = set_and(set_and(one->instances, set_later(other->instances)), kernel->scope.known);
    bool alike = true;

    for (int i = 0; i < first->dimensions.count; i++) {
        poly own = in_axes(kernel, one, first->dimensions.items[i]);
        long distance = 0;
        alike &= poly_is_number(poly_subtract(own, in_axes(kernel, other, second->dimensions.items[i])),
                                &distance);
        if (vector && poly_has(own, vector->variable)) /* vectors may overlap in part */
            EACH (axis, kernel->jammed)
                alike &= !distance && (axis == vector || !poly_has(own, axis->variable));
        meet = set_and(meet, set_equal(first->dimensions.items[i], poly_later(second->dimensions.items[i])));
    }
    return alike || set_is_empty(meet);
}

static bool is_shared(const struct kernel *kernel, const struct member *member, const struct access *access)
{
    EACH (other, kernel->scope.members)
        EACH (second, other->statement->accesses)
            if ((*second)->array == access->array && same((*second)->field, access->field) &&
                (access->written || (*second)->written) &&
                !are_told_apart(kernel, member, access, other, *second))
                return true;
    return false;
}

static struct cell *cell_for(struct layout *layout, const struct copy *copy, const struct access *access,
                             const struct storage *storage)
{
    const struct kernel *kernel = layout->kernel;
    struct iteration next = copy->iteration;
    struct cell found = {access, place_of(storage, access, &next), .invariant = true, .loaded = access->read,
                         .only_sum = true};

    EACH (cell, layout->cells)
        if ((*cell)->access->array == access->array && same((*cell)->place.name, found.place.name) &&
            same((*cell)->place.field, found.place.field) &&
            subscripts_equal(&(*cell)->place.subscripts, &found.place.subscripts))
            return *cell;
    if (vector_axis(kernel)) {
        poly *lane = value_along(kernel, copy->member, &next, vector_axis(kernel));
        *lane = poly_plus(*lane, 1);
    }
    found.next_lane = place_of(storage, access, &next);
    found.vector = !subscripts_equal(&found.place.subscripts, &found.next_lane.subscripts);
    found.loaded |= !access->always_written;
    EACH (axis, kernel->inner)
        found.invariant &= access_stride(access, kernel_counter(kernel, copy->member, axis)) == STRIDE_NONE;
    struct cell *cell = NEW(struct cell);
    *cell = found;
    PUSH(layout->cells, cell);
    return cell;
}

static struct iteration nth_iteration(const struct kernel *kernel, const struct member *member,
                                      const poly values[], int nth)
{
    struct iteration iteration = member_iteration(member);

    for (int i = 0; i < kernel->inner.count; i++)
        *value_along(kernel, member, &iteration, &kernel->inner.items[i]) = values[i];
    for (int i = kernel->jammed.count - 1; i >= 0; i--) {
        const struct axis *axis = &kernel->jammed.items[i];
        int step = i == kernel->jammed.count - 1 ? kernel->lanes : 1, count = axis->window.size / step;
        *value_along(kernel, member, &iteration, axis) =
            poly_plus(axis->window.origin, step * (axis->loop->down ? count - 1 - nth % count : nth % count));
        nth /= count;
    }
    return iteration;
}

static void find_cells(struct layout *layout, const poly values[])
{
    const struct kernel *kernel = layout->kernel;
    int points = 1, members = kernel->scope.members.count;
    bool(*shared)[MOST_ACCESSES] = qplot_allocate(members, sizeof *shared);
    const struct storage *(*packed)[MOST_ACCESSES] = qplot_allocate(members, sizeof *packed);

    EACH (axis, kernel->jammed)
        points *= axis->window.size;
    for (int nth = 0; nth < points / kernel->lanes * members; nth++) {
        const struct member *member = &kernel->scope.members.items[nth % members];
        const struct accesses *accesses = &member->statement->accesses;
        struct copy copy = {member, nth_iteration(kernel, member, values, nth / members),
                            qplot_allocate(accesses->count, sizeof(struct cell *)), kernel->scope.storage,
                            kernel};
        for (int i = 0; i < accesses->count; i++) {
            const struct access *access = accesses->items[i];
            if (nth < members) {
                shared[nth][i] = is_shared(kernel, member, access);
                packed[nth][i] = packing_offer(kernel, member, access);
            }
            struct cell *cell = copy.cells[i] = cell_for(
                layout, &copy, access, packed[nth % members][i] ? packed[nth % members][i] : copy.storage);
            cell->uses++;
            cell->written |= access->written;
            cell->always |= access->always;
            cell->always_written |= access->always_written;
            cell->shared |= shared[nth % members][i];
            cell->only_sum &= access == member->statement->sum;
        }
        PUSH(layout->copies, copy);
    }
}

/* A temporary of the body, which has no memory. */
static bool is_local(const struct layout *layout, const struct cell *cell)
{
    return scope_lacks(&layout->kernel->scope, cell->access->array);
}

/* A variable must not add a load or a store that the user's code might never make. */
static bool can_hold(const struct cell *cell)
{
    return !cell->shared &&
           (cell->access->array->is_private || (cell->written ? cell->always_written : cell->always));
}

static const char *variable_name(const struct layout *layout, const struct cell *cell)
{
    const char *end = cell->access->array->name + strlen(cell->access->array->name), *start;
    int number = 0;

    while (!isalnum((unsigned char)end[-1]) && end[-1] != '_')
        end--;
    for (start = end;
         start > cell->access->array->name && (isalnum((unsigned char)start[-1]) || start[-1] == '_');)
        start--;
    const char *stem =
        isdigit((unsigned char)*start) ? "element_" : qplot_format("%.*s_", (int)(end - start), start);
    EACH (other, layout->cells)
        number += (*other)->name && starts_with((*other)->name, stem);
    return source_fresh_name(layout->kernel->scope.job->nest->source, qplot_format("%s%d", stem, number));
}

/* The new code names types, so it must not run once a macro or a typedef has changed them. */
static void guard_type(struct job *job, const struct access *access)
{
    struct subscripts first = access->subscripts;

    EACH (subscript, first)
        *subscript = poly_number(0);
    const char *condition = qplot_format(
        "sizeof %s == sizeof(%s)\n", element_text(access->array->name, &first, access->field), access->type);
    if (access->array->type_hidden && !strstr(job->conditions, condition))
        job->conditions = join(job->conditions, "", condition);
}

static bool name_cells(struct layout *layout, struct body *body)
{
    const struct kernel *kernel = layout->kernel;

    EACH (cell, layout->cells)
        body->stores |=
            (*cell)->written && !is_local(layout, *cell) && !((*cell)->invariant && can_hold(*cell));
    EACH (item, layout->cells) {
        struct cell *cell = *item;
        bool pays = cell->written ? cell->invariant || cell->uses > 1
                                  : (cell->invariant && (body->stores || cell->vector)) ||
                                        (cell->uses > 1 && (body->stores || cell->vector));
        if (cell->vector && (!same(cell->access->type, kernel->type) || !cell->always))
            return refuse("`%s` is read under a condition, or is not of the vectors' type",
                          cell->access->array->name);
        if (cell->vector && !is_local(layout, cell) &&
            !vector_at(kernel, cell->place, cell->next_lane, cell->written))
            return false;
        if (is_local(layout, cell) || (can_hold(cell) && pays))
            cell->name = variable_name(layout, cell);
        if (cell->name || cell->vector)
            guard_type(kernel->scope.job, cell->access);
    }
    return true;
}

static const char *memory_text(const struct kernel *kernel, const struct cell *cell)
{
    return cell->vector ? vector_at(kernel, cell->place, cell->next_lane, cell->written)
                        : place_text(cell->place);
}

static const struct cell *cell_of(const struct copy *copy, const struct access *access)
{
    int at = 0;

    while (copy->member->statement->accesses.items[at] != access)
        at++;
    return copy->cells[at];
}

static const char *print_scalar(const struct expression *leaf, void *data)
{
    const struct copy *copy = data;
    const struct cell *cell = leaf->access ? cell_of(copy, leaf->access) : NULL;

    return cell && cell->name ? cell->name : leaf_text(copy->storage, leaf, &copy->iteration);
}

static const char *print_vector(const struct access *access, void *data)
{
    const struct copy *copy = data;
    const struct cell *cell = cell_of(copy, access);

    return !cell->vector ? NULL : cell->name ? cell->name : memory_text(copy->kernel, cell);
}

/* Declare the variables that a copy is the first to use, and write its statement. */
static void add_copy(const struct layout *layout, struct copy *copy, struct body *body)
{
    const struct kernel *kernel = layout->kernel;
    const struct statement *statement = copy->member->statement;
    const char *unset = "";

    for (int i = 0; i < statement->accesses.count; i++) {
        struct cell *cell = copy->cells[i];
        const char *declaration =
            join(cell->vector ? kernel->vector_type : cell->access->type, " ", cell->name ? cell->name : "");
        const char **code = cell->invariant && !is_local(layout, cell) ? &body->before : &body->inside;
        if (!cell->name || cell->declared)
            continue;
        cell->declared = true;
        if (is_local(layout, cell) || !(cell->loaded || code == &body->before))
            unset = qplot_format("%s%s;\n", unset, declaration);
        else
            *code = qplot_format("%s%s%s = %s;\n", *code, cell->written ? "" : "const ", declaration,
                                 memory_text(kernel, cell));
    }
    const char *text = kernel->lanes > 1
                           ? vector_statement(kernel, copy->member, print_vector, print_scalar, copy)
                           : code_by_braces(expression_text(statement->expression, print_scalar, copy));
    body->inside = code_then(body->inside, code_declaring(unset, text));
}

struct body *kernel_body(const struct kernel *kernel, const poly values[])
{
    struct layout layout = {.kernel = kernel};
    struct body *body = NEW(struct body);

    *body = (struct body){"", "", "", "", false};
    find_cells(&layout, values);
    if (!name_cells(&layout, body))
        return NULL;
    EACH (copy, layout.copies) {
        add_copy(&layout, copy, body);
        if (!body->inside)
            return NULL;
    }
    EACH (item, layout.cells) {
        const struct cell *cell = *item;
        const char **code = cell->invariant ? &body->after : &body->inside;
        if (cell->name && cell->written && !is_local(&layout, cell))
            *code = qplot_format("%s%s = %s;\n", *code, memory_text(kernel, cell), cell->name);
        if (cell->written && cell->invariant && body->sums && !is_local(&layout, cell))
            body->sums = cell->name && cell->only_sum ? join(body->sums, ", ", cell->name) : NULL;
    }
    return body;
}
