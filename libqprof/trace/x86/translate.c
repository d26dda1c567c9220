/* Puts a block's translation together: as an affine loop, a loop on itself, straight or watched code. */
#include "trace/cpu.h"

#include <string.h>

#include "trace/runtime/arrays.h"
#include "trace/runtime/process.h"
#include "trace/runtime/tally.h"
#include "trace/runtime/variation.h"
#include "trace/x86/translation.h"

enum {
    LOOP_ALIGNMENT = 32
};

/* Every cycle has a branch that is backward or indirect, and a run forward soon leaves its page. */
static bool must_check_limit(const struct qprof_decoded_block *source)
{
    uint64_t page = source->pc / QPROF_PAGE_BYTES;

    if (qprof_is_indirect(source->ending))
        return true;
    if (source->ending != QPROF_FLOW_NEXT &&
        (source->target < source->end || source->target / QPROF_PAGE_BYTES != page))
        return true;
    return source->end / QPROF_PAGE_BYTES != page;
}

/* Copy all but a last step that transfers control, whose accesses are still recorded. */
static void emit_body(struct qprof_translation *translation, bool records)
{
    const struct qprof_decoded_block *source = translation->source;
    bool counts = records && translation->block->counts_only, probes = records && !counts;

    for (unsigned i = 0; i < source->step_count; i++) {
        const struct qprof_instruction *instruction = &source->steps[i].instruction;
        bool transfers = instruction->flow != QPROF_FLOW_NEXT ||
                         instruction->service == QPROF_SERVICE_SYSTEM_CALL ||
                         instruction->service == QPROF_SERVICE_PAUSE;
        translation->step = i;
        if (!transfers || qprof_is_indirect(source->ending))
            qprof_make_way(translation);
        bool scratch_is_target = probes && qprof_probe_before(translation);
        if (counts)
            qprof_count_before(translation);
        if (!transfers)
            qprof_copy_instruction(translation, scratch_is_target);
        if (probes)
            qprof_probe_after(translation);
        if (counts)
            qprof_count_after(translation);
    }
    qprof_end_alignment_checks(translation);
    if (probes)
        qprof_commit_entries(translation);
}

/* Indirect jumps that keep the flags are mostly the PLT's, which closes no loop. */
static bool may_close_loop(const struct qprof_decoded_block *source)
{
    if (source->ending == QPROF_FLOW_BRANCH || source->ending == QPROF_FLOW_JUMP)
        return source->target < source->end;
    return !source->needs_flags && (source->ending == QPROF_FLOW_INDIRECT_JUMP ||
                                    (source->ending == QPROF_FLOW_CALL && source->target < source->end));
}

static void emit_watched(struct qprof_translation *translation)
{
    if (must_check_limit(translation->source))
        qprof_check_limit(translation);
    qprof_count_down_allocation(translation);
    qprof_follow_path(translation);
    qprof_count_execution(translation);
    struct qprof_watched_record *watched = qprof_open_watched(translation);
    emit_body(translation, true);
    qprof_close_watched(translation, watched);
    qprof_emit_ending(translation, false);
}

static void emit_straight(struct qprof_translation *translation)
{
    const struct qprof_decoded_block *source = translation->source;
    bool counted = !translation->block->quiet, counts_only = translation->block->counts_only;
    /* This check cannot be interrupted, which is fine where the buffer is sure to fill. */
    bool lookup_checks = counted && source->needs_flags && qprof_is_indirect(source->ending) &&
                         (counts_only || source->cost.value[QPROF_TRACE_L1_BYTES] > 0);

    if (must_check_limit(source) && !lookup_checks)
        qprof_check_limit(translation);
    qprof_count_down_allocation(translation);
    qprof_follow_path(translation);
    if (counted)
        qprof_count_execution(translation);
    if (counted && counts_only)
        qprof_count_work(translation);
    if (counted && may_close_loop(source))
        qprof_ask_for_stretches(translation);
    emit_body(translation, counted);
    qprof_emit_ending(translation, lookup_checks);
}

