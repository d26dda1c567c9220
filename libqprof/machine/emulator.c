#include "machine/emulator.h"

#include <stddef.h>

#include "build_parts.h"

#define UNDER(name) "this is the emulator " name ", so times and roofs are the emulator's, not a processor's"
#define UNTRACEABLE                                                                                          \
    ", and nothing can be traced; for real figures, build qprof and the program for the machine's own "      \
    "architecture (on Apple silicon, in an arm64 container)"

static const char *const remarks[] = {
    [QPROF_QEMU_MACHINE] = UNDER("QEMU") "; only traced flops and bytes hold",
    [QPROF_QEMU_USER] = UNDER("QEMU") UNTRACEABLE,
    [QPROF_ROSETTA] = UNDER("Rosetta") UNTRACEABLE,
};

const char *qprof_emulator_remark(void)
{
    return remarks[qprof_find_emulator()];
}

/* The emulator comes first, as building a tracer there would be of no use. */
const char *qprof_why_no_tracer(void)
{
    enum qprof_emulator emulator = qprof_find_emulator();

    if (emulator == QPROF_QEMU_USER || emulator == QPROF_ROSETTA)
        return remarks[emulator];
    return QPROF_HAVE_TRACER ? NULL : QPROF_NO_TRACER;
}
