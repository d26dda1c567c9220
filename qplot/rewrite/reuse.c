#include "qplot/rewrite/reuse.h"

enum {
    SHORT_TRIPS = 8
};

static bool in_body(const struct statement *statement, const struct statement *lead, bool alone)
{
    return statement == lead || (!alone && statement->depth == lead->depth &&
                                 statement->loops[lead->depth - 1] == lead->loops[lead->depth - 1]);
}

static long trips_of(const struct loop *loop)
{
    poly trips = poly_subtract(loop->beyond, loop->first), guess = trips;
    long count;

    EACH (term, *trips)
        if (term->degree && atom_at(term->atoms[0])->value)
            guess = poly_replace(guess, term->atoms[0], poly_number(atom_at(term->atoms[0])->value));
    return poly_is_number(guess, &count) ? labs(count) : 0;
}

static bool carries(const struct nest *nest, const struct statement *lead, bool alone, int depth)
{
    set along = set_all();

    for (int other = 0; other < lead->depth; other++) {
        poly counter = poly_atom(lead->loops[other]->counter);
        set same_value = set_equal(counter, poly_later(counter));
        along = other == depth ? set_minus(along, same_value) : set_and(along, same_value);
    }
    EACH (dependence, nest->dependences)
        if (in_body(dependence->from, lead, alone) && in_body(dependence->to, lead, alone) &&
            !set_is_empty(set_and(dependence->pairs, along)))
            return true;
    return false;
}

static bool is_one_step_on(const struct access *one, const struct access *other, int counter)
{
    struct subscripts next = one->subscripts;

    EACH (subscript, next)
        *subscript = poly_replace(*subscript, counter, poly_plus(poly_atom(counter), 1));
    return one != other && one->array == other->array && subscripts_equal(&next, &other->subscripts);
}

static void add_access(struct body_use *body, struct access *access)
{
    if (access->array->is_private && access->array->depth == body->lead->depth)
        return;
    EACH (listed, body->accesses)
        if ((*listed)->array == access->array &&
            subscripts_equal(&(*listed)->subscripts, &access->subscripts) &&
            same((*listed)->field, access->field)) {
            *listed = access->written ? access : *listed;
            return;
        }
    if (access->subscripts.count || access->written)
        PUSH(body->accesses, access);
}

struct body_use body_use_of(const struct nest *nest, const struct statement *lead, bool alone, int depth)
{
    struct body_use body = {.lead = lead};

    EACH (statement, nest->statements)
        for (int i = 0; in_body(*statement, lead, alone) && i < (*statement)->accesses.count; i++)
            add_access(&body, (*statement)->accesses.items[i]);
    EACH (access, lead->accesses)
        if ((*access)->written && !body.target)
            body.target = *access;
    for (; depth < lead->depth; depth++) {
        struct loop_use *use = &body.items[body.count++];
        *use = (struct loop_use){lead->loops[depth], .carries = carries(nest, lead, alone, depth),
                                 .trips = trips_of(lead->loops[depth]), .repeats = true};
        use->is_short = use->trips && use->trips < SHORT_TRIPS;
        EACH (access, body.accesses) {
            enum stride stride = stride_in(*access, use);
            bool is_private = (*access)->array->is_private;
            use->far += stride == STRIDE_FAR && !is_private ? 1 + (*access)->written : 0;
            use->still += stride == STRIDE_NONE;
            use->repeats &= stride == STRIDE_NONE || is_private;
            EACH (other, body.accesses)
                use->neighbours |=
                    stride != STRIDE_NONE && is_one_step_on(*access, *other, use->loop->counter);
        }
    }
    return body;
}

static int inner_cost(const struct loop_use *use)
{
    return 4 * use->far + 3 * use->carries + 9 * use->is_short;
}

const struct loop_use *body_best_inner(const struct body_use *body)
{
    const struct loop_use *best = body->items;

    for (int i = 1; i < body->count; i++)
        if (inner_cost(&body->items[i]) <= inner_cost(best))
            best = &body->items[i];
    return best;
}
