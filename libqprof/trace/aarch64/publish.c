/* Makes new code and changed jumps visible to instruction fetch, which does not follow stores by itself. */
#include <errno.h>
#include <linux/membarrier.h>

#include "trace/aarch64/emit.h"
#include "trace/runtime/thread.h"
#include "trace/translate/translation.h"

static const uint8_t *hot_end;          /* of all code */
static const uint8_t *known_everywhere; /* no core has stale instructions from below here */

void qprof_publish_code(struct qprof_code_space from, struct qprof_code_space to)
{
    __builtin___clear_cache((char *)from.hot, (char *)to.hot);
    __builtin___clear_cache((char *)from.cold, (char *)to.cold);
    hot_end = to.hot;
}

/* A core that comes to new code through the tracer passes an isb. One that comes through a changed jump
 * must have been interrupted since the code was written. */
static void resynchronise_threads(void)
{
    if (qprof_syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE) == -EPERM &&
        qprof_syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_SYNC_CORE) == 0)
        qprof_syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE);
    known_everywhere = hot_end;
}

/* The architecture lets a running core see either of two plain jumps, which it does not promise of a
 * conditional branch. */
void qprof_patch_jump(uint8_t *jump, const uint8_t *target)
{
    if (qprof_thread_count() > 1 && target >= known_everywhere && target < hot_end)
        resynchronise_threads();
    atomic_store((_Atomic uint32_t *)jump, QPROF_ALWAYS | ((uint32_t)((target - jump) / 4) & 0x3ffffff));
    __builtin___clear_cache((char *)jump, (char *)jump + QPROF_INSTRUCTION_BYTES);
}
