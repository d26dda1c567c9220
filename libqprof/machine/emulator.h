/* What stands in the way of measuring here: an emulator in place of a processor, or a build with no tracer.
 * These take no memory, and work before libc is initialised. */
#pragma once

/* A remark on what the figures of a run mean under an emulator, with the remedy; or NULL on a processor. */
const char *qprof_emulator_remark(void);

/* Why no program can be traced here, with the remedy; or NULL. It may be that same remark. */
const char *qprof_why_no_tracer(void);

enum qprof_emulator {
    QPROF_NO_EMULATOR,
    QPROF_QEMU_MACHINE, /* with a kernel inside it */
    QPROF_QEMU_USER,
    QPROF_ROSETTA,
};

/* The architecture's folder has this. */
enum qprof_emulator qprof_find_emulator(void);
