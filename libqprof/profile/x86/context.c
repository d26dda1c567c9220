#include <ucontext.h>

#include "profile/ticks.h"

/* Unwinders know a signal frame by exactly these instructions. The nop keeps them from looking up the
 * function before. */
__asm__(".pushsection .text\n nop\n.globl qprof_return_from_tick\nqprof_return_from_tick:\n movq $15, %rax\n "
        "syscall\n.popsection");

struct qprof_interruption qprof_interruption_of(const void *context)
{
    const greg_t *registers = ((const ucontext_t *)context)->uc_mcontext.gregs;
    return (struct qprof_interruption){{registers[REG_RIP], registers[REG_RSP], registers[REG_RBP], 0},
                                       registers[REG_RCX] == registers[REG_RIP]};
}
