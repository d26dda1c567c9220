/* Packing events into groups. The number of counters depends on SMT, the NMI watchdog, microcode and each
 * event's own constraints, so no model of it is kept: a group is as large as is seen to run. */
#include <string.h>

#include "counters/access.h"
#include "counters/plan.h"

enum {
    INTEL_INSTRUCTIONS = 0xc0,
    INTEL_REFERENCE_CYCLES = 0x300,
};

static struct qprof_group empty_group_for(const struct qprof_event *event)
{
    return (struct qprof_group){.backend = event->by_papi ? &qprof_papi_backend : &qprof_perf_backend,
                                .kind = event->kind};
}

static bool may_share_group(const struct qprof_event *a, const struct qprof_event *b)
{
    if (a->kind != b->kind || a->by_papi != b->by_papi)
        return false;
    if (a->by_papi)
        return a->papi_component == b->papi_component;
    return a->kind != QPROF_EVENT_NODE || a->attr.type == b->attr.type;
}

/* Core cycles have a fixed counter too, but the NMI watchdog may take it at any time. */
static bool has_fixed_counter(const struct qprof_event *event)
{
    return event->attr.type == PERF_TYPE_RAW &&
           (event->attr.config == INTEL_INSTRUCTIONS || event->attr.config == INTEL_REFERENCE_CYCLES);
}

static bool within_limit(const struct qprof_plan *plan, const struct qprof_group *group)
{
    unsigned general = 0;
    for (size_t i = 0; i < group->size; i++)
        general += !has_fixed_counter(group->members[i]);
    return group->kind != QPROF_EVENT_CORE || plan->group_limit == 0 || general <= plan->group_limit;
}

static void join(struct qprof_plan *plan, struct qprof_group *group, const struct qprof_event *event)
{
    plan->places[event - plan->events] = (struct qprof_place){group, group->size};
    group->members[group->size++] = event;
}

/* A hypervisor may offer a counter that its own watchdog holds. The group then runs with one member dead. */
static int try_members(const struct qprof_group *group)
{
    uint64_t words[QPROF_MAX_GROUP_WORDS];
    int status = qprof_try_group(group, words);
    for (size_t i = 0; status == 0 && i < group->size; i++)
        if (group->members[i]->proven && words[QPROF_SLOT_COUNTS + i] == 0)
            status = QPROF_NEVER_RUNS;
    return status;
}

/* Returns 0 if the group runs with `events` added to it. */
static int try_with(const struct qprof_plan *plan, struct qprof_group group,
                    const struct qprof_event *const *events, size_t count)
{
    if (group.size + count > QPROF_MAX_MEMBERS)
        return -E2BIG;
    for (size_t i = 0; i < count; i++) {
        group.members[group.size++] = events[i];
        if (!may_share_group(group.members[0], events[i]))
            return -EXDEV;
    }
    return within_limit(plan, &group) ? try_members(&group) : -E2BIG;
}

/* Put `events`, each of which runs alone, together in the first group that takes them all. */
static int place(struct qprof_plan *plan, const struct qprof_event *const *events, size_t count,
                 bool may_take_turns)
{
    /* Software events and PAPI's do not take turns, so what does not fit one group does not fit at all. */
    bool takes_turns = may_take_turns && events[0]->kind != QPROF_EVENT_SOFTWARE && !events[0]->by_papi;
    struct qprof_group *group = plan->groups, *end = plan->groups + plan->group_count;
    for (; group < end; group++) {
        int status = try_with(plan, *group, events, count);
        if (status == 0)
            break;
        if (!takes_turns && status != -EXDEV && (status != -E2BIG || !may_take_turns))
            return status;
    }
    if (group == end) {
        *group = empty_group_for(events[0]);
        int status = count == 1 ? 0 : try_with(plan, *group, events, count);
        if (status < 0)
            return status;
        plan->group_count++;
    }
    for (size_t i = 0; i < count; i++)
        join(plan, group, events[i]);
    return 0;
}

