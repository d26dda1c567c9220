#include <elf.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

#include "qplot/seal/call.h"

enum {
    NUMBER_REGISTER = 8,
    SVC_LENGTH = 4,
};

static bool transfer(enum __ptrace_request request, pid_t thread, long set, void *data, size_t size)
{
    return ptrace(request, thread, (void *)set, &(struct iovec){data, size}) == 0;
}

static int own_number(const struct qplot_call *call)
{
    return (int)call->registers.regs[NUMBER_REGISTER];
}

bool qplot_call_begin(struct qplot_call *call, pid_t thread)
{
    struct user_regs_struct found;

    if (!transfer(PTRACE_GETREGSET, thread, NT_PRSTATUS, &found, sizeof found))
        return false;
    *call = (struct qplot_call){.thread = thread, .pc = found.pc, .stack = found.sp, .registers = found};
    call->number = own_number(call);
    memcpy(call->argument, found.regs, sizeof call->argument);
    return true;
}

/* The kernel has taken the number out of its register by now, and keeps it in a set of its own. */
bool qplot_call_set_registers(const struct qplot_call *call, bool *differ)
{
    struct user_regs_struct changed = call->registers;
    int number = call->skipped ? -1 : (int)call->number;

    if (call->skipped)
        changed.regs[0] = (uint64_t)call->result;
    else
        memcpy(changed.regs, call->argument, sizeof call->argument);
    *differ = number != own_number(call) || memcmp(&changed, &call->registers, sizeof changed) != 0;
    return !*differ || (transfer(PTRACE_SETREGSET, call->thread, NT_PRSTATUS, &changed, sizeof changed) &&
                        transfer(PTRACE_SETREGSET, call->thread, NT_ARM_SYSTEM_CALL, &number, sizeof number));
}

bool qplot_call_restore_registers(struct qplot_call *call)
{
    struct user_regs_struct now, restored = call->registers;

    if (!transfer(PTRACE_GETREGSET, call->thread, NT_PRSTATUS, &now, sizeof now))
        return false;
    if (!call->has_result)
        call->result = (long)now.regs[0];
    restored.regs[0] = (uint64_t)call->result;
    transfer(PTRACE_SETREGSET, call->thread, NT_PRSTATUS, &restored, sizeof restored);
    return true;
}

/* The first argument comes back in the result's register. */
void qplot_call_repeat(struct qplot_call *call)
{
    call->registers.pc -= SVC_LENGTH;
    call->has_result = true;
    call->result = (long)call->registers.regs[0];
}
