/* Where values are kept. A private scalar is declared as far in as it can be; if iterations that each have
 * their own then take turns, it becomes a small array. */
#include "qplot/rewrite/scope.h"

enum {
    MOST_ELEMENTS = 8192 /* of one array on the stack */
};

static const struct access *access_to(const struct member *member, const struct array *array)
{
    EACH (access, member->statement->accesses)
        if ((*access)->array == array)
            return *access;
    return NULL;
}

bool member_uses(const struct member *member, const struct array *array)
{
    return access_to(member, array);
}

static const struct member *first_user(const struct scope *scope, const struct array *array)
{
    EACH (member, scope->members)
        if (member_uses(member, array))
            return member;
    return NULL;
}

static const struct storage *storage_of(const struct storage *storage, const struct array *array)
{
    while (storage && storage->array != array)
        storage = storage->outer;
    return storage;
}

bool scope_lacks(const struct scope *scope, const struct array *array)
{
    return array->is_private && first_user(scope, array) && !storage_of(scope->storage, array);
}

bool scope_can_declare(const struct scope *scope, const struct array *array)
{
    const struct member *first = first_user(scope, array);
    long elements = 1;

    for (int depth = 0; depth < array->depth; depth++) {
        struct window window = first->windows[depth];
        elements *= window.size;
        if (!elements || elements > MOST_ELEMENTS)
            return false;
        EACH (member, scope->members)
            if (member_uses(member, array) && (member->windows[depth].size != window.size ||
                                               !poly_equal(member->windows[depth].origin, window.origin)))
                return false;
    }
    return true;
}

const char *storage_declaration(const struct storage *storage, const char *type)
{
    const char *text = join(type, " ", storage->name);

    EACH (window, storage->windows)
        text = qplot_format("%s[%d]", text, window->size);
    return join(text, "", ";\n");
}

const char *scope_declare(struct scope *scope, const struct array *array)
{
    const struct member *user = first_user(scope, array);
    const struct plan *plan = scope->plan;
    const char *fastest =
        !plan ? "" : (plan_vector(plan) ? plan_vector(plan) : &plan->items[plan->count - 1])->loop;
    struct storage *storage = NEW(struct storage);

    if (!scope_can_declare(scope, array))
        return refuse("`%s` would have to become a large array; tile the loops around it", array->key);
    *storage = (struct storage){array, array->name, .outer = scope->storage};
    for (int last = 0; last < 2; last++)
        for (int depth = 0; depth < array->depth; depth++)
            if (user->windows[depth].size > 1 && same(user->statement->loops[depth]->name, fastest) == last) {
                PUSH(storage->counters, user->statement->loops[depth]->counter);
                PUSH(storage->windows, user->windows[depth]);
            }
    scope->storage = storage;
    return storage_declaration(storage, access_to(user, array)->type);
}

struct iteration member_iteration(const struct member *member)
{
    struct iteration iteration = {.statement = member->statement};

    for (int depth = 0; depth < member->statement->depth; depth++)
        iteration.values[depth] = member->windows[depth].origin;
    return iteration;
}

poly iteration_value(const struct iteration *iteration, poly of)
{
    for (int depth = 0; depth < iteration->statement->depth; depth++)
        of = poly_replace(of, iteration->statement->loops[depth]->counter, iteration->values[depth]);
    return of;
}

struct place place_of(const struct storage *storage, const struct access *access,
                      const struct iteration *iteration)
{
    struct place place = {access->array->name, access->field, access->subscripts};

    if ((storage = storage_of(storage, access->array))) {
        place = (struct place){storage->name, "", .subscripts.count = storage->counters.count};
        for (int i = 0; i < storage->counters.count; i++)
            place.subscripts.items[i] =
                poly_subtract(poly_atom(storage->counters.items[i]), storage->windows.items[i].origin);
    }
    EACH (subscript, place.subscripts)
        *subscript = iteration_value(iteration, *subscript);
    return place;
}

const char *place_text(struct place place)
{
    return element_text(place.name, &place.subscripts, place.field);
}

/* Whether the counters in `value` go by their own names, so that the user's text for it still holds. */
static bool keeps_names(const struct iteration *iteration, poly value)
{
    for (int depth = 0; depth < iteration->statement->depth; depth++) {
        const struct loop *loop = iteration->statement->loops[depth];
        if (poly_has(value, loop->counter) && !same(poly_text(iteration->values[depth]), loop->name))
            return false;
    }
    return true;
}

const char *leaf_text(const struct storage *storage, const struct expression *leaf,
                      const struct iteration *iteration)
{
    const struct access *access = leaf->access;
    bool kept = true;

    if (!access && same(leaf->type, "long") && leaf->text && keeps_names(iteration, leaf->index))
        return NULL;
    if (!access)
        return qplot_format("(%s)%s", leaf->type,
                            as_operand(poly_text(iteration_value(iteration, leaf->index))));
    const char *text = place_text(place_of(storage, access, iteration));
    for (int i = 0; i < access->subscripts.count; i++)
        kept &= keeps_names(iteration, access->subscripts.items[i]);
    return (access->array->is_private ? same(text, access->array->key) && leaf->text : kept) ? NULL : text;
}
