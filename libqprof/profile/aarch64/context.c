#include <ucontext.h>

#include "profile/ticks.h"

#define SVC_0 0xd4000001

/* Unwinders know a signal frame by exactly these instructions. The nop keeps them from looking up the
 * function before. */
__asm__(".pushsection .text\n nop\n.globl qprof_return_from_tick\nqprof_return_from_tick:\n mov x8, #139\n "
        "svc #0\n.popsection");

struct qprof_interruption qprof_interruption_of(const void *context)
{
    const mcontext_t *at = &((const ucontext_t *)context)->uc_mcontext;
    bool can_look_back = at->pc % 4096 > 0; /* the page before may not be there */

    return (struct qprof_interruption){{at->pc, at->sp, at->regs[29], at->regs[30]},
                                       can_look_back && ((const uint32_t *)at->pc)[-1] == SVC_0};
}
