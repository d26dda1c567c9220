/* Runs each of the `functions` that it is linked with as a region, from the same addresses in every run
 * and with none of its data in L1. Prints what each returns. */
#include <qprof.h>
#include <stdint.h>
#include <stdio.h>
#include <ucontext.h>

extern uint64_t (*const functions[])(void);

static void run_functions(void)
{
    static volatile char other_data[1 << 17];
    char name[16];

    for (size_t at = 0; at < sizeof other_data; at += 64)
        other_data[at] = 1; /* or it would all be the kernel's zero page */
    for (int i = 0; functions[i]; i++) {
        snprintf(name, sizeof name, "%d", i);
        for (size_t at = 0; at < sizeof other_data; at += 64)
            (void)other_data[at];
        QPROF_BEGIN(name);
        uint64_t result = functions[i]();
        QPROF_END(name);
        printf("%lx\n", result);
    }
}

int main(void)
{
    static char stack[1 << 20];
    static ucontext_t caller, callee;

    getcontext(&callee);
    callee.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    callee.uc_link = &caller;
    makecontext(&callee, run_functions, 0);
    return swapcontext(&caller, &callee);
}
