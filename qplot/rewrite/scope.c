#include "qplot/rewrite/scope.h"

int scope_find(const struct scope *scope, const struct statement *statement)
{
    int at = scope->members.count - 1;

    while (at >= 0 && scope->members.items[at].statement != statement)
        at--;
    return at;
}

struct scope scope_limited(const struct scope *scope, const set limits[])
{
    struct scope less = *scope;
    set all = set_all();

    less.members.items = NULL;
    less.members.count = 0;
    less.dependences = (struct dependences){0};
    for (int i = 0; i < scope->members.count; i++) {
        struct member member = scope->members.items[i];
        member.instances = set_and(member.instances, limits[i]);
        if (limits[i] && !set_is_empty(set_and(member.instances, scope->known)))
            PUSH(less.members, member);
    }
    EACH (old, scope->dependences) {
        struct dependence dependence = *old;
        if (scope_find(&less, old->from) < 0 || scope_find(&less, old->to) < 0)
            continue;
        set both =
            set_and(limits[scope_find(scope, old->from)], set_later(limits[scope_find(scope, old->to)]));
        dependence.pairs = set_and(old->pairs, both);
        if (set_implies(all, both) || !set_is_empty(dependence.pairs))
            PUSH(less.dependences, dependence);
    }
    return less;
}

const struct loop *member_free_loop(const struct member *member)
{
    for (int depth = 0; depth < member->statement->depth; depth++)
        if (member->windows[depth].size != 1)
            return member->statement->loops[depth];
    return NULL;
}

static int free_loops(const struct member *member)
{
    int count = 0;

    for (int depth = 0; depth < member->statement->depth; depth++)
        count += member->windows[depth].size != 1;
    return count;
}

const struct member *scope_lead(const struct scope *scope)
{
    const struct plan *plan = scope->plan;
    const struct member *lead = NULL;

    EACH (member, scope->members) {
        bool has_all = true;
        for (int i = 0; plan && i < plan->count; i++)
            has_all &= statement_loop_named(member->statement, plan->items[i].loop) >= 0;
        if (plan && member->statement == plan->lead)
            return member;
        if (has_all && (!lead || free_loops(member) > free_loops(lead)))
            lead = member;
    }
    return lead;
}

static bool moves_alike(const struct access *one, int counter, const struct access *other, int other_counter)
{
    bool alike = one->array == other->array && access_stride(one, counter) != STRIDE_NONE;

    for (int i = 0; alike && i < one->subscripts.count; i++)
        alike = poly_equal(poly_coefficient(one->subscripts.items[i], counter),
                           poly_coefficient(other->subscripts.items[i], other_counter));
    return alike;
}

/* The loop that walks a shared array as the lead's does; only an array that all its loops walk counts. */
static int match_by_array(const struct statement *own, const struct statement *lead, int first, int depth)
{
    EACH (access, lead->accesses) {
        bool walked = true;
        for (int d = first; d < lead->depth; d++)
            walked &= access_stride(*access, lead->loops[d]->counter) != STRIDE_NONE;
        EACH (other, own->accesses)
            for (int d = first; walked && d < own->depth; d++)
                if (moves_alike(*access, lead->loops[depth]->counter, *other, own->loops[d]->counter))
                    return d;
    }
    return -1;
}

int scope_match(const struct scope *scope, const struct member *member, const struct statement *lead,
                int depth)
{
    const struct statement *own = member->statement;
    const struct plan *plan = scope->plan;

    if (depth < own->depth && own->loops[depth] == lead->loops[depth])
        return depth;
    int match = plan && plan->fuse ? match_by_array(own, lead, plan->depth, depth) : -1;
    if (match < 0)
        match = statement_loop_named(own, lead->loops[depth]->name);
    if (match < 0 && own->depth == lead->depth && statement_loop_named(lead, own->loops[depth]->name) < 0)
        match = depth;
    return match;
}

/* A statement outside the loop counts as in its first iteration, or in one after its last. Before a
 * triangular loop it gets one of its own, as the pivot's column does in an elimination. */
poly scope_position(const struct scope *scope, const struct member *member, const struct statement *lead,
                    int depth)
{
    int match = scope_match(scope, member, lead, depth);

    if (match >= 0)
        return poly_atom(member->statement->loops[match]->counter);
    const struct loop *loop = lead->loops[depth];
    poly start = poly_plus(loop->first, !poly_has_kind(loop->first, ATOM_COUNTER) ? 0 : loop->down ? 1 : -1);
    poly position = member->statement->number < lead->number ? start : loop->beyond;
    for (int outer = 0; outer < depth; outer++)
        position =
            poly_replace(position, lead->loops[outer]->counter, scope_position(scope, member, lead, outer));
    return position;
}

void *refuse_dependence(const struct dependence *dependence, const char *step)
{
    const struct access *from = dependence->from_access, *to = dependence->to_access;

    if (dependence->from == dependence->to && from == to && from == dependence->from->sum)
        return refuse("%s would reorder the sum into `%s` on line %d", step, from->array->name,
                      dependence->from->line);
    return refuse("%s would let line %d %s `%s` before line %d has %s it", step, dependence->to->line,
                  to->written ? "write" : "read", from->array->name, dependence->from->line,
                  from->written ? "written" : "read");
}

set dependence_level(const struct dependence *dependence, set pairs, poly from, poly to,
                     const struct loop *loop, bool *carried)
{
    poly first = loop->down ? poly_later(to) : from, second = loop->down ? from : poly_later(to);

    if (!set_is_empty(set_and(pairs, set_less(second, first))))
        return refuse_dependence(dependence, qplot_format("the loop over `%s`", loop->name));
    *carried = *carried || !set_is_empty(set_and(pairs, set_less(first, second)));
    return set_and(pairs, set_equal(first, second));
}

int scope_variable(struct scope *scope, const char *wanted)
{
    const char *name = wanted;

    while (is_one_of(name, scope->names))
        name = source_fresh_name(scope->job->nest->source, join(name, "", wanted[1] ? "_part" : wanted));
    scope->names = join(scope->names, " ", name);
    return atom_new((struct atom){.kind = ATOM_VARIABLE, .text = name});
}