static const uint8_t *start_loop(struct qprof_translation *translation, struct qprof_borrowed borrowed)
{
    qprof_borrow(translation, borrowed);
    size_t padding = -(uintptr_t)translation->hot % LOOP_ALIGNMENT;
    ZydisEncoderNopFill(translation->hot, padding);
    return translation->hot += padding;
}

static void end_loop(struct qprof_translation *translation, struct qprof_borrowed borrowed,
                     const uint8_t *head)
{
    static struct qprof_exit always_taken = {.used = true};

    qprof_borrow(translation, borrowed);
    qprof_emit_jump(&translation->hot, qprof_branch_condition(translation->source), head);
    if (translation->counts_trips)
        qprof_close_trips(translation, &translation->hot);
    qprof_borrow(translation, qprof_home);
    translation->block->taken = &always_taken;
}

static void emit_loop(struct qprof_translation *translation)
{
    struct qprof_borrowed borrowed = qprof_borrowed_for_loop(translation, false);
    const uint8_t *head = start_loop(translation, borrowed);

    qprof_check_limit(translation);
    qprof_follow_path(translation);
    qprof_count_execution(translation);
    qprof_ask_for_stretches(translation);
    emit_body(translation, true);
    end_loop(translation, borrowed, head);
}

static void emit_counted_loop(struct qprof_translation *translation)
{
    struct qprof_borrowed borrowed = qprof_borrowed_for_loop(translation, false);

    qprof_borrow(translation, borrowed);
    qprof_follow_path(translation);
    qprof_open_trips(translation);
    const uint8_t *head = start_loop(translation, borrowed);
    qprof_check_limit(translation);
    qprof_count_work(translation);
    emit_body(translation, true);
    end_loop(translation, borrowed, head);
}

static void emit_affine_loop(struct qprof_translation *translation, const struct qprof_affine_loop_plan *plan)
{
    struct qprof_borrowed borrowed = qprof_borrowed_for_loop(translation, true);

    translation->block->affine = plan->record;
    qprof_ask_for_stretches(translation);
    qprof_check_limit(translation);
    qprof_follow_path(translation);
    qprof_open_affine_loop(translation, plan);
    const uint8_t *head = start_loop(translation, borrowed);
    emit_body(translation, false);
    end_loop(translation, borrowed, head);
    qprof_close_affine_loop(translation, plan);
    qprof_check_affine_loop_length(translation, plan->record);
}

static bool loops_on_itself(const struct qprof_translation *translation)
{
    const struct qprof_decoded_block *source = translation->source;

    return qprof_branch_condition(source) != QPROF_ALWAYS && source->target == source->pc &&
           !translation->block->quiet && translation->block->role != QPROF_ROLE_RUNTIME;
}

/* A string moves the cursor too, and a counter that steps by 1 would pass for that of any other block. */
static bool can_count_trips(const struct qprof_translation *translation)
{
    const struct qprof_decoded_block *source = translation->source;
    bool can = translation->block->counts_only && loops_on_itself(translation) &&
               !translation->block->rewritable && source->step_count > 1;

    for (unsigned i = 0; i < source->step_count; i++)
        can &= !qprof_repeats(&source->steps[i]);
    return can;
}

static void emit_block(struct qprof_translation *translation)
{
    const struct qprof_decoded_block *source = translation->source;
    struct qprof_block *block = translation->block;
    bool loops = loops_on_itself(translation) && !block->counts_only;
    struct qprof_affine_loop_plan plan;

    qprof_add_site(translation, true);
    if (block->rewritable)
        qprof_check_unchanged(translation);
    if (block->watched) {
        emit_watched(translation);
        return;
    }
    if (translation->counts_trips) {
        emit_counted_loop(translation);
    } else if (loops && !block->short_loop && qprof_plan_affine_loop(source, &plan)) {
        emit_affine_loop(translation, &plan);
    } else if (loops && !block->rewritable) {
        emit_loop(translation);
    } else {
        emit_straight(translation);
        return;
    }
    block->fall_through = qprof_emit_link(translation, QPROF_ALWAYS, source->end);
}

