/* Loops that do a known number of flops, one for each precision and vector width, and so for each weight
 * in an event table. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct qplot_flop_kernel {
    const char *name;
    bool single;    /* precision */
    unsigned bytes; /* of an operand */
    void (*run)(size_t trips);
};

/* Those that this CPU can run in turn, from 0; NULL past the last. */
const struct qplot_flop_kernel *qplot_flop_kernel(size_t index);

double qplot_flops_per_trip(const struct qplot_flop_kernel *kernel);
