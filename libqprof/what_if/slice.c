#include "what_if/slice.h"

static struct qprof_need needs[QPROF_MOST_OPS];
static bool addressed[QPROF_MOST_OPS];

static qprof_register_set needed_at(const struct qprof_scope *scope, int index, qprof_register_set beyond)
{
    return scope->ops[index].executions ? needs[index].before : beyond;
}

static qprof_register_set needed_after(const struct qprof_scope *scope, const struct qprof_op *op,
                                       qprof_register_set beyond)
{
    qprof_register_set after = qprof_register_bit(qprof_architecture.stack_pointer);

    if (op->next != QPROF_NO_OP)
        after |= needed_at(scope, op->next, beyond);
    for (int i = 0; i < op->destination_count; i++)
        after |= needed_at(scope, op->destinations[i], beyond);
    if (qprof_is_indirect(op->is.flow))
        after |= beyond;
    if (qprof_is_indirect(op->is.flow) || qprof_is_call(op->is.flow))
        after &= ~qprof_flag_bits(qprof_architecture.all_flags);
    return after;
}

/* Returns whether that changed anything. */
static bool update(const struct qprof_scope *scope, int index, qprof_register_set beyond)
{
    const struct qprof_op *op = &scope->ops[index];
    const struct qprof_instruction *is = &op->is;
    qprof_register_set after = needed_after(scope, op, beyond);
    qprof_register_set before = after & ~(is->writes | qprof_flag_bits(is->flags.overwritten));
    bool needed = needs[index].needed || (after & (is->writes | qprof_flag_bits(is->flags.changed)));
    bool changed = needed != needs[index].needed;

    if (needed)
        before |= is->reads | qprof_flag_bits(is->flags.read);
    if (needed || addressed[index])
        before |= is->address_reads | qprof_register_bit(is->access_count ? op->mask : QPROF_REG_NONE);
    for (int i = 0; needed && i < op->writer_count; i++) {
        changed |= !needs[op->writers[i]].needed;
        needs[op->writers[i]].needed = true;
    }
    changed |= before != needs[index].before;
    needs[index] = (struct qprof_need){needed, before};
    return changed;
}

static const struct qprof_need *settle(const struct qprof_scope *scope, qprof_register_set beyond)
{
    for (bool changed = true; changed;) {
        changed = false;
        for (int place = scope->count - 1; place >= 0; place--)
            if (scope->ops[scope->by_address[place]].executions)
                changed |= update(scope, scope->by_address[place], beyond);
    }
    return needs;
}

const struct qprof_need *qprof_find_live(const struct qprof_scope *scope, bool beyond)
{
    for (int index = 0; index < scope->count; index++)
        needs[index] = (struct qprof_need){true, 0};
    return settle(scope, beyond ? ~(qprof_register_set)0 : 0);
}

const struct qprof_need *qprof_find_slice(const struct qprof_scope *scope, const struct qprof_edit *edits,
                                          bool (*chosen)(const struct qprof_op *op))
{
    for (int index = 0; index < scope->count; index++) {
        const struct qprof_op *op = &scope->ops[index];
        bool steers = op->is.flow != QPROF_FLOW_NEXT && edits[index].change == QPROF_CHANGE_NONE;
        bool sets_stack = op->is.moves_stack && !op->is.stack_step;
        needs[index] = (struct qprof_need){steers || sets_stack || op->always_runs || op->feeds_unlisted, 0};
        addressed[index] = op->is.access_count && chosen(op);
    }
    return settle(scope, 0);
}
