/* The descriptors that a program inherits besides the standard three. */
#ifndef QPROF_REPLAY_DESCRIPTORS_H
#define QPROF_REPLAY_DESCRIPTORS_H

#include <stdint.h>

enum {
    QPROF_DESCRIPTORS_NOTED = 64 /* shells hand out numbers up to 63 */
};

/* Bit n stands for descriptor n. */
struct qprof_descriptors {
    uint64_t readable, write_only;
};

/* Those that are open now and would survive exec. Changes errno. */
struct qprof_descriptors qprof_inherited_descriptors(void);

#endif
