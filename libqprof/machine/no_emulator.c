#include "machine/emulator.h"

/* The signs of an emulator are known only on x86. */
enum qprof_emulator qprof_find_emulator(void)
{
    return QPROF_NO_EMULATOR;
}
