#include <string.h>
#include <sys/ptrace.h>

#include "qplot/seal/call.h"

enum {
    RED_ZONE = 128,
    SYSCALL_LENGTH = 2,
};

bool qplot_call_begin(struct qplot_call *call, pid_t thread)
{
    struct user_regs_struct found;

    if (ptrace(PTRACE_GETREGS, thread, NULL, &found) != 0)
        return false;
    *call = (struct qplot_call){.thread = thread,
                                .number = (long)found.orig_rax,
                                .argument = {found.rdi, found.rsi, found.rdx, found.r10, found.r8, found.r9},
                                .pc = found.rip,
                                .stack = found.rsp - RED_ZONE,
                                .registers = found};
    return true;
}

bool qplot_call_set_registers(const struct qplot_call *call, bool *differ)
{
    struct user_regs_struct changed = call->registers;

    if (call->skipped) {
        changed.orig_rax = (uint64_t)-1;
        changed.rax = (uint64_t)call->result;
    } else {
        changed.orig_rax = (uint64_t)call->number;
        changed.rdi = call->argument[0];
        changed.rsi = call->argument[1];
        changed.rdx = call->argument[2];
        changed.r10 = call->argument[3];
        changed.r8 = call->argument[4];
        changed.r9 = call->argument[5];
    }
    *differ = memcmp(&changed, &call->registers, sizeof changed) != 0;
    return !*differ || ptrace(PTRACE_SETREGS, call->thread, NULL, &changed) == 0;
}

bool qplot_call_restore_registers(struct qplot_call *call)
{
    struct user_regs_struct now, restored = call->registers;

    if (ptrace(PTRACE_GETREGS, call->thread, NULL, &now) != 0)
        return false;
    if (!call->has_result)
        call->result = (long)now.rax;
    restored.rax = (uint64_t)call->result;
    ptrace(PTRACE_SETREGS, call->thread, NULL, &restored);
    return true;
}

void qplot_call_repeat(struct qplot_call *call)
{
    call->registers.rip -= SYSCALL_LENGTH;
    call->has_result = true;
    call->result = (long)call->registers.orig_rax;
}