static int try_alone(struct qprof_plan *plan, const struct qprof_event *event)
{
    uint64_t words[QPROF_MAX_GROUP_WORDS];
    struct qprof_group group = empty_group_for(event);
    group.members[group.size++] = event;
    int status = event->refusal ? event->refusal : qprof_try_group(&group, words);
    plan->events[event - plan->events].proven =
        status == 0 && event->kind == QPROF_EVENT_CORE && words[QPROF_SLOT_COUNTS] >= QPROF_TRIAL_TRIPS / 2;
    return status;
}

static bool note_refusal(struct qprof_plan *plan, struct qprof_formula *formula,
                         const struct qprof_event *event, int refusal)
{
    if (refusal) {
        plan->events[event - plan->events].refusal = refusal;
        formula->state = QPROF_FORMULA_REFUSED;
        formula->refused = event;
    }
    return refusal != 0;
}

/* The formula's events that have no place yet, each once. */
static size_t unplaced_events(const struct qprof_plan *plan, const struct qprof_formula *formula,
                              const struct qprof_event **events)
{
    bool listed[QPROF_MAX_EVENTS] = {0};
    size_t count = 0;
    for (size_t i = 0; i < formula->term_count; i++) {
        const struct qprof_event *event = formula->terms[i].event;
        if (!qprof_place_of(plan, event).group && !listed[event - plan->events])
            events[count++] = event;
        listed[event - plan->events] = true;
    }
    return count;
}

void qprof_plan_schedule(struct qprof_plan *plan, struct qprof_formula *formula)
{
    const struct qprof_event *events[QPROF_MAX_EVENTS];
    size_t count = unplaced_events(plan, formula, events);

    formula->state = QPROF_FORMULA_COUNTED;
    for (size_t i = 0; i < count; i++)
        note_refusal(plan, formula, events[i], try_alone(plan, events[i]));
    if (formula->state == QPROF_FORMULA_REFUSED || count == 0)
        return;
    /* Terms that run together see the same stretches of the program, so keep them together if they fit. */
    bool may_take_turns = !(plan->flags & QPROF_PLAN_NO_TURNS) || !formula->sum || formula->node_wide;
    if (place(plan, events, count, may_take_turns) == 0)
        return;
    if (!may_take_turns) {
        *formula = (struct qprof_formula){.sum = formula->sum, .state = QPROF_FORMULA_SPARE};
        return;
    }
    for (size_t i = 0; i < count; i++)
        if (note_refusal(plan, formula, events[i], place(plan, &events[i], 1, true)))
            return;
}

static void drop_groups_that_take_turns(struct qprof_plan *plan)
{
    size_t count = plan->group_count;
    plan->group_count = 0;
    memset(plan->places, 0, sizeof plan->places);
    for (size_t i = 0; i < count; i++) {
        const struct qprof_group old = plan->groups[i];
        if (qprof_group_takes_turns_at_core(&old))
            continue;
        struct qprof_group *group = &plan->groups[plan->group_count++];
        *group = empty_group_for(old.members[0]);
        for (size_t member = 0; member < old.size; member++)
            join(plan, group, old.members[member]);
    }
}

void qprof_plan_make_room_for_papi(struct qprof_plan *plan)
{
    const struct qprof_group *group = plan->groups, *end = group + plan->group_count;
    while (group < end && (group->kind != QPROF_EVENT_CORE || group->backend != &qprof_papi_backend))
        group++;
    if (group == end)
        return;

    const struct qprof_group held = *group;
    struct qprof_handle *handle;
    if (held.backend->open(&held, (struct qprof_target){.reach = QPROF_REACH_SELF}, &handle) < 0)
        return;
    drop_groups_that_take_turns(plan);
    for (size_t i = 0; i < plan->formula_count; i++)
        if (plan->formulas[i].state == QPROF_FORMULA_COUNTED)
            qprof_plan_schedule(plan, &plan->formulas[i]);
    held.backend->close(handle);
}
