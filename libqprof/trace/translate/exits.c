/* The ways out of a translation. */
#include "trace/translate/translation.h"

struct qprof_exit *qprof_new_exit(struct qprof_translation *translation, enum qprof_exit_kind kind,
                                  uint64_t pc)
{
    struct qprof_exit *exit = qprof_arena_take(sizeof *exit);

    *exit = (struct qprof_exit){.kind = kind,
                                .quiet = translation->block->quiet,
                                .pc = pc,
                                .block = translation->block,
                                .stub = translation->cold};
    qprof_emit_leave(&translation->cold, exit);
    return exit;
}

struct qprof_exit *qprof_emit_exit(struct qprof_translation *translation, enum qprof_exit_kind kind,
                                   uint64_t pc)
{
    struct qprof_exit *exit = qprof_new_exit(translation, kind, pc);

    exit->jump = qprof_emit_exit_jump(translation, exit->stub);
    return exit;
}

enum qprof_exit_kind qprof_exit_after(const struct qprof_decoded_block *source)
{
    switch (qprof_last_step(source)->instruction.service) {
    case QPROF_SERVICE_SYSTEM_CALL:
        return QPROF_EXIT_SYSCALL;
    case QPROF_SERVICE_PAUSE:
        return QPROF_EXIT_PAUSE;
    default:
        return source->ends_in_timestamp ? QPROF_EXIT_TIMESTAMP : QPROF_EXIT_BRANCH;
    }
}
