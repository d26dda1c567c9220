/* Where prefetches go: ahead of strided accesses, and through the indices of indirect ones. */
#include <stdlib.h>

#include "what_if/edits.h"
#include "what_if/slice.h"

enum {
    LONG_STRIDE = 256, /* bytes, beyond which a core's own prefetchers give up */
    RARELY = 8,
};

/* Of an access that moves: it is the first to come to a fair part of the lines that it passes. */
static bool leads(const struct qprof_op *op)
{
    int64_t step = qprof_strides(op) ? llabs(op->seen.stride) : QPROF_LINE_BYTES;

    return op->own && qprof_moves(op) && op->is.flow == QPROF_FLOW_NEXT &&
           (double)op->seen.new_lines * RARELY * QPROF_LINE_BYTES >=
               (double)op->executions * (double)(step < QPROF_LINE_BYTES ? step : QPROF_LINE_BYTES);
}

static bool is_scattered(const struct qprof_op *op)
{
    return leads(op) && !qprof_strides(op) && op->is.access->shape != QPROF_SHAPE_GATHERED;
}

static bool loads_indices(const struct qprof_op *op)
{
    return qprof_strides(op) && !qprof_op_stores(op) && op->is.access->shape == QPROF_SHAPE_WHOLE;
}

/* The op before, if that is the only way here. */
static const struct qprof_op *only_before(const struct qprof_scope *scope, const struct qprof_op *op)
{
    const struct qprof_op *before = op->previous == QPROF_NO_OP ? NULL : &scope->ops[op->previous];
    const unsigned unfinished_passes = 32; /* surveys start and end anywhere */

    return before && !op->is_head && before->executions - before->taken + unfinished_passes >= op->executions
               ? before
               : NULL;
}

/* The earliest load of an index that a scattered access's address comes from, or NULL. */
static const struct qprof_op *find_index_load(const struct qprof_scope *scope, const struct qprof_op *op)
{
    qprof_register_set wanted = op->is.address_reads;
    const struct qprof_op *found = NULL;

    while ((op = only_before(scope, op))) {
        if (!(op->is.writes & wanted))
            continue;
        found = loads_indices(op) ? op : found;
        wanted = (wanted & ~op->is.writes) | op->is.reads | (loads_indices(op) ? 0 : op->is.address_reads);
    }
    return found;
}

/* Returns the new lines that it prefetches. Only general registers can be kept aside meanwhile. */
static double look_ahead(const struct qprof_scope *scope, const struct qprof_op *first,
                         const struct qprof_op *last, int distance, struct qprof_edit *edits)
{
    qprof_register_set wanted = 0, changed = 0;
    double lines = 0;

    for (const struct qprof_op *op = last;; op = &scope->ops[op->previous]) {
        struct qprof_edit *edit = &edits[op - scope->ops];
        if (op->is.writes & wanted) {
            if (qprof_op_stores(op) || op->is.moves_stack || op->is.flags.read)
                return 0;
            edit->foresight = loads_indices(op) ? QPROF_AHEAD_LOADS : QPROF_AHEAD_COMPUTES;
            edit->ahead_bytes = (int32_t)(distance * op->seen.stride);
            wanted = (wanted & ~op->is.writes) | op->is.reads | op->is.address_reads;
            changed |= op->is.writes | qprof_flag_bits(op->is.flags.changed);
        } else if (is_scattered(op) && find_index_load(scope, op)) {
            edit->foresight = QPROF_AHEAD_PREFETCHES;
            wanted |= op->is.address_reads;
        }
        lines += edit->foresight && is_scattered(op) ? op->seen.new_lines : 0;
        if (op == first)
            break;
    }
    struct qprof_edit *edit = &edits[first - scope->ops];
    edit->ahead_keeps = changed & qprof_find_live(scope, true)[first - scope->ops].before;
    edit->ahead_last = (int)(last - scope->ops);
    edit->looks_ahead = edit->ahead_keeps >> QPROF_REG_FIRST_VECTOR == 0;
    return edit->looks_ahead ? lines : 0;
}

/* Accesses whose computations overlap share one look ahead. */
static double prefetch_indirect(const struct qprof_scope *scope, int distance, struct qprof_edit *edits)
{
    const struct qprof_op *first = NULL, *last = NULL;
    double lines = 0;

    for (int place = 0; place < scope->count; place++) {
        const struct qprof_op *op = &scope->ops[scope->by_address[place]];
        const struct qprof_op *start = is_scattered(op) ? find_index_load(scope, op) : NULL;
        if (!start)
            continue;
        if (last && start->is.address > last->is.address) {
            lines += look_ahead(scope, first, last, distance, edits);
            first = NULL;
        }
        first = first && first->is.address < start->is.address ? first : start;
        last = op;
    }
    return last ? lines + look_ahead(scope, first, last, distance, edits) : 0;
}

enum qprof_setback qprof_edit_for_prefetch(const struct qprof_scope *scope, int distance,
                                           struct qprof_edit *edits)
{
    double indirect = prefetch_indirect(scope, distance, edits), done = indirect, wanted = 0;

    QPROF_EACH_OP (op, scope) {
        int64_t bytes = distance * op->seen.stride;
        if (!op->executions || !leads(op))
            continue;
        wanted += op->seen.new_lines;
        if (!qprof_strides(op) || llabs(bytes) > INT32_MAX / 2)
            continue;
        done += op->seen.new_lines;
        if (indirect == 0 || llabs(op->seen.stride) >= LONG_STRIDE)
            edits[op - scope->ops].prefetch_bytes = (int32_t)bytes;
    }
    if (wanted == 0)
        return QPROF_SETBACK_NOTHING_TO_CHANGE;
    return 2 * done < wanted ? QPROF_SETBACK_CANNOT_CHANGE : QPROF_SETBACK_NONE;
}
