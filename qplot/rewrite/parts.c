/* Distribution: statements that depend on each other in a cycle stay together, and the rest may part. */
#include "qplot/rewrite/scope.h"

typedef unsigned long members; /* a bit for each */

/* For each member, those that must not come after it. */
static void find_needs(const struct scope *scope, members needs[])
{
    int count = scope->members.count;

    EACH (dependence, scope->dependences)
        needs[scope_find(scope, dependence->to)] |= 1UL << scope_find(scope, dependence->from);
    EACH (array, scope->job->nest->arrays) {
        members users = 0;
        if (!scope_lacks(scope, *array) || scope_can_declare(scope, *array))
            continue;
        for (int i = 0; i < count; i++)
            users |= (members)member_uses(&scope->members.items[i], *array) << i;
        for (int i = 0; i < count; i++)
            needs[i] |= users >> i & 1 ? users : 0;
    }
    for (int through = 0; through < count; through++) {
        needs[through] |= 1UL << through;
        for (int i = 0; i < count; i++)
            needs[i] |= needs[i] >> through & 1 ? needs[through] : 0;
    }
}

/* The first cycle, in the order of the text, that needs nothing undone. */
static members next_part(const members needs[], int count, members done)
{
    for (int i = 0; i < count; i++) {
        members cycle = 0;
        for (int other = 0; other < count; other++)
            cycle |= (needs[i] >> other & needs[other] >> i & 1) << other;
        if (!(done >> i & 1) && !(needs[i] & ~(done | cycle)))
            return cycle;
    }
    return 0;
}

static bool share_key(members part, const void *const keys[])
{
    for (int i = 0; keys && part >> i; i++)
        if (part >> i & 1 && keys[i] != keys[__builtin_ctzl(part)])
            return false;
    return keys;
}

struct scopes scope_parts(const struct scope *scope, const void *const keys[])
{
    members needs[MOST_STATEMENTS] = {0}, done = 0;
    LIST(members) parts = {0};
    struct scopes scopes = {0};

    find_needs(scope, needs);
    for (members part; (part = next_part(needs, scope->members.count, done)); done |= part)
        if (parts.count && share_key(parts.items[parts.count - 1] | part, keys))
            parts.items[parts.count - 1] |= part;
        else
            PUSH(parts, part);
    EACH (part, parts) {
        set limits[MOST_STATEMENTS];
        for (int i = 0; i < scope->members.count; i++)
            limits[i] = *part >> i & 1 ? set_all() : NULL;
        PUSH(scopes, parts.count == 1 ? *scope : scope_limited(scope, limits));
    }
    return scopes;
}

bool scopes_in_order(const struct scope *whole, const struct scope *earlier, const struct scope *later)
{
    EACH (dependence, whole->dependences) {
        int from = scope_find(later, dependence->from), to = scope_find(earlier, dependence->to);
        if (from >= 0 && to >= 0 &&
            !set_is_empty(set_and(set_and(dependence->pairs, later->members.items[from].instances),
                                  set_later(earlier->members.items[to].instances))))
            return refuse_dependence(dependence, "setting whole tiles apart");
    }
    return true;
}