/* libc calls its own memcpy through the PLT, as MPI does. Were that counted, so would be the rest of the
 * function that it returns to, such as the snprintf of LLVM's OpenMP in each parallel region. */
static void link_own_memcpy(struct qprof_decoded_block *source, const struct qprof_mapping *mapping)
{
    const struct qprof_step *last = &source->steps[source->step_count - 1];
    uint64_t copy = qprof_process.memcpy_address;

    if (source->ending == QPROF_FLOW_INDIRECT_JUMP && mapping->start <= copy && copy < mapping->end &&
        last->instruction.access[0].address.pc_relative &&
        *(const uint64_t *)last->instruction.access[0].address.displacement == copy) {
        source->ending = QPROF_FLOW_JUMP;
        source->target = copy;
    }
}

static bool translate_source(struct qprof_translation *translation, const struct qprof_mapping *mapping)
{
    static struct qprof_decoded_block source;
    struct qprof_block *block = translation->block;
    const char *objection = qprof_read_source(block->pc, mapping, &source);

    if (objection) {
        qprof_give_up(objection);
        return false;
    }
    qprof_leave_out_marker_call(&source);
    if (block->quiet)
        link_own_memcpy(&source, mapping);
    translation->source = &source;
    block->size = (uint32_t)(source.end - source.pc);
    block->bytes = qprof_arena_copy(source.bytes, block->size);
    if (source.varies)
        qprof_note_variation();
    /* Of a run-time's own code, reductions are counted. */
    if (block->role == QPROF_ROLE_RUNTIME && source.cost.value[QPROF_TRACE_FLOPS] > 0)
        block->quiet = false;
    translation->counts_trips = can_count_trips(translation);
    if (!block->quiet)
        block->tally = qprof_stepping_tally_for(
            &source.cost, translation->counts_trips ? qprof_work_of_block(&source) : 1, block);
    if (qprof_arrays) {
        block->allocator = qprof_allocator_at(mapping, block->pc);
        block->probe_bytes = qprof_probe_bytes(&source, &block->probe_count);
    }
    emit_block(translation);
    return true;
}

/* The block stands for a whole function, which runs untranslated. */
static void emit_native_call(struct qprof_translation *translation, enum qprof_exit_kind kind)
{
    struct qprof_block *block = translation->block;

    block->size = 1;
    block->bytes = (const uint8_t *)block->pc;
    qprof_emit_jump(&translation->hot, QPROF_ALWAYS, qprof_new_exit(translation, kind, block->pc)->stub);
}

bool qprof_translate(struct qprof_block *block, const struct qprof_mapping *mapping)
{
    static struct qprof_translation translation;
    const struct qprof_known_function *function = qprof_varying_function_at(mapping, block->pc);

    memset(&translation, 0, offsetof(struct qprof_translation, kind));
    translation.block = block;
    translation.borrowed = qprof_home;
    block->code = translation.hot = qprof_code_space.hot;
    translation.cold = qprof_code_space.cold;

    if (function) {
        qprof_note_variation();
        block->system_call = function->system_call;
    }
    if (block->role == QPROF_ROLE_MARKERS)
        emit_native_call(&translation, QPROF_EXIT_MARKER_CALL);
    else if (block->system_call)
        emit_native_call(&translation, QPROF_EXIT_CLOCK_CALL);
    else if (!translate_source(&translation, mapping))
        return false;
    block->site_count = translation.site_count;
    block->sites = qprof_arena_copy(translation.sites, translation.site_count * sizeof translation.sites[0]);
    qprof_code_space = (struct qprof_code_space){translation.hot, translation.cold};
    return true;
}
