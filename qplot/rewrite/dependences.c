/* Which iterations touch the same element, one of them to write it. */
#include "qplot/rewrite/nest.h"

/* One convex piece for each shared loop that may come to a later value, and one for the order of the text. */
static void add_ordered(struct nest *nest, struct dependence dependence)
{
    const struct statement *from = dependence.from, *to = dependence.to;
    set tied = dependence.pairs;

    for (int depth = 0; !set_is_empty(tied); depth++) {
        const struct loop *loop =
            depth < from->depth && depth < to->depth && from->loops[depth] == to->loops[depth]
                ? from->loops[depth]
                : NULL;
        if (!loop) {
            dependence.pairs = tied;
            if (from->number < to->number)
                PUSH(nest->dependences, dependence);
            return;
        }
        poly now = poly_atom(loop->counter), later = poly_later(now);
        dependence.pairs = set_and(tied, loop->down ? set_less(later, now) : set_less(now, later));
        if (!set_is_empty(dependence.pairs))
            PUSH(nest->dependences, dependence);
        tied = set_and(tied, set_equal(now, later));
    }
}

static void add_between(struct nest *nest, const struct statement *from, const struct statement *to)
{
    set both = set_and(set_and(nest->assumed, from->domain), set_later(to->domain));

    EACH (one, from->accesses)
        EACH (other, to->accesses) {
            if ((*one)->array != (*other)->array || !same((*one)->field, (*other)->field) ||
                !((*one)->written || (*other)->written))
                continue;
            set pairs = both;
            for (int i = 0; i < (*one)->dimensions.count; i++)
                pairs = set_and(
                    pairs, set_equal((*one)->dimensions.items[i], poly_later((*other)->dimensions.items[i])));
            add_ordered(nest, (struct dependence){from, to, *one, *other, pairs});
        }
}

void nest_find_dependences(struct nest *nest)
{
    EACH (from, nest->statements)
        EACH (to, nest->statements)
            add_between(nest, *from, *to);
}
