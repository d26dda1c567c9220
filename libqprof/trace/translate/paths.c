/* Which blocks follow call paths: see runtime/paths.h. */
#include "trace/runtime/paths.h"

#include "trace/translate/translation.h"

/* A jump may be a tail call, which the reader of the profile needs to know of. */
static bool matters_to_paths(const struct qprof_decoded_block *source)
{
    bool matters = source->cost.value[QPROF_TRACE_FLOPS] || source->cost.value[QPROF_TRACE_L1_BYTES] ||
                   (source->ending != QPROF_FLOW_BRANCH && source->ending != QPROF_FLOW_NEXT) ||
                   source->target == source->pc;

    for (unsigned i = 0; i < source->step_count; i++)
        matters |= source->steps[i].needs_record;
    return matters;
}

void qprof_follow_path(struct qprof_translation *translation)
{
    struct qprof_block *block = translation->block;

    translation->has_path_slot =
        qprof_counts_paths() && !block->quiet && matters_to_paths(translation->source);
    if (!translation->has_path_slot)
        return;
    block->calls = qprof_is_call(translation->source->ending);
    /* These loops have their trips counted otherwise. */
    qprof_check_path_slot(translation, !translation->in_affine_loop && !translation->counts_trips);
}

void qprof_follow_call_or_return(struct qprof_translation *translation)
{
    if (qprof_counts_paths() && qprof_is_call(translation->source->ending))
        qprof_push_call(translation);
    else if (qprof_counts_paths() && translation->source->ending == QPROF_FLOW_RETURN)
        qprof_pop_call(translation);
}

bool qprof_may_call_body(const struct qprof_translation *translation)
{
    return translation->block->role == QPROF_ROLE_RUNTIME &&
           translation->source->ending == QPROF_FLOW_INDIRECT_CALL;
}
